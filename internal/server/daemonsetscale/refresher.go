package daemonsetscale

import (
	"context"
	"errors"
	"fmt"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	appsinformers "k8s.io/client-go/informers/apps/v1"
	"k8s.io/client-go/kubernetes"
	policyclient "k8s.io/client-go/kubernetes/typed/policy/v1"
	appslisters "k8s.io/client-go/listers/apps/v1"
	corelisters "k8s.io/client-go/listers/core/v1"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/retry"
	"k8s.io/client-go/util/workqueue"
	budgethelpers "k8s.io/component-helpers/apps/poddisruptionbudget"
)

// statusManager is the field manager of the disruption controller. We write under its name because it is
// about to rewrite the same fields. An entry of our own would stay in managedFields whenever the
// controller computed the same value that we had written.
const statusManager = "kube-controller-manager"

// refresher makes the disruption controller compute the budgets over a DaemonSet's pods again when the
// DaemonSet's replica count changes.
//
// Every API server runs one, without leader election. That is safe because each write is conditional on
// the budget's resourceVersion, and never allows more evictions than before. The servers cannot keep each
// other busy, because a change to a budget never causes a write.
type refresher struct {
	budgets    policyclient.PodDisruptionBudgetsGetter
	informer   cache.SharedIndexInformer
	daemonSets appslisters.DaemonSetLister
	pods       corelisters.PodLister
	census     *census
	queue      workqueue.TypedRateLimitingInterface[change]
}

// change asks for the budgets over one DaemonSet to be refreshed.
type change struct {
	daemonSet cache.ObjectName

	// atStart is true for a DaemonSet that existed when the server started. We saw no change, but there
	// may have been one while no refresher was running.
	atStart bool
}

func newRefresher(client kubernetes.Interface, pods corelisters.PodLister, census *census) (*refresher, error) {
	// The informer does not come from the server's shared factory, because readiness waits for those.
	informer := cache.NewTypedSharedIndexInformer[*appsv1.DaemonSet](appsinformers.NewDaemonSetInformer(
		client, metav1.NamespaceAll, 0, cache.Indexers{cache.NamespaceIndex: cache.MetaNamespaceIndexFunc}))
	if err := informer.SetTransform(trim); err != nil {
		return nil, err
	}
	r := &refresher{
		budgets:    client.PolicyV1(),
		informer:   informer,
		daemonSets: appslisters.NewDaemonSetLister(informer.GetIndexer()),
		pods:       pods,
		census:     census,
		queue: workqueue.NewTypedRateLimitingQueueWithConfig(
			workqueue.NewTypedItemExponentialFailureRateLimiter[change](50*time.Millisecond, 30*time.Second),
			workqueue.TypedRateLimitingQueueConfig[change]{Name: "daemonset_budget_refresher"}),
	}
	census.onChange = r.podsChanged
	// Deleting a DaemonSet deletes or orphans its pods, which the disruption controller sees itself.
	_, err := informer.AddTypedEventHandler(appsinformers.DaemonSetDetailedHandlerFuncs{AddFunc: r.added, UpdateFunc: r.updated})
	return r, err
}

// trim drops the parts of a DaemonSet that the refresher does not read, to save memory.
func trim(obj any) (any, error) {
	ds, ok := obj.(*appsv1.DaemonSet)
	if !ok {
		return obj, nil
	}
	trimmed := &appsv1.DaemonSet{
		ObjectMeta: metav1.ObjectMeta{Namespace: ds.Namespace, Name: ds.Name, UID: ds.UID, ResourceVersion: ds.ResourceVersion},
		Status:     ds.Status,
	}
	trimmed.Spec.Template.Labels = ds.Spec.Template.Labels
	return trimmed, nil
}

func (r *refresher) added(ds *appsv1.DaemonSet, atStart bool) {
	if countOf(ds.Status, readyPods{}).known {
		r.queue.Add(change{daemonSet: cache.MetaObjectToName(ds), atStart: atStart})
	}
}

// updated compares only what the statuses contribute to the replica count. The ready pods may hide that
// change now, but they need not have when the disruption controller last asked.
func (r *refresher) updated(old, ds *appsv1.DaemonSet) {
	if old.UID != ds.UID || countOf(old.Status, readyPods{}) != countOf(ds.Status, readyPods{}) {
		r.queue.Add(change{daemonSet: cache.MetaObjectToName(ds)})
	}
}

