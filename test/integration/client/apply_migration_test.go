package client

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/client-go/dynamic"

	"github.com/truescale/truescale/pkg/client/apply"
	"github.com/truescale/truescale/pkg/testenv"
	"github.com/truescale/truescale/test/integration/framework"
)

func TestOldEntriesDoNotKeepDroppedFields(t *testing.T) {
	onBothServers(t, func(t *testing.T, env *testenv.Environment) {
		inBothModes(t, func(t *testing.T, mode apply.Mode) {
			f := newObjectBy(t, env, widgets, "controller", `spec: {size: 1, note: old}`)
			f.patch("controller", `status: {phase: old}`, "status")
			f.patch("acme-main", `spec: {enabled: true}`)
			f.patch("acme-main", `status: {conditions: [{type: Old, status: "True"}]}`, "status")
			require.NoError(t, f.tryApply("renamed", parse(t, `spec: {tags: [old]}`)))
			f.patch("editor", `spec: {args: [theirs]}`)
			v2 := *f
			v2.resource, v2.admin = widgetsV2, dynamic.NewForConfigOrDie(env.Config).Resource(widgetsV2.GroupVersionResource).Namespace(f.namespace)
			v2.patch("controller", `spec: {limits: {old: 1}}`)

			w := f.writer("main", mode, "controller", "renamed")
			f.must(w.Write(t.Context(), f.copy, parse(t, `spec: {size: 1}`)))
			f.must(w.WriteStatus(t.Context(), f.copy, parse(t, `status: {count: 1, conditions: [{type: New, status: "True"}]}`)))

			f.requireField("spec", `{size: 1, args: [theirs], tier: basic}`)
			f.requireField("status", `{count: 1, conditions: [{type: New, status: "True"}]}`)
			own := "acme-main/" + operationOf(mode)
			assert.ElementsMatch(t, []string{own, own + "/status", "editor/Update"}, managersOf(f.get()))
		})
	})
}

func TestOnOffOn(t *testing.T) {
	t.Parallel()
	f := newObjectBy(t, either.Get(t), widgets, "creator", `spec: {note: theirs}`)
	for phase, mode := range []apply.Mode{apply.ModeUpdate, apply.ModeApply, apply.ModeUpdate, apply.ModeApply} {
		w := f.writer("main", mode)
		// Each phase keeps one item from the start, drops the last phase's and adds its own.
		spec := fmt.Sprintf("limits: {always: 1, phase%d: 1}", phase)
		status := fmt.Sprintf(`{conditions: [{type: Always, status: "True"}, {type: Phase%d, status: "True"}]}`, phase)
		f.must(w.Write(t.Context(), f.copy, parse(t, "spec: {"+spec+"}")))
		f.must(w.WriteStatus(t.Context(), f.copy, parse(t, "status: "+status)))

		f.requireField("spec", "{note: theirs, tier: basic, "+spec+"}")
		f.requireField("status", status)
		if mode == apply.ModeApply {
			assert.ElementsMatch(t, []string{"acme-main/Apply", "acme-main/Apply/status", "creator/Update"}, managersOf(f.get()))
		}
	}
}

// Migration, and Update mode's correction, write all of managedFields.
func TestBookkeepingKeepsAnEntryThatArrivesMeanwhile(t *testing.T) {
	t.Parallel()
	inBothModes(t, func(t *testing.T, mode apply.Mode) {
		f := newObjectBy(t, either.Get(t), widgets, "acme-main", `spec: {size: 1, note: old}`)
		// The migration comes before the write, and the correction after it.
		countdown := map[apply.Mode]int{apply.ModeApply: 1, apply.ModeUpdate: 2}[mode]
		f.config = framework.Intercept(f.config, func(request *http.Request, server http.RoundTripper) (*http.Response, error) {
			if request.Method != http.MethodGet {
				if countdown--; countdown == 0 {
					f.patch("editor", `spec: {enabled: true}`)
				}
			}
			return server.RoundTrip(request)
		})
		f.must(f.writer("main", mode).Write(t.Context(), f.copy, parse(t, `spec: {size: 2}`)))

		f.requireField("spec", `{size: 2, enabled: true, tier: basic}`)
		assert.ElementsMatch(t, []string{"acme-main/" + operationOf(mode), "editor/Update"}, managersOf(f.get()))
		assert.Equal(t, 1, f.count("retries", mode))
	})
}
