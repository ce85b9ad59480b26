package compatibility

import (
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/stretchr/testify/require"

	"github.com/truescale/truescale/internal/conformance/workload"
	"github.com/truescale/truescale/pkg/client/apply"
	"github.com/truescale/truescale/test/integration/framework"
)

var ourMetric = regexp.MustCompile(`^(apiserver_scale|apiserver_replica|truescale)_`)

// addMetrics adds the metrics of the server and of the library, with their types and labels.
func (f *facts) addMetrics(t *testing.T, c *cluster) {
	c.provokeMetrics(t)
	server, err := c.Metrics(t.Context())
	require.NoError(t, err)
	registry := prometheus.NewRegistry()
	_, err = apply.NewManager(c.config, apply.Options{Project: "acme", Component: "issuing", Metrics: registry})
	require.NoError(t, err)
	library, err := registry.Gather()
	require.NoError(t, err)

	for _, family := range slices.AppendSeq(library, maps.Values(server)) {
		name := family.GetName()
		if !ourMetric.MatchString(name) {
			continue
		}
		f.add(f.manual.shows(name), "metric %s: is a %s", name, strings.ToLower(family.GetType().String()))
		for _, series := range family.GetMetric() {
			for _, label := range series.GetLabel() {
				f.add(f.manual.shows(name, label.GetName()), "metric %s: has the label %s", name, label.GetName())
				if slices.Contains(enumerations, label.GetName()) {
					f.add(f.manual.shows(name, label.GetValue()), "metric %s: %s can be %s", name, label.GetName(), label.GetValue())
				}
			}
		}
	}
}

// provokeMetrics sends a request for each series, because the server shows one only once it has a value.
func (c *cluster) provokeMetrics(t *testing.T) {
	overridden := c.deploy(t, workload.StatefulSet, "overridden", nil)
	c.patch(t, overridden.Path(), `{"spec":{"replicas":2}}`)
	c.Must(t, overridden.Scale("ops", framework.JSON, "3"))
	c.Expect(t, http.StatusConflict, overridden.Apply("gitops", image, new(int32(2))))
	c.patch(t, overridden.Path(), `{"spec":{"replicas":2}}`)

	target := c.deploy(t, workload.StatefulSet, "measured", new(int32(3)))
	c.FillToSizeLimit(t, target)
	c.Must(t, target.Scale(strings.Repeat("m", 128), framework.JSON, "4"))
	c.Expect(t, http.StatusConflict, target.Scale("ops", framework.ApplyYAML, "5"))
	c.Expect(t, http.StatusConflict, target.Write("ops", framework.MergePatch, `{"metadata":{"resourceVersion":"1"},"spec":{"replicas":5}}`))
	c.Expect(t, http.StatusUnprocessableEntity, target.Scale("ops", framework.JSON, "-1"))
	c.Must(t, target.Delete())
	c.Expect(t, http.StatusNotFound, target.Scale("ops", framework.JSON, "1"))
}
