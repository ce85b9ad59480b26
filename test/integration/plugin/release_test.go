package plugin

import (
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"slices"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	"github.com/truescale/truescale/test/integration/framework"
	"github.com/truescale/truescale/test/integration/scaling/fixture"
)

func TestReleaseDropsTheClaimAndNothingElse(t *testing.T) {
	sh := newShell(t)
	sh.Apply(fixture.OldWidget.Manifest("cache", 3))
	sh.must("replicas handover wg/cache")
	want := sh.Get(fixture.Widget, "cache")

	sh.must("replicas release wg/cache --manager gitops")
	got := sh.Get(fixture.Widget, "cache")
	entries := want.GetManagedFields()
	entries[slices.IndexFunc(entries, managedBy("gitops"))].FieldsV1 = metav1.NewFieldsV1(`{"f:spec":{"f:colour":{}}}`)
	want.SetManagedFields(entries)
	want.SetResourceVersion(got.GetResourceVersion())
	assert.Equal(t, want, got)
}

// With no --manager, release must leave a state in which the deployer can set any count.
func TestReleaseAllButTheDeployer(t *testing.T) {
	sh, kind := newShell(t), fixture.Deployment
	sh.Apply(idle("alone", 3))
	sh.Apply(idle("shared", 3))
	sh.applyCount("shared", "ops")
	sh.applyCount("shared", formerHolder)
	// "kubectl apply --server-side" and "kubectl scale" have the same field manager.
	sh.mustDeploy("kubectl", idle("same-name", 3))
	sh.ScaleAs(kind, "same-name", "kubectl", 5)
	// An apply of the count alone is not the deployer's, although it is the only server-side one.
	sh.mustDeploy(clientSide, idle("client-side", 3))
	sh.applyCount("client-side", "ops")
	sh.helmInstall("helm", idle("chart", 3))
	sh.applyCount("chart", "ops")
	sh.Apply(idle("unowned", fixture.NoCount))
	sh.Apply(fixture.Gadget.Manifest("untracked", 3))
	sh.untrack(fixture.Gadget, "untracked")

	sh.replicas("release deploy,gadgets --all -o wide")
	sh.replicas("release deploy/shared")
	sh.golden("release")
	require.NoError(t, sh.deploy(gitops, idle("shared", 7)))
	require.NoError(t, sh.deploy("kubectl", idle("same-name", 7)))
}

func TestReleaseOfNamedManagers(t *testing.T) {
	sh := newShell(t)
	sh.Apply(idle("web", 3))
	for _, manager := range []string{"a", "b", "c,d", "e", formerHolder, holder} {
		sh.applyCount("web", manager)
	}
	sh.replicas("release deploy/web --manager a --manager b")
	sh.replicas("release deploy/web --manager a --manager c,d")
	sh.replicas("release deploy/web --manager a --manager b")
	// An unset variable in a script must not release everything.
	sh.replicas("release deploy/web --manager=")
	// The name that v0.1.0 handed over under is a field manager like any other.
	sh.replicas("release deploy/web --manager " + formerHolder)
	assert.Equal(t, []string{"e", gitops, holder}, sh.owners("deploy/web"))
	sh.golden("release-named")
}

// through runs the plugin through a proxy, which lets inspect see and change each request.
func (sh *shell) through(line string, inspect func(*http.Request)) framework.Exit {
	sh.T.Helper()
	server, err := url.Parse(sh.Env.Config.Host)
	require.NoError(sh.T, err)
	forward := httputil.NewSingleHostReverseProxy(server)
	forward.Transport, err = rest.TransportFor(sh.Env.Config)
	require.NoError(sh.T, err)
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		inspect(r)
		forward.ServeHTTP(w, r)
	}))
	defer proxy.Close()
	return sh.try("replicas " + line + " --server " + proxy.URL)
}

// racing runs the plugin, and calls race just before its first write reaches the server.
func (sh *shell) racing(line string, race func()) framework.Exit {
	sh.T.Helper()
	race = sync.OnceFunc(race)
	return sh.through(line, func(r *http.Request) {
		if r.Method != http.MethodGet {
			race()
		}
	})
}

func TestConcurrentWrites(t *testing.T) {
	sh, kind := newShell(t), fixture.Widget
	for _, name := range []string{"labelled", "taken", "changed", "deleted"} {
		sh.Apply(kind.Manifest(name, 3))
	}

	r := sh.racing("release wg/labelled --manager gitops", func() { sh.Patch(kind, "labelled", "rival", `{"metadata":{"labels":{"a":"b"}}}`) })
	assert.Zero(t, r.Code, r.Stderr)
	assert.Empty(t, sh.owners("wg/labelled"))
	assert.True(t, slices.ContainsFunc(sh.Get(kind, "labelled").GetManagedFields(), managedBy("rival")), "the rival's entry was wiped")

	r = sh.racing("release wg/taken --manager gitops", func() { sh.ScaleAs(kind, "taken", "rival", 5) })
	assert.Contains(t, r.Stderr, `"gitops" does not own the count; it is owned by "rival"`)
	assert.Equal(t, []string{"rival"}, sh.owners("wg/taken"))

	r = sh.racing("handover wg/changed", func() { sh.Apply(kind.Manifest("changed", 5)) })
	assert.Contains(t, r.Stdout, "keeps the count at 5")
	assert.Equal(t, 5, sh.Get(kind, "changed").Count())

	r = sh.racing("handover wg/deleted", func() { sh.Delete(kind, "deleted") })
	assert.Contains(t, r.Stderr, "not found")
	assert.Len(t, sh.List(kind), 3, "the handover created the object again")
}
