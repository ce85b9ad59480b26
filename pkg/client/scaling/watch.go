package scaling

import (
	"context"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
)

// watchLifetime bounds how long a connection that died silently can hide a change.
const watchLifetime = time.Minute

// signalChanges signals on changed whenever the workload may have changed, until ctx ends.
//
// The watch only says when to read again. It carries no state and resumes from no resourceVersion, so
// nothing is lost when it expires or breaks. Where there is no watch, the signal comes every interval.
func (w *Workload) signalChanges(ctx context.Context, interval time.Duration, changed chan<- struct{}) {
	signal := func() {
		select {
		case changed <- struct{}{}:
		default:
		}
	}
	mayWatch := true
	for {
		if mayWatch {
			err := w.watchOnce(ctx, signal)
			mayWatch = !apierrors.IsForbidden(err) && !apierrors.IsMethodNotSupported(err)
		}
		if !sleep(ctx, interval) {
			return
		}
		signal()
	}
}

func (w *Workload) watchOnce(ctx context.Context, signal func()) error {
	ctx, cancel := context.WithTimeout(ctx, watchLifetime)
	defer cancel()
	// Selecting by name also lets RBAC rules with resourceNames allow the watch.
	stream, err := w.objects.Watch(ctx, metav1.ListOptions{FieldSelector: fields.OneTermEqualSelector("metadata.name", w.ref.Name).String()})
	if err != nil {
		return err
	}
	defer stream.Stop()
	// No event tells of a deletion that came before the watch.
	signal()
	for range stream.ResultChan() {
		signal()
	}
	return nil
}