// podsChanged handles a pod that changes the replica count. The disruption controller sees that pod too,
// but it may have asked for the count before the census saw it.
func (r *refresher) podsChanged(name cache.ObjectName, before, after readyPods) {
	// A DaemonSet that is not in the cache yet is handled when it arrives.
	ds, err := r.daemonSets.DaemonSets(name.Namespace).Get(name.Name)
	if err == nil && countOf(ds.Status, before) != countOf(ds.Status, after) {
		r.queue.Add(change{daemonSet: name})
	}
}

// run works until ctx ends.
func (r *refresher) run(ctx context.Context) {
	defer utilruntime.HandleCrashWithContext(ctx)
	context.AfterFunc(ctx, r.queue.ShutDown)

	go r.informer.RunWithContext(ctx)
	if !cache.WaitForNamedCacheSyncWithContext(ctx, r.informer.HasSynced, r.census.synced) {
		return
	}
	for {
		next, stopped := r.queue.Get()
		if stopped {
			return
		}
		// Conflicts are routine: the controller, evictions and other servers write the same status.
		err := retry.RetryOnConflict(retry.DefaultRetry, func() error { return r.sync(ctx, next) })
		if err != nil && ctx.Err() == nil {
			utilruntime.HandleErrorWithContext(ctx, err, "Could not refresh the disruption budgets of a DaemonSet, will try again", "daemonSet", next.daemonSet)
			r.queue.AddRateLimited(next)
		} else {
			r.queue.Forget(next)
		}
		r.queue.Done(next)
	}
}

// sync reads the budgets from the server rather than from a cache. What it reads is therefore newer
// than the change, and a server holds no budgets in memory.
func (r *refresher) sync(ctx context.Context, c change) error {
	ds, err := r.daemonSets.DaemonSets(c.daemonSet.Namespace).Get(c.daemonSet.Name)
	if err != nil {
		return ignoreNotFound(err)
	}
	budgets, err := r.budgets.PodDisruptionBudgets(ds.Namespace).List(ctx, metav1.ListOptions{})
	if err != nil {
		return err
	}
	var errs []error
	for i := range budgets.Items {
		if err := r.refresh(ctx, &budgets.Items[i], ds, c.atStart); err != nil {
			errs = append(errs, fmt.Errorf("budget %q: %w", budgets.Items[i].Name, err))
		}
	}
	return errors.Join(errs...)
}

// refresh writes the mark to the budget, if it needs one.
func (r *refresher) refresh(ctx context.Context, budget *policyv1.PodDisruptionBudget, ds *appsv1.DaemonSet, atStart bool) error {
	if needed, err := r.mark(budget, ds, atStart); !needed {
		return err
	}
	_, err := r.budgets.PodDisruptionBudgets(budget.Namespace).UpdateStatus(ctx, budget, metav1.UpdateOptions{FieldManager: statusManager})
	return ignoreNotFound(err)
}

// mark changes the budget's status in memory, and reports whether it has to be written.
func (r *refresher) mark(budget *policyv1.PodDisruptionBudget, ds *appsv1.DaemonSet, atStart bool) (needed bool, _ error) {
	if !usesCounts(budget.Spec) {
		return false, nil
	}
	owners, covers := coveredOwners(budget, r.pods, ds.UID, ds.Spec.Template.Labels)
	if !covers {
		return false, nil
	}
	daemonSets, err := r.daemonSets.DaemonSets(budget.Namespace).List(labels.Everything())
	if err != nil {
		return false, err
	}
	current := provenCurrent(budget.Status, owners, daemonSets, r.census)
	// The controller does not retry a budget that failed to sync under a stock server, so we mark it.
	if atStart && current && budgethelpers.ConditionsAreUpToDate(budget) {
		return false, nil
	}
	_, podVersion := r.census.cached(ds.UID)
	markForRecompute(&budget.Status, ds, podVersion, current)
	return true, nil
}

func ignoreNotFound(err error) error {
	if apierrors.IsNotFound(err) {
		return nil
	}
	return err
}
