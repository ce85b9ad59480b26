package robustness

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/truescale/truescale/test/integration/framework"
)

const crdsPath = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"

// The amounts by which the measurements of an idle server vary.
const (
	goroutineNoise = 10
	heapNoise      = 2 << 20
)

// footprint is what a server holds after a garbage collection.
type footprint struct{ goroutines, heap int }

func footprintOf(t framework.TestingT, s *framework.Server) footprint {
	// The second collection frees what the first took out of pools.
	for range 2 {
		s.Must(t, framework.Get("/debug/pprof/heap?gc=1"))
	}
	profile := s.Must(t, framework.Get("/debug/pprof/heap?gc=1&debug=1"))
	var f footprint
	_, err := fmt.Sscanf(profile[strings.LastIndex(profile, "# HeapAlloc"):], "# HeapAlloc = %d", &f.heap)
	require.NoError(t, err)
	_, err = fmt.Sscanf(s.Must(t, framework.Get("/debug/pprof/goroutine?debug=1")), "goroutine profile: total %d", &f.goroutines)
	require.NoError(t, err)
	return f
}

// watchCaches counts the server's storages, each of which has one dispatcher of events.
func watchCaches(t framework.TestingT, s *framework.Server) int {
	caches := strings.Count(s.Must(t, framework.Get("/debug/pprof/goroutine?debug=2")), "(*Cacher).dispatchEvents(")
	require.Positive(t, caches)
	return caches
}

func (f footprint) since(before footprint) footprint {
	return footprint{goroutines: f.goroutines - before.goroutines, heap: f.heap - before.heap}
}

// TestSlowCRDChurn checks that creating and deleting CRDs leaks neither goroutines nor memory. Each
// round uses a new name, so that a map keyed by name would grow. The stock server never forgets the
// metrics of a name, so our heap is compared with that of a stock server under the same load.
func TestSlowCRDChurn(t *testing.T) {
	framework.SlowOnly(t)
	t.Parallel()
	ours, stock := sharedPair(t)
	const warmUp, rounds = 2, 200
	oursCaches, stockCaches := watchCaches(t, ours), watchCaches(t, stock)
	play := func(first, count int) {
		for round := range count {
			churn(t, first+round, ours, stock)
		}
		// The storage of a deleted CRD is destroyed some seconds later. We wait for that, because a
		// storage that was still counted in the baseline could hide a leak.
		require.EventuallyWithT(t, func(t *assert.CollectT) {
			assert.LessOrEqual(t, watchCaches(t, ours), oursCaches, "our watch caches")
			assert.LessOrEqual(t, watchCaches(t, stock), stockCaches, "stock's watch caches")
		}, framework.Patience, time.Second)
	}
	play(0, warmUp)
	oursBefore, stockBefore := footprintOf(t, ours), footprintOf(t, stock)
	play(warmUp, rounds)

	var oursGrowth, stockGrowth footprint
	assert.EventuallyWithT(t, func(t *assert.CollectT) {
		oursGrowth, stockGrowth = footprintOf(t, ours).since(oursBefore), footprintOf(t, stock).since(stockBefore)
		assert.LessOrEqual(t, oursGrowth.goroutines, goroutineNoise)
		assert.LessOrEqual(t, oursGrowth.heap, stockGrowth.heap+heapNoise)
	}, framework.Patience, time.Second)
	t.Logf("growth over %d rounds: ours %+v, stock %+v", rounds, oursGrowth, stockGrowth)
}

// churn creates a CRD, scales an object of it through each server, and deletes the CRD.
func churn(t *testing.T, round int, servers ...*framework.Server) {
	kind := customKind.InGroup(fmt.Sprintf("round-%d.example.com", round))
	crd, target := kind.Definition(), framework.Target{Kind: kind, Namespace: namespace, Name: "web"}

	servers[0].Must(t, framework.Call{Method: http.MethodPost, Path: crdsPath, ContentType: framework.JSON, Body: framework.ToJSON(crd)})
	// Every server gets the same requests, since each new kind of request adds metrics.
	for _, s := range servers {
		// A POST would be held for two seconds after the CRD is established.
		s.Await(t, http.StatusCreated, target.Apply(deployer, image, new(int32(3))))
		s.Must(t, target.Scale("hpa", framework.JSON, "4"))
		s.Must(t, target.Apply(deployer, image, new(int32(3))).With("force=true"))
		s.Must(t, target.Apply(deployer, image, nil))
		s.Must(t, target.Delete())
	}
	servers[0].Must(t, framework.Call{Method: http.MethodDelete, Path: crdsPath + "/" + crd.Name})
	servers[0].Await(t, http.StatusNotFound, framework.Get(crdsPath+"/"+crd.Name))
}
