package holds

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/yaml"
	"k8s.io/client-go/kubernetes"

	"github.com/truescale/truescale/test/integration/framework"
	"github.com/truescale/truescale/test/integration/scaling/fixture"
)

// loads maps a namespace to the millicores that its pods use together. Any other namespace has no metrics.
var loads sync.Map

// serveMetrics gives a cluster a resource metrics API on loopback, for as long as the tests run. Discovery is
// incomplete until that API is available, so call it before a test becomes parallel.
func (c *cluster) serveMetrics(t *testing.T) {
	env := c.Get(t)
	client := kubernetes.NewForConfigOrDie(env.Config)
	const root = "/apis/metrics.k8s.io/v1beta1"
	mux := http.NewServeMux()
	mux.HandleFunc("GET "+root, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", framework.JSON)
		fmt.Fprint(w, `{"kind":"APIResourceList","apiVersion":"v1","groupVersion":"metrics.k8s.io/v1beta1",
			"resources":[{"name":"pods","namespaced":true,"kind":"PodMetrics","verbs":["get","list"]}]}`)
	})
	mux.HandleFunc("GET "+root+"/namespaces/{namespace}/pods", func(w http.ResponseWriter, req *http.Request) {
		items, err := podMetrics(req.Context(), client, req.PathValue("namespace"))
		if err != nil {
			http.Error(w, err.Error(), http.StatusInternalServerError)
			return
		}
		w.Header().Set("Content-Type", framework.JSON)
		fmt.Fprintf(w, `{"kind":"PodMetricsList","apiVersion":"metrics.k8s.io/v1beta1","items":[%s]}`, strings.Join(items, ","))
	})
	server := httptest.NewTLSServer(mux)
	framework.AtExit(func() error { server.Close(); return nil })

	apply := env.Kubectl(t.Context(), "apply", "--validate=false", "-f", "-")
	apply.Stdin = strings.NewReader(fmt.Sprintf(`
apiVersion: v1
kind: Service
metadata: {name: metrics, namespace: default}
spec: {type: ExternalName, externalName: 127.0.0.1}
---
apiVersion: apiregistration.k8s.io/v1
kind: APIService
metadata: {name: v1beta1.metrics.k8s.io}
spec:
  group: metrics.k8s.io
  version: v1beta1
  service: {name: metrics, namespace: default, port: %d}
  insecureSkipTLSVerify: true
  groupPriorityMinimum: 100
  versionPriority: 100
`, server.Listener.Addr().(*net.TCPAddr).Port))
	framework.Succeed(t, apply)
	framework.Await(t, "the metrics API", func() bool {
		_, lists, err := client.Discovery().ServerGroupsAndResources()
		return err == nil && strings.Contains(framework.ToJSON(lists), "PodMetrics")
	})
}

// podMetrics spreads the load of a namespace over its pods.
func podMetrics(ctx context.Context, client kubernetes.Interface, namespace string) (items []string, _ error) {
	load, found := loads.Load(namespace)
	if !found {
		return nil, nil
	}
	list, err := client.CoreV1().Pods(namespace).List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, err
	}
	pods := slices.DeleteFunc(list.Items, func(pod corev1.Pod) bool { return pod.DeletionTimestamp != nil })
	for _, pod := range pods {
		items = append(items, fmt.Sprintf(`{"metadata":{"name":%q},"timestamp":%q,"window":"0s","containers":[{"name":"main","usage":{"cpu":"%dm"}}]}`,
			pod.Name, time.Now().Add(time.Second).Format(time.RFC3339), load.(int)/len(pods)))
	}
	return items, nil
}

// millicoresForEachPod is what the autoscaler of cpuAutoscaler aims at.
const millicoresForEachPod = 1000

// demand sets a load for which the autoscaler wants a number of pods. The load is a little lower than they can
// take, so that rounding cannot ask for one more.
func (s *scene) demand(pods int) { loads.Store(s.Namespace, pods*millicoresForEachPod-50) }

// cpuAutoscaler follows the load of the Deployment "web" at once, in both directions.
func cpuAutoscaler(t *testing.T) fixture.Object {
	const atOnce = `{stabilizationWindowSeconds: 0, policies: [{type: Pods, value: 10, periodSeconds: 1}]}`
	var spec map[string]any
	require.NoError(t, yaml.Unmarshal(fmt.Appendf(nil, `
scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}
maxReplicas: 10
metrics: [{type: Resource, resource: {name: cpu, target: {type: AverageValue, averageValue: %dm}}}]
behavior: {scaleUp: %[2]s, scaleDown: %[2]s}
`, millicoresForEachPod, atOnce), &spec))
	return fixture.Autoscaler.Empty("web").With(spec, "spec")
}
