package hold

import (
	"context"
	"errors"
	"maps"
	"math/rand/v2"
	"reflect"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/client-go/dynamic/dynamicinformer"
	coreinformers "k8s.io/client-go/informers/core/v1"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/workqueue"

	"github.com/truescale/truescale/pkg/client/hold/ledger"
	"github.com/truescale/truescale/pkg/client/replicacount"
)

const (
	workers = 4
	// resync is how often each hold is checked against its workload and the policies, neither of which is watched.
	resync = 10 * time.Minute
	// byWorkload is the index of the holds.
	byWorkload = "workload"
)

// policies stands in the queue for the policies and permissions that depend on the cluster's custom resources.
var policies = ledger.Workload{}

// leader is a [Controller] during one term. Its informers only say when to reconcile, and where the counts are.
type leader struct {
	*Controller
	reconciler                     *reconciler
	queue                          workqueue.TypedRateLimitingInterface[ledger.Workload]
	holds, namespaces, definitions cache.SharedIndexInformer
}

func newLeader(c *Controller) *leader {
	l := &leader{
		Controller: c,
		queue:      newQueue(),
		holds: dynamicinformer.NewFilteredDynamicInformer(c.client.dynamic, ledger.Holds, "", resync, cache.Indexers{
			byWorkload: func(object any) ([]string, error) { return []string{indexKey(object.(*replicaHold).workload())}, nil },
		}, nil).Informer(),
		namespaces:  coreinformers.NewNamespaceInformer(c.client.typed, 0, nil),
		definitions: dynamicinformer.NewFilteredDynamicInformer(c.client.dynamic, replicacount.Definitions, "", 0, nil, nil).Informer(),
	}
	l.reconciler = &reconciler{Client: c.client, kinds: watchedKinds{store: l.definitions.GetStore(), client: c.client}}
	return l
}

func indexKey(w ledger.Workload) string { return w.Namespace + "/" + w.String() }

func (l *leader) run(ctx context.Context) error {
	var running sync.WaitGroup
	defer running.Wait()
	defer l.queue.ShutDown()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()

	err := errors.Join(
		l.holds.SetTransform(fromUnstructured(func(object *unstructured.Unstructured) (*replicaHold, error) {
			object.SetManagedFields(nil)
			return decode(object, nil)
		})),
		l.definitions.SetTransform(fromUnstructured(newDefinition)),
	)
	if err != nil {
		return err
	}
	for _, informer := range []cache.SharedIndexInformer{l.holds, l.namespaces, l.definitions} {
		running.Go(func() { informer.RunWithContext(ctx) })
	}
	if !cache.WaitForCacheSync(ctx.Done(), l.holds.HasSynced, l.namespaces.HasSynced, l.definitions.HasSynced) {
		return nil
	}
	l.queue.Add(policies)
	err = errors.Join(
		handle(l.holds, func(old, h *replicaHold) { l.holdChanged(ctx, old, h) }),
		handle(l.namespaces, l.namespaceChanged),
		handle(l.definitions, l.definitionChanged),
	)
	if err != nil {
		return err
	}
	defer l.metrics.count(l.holds.GetStore())()
	for range workers {
		running.Go(func() {
			for l.work(ctx) {
			}
		})
	}
	<-ctx.Done()
	return nil
}

// fromUnstructured returns a transform, which an informer may call on its own result.
func fromUnstructured[T any](convert func(*unstructured.Unstructured) (*T, error)) cache.TransformFunc {
	return func(object any) (any, error) {
		if u, ok := object.(*unstructured.Unstructured); ok {
			return convert(u)
		}
		return object, nil
	}
}

// handle calls changed with each object before and after a change. One of them is nil if it was added or deleted.
func handle[T any](informer cache.SharedIndexInformer, changed func(old, current *T)) error {
	_, err := informer.AddEventHandler(cache.ResourceEventHandlerFuncs{
		AddFunc:    func(object any) { changed(nil, object.(*T)) },
		UpdateFunc: func(old, object any) { changed(old.(*T), object.(*T)) },
		DeleteFunc: func(object any) {
			if unknown, ok := object.(cache.DeletedFinalStateUnknown); ok {
				object = unknown.Obj
			}
			changed(object.(*T), nil)
		},
	})
	return err
}

func (l *leader) holdChanged(ctx context.Context, old, h *replicaHold) {
	if old != nil && (h == nil || h.UID != old.UID) {
		l.queue.Add(old.workload())
		// Whoever knows the user gets to record it first.
		time.AfterFunc(2*time.Second, func() {
			if err := l.client.recordLifting(ctx, old, "somebody"); err != nil && ctx.Err() == nil {
				utilruntime.HandleErrorWithContext(ctx, err, "Cannot record the deletion of a hold")
			}
		})
	}
	if h != nil && h.Spec.Until != nil {
		l.queue.AddAfter(h.workload(), time.Until(h.Spec.Until.Time))
	}
	switch {
	case h == nil:
	case h.Status.ObservedGeneration != h.Generation:
		l.queue.Add(h.workload())
	case !h.ready():
		l.queue.AddAfter(h.workload(), time.Second)
	case old == nil || old.ResourceVersion == h.ResourceVersion:
		// A start or a resync must not make a new hold wait for a thousand that are in force.
		l.queue.AddAfter(h.workload(), rand.N(resync/2))
	}
}

