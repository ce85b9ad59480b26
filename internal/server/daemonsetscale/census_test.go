package daemonsetscale

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/kubernetes/fake"
	appslisters "k8s.io/client-go/listers/apps/v1"
	"k8s.io/client-go/util/workqueue"
)

func daemonPod(name string, owner types.UID, node string, ready bool) *corev1.Pod {
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: corev1.PodSpec{NodeName: node}}
	if owner != "" {
		pod.OwnerReferences = []metav1.OwnerReference{{Kind: "DaemonSet", Name: string(owner), UID: owner, Controller: new(true)}}
	}
	if ready {
		pod.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}}
	}
	return pod
}

func emptyCensus() *census {
	return &census{daemonSets: map[types.UID]*placement{}, nodes: sets.New("a", "b"), synced: func() bool { return true }}
}

// Pods come and go, change their readiness, and are adopted and orphaned at random. So do Nodes.
func TestCensusAgreesWithCountingFromScratch(t *testing.T) {
	random, c, pods := rand.New(rand.NewPCG(1, 1)), emptyCensus(), map[string]*corev1.Pod{}
	exists := map[string]bool{}
	for step := range 2000 {
		name := fmt.Sprint("pod-", random.IntN(8))
		var next *corev1.Pod
		if random.IntN(4) > 0 {
			next = daemonPod(name, []types.UID{"agent", "agent", "logger", ""}[random.IntN(4)], fmt.Sprint("node-", random.IntN(3)), random.IntN(3) > 0)
		}
		c.replace(pods[name], next)
		pods[name] = next
		node := fmt.Sprint("node-", random.IntN(3))
		exists[node] = random.IntN(3) > 0
		c.setNode(&corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: node}}, exists[node])

		all, ready := map[string]int32{}, map[string]int32{}
		for _, pod := range pods {
			if m := memberOf(pod); m.owner == "agent" {
				all[m.node]++
				if m.ready {
					ready[m.node]++
				}
			}
		}
		want := readyPods{nodes: int32(len(ready))}
		for node := range all {
			want.surplus += max(0, ready[node]-1)
			if all[node] > 1 {
				want.starting += all[node] - ready[node]
			}
			if !exists[node] {
				want.stranded += ready[node]
			}
		}
		got, _ := c.cached("agent")
		require.Equal(t, want, got, "step %d", step)
	}

	for _, pod := range pods {
		c.replace(pod, nil)
	}
	assert.Empty(t, c.daemonSets, "the census must forget a DaemonSet that has no pods")
}

func TestCensusSeesASecondReadyPodBeforeItsInformerDoes(t *testing.T) {
	c := emptyCensus()
	server := fake.NewClientset(daemonPod("new", "agent", "a", true))
	c.client = server.CoreV1()
	c.replace(nil, daemonPod("old", "agent", "a", true))
	c.replace(nil, daemonPod("new", "agent", "a", false))
	c.replace(nil, daemonPod("deleted", "agent", "a", false))
	c.replace(nil, daemonPod("alone", "agent", "b", false))

	ready, err := c.current(t.Context(), "", "agent")
	require.NoError(t, err)
	assert.Equal(t, readyPods{nodes: 1, surplus: 1, starting: 1}, ready)
	assert.Len(t, server.Actions(), 2, "only the pods that are not ready and share a node are read")
}

// The disruption controller has seen every surge pod become ready, and the informer has seen none.
func TestCountIncludesEverySurgePodThatMayBeReady(t *testing.T) {
	for _, nodes := range []int32{maxRecheckedPods, maxRecheckedPods + 1, 100} {
		c, server := emptyCensus(), fake.NewClientset()
		c.client = server.CoreV1()
		for i := range nodes {
			node := fmt.Sprint("node-", i)
			c.nodes.Insert(node)
			c.replace(nil, daemonPod("old-"+node, "agent", node, true))
			c.replace(nil, daemonPod("new-"+node, "agent", node, false))
			require.NoError(t, server.Tracker().Add(daemonPod("new-"+node, "agent", node, true)))
		}
		ready, err := c.current(t.Context(), "", "agent")
		require.NoError(t, err)
		assert.Equal(t, count{2 * nodes, true}, countOf(daemonSet("agent", nodes).Status, ready))
		assert.LessOrEqual(t, len(server.Actions()), maxRecheckedPods)
	}
}

func TestOnlyAPodThatChangesTheCountRefreshesBudgets(t *testing.T) {
	r := &refresher{
		daemonSets: appslisters.NewDaemonSetLister(indexer(t, daemonSet("agent", 2))),
		queue:      workqueue.NewTypedRateLimitingQueue(workqueue.DefaultTypedControllerRateLimiter[change]()),
	}
	defer r.queue.ShutDown()
	c := emptyCensus()
	c.onChange = r.podsChanged

	c.replace(nil, daemonPod("first", "agent", "a", true))
	c.replace(nil, daemonPod("second", "agent", "b", true))
	starting := daemonPod("surge", "agent", "a", false)
	c.replace(nil, starting)
	assert.Zero(t, r.queue.Len())

	c.replace(starting, daemonPod("surge", "agent", "a", true))
	assert.Equal(t, 1, r.queue.Len())
}
