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
	// winner is the hold that decides the count, and err says why that is not in force. If winner is nil, err is
	// about this hold itself.
	winner *replicaHold
	err    error
	// cannotResume is set if the server would refuse the hold's spec.previousReplicas.
	cannotResume *CannotActError
}

// report stores the status of a hold, if it has changed. The conditions are those that kstatus, and so Flux, reads.
func (p *pass) report(ctx context.Context, h *replicaHold, o outcome) error {
	status := h.Status
	status.ObservedGeneration, status.Conditions = h.Generation, slices.Clone(status.Conditions)
	set := func(conditionType string, value metav1.ConditionStatus, reason, message string) {
		meta.SetStatusCondition(&status.Conditions, metav1.Condition{
			Type: conditionType, Status: value, Reason: reason, Message: message, ObservedGeneration: h.Generation,
		})
	}
	if p.workload != nil && p.workload.record() != nil {
		status.PreviousReplicas = p.workload.record().Replicas
	}

	stalled, cannotAct := errors.AsType[*CannotActError](o.err)
	switch {
	case cannotAct:
		set(conditionReady, metav1.ConditionFalse, stalled.Reason, stalled.Message)
	case o.err != nil && (h.ready() || isTransient(o.err) && h.Status.ObservedGeneration == h.Generation):
		// A request that failed says nothing about a hold that is in force.
		return nil
	case o.err != nil:
		set(conditionReady, metav1.ConditionFalse, reasonPending, o.err.Error())
	case p.workload == nil:
		set(conditionReady, metav1.ConditionTrue, reasonWorkloadMissing, fmt.Sprintf("%s does not exist, and will be created with %d replicas", p.name, o.winner.Spec.Replicas))
	default:
		set(conditionReady, metav1.ConditionTrue, reasonHeld, p.heldMessage(h, o.winner))
		stalled = o.cannotResume
	}
	if stalled != nil {
		set(conditionStalled, metav1.ConditionTrue, stalled.Reason, stalled.Message)
	} else {
		meta.RemoveStatusCondition(&status.Conditions, conditionStalled)
	}
	if reflect.DeepEqual(status, h.Status) {
		return nil
	}

	next := *h
	next.Status = status
	object, err := next.encode()
	if err == nil {
		_, err = p.holdsIn(h.Namespace).UpdateStatus(ctx, object, metav1.UpdateOptions{FieldManager: ledger.Reconciler})
	}
	if err != nil && ignoreNotFound(err) == nil {
		return notYet("one of its holds was lifted in the meantime")
	}
	return err
}

func (p *pass) heldMessage(h, winner *replicaHold) string {
	message := fmt.Sprintf("%s is held at %d", p.name, winner.Spec.Replicas)
	if winner.Spec.Replicas != h.Spec.Replicas {
		message += " by the lower hold " + winner.Name
	}
	if path := "." + strings.Join(p.kind.field.Path, "."); h.Spec.ReplicasPath != "" && h.Spec.ReplicasPath != path {
		message += "; spec.replicasPath is ignored, and the count is " + path
	}
	return message
}
