package overrides

import (
	"context"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apiserver/pkg/audit"
	"k8s.io/client-go/kubernetes/scheme"
	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/record"
	"k8s.io/component-base/metrics"
	"k8s.io/component-base/metrics/legacyregistry"

	"github.com/truescale/truescale/internal/server/writetap"
)

const (
	auditAnnotation = "truescale/replica-override"
	eventReason     = "ReplicasOverridden"

	// maxNamedOwners limits the size of a report. Any number of appliers can share a field.
	maxNamedOwners = 5
	// The rate of Events for the whole server. The recorder also limits those for one workload, and drops
	// new Events while its queue is full.
	eventsPerSecond, eventBurst = 5, 25
)

var (
	outcomes = metrics.NewCounterVec(&metrics.CounterOpts{
		Namespace: "apiserver",
		Name:      "replica_overrides_total",
		Help: "Writes to main resources, dry runs aside, by what they did to the replica count: overridden (changed a count that was owned through " +
			"the scale subresource), blocked (got a conflict on it), reset (left it out, so that it got its default) or unowned (changed a count that nobody owned).",
		StabilityLevel: metrics.ALPHA,
	}, []string{"group", "resource", "outcome"})

	registerMetrics = sync.OnceFunc(func() { legacyregistry.MustRegister(outcomes) })
)

// newEventRecorder returns a recorder that never blocks. It sends Events for as long as the process runs.
func newEventRecorder(loopback *rest.Config) (record.EventRecorder, error) {
	config := rest.CopyConfig(loopback)
	config.QPS, config.Burst = eventsPerSecond, eventBurst
	client, err := coreclient.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	broadcaster := record.NewBroadcaster()
	broadcaster.StartRecordingToSink(&coreclient.EventSinkImpl{Interface: client.Events("")})
	return broadcaster.NewRecorder(scheme.Scheme, corev1.EventSource{Component: "kube-apiserver"}), nil
}

// auditRecord is the value of the audit annotation.
type auditRecord struct {
	Outcome   outcome `json:"outcome"`
	Manager   string  `json:"manager"`
	Operation string  `json:"operation"`
	Owners    []owner `json:"owners"`
	writetap.Change
}

// report tells of a write that was no dry run.
func (r *request) report(ctx context.Context, f *finding) {
	outcomes.WithLabelValues(r.write.Resource.Group, r.write.Resource.Resource, string(f.outcome)).Inc()

	annotation, err := json.Marshal(auditRecord{Outcome: f.outcome, Manager: r.write.Manager(), Operation: r.operation(), Owners: f.namedOwners(), Change: f.Change})
	r.logged(ctx, err)
	audit.AddAuditAnnotation(ctx, auditAnnotation, string(annotation))

	if f.outcome == overridden {
		r.warn(f)
		workload := f.before.workload
		r.events.Event(&corev1.ObjectReference{
			APIVersion: r.changing.kind.GroupVersion().String(), Kind: r.changing.kind.Kind,
			Namespace: workload.GetNamespace(), Name: workload.GetName(), UID: workload.GetUID(),
		}, corev1.EventTypeWarning, eventReason, "Field manager "+r.describe(f))
	}
}

// warn tells the client of an override.
func (r *request) warn(f *finding) {
	if f.outcome == overridden {
		name := writetap.ObjectName(r.changing.kind.GroupKind(), f.before.workload.GetName())
		r.warning.Set(fmt.Sprintf(`%[1]s: field manager %[2]s; to keep the count, scale it back and remove it from the manifest, or run "kubectl replicas hold %[1]s"`,
			name, r.describe(f)))
	}
}

// describe quotes the names of the managers, which clients choose freely.
func (r *request) describe(f *finding) string {
	var names []string
	for _, o := range f.namedOwners() {
		names = append(names, strconv.Quote(o.Manager))
	}
	return fmt.Sprintf("%q changed the replica count %s, overriding what %s had set through the scale subresource",
		r.write.Manager(), f.Describe(), strings.Join(names, " and "))
}

// namedOwners returns the owners that a report names. It is never nil, so that it is a list in JSON.
func (f *finding) namedOwners() []owner {
	owners := f.before.owners
	if f.outcome == overridden {
		owners = f.before.scalers()
	}
	return append([]owner{}, owners[:min(len(owners), maxNamedOwners)]...)
}

func (r *request) operation() string {
	switch {
	case !r.write.IsApply():
		return "Update"
	case r.write.IsForced():
		return "ForcedApply"
	}
	return "Apply"
}
