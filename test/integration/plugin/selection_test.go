package plugin

import (
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/truescale/truescale/internal/product"
	"github.com/truescale/truescale/test/integration/framework"
	"github.com/truescale/truescale/test/integration/scaling/fixture"
)

func TestThroughKubectl(t *testing.T) {
	sh := newShell(t)
	sh.Apply(idle("web", 2))
	assert.Equal(t, "deployment/web scaled from 2 to 3\n", framework.Succeed(t, sh.kubectl("replicas set deploy/web 3")))
	assert.Equal(t, "kubectl replicas version v"+product.Version+"\n", framework.Succeed(t, sh.kubectl("replicas --version --kubeconfig absent")))
}

func TestAllWithNoType(t *testing.T) {
	sh := newShell(t)
	sh.Apply(fixture.Deployment.Manifest("web", 0))
	sh.Await("a ReplicaSet", func() bool { return len(sh.List(fixture.ReplicaSet)) > 0 })
	sh.Apply(fixture.ReplicaSet.Manifest("bare", 0))
	sh.Apply(fixture.Widget.Manifest("cache", 2).With("data", "metadata", "labels", "tier"))
	// Crates are listed before widgets, so this workload is seen before its controller.
	crate := fixture.Crate.Manifest("controlled", 2)
	crate.SetOwnerReferences(controlledBy(sh.Get(fixture.Widget, "cache")))
	sh.Apply(crate)
	sh.Grant("dev", fixture.Right{Verbs: "list", Resource: "widgets"}, fixture.Right{Verbs: "get,update", Resource: "widgets/scale"})

	denied := sh.try("replicas set --all 0 --as dev")
	assert.Equal(t, 1, denied.Code)
	assert.Contains(t, denied.Stderr, "nothing was changed; name the types that you may list")
	assert.Equal(t, 2, sh.Get(fixture.Widget, "cache").Count())

	sh.replicas("set --all 1 --dry-run=server")
	sh.replicas("set --all -l tier=data 3 -o wide --no-headers")
	sh.replicas("set --all 0 -o name")
	assert.Equal(t, 0, sh.Get(fixture.Widget, "cache").Count())
	assert.Equal(t, 2, sh.Get(fixture.Crate, "controlled").Count())
	sh.replicas("handover --all -l !tier -o name")
	sh.replicas("release --all -l !tier")
	sh.replicas("set -l tier=data 1")

	// A type selects all of its workloads, whoever controls them.
	assert.Len(t, firstColumn(sh.must("replicas set rs --all 0 -o name --dry-run=client").Stdout), 2)
	assert.Len(t, firstColumn(sh.must("replicas owners all --no-headers").Stdout), 3)
	sh.golden("all")
}

// The proxy shortens the pages, so that a few workloads fill several.
func TestAllNamespaces(t *testing.T) {
	sh := newShell(t)
	label := "test=" + sh.Namespace
	other := *sh.Scene
	other.Namespace = framework.Namespace(t, sh.Env)
	var want []string
	for _, s := range []*fixture.Scene{sh.Scene, &other} {
		for _, name := range []string{"a", "b", "c"} {
			s.Apply(idle(name, 2).With(sh.Namespace, "metadata", "labels", "test"))
			want = append(want, s.Namespace+" deployment/"+name+" "+name)
			s.Apply(autoscaler(fixture.Deployment, name, 1))
		}
	}

	var mu sync.Mutex
	requests := map[string]int{}
	dryRuns := 0
	table := sh.through("owners -A -l "+label+" -n default --no-headers", func(r *http.Request) {
		if query := r.URL.Query(); query.Has("limit") && strings.HasSuffix(r.URL.Path, "/deployments") {
			query.Set("limit", "2")
			r.URL.RawQuery = query.Encode()
		}
		mu.Lock()
		defer mu.Unlock()
		if r.URL.Query().Has("dryRun") {
			dryRuns++
			return
		}
		requests[r.URL.Path]++
	})
	var got []string
	for line := range strings.Lines(table.Stdout) {
		cells := strings.Fields(line)
		got = append(got, cells[0]+" "+cells[1]+" "+cells[len(cells)-1])
	}
	assert.ElementsMatch(t, want, got, table.Stderr)
	assert.GreaterOrEqual(t, requests["/apis/apps/v1/deployments"], 3, "pages")
	assert.LessOrEqual(t, dryRuns, 1, "one dry run shows what the server keeps")
	for path := range requests {
		assert.NotContains(t, path, "/namespaces/", "the number of requests must not grow with the namespaces or the workloads")
	}

	scaled := sh.must("replicas set deploy 3 -A -l " + label + " -n default").Stdout
	assert.Contains(t, scaled, sh.Namespace+"/deployment/a scaled from 2 to 3\n")
	assert.Equal(t, 3, other.Get(fixture.Deployment, "c").Count())
}
