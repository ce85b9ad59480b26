package daemonsetscale

import (
	"context"
	"maps"
	"sync"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	coreinformers "k8s.io/client-go/informers/core/v1"
	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/tools/cache"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"
	daemonutil "k8s.io/kubernetes/pkg/controller/daemon/util"
)

// census keeps track of which pods each DaemonSet has on each node, and of which of them are ready.
type census struct {
	client coreclient.PodsGetter
	synced cache.InformerSynced
	// onChange, if set before the informers start, is called whenever the ready pods of a DaemonSet change
	// after the census has synced.
	onChange func(daemonSet cache.ObjectName, before, after readyPods)

	mu         sync.Mutex
	daemonSets map[types.UID]*placement
	// nodes holds the names of the Nodes that exist.
	nodes sets.Set[string]
}

// placement holds the pods of one DaemonSet.
type placement struct {
	daemonSet cache.ObjectName
	nodes     map[string]nodePods
	ready     readyPods
	// resourceVersion is that of the pod or Node which last changed ready.
	resourceVersion string
}

// nodePods holds a DaemonSet's pods on one node, by name.
type nodePods map[string]podState

type podState struct{ ready, terminating bool }

func stateOf(pod *corev1.Pod) podState {
	return podState{ready: podutil.IsPodReady(pod), terminating: pod.DeletionTimestamp != nil}
}

func (s podState) starting() bool { return !s.ready && !s.terminating }

// add adds the node's pods to the sum, or takes them out of it if sign is -1.
func (r *readyPods) add(pods nodePods, nodeExists bool, sign int32) {
	var ready int32
	for _, pod := range pods {
		if pod.ready {
			ready++
		}
		if pod.starting() && len(pods) > 1 {
			r.starting += sign
		}
		if pod.ready && !pod.terminating && !nodeExists {
			r.stranded += sign
		}
	}
	r.nodes += sign * min(ready, 1)
	r.surplus += sign * max(ready-1, 0)
}

func newCensus(client coreclient.PodsGetter, pods, nodes cache.SharedIndexInformer) (*census, error) {
	c := &census{client: client, daemonSets: map[types.UID]*placement{}, nodes: sets.New[string]()}
	podHandler, err := cache.NewTypedSharedIndexInformer[*corev1.Pod](pods).AddTypedEventHandler(coreinformers.PodHandlerFuncs{
		AddFunc:    func(pod *corev1.Pod) { c.replace(nil, pod) },
		UpdateFunc: c.replace,
		DeleteFunc: func(pod coreinformers.DeletedPod) { c.replace(pod.OptionalObj, nil) },
	})
	if err != nil {
		return nil, err
	}
	nodeHandler, err := cache.NewTypedSharedIndexInformer[*corev1.Node](nodes).AddTypedEventHandler(coreinformers.NodeHandlerFuncs{
		AddFunc:    func(node *corev1.Node) { c.setNode(node, true) },
		DeleteFunc: func(node coreinformers.DeletedNode) { c.setNode(node.OptionalObj, false) },
	})
	if err != nil {
		return nil, err
	}
	c.synced = func() bool { return podHandler.HasSynced() && nodeHandler.HasSynced() }
	return c, nil
}

// member is all that the census needs to know about a pod. It is zero for a pod of no DaemonSet.
type member struct {
	owner     types.UID
	daemonSet cache.ObjectName
	node      string
	podState
}

func memberOf(pod *corev1.Pod) member {
	if pod == nil {
		return member{}
	}
	owner := metav1.GetControllerOfNoCopy(pod)
	if owner == nil || owner.Kind != "DaemonSet" {
		return member{}
	}
	node, err := daemonutil.GetTargetNodeName(pod)
	if err != nil {
		// The pod is neither bound to a node nor meant for one, so it cannot be ready.
		return member{}
	}
	return member{owner: owner.UID, daemonSet: cache.NewObjectName(pod.Namespace, owner.Name), node: node, podState: stateOf(pod)}
}

