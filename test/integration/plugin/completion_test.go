package plugin

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/truescale/truescale/test/integration/scaling/fixture"
)

// A shell asks kubectl, which asks kubectl_complete-replicas.
func TestCompletion(t *testing.T) {
	sh := newShell(t)
	sh.Apply(idle("web", 2))
	sh.Apply(idle("worker", 2))
	sh.Apply(fixture.Widget.Manifest("cache", 2))
	in := " -n " + sh.Namespace + " "
	for typed, want := range map[string]string{
		"ha":                                     "handover",
		"owners d":                               "deployments.apps",
		"owners wid":                             "widgets.example.com",
		"shift dep":                              "deployments.apps/",
		"set" + in + "deploy web w":              "worker",
		"set" + in + "deploy/w":                  "deploy/web deploy/worker",
		"set" + in + "deploy w":                  "web worker",
		"handover" + in + "wg/":                  "wg/cache",
		"shift" + in + "deploy/web deploy/":      "deploy/worker",
		"shift a/b c/d --strategy rec":           "recreate rolling",
		"release" + in + "wg/cache --manager gi": "gitops",
		"owners -n kube-sy":                      "kube-system",
	} {
		offers := firstColumn(sh.must("__complete replicas " + typed).Stdout)
		// The last line is a directive to the shell.
		assert.Equal(t, want, strings.Join(offers[:len(offers)-1], " "), typed)
	}
}
