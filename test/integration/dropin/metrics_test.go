package dropin

import (
	"context"
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"

	dto "github.com/prometheus/client_model/go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/truescale/truescale/test/integration/framework"
)

// measured has had no other traffic than that of TestSlowMetrics.
var measured = declare(setup{})

type families = map[string]*dto.MetricFamily

func (s *server) families(t require.TestingT) families {
	all, err := s.Metrics(context.Background())
	require.NoError(t, err)
	return all
}

// series returns the counts of the series that have the label, keyed by name and labels.
func series(all families, label, value string) map[string]float64 {
	counts := map[string]float64{}
	for name, family := range all {
		for _, metric := range family.GetMetric() {
			var labels []string
			for _, pair := range metric.GetLabel() {
				labels = append(labels, pair.GetName()+"="+pair.GetValue())
			}
			if slices.Contains(labels, label+"="+value) {
				count := metric.GetCounter().GetValue() + metric.GetGauge().GetValue() + float64(metric.GetHistogram().GetSampleCount())
				counts[name+"{"+strings.Join(labels, ",")+"}"] = count
			}
		}
	}
	return counts
}

func TestSlowMetrics(t *testing.T) {
	framework.SlowOnly(t)
	t.Parallel()
	p := measured(t)
	for _, kind := range everyKind {
		p.replay(t, lifeOf(newTarget(kind, "default")), asOnMainResource)
	}

	t.Run("requests to /scale have the same labels and counts", func(t *testing.T) {
		// A request is counted after its response.
		framework.Eventually(t, func(t *assert.CollectT) {
			stock := series(p.stock.families(t), "subresource", "scale")
			assert.NotEmpty(t, stock)
			same(t, stock, series(p.ours.families(t), "subresource", "scale"), "the series")
		})
	})

	t.Run("names", func(t *testing.T) {
		framework.Eventually(t, func(t *assert.CollectT) {
			stock, ours := p.stock.families(t), p.ours.families(t)
			assert.Contains(t, ours, "apiserver_scale_writes_total")
			same(t, namesOf(stock), slices.DeleteFunc(namesOf(ours), func(name string) bool { return slices.Contains(ourMetrics, name) }), "the names")
		})
	})

	// This count includes the metrics that do not show yet.
	t.Run("registered", func(t *testing.T) {
		const alpha = "registered_metrics_total{deprecated_version=,stability_level=ALPHA}"
		want := series(p.stock.families(t), "deprecated_version", "")
		want[alpha] += float64(len(ourMetrics))
		same(t, want, series(p.ours.families(t), "deprecated_version", ""), "the number of metrics")
	})

	t.Run("feature gates", func(t *testing.T) {
		stock, ours := p.stock.families(t)["kubernetes_feature_enabled"], p.ours.families(t)["kubernetes_feature_enabled"]
		added := remove(&ours.Metric, func(m *dto.Metric) bool { return slices.Contains(ourGates, m.GetLabel()[0].GetValue()) })
		assert.Len(t, ourGates, added)
		same(t, stock.String(), ours.String(), "the gates")
	})
}

// trouble matches the metrics that first show after a retry, a wait or an error, which a server on a
// busy machine has by chance.
var trouble = regexp.MustCompile(`error|retries|abort|terminat|timeout|rejected|inqueue|fallback|no_accommodation|etcd_bookmark`)

func namesOf(all families) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(all)), trouble.MatchString)
}
