package keeper

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/kubernetes/scheme"
	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/tools/record"
	"k8s.io/utils/clock"
)

const (
	// The rate of Events for each namespace. The recorder also limits those for one workload.
	eventsPerSecond, eventBurst = 5, 100
	// limitedNamespaces is the number of namespaces whose rate is remembered.
	limitedNamespaces = 4096
)

// newEventRecorder returns a recorder that never blocks. It sends Events for as long as the process runs.
func newEventRecorder(client coreclient.CoreV1Interface) record.EventRecorder {
	byNamespace := func(event *corev1.Event) string { return event.InvolvedObject.Namespace }
	broadcaster := record.NewBroadcaster()
	broadcaster.StartRecordingToSink(fairSink{
		EventSink: &coreclient.EventSinkImpl{Interface: client.Events("")},
		overLimit: record.NewEventSourceObjectSpamFilter(limitedNamespaces, eventBurst, eventsPerSecond, clock.RealClock{}, byNamespace).Filter,
	})
	return broadcaster.NewRecorder(scheme.Scheme, corev1.EventSource{Component: "kube-apiserver"})
}

// fairSink drops the Events of a namespace that is over its limit. All namespaces share one queue, so to wait
// instead would hold up the others.
type fairSink struct {
	record.EventSink
	overLimit func(*corev1.Event) bool
}

// Create implements record.EventSink.
func (s fairSink) Create(event *corev1.Event) (*corev1.Event, error) {
	if s.overLimit(event) {
		return event, nil
	}
	return s.EventSink.Create(event)
}

// Patch implements record.EventSink.
func (s fairSink) Patch(event *corev1.Event, data []byte) (*corev1.Event, error) {
	if s.overLimit(event) {
		return event, nil
	}
	return s.EventSink.Patch(event, data)
}
