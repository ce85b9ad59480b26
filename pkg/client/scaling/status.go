package scaling

import (
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/types"
)

// Goal says what to wait for. Combine goals with |. None is met while the workload's
// status.observedGeneration shows that its controller has not seen the latest spec.
type Goal uint8

const (
	// Counted is met when the status counts as many pods as the spec asks for, ready or not.
	Counted Goal = 1 << iota
	// Available is met when the pods are counted and all of them are available.
	Available
	// OldPodsGone is met when no pod is terminating, and none runs beyond the count.
	OldPodsGone
)

// String states the goal as a clause, such as "the replicas are available".
func (g Goal) String() string {
	var clauses []string
	if g&Counted != 0 {
		clauses = append(clauses, "the replicas exist")
	}
	if g&Available != 0 {
		clauses = append(clauses, "the replicas are available")
	}
	if g&OldPodsGone != 0 {
		clauses = append(clauses, "the old pods are gone")
	}
	return strings.Join(clauses, " and ")
}

// Unknown stands for a number in a [Status] that the workload does not report, or the caller may not read.
const Unknown int32 = -1

// Status is the state of a workload at one moment.
type Status struct {
	UID types.UID
	// Desired is the count in the spec.
	Desired int32
	// Counted is the number of pods in the status, or [Unknown].
	Counted int32
	// Available is the number of those that are available, or [Unknown].
	Available int32
	// OldPods is the number of pods that are terminating or beyond the count, or [Unknown].
	OldPods int32
	// Stale is true while the controller has not seen the latest spec.
	Stale bool
	// Blocker is what holds a wait up. Its Reason is empty if nothing is known to.
	Blocker Blocker
}

// Blocker is a reason why a workload has not met its goal.
type Blocker struct {
	// Reason is one word: FailedCreate, FailedDelete, Paused, Unschedulable, NotReady, Terminating, or
	// the reason for which a container waits, such as ImagePullBackOff.
	Reason string
	// Message is for people. It holds text from the cluster, so escape it before it reaches a terminal.
	Message string
	// Failure is true if something was tried and failed, and false if it may only be slow. Controllers
	// keep trying, so even a failure can pass.
	Failure bool
}

// String describes the status in one line, such as "2 of 5 replicas available (3 exist): exceeded quota".
func (s Status) String() string {
	var text string
	switch {
	case s.Counted == Unknown:
		text = fmt.Sprintf("%d replicas wanted and none reported", s.Desired)
	case s.Available == Unknown:
		text = fmt.Sprintf("%d of %d replicas counted", s.Counted, s.Desired)
	case s.Counted == s.Desired || s.Counted == s.Available:
		text = fmt.Sprintf("%d of %d replicas available", s.Available, s.Desired)
	default:
		text = fmt.Sprintf("%d of %d replicas available (%d counted)", s.Available, s.Desired, s.Counted)
	}
	switch {
	case s.OldPods == 1:
		text += ", 1 old pod left"
	case s.OldPods > 1:
		text += fmt.Sprintf(", %d old pods left", s.OldPods)
	}
	switch {
	case s.Stale:
		text += ": the controller has not seen the change"
	case s.Blocker.Reason != "":
		text += ": " + s.Blocker.Message
	}
	return text
}

// meets reports whether every part of goal is known to hold.
func (s Status) meets(goal Goal) bool {
	return !s.Stale && s.undecidable(goal) == 0 &&
		(goal&(Counted|Available) == 0 || s.Counted == s.Desired) &&
		(goal&Available == 0 || s.Desired == 0 || s.Available >= s.Desired) &&
		(goal&OldPodsGone == 0 || s.OldPods == 0)
}

// undecidable returns the parts of goal that depend on an unknown number.
func (s Status) undecidable(goal Goal) Goal {
	var unknown Goal
	if s.Counted == Unknown {
		unknown |= Counted | Available
	}
	if s.Available == Unknown && s.Desired > 0 {
		unknown |= Available
	}
	if s.OldPods == Unknown {
		unknown |= OldPodsGone
	}
	return goal & unknown
}
