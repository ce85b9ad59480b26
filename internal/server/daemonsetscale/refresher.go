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
	coreinformers "k8s.io/client-go/informers/core/v1"
	"k8s.io/client-go/kubernetes"
	policyclient "k8s.io/client-go/kubernetes/typed/policy/v1"
	appslisters "k8s.io/client-go/listers/apps/v1"
	corelisters "k8s.io/client-go/listers/core/v1"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/retry"
	"k8s.io/client-go/util/workqueue"
	budgethelpers "k8s.io/component-helpers/apps/poddisruptionbudget"
)

// statusManager is the field manager of the disruption controller. Writing under its name leaves the
// status with the owner that is about to rewrite it. A name of our own would stay in managedFields
// whenever the controller arrived at the value that we wrote.
const statusManager = "kube-controller-manager"

// refresher has the budgets over a DaemonSet's pods computed again when its count changes.
//
// Every server runs one, with no leader. That is safe because a write is conditional on the budget's
// resourceVersion and never allows more than was allowed, and it ends because only DaemonSets cause
// writes, never budgets.
type refresher struct {
	budgets    policyclient.PodDisruptionBudgetsGetter
	informer   cache.SharedIndexInformer
	daemonSets appslisters.DaemonSetLister
	pods       corelisters.PodLister
	podsSynced cache.InformerSynced
	queue      workqueue.TypedRateLimitingInterface[change]
}

// change asks for the budgets over one DaemonSet to be refreshed.
type change struct {
	daemonSet cache.ObjectName

	// atStart means that no change was seen: the DaemonSet was there when the server started, and may
	// have changed while no refresher ran.
	atStart bool
}

func newRefresher(client kubernetes.Interface, pods coreinformers.PodInformer) (*refresher, error) {
	// The informer is not the server's shared one, whose sync would hold up readiness.
	informer := cache.NewTypedSharedIndexInformer[*appsv1.DaemonSet](appsinformers.NewDaemonSetInformer(
		client, metav1.NamespaceAll, 0, cache.Indexers{cache.NamespaceIndex: cache.MetaNamespaceIndexFunc}))
	if err := informer.SetTransform(trim); err != nil {
		return nil, err
	}
	r := &refresher{
		budgets:    client.PolicyV1(),
		informer:   informer,
		daemonSets: appslisters.NewDaemonSetLister(informer.GetIndexer()),
		pods:       pods.Lister(),
		podsSynced: pods.Informer().HasSynced,
		queue: workqueue.NewTypedRateLimitingQueueWithConfig(
			workqueue.NewTypedItemExponentialFailureRateLimiter[change](50*time.Millisecond, 30*time.Second),
			workqueue.TypedRateLimitingQueueConfig[change]{Name: "daemonset_budget_refresher"}),
	}
	// Deleting a DaemonSet deletes or orphans its pods, which the disruption controller sees itself.
	_, err := informer.AddTypedEventHandler(appsinformers.DaemonSetDetailedHandlerFuncs{AddFunc: r.added, UpdateFunc: r.updated})
	return r, err
}

// trim keeps of a DaemonSet only what the refresher reads.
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
	if countOf(ds.Status).known {
		r.queue.Add(change{daemonSet: cache.MetaObjectToName(ds), atStart: atStart})
	}
}

func (r *refresher) updated(old, ds *appsv1.DaemonSet) {
	if old.UID != ds.UID || countOf(old.Status) != countOf(ds.Status) {
		r.queue.Add(change{daemonSet: cache.MetaObjectToName(ds)})
	}
}

// run works until ctx ends.
func (r *refresher) run(ctx context.Context) {
	defer utilruntime.HandleCrashWithContext(ctx)
	context.AfterFunc(ctx, r.queue.ShutDown)

	go r.informer.RunWithContext(ctx)
	if !cache.WaitForNamedCacheSyncWithContext(ctx, r.informer.HasSynced, r.podsSynced) {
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
	// A budget with an invalid selector protects no pod: the eviction API skips it too.
	selector, err := metav1.LabelSelectorAsSelector(budget.Spec.Selector)
	if err != nil || !usesCounts(budget.Spec) {
		return false, nil
	}
	pods, err := r.pods.Pods(budget.Namespace).List(selector)
	if err != nil {
		return false, err
	}
	// The template stands in for pods that the controller has seen and our cache has not yet.
	owners := ownersOf(pods)
	if !owners.Has(ds.UID) && !selector.Matches(labels.Set(ds.Spec.Template.Labels)) {
		return false, nil
	}
	daemonSets, err := r.daemonSets.DaemonSets(budget.Namespace).List(labels.Everything())
	if err != nil {
		return false, err
	}
	current := provenCurrent(budget.Status, owners, daemonSets)
	// A budget that failed under a stock server is not up to date, and nothing else would retry it.
	if atStart && current && budgethelpers.ConditionsAreUpToDate(budget) {
		return false, nil
	}
	markForRecompute(&budget.Status, ds, current)
	return true, nil
}

func ignoreNotFound(err error) error {
	if apierrors.IsNotFound(err) {
		return nil
	}
	return err
}
