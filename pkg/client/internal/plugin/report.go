package plugin

import (
	"cmp"
	"context"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/truescale/truescale/pkg/client/ownership"
	"github.com/truescale/truescale/pkg/client/scaling"
)

// The values of report.Ownership.
const (
	owned   = "owned"
	unowned = "unowned"
	unknown = "unknown"
)

// report says who owns one workload's replica count. Scripts rely on its JSON form.
type report struct {
	identity
	// Replicas is null if the count is unset.
	Replicas  *int32  `json:"replicas"`
	Field     string  `json:"field"`
	Ownership string  `json:"ownership"`
	Owners    []owner `json:"owners"`
	// Autoscalers is null if the user may not list them.
	Autoscalers []autoscaler `json:"autoscalers"`
	Warnings    []warning    `json:"warnings"`
	protection

	target *target
}

// owner is a managedFields entry that owns the replica count.
type owner struct {
	Manager   string `json:"manager"`
	Operation string `json:"operation"`
	// Route is "main", or the subresource that the manager wrote to.
	Route string `json:"route"`
	// Time is null if the server recorded none, as after an apply that changed no value, or a write to a
	// stock server's scale subresource.
	Time       *metav1.Time `json:"time"`
	APIVersion string       `json:"apiVersion"`
	Field      string       `json:"field"`
}

// warning is something about the replica count that the user may not expect.
type warning struct {
	// Type is an ownership.Outcome of the next deploy, "held", "holdNotInForce", "autoscalerOff" or "idle".
	Type    string `json:"type"`
	Message string `json:"message"`
	// The other fields are those of the ownership.Prediction.
	Hypothetical bool              `json:"hypothetical,omitempty"`
	Doubts       []ownership.Doubt `json:"doubts,omitempty"`
	otherwise    []ownership.Outcome
}

// report describes a workload as a list returned it. If listed is nil, it reads the workload.
func (s *session) report(ctx context.Context, t *target, listed *unstructured.Unstructured) (*report, error) {
	var current scaling.Ownership
	var err error
	if listed == nil {
		current, err = t.Ownership(ctx)
	} else {
		current, err = t.OwnershipOf(ctx, listed)
	}
	if err != nil {
		return nil, err
	}
	autoscalers, err := s.autoscalers.targeting(ctx, t)
	if err != nil {
		return nil, err
	}
	kept, err := s.protectionOf(ctx, t, current, autoscalers)
	if err != nil {
		return nil, err
	}
	r := &report{
		identity:    t.identity(),
		Replicas:    known(current.Replicas),
		Field:       dotted(current.Path),
		Ownership:   owned,
		Owners:      []owner{},
		Autoscalers: autoscalers,
		Warnings:    s.forecast(ctx, t, current, autoscalers, kept),
		protection:  kept,
		target:      t,
	}
	if !current.Tracked {
		r.Ownership = unknown
	} else if len(current.Owners) == 0 {
		r.Ownership = unowned
	}
	for _, o := range current.Owners {
		r.Owners = append(r.Owners, owner{
			Manager:    o.Entry.Manager,
			Operation:  string(o.Entry.Operation),
			Route:      cmp.Or(o.Entry.Subresource, "main"),
			Time:       o.Entry.Time,
			APIVersion: o.Entry.APIVersion,
			Field:      dotted(o.Path),
		})
	}
	// The server orders entries by time, which would shuffle the rows between two runs.
	slices.SortStableFunc(r.Owners, func(a, b owner) int { return cmp.Compare(a.Manager, b.Manager) })
	return r, nil
}

// known returns nil for scaling.Unknown, which JSON shows as null.
func known(n int32) *int32 {
	if n == scaling.Unknown {
		return nil
	}
	return &n
}

func dotted(path []string) string {
	return "." + strings.Join(path, ".")
}