// replace records that a pod has changed. old is nil for a new pod, and pod is nil for a deleted one.
func (c *census) replace(old, pod *corev1.Pod) {
	before, after := memberOf(old), memberOf(pod)
	if before == after {
		return
	}
	if before.owner != "" && (before.owner != after.owner || before.node != after.node) {
		c.edit(before, old.ResourceVersion, func(pods nodePods) { delete(pods, old.Name) })
	}
	if after.owner != "" {
		c.edit(after, pod.ResourceVersion, func(pods nodePods) { pods[pod.Name] = after.podState })
	}
}

// edit changes the pods that the member's DaemonSet has on the member's node.
func (c *census) edit(m member, resourceVersion string, change func(nodePods)) {
	c.mu.Lock()
	defer c.mu.Unlock()
	p := c.daemonSets[m.owner]
	if p == nil {
		p = &placement{daemonSet: m.daemonSet, nodes: map[string]nodePods{}}
		c.daemonSets[m.owner] = p
	}
	if p.nodes[m.node] == nil {
		p.nodes[m.node] = nodePods{}
	}

	before, pods := p.ready, p.nodes[m.node]
	p.ready.add(pods, c.nodes.Has(m.node), -1)
	change(pods)
	p.ready.add(pods, c.nodes.Has(m.node), +1)

	if len(pods) == 0 {
		delete(p.nodes, m.node)
	}
	if len(p.nodes) == 0 {
		delete(c.daemonSets, m.owner)
	}
	c.announce(p, before, resourceVersion)
}

// setNode records that a Node has been created or deleted.
func (c *census) setNode(node *corev1.Node, exists bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if node == nil || c.nodes.Has(node.Name) == exists {
		return
	}
	if exists {
		c.nodes.Insert(node.Name)
	} else {
		c.nodes.Delete(node.Name)
	}
	for _, p := range c.daemonSets {
		before, pods := p.ready, p.nodes[node.Name]
		p.ready.add(pods, !exists, -1)
		p.ready.add(pods, exists, +1)
		c.announce(p, before, node.ResourceVersion)
	}
}

// announce calls onChange if the ready pods are no longer what they were. Until both informers have synced,
// a change says only in which order they delivered their objects.
func (c *census) announce(p *placement, before readyPods, resourceVersion string) {
	if p.ready == before {
		return
	}
	p.resourceVersion = resourceVersion
	if c.onChange != nil && c.synced() {
		c.onChange(p.daemonSet, before, p.ready)
	}
}

// cached returns the ready pods of a DaemonSet as the informer has seen them, and the resourceVersion
// of their last change.
func (c *census) cached(daemonSet types.UID) (ready readyPods, resourceVersion string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if p := c.daemonSets[daemonSet]; p != nil {
		return p.ready, p.resourceVersion
	}
	return readyPods{}, ""
}

// current returns the ready pods of a DaemonSet for an answer to the disruption controller.
//
// The controller asks because it has just seen a pod become ready, which our informer may not have seen
// yet. That matters only for a pod that shares its node with another, so those are read from the server.
func (c *census) current(ctx context.Context, namespace string, daemonSet types.UID) (readyPods, error) {
	if !cache.WaitForCacheSync(ctx.Done(), c.synced) {
		return readyPods{}, ctx.Err()
	}
	ready, shared := c.sharedNodes(daemonSet)
	for _, pods := range shared {
		ready.add(pods, true, -1)
		for name, state := range pods {
			if !state.starting() {
				continue
			}
			pod, err := c.client.Pods(namespace).Get(ctx, name, metav1.GetOptions{})
			if err != nil && !apierrors.IsNotFound(err) {
				return readyPods{}, err
			}
			pods[name] = podState{ready: err == nil && podutil.IsPodReady(pod)}
		}
		ready.add(pods, true, +1)
	}
	return ready, nil
}

// sharedNodes returns the cached sum, and a copy of the pods of the existing nodes that have more than one.
// It returns no pods if too many of them are starting to read each.
func (c *census) sharedNodes(daemonSet types.UID) (ready readyPods, shared []nodePods) {
	c.mu.Lock()
	defer c.mu.Unlock()
	p := c.daemonSets[daemonSet]
	if p == nil {
		return readyPods{}, nil
	}
	for node, pods := range p.nodes {
		if len(pods) > 1 && c.nodes.Has(node) && p.ready.starting <= maxRecheckedPods {
			shared = append(shared, maps.Clone(pods))
		}
	}
	return p.ready, shared
}
