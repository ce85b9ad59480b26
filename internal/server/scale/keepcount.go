package scale

import (
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/managedfields/scalefieldmanager"
)

// keepingTracker lets the count stay when an apply gives no value for it.
type keepingTracker struct {
	scalefieldmanager.Tracker
	count scalefieldmanager.Count
	// keeps is [Server.KeepCount] for one request.
	keeps func(live, next runtime.Object) (bool, error)
}

// TrackApply implements scalefieldmanager.Tracker.
func (t keepingTracker) TrackApply(next runtime.Object, applied scalefieldmanager.AppliedCount, manager string, force bool) error {
	if applied.Replicas != nil {
		return t.Tracker.TrackApply(next, applied, manager, force)
	}
	// An apply of null may conflict, where one that leaves the count out would not. It is forced on a copy to
	// see what it asks for, and then served again.
	live, asked, isNull := next.DeepCopyObject(), next, applied.Stated
	if isNull {
		asked = next.DeepCopyObject()
	}
	if err := t.Tracker.TrackApply(asked, applied, manager, force || isNull); err != nil {
		return err
	}
	keep, err := t.keeps(live, asked)
	if err == nil && isNull {
		err = t.Tracker.TrackApply(next, scalefieldmanager.AppliedCount{Stated: !keep}, manager, force)
	}
	if err != nil || !keep {
		return err
	}
	return t.count.Copy(next, live)
}
