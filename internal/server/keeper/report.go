package keeper

import (
	"context"
	"encoding/json"
	"net/http"
	"sync"

	corev1 "k8s.io/api/core/v1"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/apiserver/pkg/audit"
	"k8s.io/apiserver/pkg/warning"
	"k8s.io/component-base/metrics"
	"k8s.io/component-base/metrics/legacyregistry"

	"github.com/truescale/truescale/pkg/client/replicacount"
)

const (
	auditAnnotation = "truescale/replica-override"
	eventReason     = "ReplicasOverridden"
	// maxNamedOwners limits the size of a report. Any number of appliers can share a field.
	maxNamedOwners = 5
)

var (
	outcomes = metrics.NewCounterVec(&metrics.CounterOpts{
		Namespace: "apiserver",
		Name:      "replica_overrides_total",
		Help: "Writes, dry runs aside, by what became of the replica count: kept (it stayed as it was), overridden (a scaler's count was replaced), " +
			"blocked (a conflict on it), reset (it was left out, and got its default) or unowned (a count that nobody owned was changed).",
		StabilityLevel: metrics.ALPHA,
	}, []string{"group", "resource", "outcome"})

	registerMetrics = sync.OnceFunc(func() { legacyregistry.MustRegister(outcomes) })
)

// auditRecord is the value of the audit annotation.
type auditRecord struct {
	Outcome   replicacount.Outcome `json:"outcome"`
	Manager   string               `json:"manager"`
	Operation string               `json:"operation"`
	Owners    []auditOwner         `json:"owners"`
	From      *int32               `json:"from"`
	To        *int32               `json:"to"`
}

type auditOwner struct {
	Manager     string `json:"manager"`
	Subresource string `json:"subresource,omitempty"`
}

// report tells of the last attempt, if the status code of the answer bears its finding out. An attempt may
// start from a stale copy of the object, or be refused later on. A dry run gets only the warning.
func (r *request) report(ctx context.Context, code int) {
	found := r.finding.Swap(nil)
	if found == nil {
		return
	}
	expected := http.StatusOK
	if found.Outcome == replicacount.Blocked {
		expected = http.StatusConflict
	}
	if code != expected {
		return
	}
	if text := r.warning(found); text != "" {
		warning.AddWarning(ctx, "", text)
	}
	if !r.Report || r.isDryRun() {
		return
	}

	outcomes.WithLabelValues(r.resource.Group, r.resource.Resource, string(found.Outcome)).Inc()
	record := auditRecord{Outcome: found.Outcome, Manager: r.manager(), Operation: r.operation(), Owners: []auditOwner{}, From: found.from, To: found.to}
	for _, o := range found.namedOwners() {
		record.Owners = append(record.Owners, auditOwner{Manager: o.Entry.Manager, Subresource: o.Entry.Subresource})
	}
	annotation, err := json.Marshal(record)
	utilruntime.Must(err)
	audit.AddAuditAnnotation(ctx, auditAnnotation, string(annotation))
	if found.Outcome == replicacount.Overridden {
		r.events.Event(&found.workload, corev1.EventTypeWarning, eventReason, "Field manager "+r.describeOverride(found))
	}
}

func (f *finding) namedOwners() []replicacount.Owner {
	return f.Owners[:min(len(f.Owners), maxNamedOwners)]
}

func (r *request) operation() string {
	switch {
	case !r.isApply():
		return "Update"
	case r.isForced():
		return "ForcedApply"
	}
	return "Apply"
}
