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

	"github.com/truescale/truescale/test/integration/scaling/fixture"
)

func TestReleaseDropsTheClaimAndNothingElse(t *testing.T) {
	fixture.OnBoth(t, func(t *testing.T, s *fixture.Scene) {
		sh := newShell(s)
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
	})
}

// racing runs the plugin through a proxy that calls race just before the plugin's first write.
func (sh *shell) racing(line string, race func()) result {
	sh.T.Helper()
	server, err := url.Parse(sh.Env.Config.Host)
	require.NoError(sh.T, err)
	forward := httputil.NewSingleHostReverseProxy(server)
	forward.Transport, err = rest.TransportFor(sh.Env.Config)
	require.NoError(sh.T, err)
	race = sync.OnceFunc(race)
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodGet {
			race()
		}
		forward.ServeHTTP(w, r)
	}))
	defer proxy.Close()
	return sh.try("replicas " + line + " --server " + proxy.URL)
}

func TestConcurrentWrites(t *testing.T) {
	fixture.OnBoth(t, func(t *testing.T, s *fixture.Scene) {
		sh, kind := newShell(s), fixture.Widget
		for _, name := range []string{"labelled", "taken", "changed", "deleted"} {
			sh.Apply(kind.Manifest(name, 3))
		}

		r := sh.racing("release wg/labelled --manager gitops", func() { sh.Patch(kind, "labelled", "rival", `{"metadata":{"labels":{"a":"b"}}}`) })
		assert.Zero(t, r.code, r.stderr)
		assert.Empty(t, sh.owners("wg/labelled"))
		assert.True(t, slices.ContainsFunc(sh.Get(kind, "labelled").GetManagedFields(), managedBy("rival")), "the rival's entry was wiped")

		r = sh.racing("release wg/taken --manager gitops", func() { sh.ScaleAs(kind, "taken", "rival", 5) })
		assert.Contains(t, r.stderr, `"gitops" does not own the count; it is owned by "rival"`)
		assert.Equal(t, []string{"rival"}, sh.owners("wg/taken"))

		r = sh.racing("handover wg/changed", func() { sh.Apply(kind.Manifest("changed", 5)) })
		assert.Contains(t, r.stdout, "keeps the count at 5")
		assert.Equal(t, 5, sh.Get(kind, "changed").Count())

		r = sh.racing("handover wg/deleted", func() { sh.Delete(kind, "deleted") })
		assert.Contains(t, r.stderr, "not found")
		assert.Len(t, sh.List(kind), 3, "the handover created the object again")
	})
}
