package plugin

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/truescale/truescale/pkg/client/hold"
	"github.com/truescale/truescale/pkg/client/scaling"
)

// protection says what keeps a workload's replica count through a deploy. Scripts rely on its JSON form.
type protection struct {
	Hold *held `json:"hold,omitempty"`
	// AutoscalerWins is true if an autoscaler targets the workload, and the label applies to it.
	AutoscalerWins bool `json:"autoscalerWins,omitempty"`
	label          hold.LabelState
	// failedHolds are those that should decide the count, and are not in force.
	failedHolds []hold.Report
}

// held is a hold in JSON and YAML.
type held struct {
	// HoldName is the name of the ReplicaHold.
	HoldName string `json:"holdName"`
	// Replicas is null if the hold has bounds.
	Replicas    *int32       `json:"replicas"`
	MinReplicas *int32       `json:"minReplicas,omitempty"`
	MaxReplicas *int32       `json:"maxReplicas,omitempty"`
	Until       *metav1.Time `json:"until,omitempty"`
	// AllWorkloads is true for a hold on a whole namespace, to which Except and NotHeld belong.
	AllWorkloads     bool             `json:"allWorkloads,omitempty"`
	Except           []hold.Exception `json:"except,omitempty"`
	NotHeld          []hold.NotHeld   `json:"notHeld,omitempty"`
	PreviousReplicas *int32           `json:"previousReplicas"`
	Reason           string           `json:"reason"`
	HeldBy           string           `json:"heldBy"`
	Since            metav1.Time      `json:"since"`

	phrase string
}

func heldOf(h *hold.Hold) *held {
	if h == nil {
		return nil
	}
	described := &held{
		HoldName: h.Name, MinReplicas: h.MinReplicas, MaxReplicas: h.MaxReplicas, PreviousReplicas: h.PreviousReplicas,
		AllWorkloads: h.WholeNamespace(), Except: h.Except, NotHeld: h.NotHeld,
		Reason: h.Reason, HeldBy: h.HeldBy, Since: metav1.NewTime(h.Created), phrase: h.Phrase(),
	}
	if !h.Bounded() {
		described.Replicas = &h.Replicas
	}
	if !h.Until.IsZero() {
		described.Until = &metav1.Time{Time: h.Until}
	}
	return described
}

// pinned reports whether a hold keeps the count. Within bounds, deploys and autoscalers work as ever.
func (p protection) pinned() bool { return p.Hold != nil && p.Hold.Replicas != nil }

// message ends with the reason, so that no text of a user's can pass for the rest of the message.
func (h *held) message(t *target) string {
	message := fmt.Sprintf("held %s by %s until %q", h.phrase, h.HeldBy, t.command("resume", "--name", h.HoldName))
	if h.Reason != "" {
		message += "; reason: " + h.Reason
	}
	return message
}

// protections asks about each namespace at most once. It returns nil if the user may not ask about t's.
func (s *session) protections(ctx context.Context, t *target) (*hold.Protections, error) {
	// The hold on a cluster-scoped workload is in kube-system.
	scopes := []string{cmp.Or(t.Ref().Namespace, metav1.NamespaceSystem)}
	if s.autoscalers.allNamespaces {
		scopes = []string{metav1.NamespaceAll, scopes[0]}
	}
	for _, namespace := range scopes {
		if _, asked := s.protectionsIn[namespace]; !asked {
			found, err := s.holds.Protections(ctx, namespace)
			if err != nil && !apierrors.IsForbidden(err) {
				return nil, fmt.Errorf("%s: %w", t.Workload, err)
			}
			if err != nil && namespace != metav1.NamespaceAll {
				s.warnf("not taking holds and the label %s into account: %v", hold.AutoscalerWinsLabel, err)
			}
			s.protectionsIn[namespace] = found
		}
		if found := s.protectionsIn[namespace]; found != nil {
			return found, nil
		}
	}
	return nil, nil
}

// protectionOf describes a workload with the autoscalers that target it.
func (s *session) protectionOf(ctx context.Context, t *target, current scaling.Ownership, autoscalers []autoscaler) (protection, error) {
	found, err := s.protections(ctx, t)
	if found == nil {
		return protection{}, err
	}
	inForce, failed, err := found.Hold(ctx, t.Workload, current)
	if err != nil {
		return protection{}, fmt.Errorf("%s: %w", t.Workload, err)
	}
	// The label that a deploy brings decides about that deploy.
	var deployed map[string]string
	if t.manifest != nil {
		deployed = t.manifest.GetLabels()
	}
	label, err := found.Label(ctx, t.Ref(), deployed, current.Object.GetLabels())
	return protection{Hold: heldOf(inForce), AutoscalerWins: len(autoscalers) > 0 && label != hold.LabelOff, label: label, failedHolds: failed}, err
}

// holdNotInForce is the type of the warning about a hold that does not keep the count.
const holdNotInForce = "holdNotInForce"

// holdWarnings says what the workload's holds do.
func (p protection) holdWarnings(t *target) []warning {
	warnings := []warning{}
	for _, failed := range p.failedHolds {
		warnings = append(warnings, warning{Type: holdNotInForce, Message: notInForce(failed)})
	}
	if p.Hold != nil {
		warnings = append(warnings, warning{Type: "held", Message: p.Hold.message(t)})
	}
	return warnings
}

func notInForce(r hold.Report) string {
	return fmt.Sprintf("the hold %s is not in force: %s", r.Name, r.Problem)
}

// errIfHeld names the workload's hold. It returns nil if there is none, or if the user may not see it.
func (s *session) errIfHeld(ctx context.Context, t *target) error {
	h, _ := s.holds.Get(ctx, t.Ref())
	if h == nil {
		return nil
	}
	return errors.New(t.Workload.String() + ": " + heldOf(h).message(t))
}
