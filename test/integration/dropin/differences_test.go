package dropin

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/truescale/truescale/internal/product"
	"github.com/truescale/truescale/test/integration/framework"
)

// The intended differences. docs/server.md explains each; change both together.
var (
	ourGates   = []string{"DaemonSetScale", "KeepAutoscaledReplicas", "PodSubresourceOwnership", "ReplicaHolds", "ReplicaOverrideReports", "ScaleFastPath", "ScaleFieldManager", "ScaleParentAdmission", "WriteTurns"}
	ourMetrics = []string{"apiserver_replica_overrides_total", "apiserver_scale_conflicts_total", "apiserver_scale_tracking_failures_total", "apiserver_scale_writes_total"}
	ourRoles   = []string{"truescale:aggregate-to-edit", "truescale:aggregate-to-view"}
	ourHooks   = []string{"daemonset-budget-refresher", "daemonset-scale-roles", "replica-holds-controller"}
)

var ourVersionSuffix = "+truescale." + product.Version

const (
	ourResource = "daemonsets/scale"
	ourPath     = "/apis/apps/v1/namespaces/{namespace}/daemonsets/{name}/scale"
)

var (
	entryTime       = regexp.MustCompile(`,"time":"TIME"`)
	conflictVersion = regexp.MustCompile(`(with subresource \\"scale\\" using) [a-z/]*v1`)
	quotedScale     = regexp.MustCompile(`Invalid value: \\"\{.*?\}\\": strict`)
	message         = regexp.MustCompile(`"message":".*","reason"`)
)

// asOnMainResource allows for two things in which our /scale follows the main resource: its entry
// has a time, and a conflict names the entry's own apiVersion, where stock names autoscaling/v1.
func asOnMainResource(text string) string {
	return conflictVersion.ReplaceAllString(entryTime.ReplaceAllString(text, ""), "$1")
}

// agreeOnRefusal is agree, but for the wording of two errors. That of a strict patch quotes the patched
// Scale, in which stock has made-up managedFields. And stock does not say why it cannot decode a PUT
// to a custom resource.
func (p *pair) agreeOnRefusal(t *testing.T, call framework.Call) framework.Reply {
	t.Helper()
	if !strings.Contains(p.stock.send(t, call).Body, framework.StockCannotDecode) {
		return p.agreeBut(t, call, func(body string) string { return quotedScale.ReplaceAllString(body, "strict") })
	}
	assert.NotContains(t, p.ours.send(t, call).Body, framework.StockCannotDecode)
	return p.agreeBut(t, call, func(body string) string { return message.ReplaceAllString(body, `"reason"`) })
}

// noDifferences is for servers that must be alike in everything.
func noDifferences(text string) string { return text }

// withoutLines removes the lines that hold one of the words, and says how many those were.
func withoutLines(text string, words []string) (rest string, removed int) {
	var kept strings.Builder
	for line := range strings.Lines(text) {
		if slices.ContainsFunc(words, func(word string) bool { return strings.Contains(line, word) }) {
			removed++
		} else {
			kept.WriteString(line)
		}
	}
	return kept.String(), removed
}
