package main

import (
	"context"
	"errors"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/workqueue"
	"k8s.io/klog/v2"

	"github.com/truescale/truescale/pkg/client/apply"
)

// A loop keeps one condition up to date on every parcel.
type loop struct {
	check  check
	writer *apply.Writer[*parcel]
	store  cache.Store
	queue  workqueue.TypedRateLimitingInterface[string]
}

func newLoop(check check, manager *apply.Manager, informer cache.SharedInformer) (*loop, error) {
	l := &loop{
		check:  check,
		writer: apply.For[*parcel](manager, parcels),
		store:  informer.GetStore(),
		queue:  workqueue.NewTypedRateLimitingQueue(workqueue.DefaultTypedControllerRateLimiter[string]()),
	}
	enqueue := func(obj any) { l.queue.Add(cache.MetaObjectToName(obj.(metav1.Object)).String()) }
	_, err := informer.AddEventHandler(cache.ResourceEventHandlerFuncs{
		AddFunc:    enqueue,
		UpdateFunc: func(_, obj any) { enqueue(obj) },
	})
	return l, err
}

func (l *loop) run(ctx context.Context) {
	context.AfterFunc(ctx, l.queue.ShutDown)
	for {
		key, shutDown := l.queue.Get()
		if shutDown {
			return
		}
		if err := l.reconcile(ctx, key); err != nil && ctx.Err() == nil {
			klog.ErrorS(err, "Will try again", "parcel", key)
			l.queue.AddRateLimited(key)
		} else {
			l.queue.Forget(key)
		}
		l.queue.Done(key)
	}
}

// reconcile is the same in both modes.
func (l *loop) reconcile(ctx context.Context, key string) error {
	obj, exists, err := l.store.GetByKey(key)
	if err != nil || !exists {
		return err
	}
	p, err := decode(obj.(*unstructured.Unstructured))
	if err != nil {
		return err
	}
	condition := metav1.Condition{Type: l.check.conditionType, ObservedGeneration: p.Generation}
	condition.Status, condition.Reason, condition.Message = l.check.judge(p.Spec)

	_, err = l.writer.SetCondition(ctx, p, condition)
	if errors.Is(err, apply.ErrDeleted) || errors.Is(err, apply.ErrReplaced) {
		// A successor comes with an event of its own.
		return nil
	}
	return err
}

func decode(obj *unstructured.Unstructured) (*parcel, error) {
	var p parcel
	return &p, runtime.DefaultUnstructuredConverter.FromUnstructured(obj.Object, &p)
}