// namespaceChanged looks for the entries of a ledger that do not match the holds.
func (l *leader) namespaceChanged(old, home *corev1.Namespace) {
	if home == nil || old != nil && maps.Equal(old.Annotations, home.Annotations) && maps.Equal(old.Labels, home.Labels) {
		return
	}
	entries, before := entriesOf(*home), map[ledger.Workload]ledger.Entry{}
	if old != nil {
		before = entriesOf(*old)
	}
	for w, entry := range entries {
		if entry.Free || w.Name == ledger.Every {
			w = wholeNamespace(w.Namespace)
		}
		unlabelled := w.Namespace != "" && home.Labels[ledger.Label] != "true"
		if unlabelled || entry != before[entry.Workload] && !slices.ContainsFunc(l.holdsOn(w), func(h *replicaHold) bool { return h.id() == entry.Hold }) {
			l.queue.Add(w)
		}
	}
	for w := range before {
		_, stays := entries[w]
		if w.Name == ledger.Every {
			w = wholeNamespace(w.Namespace)
		}
		if !stays && len(l.holdsOn(w)) > 0 {
			l.queue.Add(w)
		}
	}
}

func (l *leader) holdsOn(w ledger.Workload) (holds []*replicaHold) {
	objects, _ := l.holds.GetIndexer().ByIndex(byWorkload, indexKey(w))
	for _, object := range objects {
		holds = append(holds, object.(*replicaHold))
	}
	return holds
}

func (l *leader) definitionChanged(old, current *definition) {
	var before, after *kind
	if old != nil {
		before = old.kind
	}
	if current != nil {
		after = current.kind
	}
	if reflect.DeepEqual(before, after) {
		return
	}
	l.queue.Add(policies)
	for _, object := range l.holds.GetStore().List() {
		h := object.(*replicaHold)
		if w := h.workload(); after != nil && w.Resource == after.resource.GroupResource() && !h.ready() || isWholeNamespace(w) || before != nil && w.Resource == before.resource.GroupResource() {
			l.queue.Add(w)
		}
	}
}

func (l *leader) work(ctx context.Context) bool {
	w, shutDown := l.queue.Get()
	if shutDown || ctx.Err() != nil {
		return false
	}
	defer l.queue.Done(w)

	// A workload whose webhook hangs must not take a worker for long.
	limit := 30 * time.Second
	if isWholeNamespace(w) {
		limit = resync
	}
	limited, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	var err error
	if w == policies {
		err = errors.Join(l.reconciler.publishKinds(limited), l.reconciler.publishClusterHolds(limited), l.announce(limited, true))
		l.queue.AddAfter(policies, resync)
	} else {
		err = l.reconciler.reconcile(limited, w)
	}

	// The queue remembers only the earliest of the times that it is given for an item.
	for _, h := range l.holdsOn(w) {
		if h.Spec.Until != nil && (err == nil || !h.expired()) {
			l.queue.AddAfter(w, max(time.Until(h.Spec.Until.Time), time.Second))
		}
	}

	_, stalled := errors.AsType[*CannotActError](err)
	switch {
	case err == nil:
		l.metrics.reconciles.WithLabelValues("done").Inc()
		l.queue.Forget(w)
		return true
	case stalled || isTransient(err) || ctx.Err() != nil:
		l.metrics.reconciles.WithLabelValues("retry").Inc()
	default:
		l.metrics.reconciles.WithLabelValues("error").Inc()
		utilruntime.HandleErrorWithContext(ctx, err, "Cannot reconcile holds", "namespace", w.Namespace, "workload", w)
	}
	l.queue.AddRateLimited(w)
	return true
}

// definition is what is cached of a CustomResourceDefinition, which can be a megabyte long.
type definition struct {
	metav1.ObjectMeta
	kind *kind
}

func newDefinition(object *unstructured.Unstructured) (*definition, error) {
	k, err := kindDefinedBy(object)
	if err != nil {
		// An error here would stop the informer, and with it the holds on every other kind.
		utilruntime.HandleError(err)
	}
	return &definition{ObjectMeta: metav1.ObjectMeta{Name: object.GetName(), ResourceVersion: object.GetResourceVersion()}, kind: k}, nil
}

// watchedKinds is a kindSource over a store of definitions.
type watchedKinds struct {
	store  cache.Store
	client *Client
}

// find asks the server before it says no, because a definition is often written just before the hold.
func (w watchedKinds) find(ctx context.Context, resource schema.GroupResource) (*kind, error) {
	if object, exists, _ := w.store.GetByKey(resource.String()); exists && object.(*definition).kind != nil {
		return object.(*definition).kind, nil
	}
	return w.client.once().kinds.find(ctx, resource)
}

func (w watchedKinds) all(context.Context) (kinds []*kind, _ error) {
	for _, object := range w.store.List() {
		if k := object.(*definition).kind; k != nil {
			kinds = append(kinds, k)
		}
	}
	return kinds, nil
}
