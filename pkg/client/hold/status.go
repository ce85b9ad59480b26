package hold

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/truescale/truescale/pkg/client/hold/ledger"
)

// outcome is what a pass has made of one hold.
type outcome struct {
	// entry is what the workload's holds come to, and err says why that is not in force. If entry is nil, err is
	// about this hold itself.
	entry *ledger.Entry
	err   error
	// cannotResume is set if the server would refuse the hold's spec.previousReplicas.
	cannotResume *CannotActError
}

// report stores the status of a hold on one workload.
func (p *pass) report(ctx context.Context, h *replicaHold, o outcome) error {
	status := h.Status
	if p.workload != nil && p.workload.record() != nil && h.limit().Exact {
		status.PreviousReplicas = p.workload.record().Replicas
	}
	stalled, cannotAct := errors.AsType[*CannotActError](o.err)
	switch {
	case cannotAct:
		h.setReady(&status, metav1.ConditionFalse, stalled.Reason, stalled.Message, stalled)
	case o.err != nil && (h.ready() || isTransient(o.err) && h.Status.ObservedGeneration == h.Generation):
		// A request that failed says nothing about a hold that is in force.
		return nil
	case o.err != nil:
		h.setReady(&status, metav1.ConditionFalse, reasonPending, o.err.Error(), nil)
	case p.workload == nil:
		h.setReady(&status, metav1.ConditionTrue, reasonWorkloadMissing, fmt.Sprintf("%s does not exist, and will be held %s", p.name, o.entry.Limit.Phrase()), nil)
	default:
		h.setReady(&status, metav1.ConditionTrue, reasonHeld, p.heldMessage(h, o.entry.Limit), o.cannotResume)
	}
	return p.setStatus(ctx, h, status)
}

func (p *pass) heldMessage(h *replicaHold, limit ledger.Limit) string {
	message := fmt.Sprintf("%s is held %s", p.name, limit.Phrase())
	if limit != h.limit() {
		message += ", because of another hold"
	}
	if path := "." + strings.Join(p.kind.field.Path, "."); h.Spec.ReplicasPath != "" && h.Spec.ReplicasPath != path {
		message += "; spec.replicasPath is ignored, and the count is " + path
	}
	return message
}

// setReady mutates a copy of the hold's status. The conditions are those that kstatus, and so Flux, reads.
func (h *replicaHold) setReady(status *holdStatus, ready metav1.ConditionStatus, reason, message string, stalled *CannotActError) {
	status.ObservedGeneration, status.Scope, status.Conditions = h.Generation, h.scope(), slices.Clone(status.Conditions)
	meta.SetStatusCondition(&status.Conditions, metav1.Condition{Type: conditionReady, Status: ready, Reason: reason, Message: message, ObservedGeneration: h.Generation})
	if stalled == nil {
		meta.RemoveStatusCondition(&status.Conditions, conditionStalled)
		return
	}
	meta.SetStatusCondition(&status.Conditions, metav1.Condition{
		Type: conditionStalled, Status: metav1.ConditionTrue, Reason: stalled.Reason, Message: stalled.Message, ObservedGeneration: h.Generation,
	})
}

// setStatus stores a status, if it has changed, and mutates h.
func (r *reconciler) setStatus(ctx context.Context, h *replicaHold, status holdStatus) error {
	if reflect.DeepEqual(status, h.Status) {
		return nil
	}
	next := *h
	next.Status = status
	object, err := next.encode()
	if err != nil {
		return err
	}
	stored, err := decode(r.holdsIn(h.Namespace).UpdateStatus(ctx, object, metav1.UpdateOptions{FieldManager: ledger.Reconciler}))
	switch {
	case err == nil:
		*h = *stored
	case ignoreNotFound(err) == nil:
		return notYet("a hold was lifted in the meantime")
	}
	return err
}
