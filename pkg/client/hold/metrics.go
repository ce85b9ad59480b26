package hold

import (
	"strconv"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/client-go/tools/cache"
)

// metrics are those of a [Controller].
type metrics struct {
	reconciles *prometheus.CounterVec
	// holds is nil unless the controller leads, so that a sum over all controllers counts each hold once.
	holds atomic.Pointer[cache.Store]
}

func newMetrics() *metrics {
	return &metrics{reconciles: prometheus.NewCounterVec(prometheus.CounterOpts{
		Name: "truescale_hold_reconciles_total", Help: "Runs of the reconciler of holds, by result: done, retry or error.",
	}, []string{"result"})}
}

func (m *metrics) register(registerer prometheus.Registerer) {
	if registerer == nil {
		return
	}
	collectors := []prometheus.Collector{m.reconciles}
	for _, ready := range []bool{true, false} {
		collectors = append(collectors, prometheus.NewGaugeFunc(prometheus.GaugeOpts{
			Name: "truescale_holds", Help: "ReplicaHolds, by their condition Ready. It is 0 on a controller that does not lead.",
			ConstLabels: prometheus.Labels{"ready": strconv.FormatBool(ready)},
		}, func() float64 { return m.holdsThatAre(ready) }))
	}
	collectors = append(collectors, prometheus.NewGaugeFunc(prometheus.GaugeOpts{
		Name: "truescale_hold_oldest_age_seconds", Help: "The age of the oldest ReplicaHold that has no end. It is 0 on a controller that does not lead.",
	}, m.oldestAge))
	for _, collector := range collectors {
		if err := registerer.Register(collector); err != nil {
			utilruntime.HandleError(err)
		}
	}
}

// count makes the gauge follow a store, until the result is called.
func (m *metrics) count(holds cache.Store) (stop func()) {
	m.holds.Store(&holds)
	return func() { m.holds.Store(nil) }
}

func (m *metrics) holdsThatAre(ready bool) (n float64) {
	if store := m.holds.Load(); store != nil {
		for _, object := range (*store).List() {
			if object.(*replicaHold).ready() == ready {
				n++
			}
		}
	}
	return n
}

func (m *metrics) oldestAge() (seconds float64) {
	if store := m.holds.Load(); store != nil {
		for _, object := range (*store).List() {
			if h := object.(*replicaHold); h.Spec.Until == nil {
				seconds = max(seconds, time.Since(h.CreationTimestamp.Time).Seconds())
			}
		}
	}
	return seconds
}
