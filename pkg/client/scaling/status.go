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
	// Counted is met when the workload has the requested number of replicas, ready or not.
	Counted Goal = 1 << iota
	// Available is met when the workload has the requested number of replicas, and all of them are available.
	// A pod that is terminating is not available, even while it is still Ready.
	Available
	// OldPodsGone is met when no pod is terminating, and no more pods run than were requested.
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
	// Desired is the replica count in the spec.
	Desired int32
	// Unset is true if the spec has no replica count, which only a custom resource allows. Desired is then 0.
	Unset bool
	// Counted is the number of replicas that exist, or [Unknown].
	Counted int32
	// Pods is 0 for most kinds, where a replica is a pod. If a replica is something else, such as a shard of
	// several pods, Pods is the number of pods that the replicas consist of.
	Pods int32
	// Available is the number of available pods, or [Unknown].
	Available int32
	// OldPods is the number of pods that are terminating or in excess of the replica count, or [Unknown].
	OldPods int32
	// Stale is true while the controller has not seen the latest spec. For a Deployment, that includes the
	// specs of its ReplicaSets.
	Stale bool
	// Blocker is what holds a wait up. Its Reason is empty if no cause is known.
	Blocker Blocker
	// Unverified is true if the caller may not list pods, so that the numbers are only what the workload
	// reports. A report can miss pods.
	Unverified bool
	// Warning says, for people, which part of the workload's status cannot be relied on. It is usually empty.
	Warning string
}

// Blocker is a reason why a workload has not met its goal.
type Blocker struct {
	// Reason is one word: FailedCreate, FailedDelete, ReplicaSetCreateError, Paused, Unschedulable,
	// NotReady, Terminating, or the reason for which a container waits, such as ImagePullBackOff.
	Reason string
	// Message is for people. It holds text from the cluster, so escape it before it reaches a terminal.
	Message string
	// Failure is true if something was tried and failed, and false if it may only be slow. Controllers
	// keep trying, so even a failure can pass.
	Failure bool
}

// String describes the status in one line, such as "2 of 5 replicas available (3 counted): exceeded quota".
func (s Status) String() string {
	var text string
	switch {
	case s.Counted == Unknown:
		text = fmt.Sprintf("%d replicas wanted and none reported", s.Desired)
	case s.Available == Unknown:
		text = fmt.Sprintf("%d of %d replicas counted", s.Counted, s.Desired)
	case s.Pods > 0:
		text = fmt.Sprintf("%d of %d replicas counted, %d of %d pods available", s.Counted, s.Desired, s.Available, s.Pods)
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
	case s.Blocker.Reason != "":
		text += ": " + s.Blocker.Message
	case s.Stale:
		text += ": the controller has not seen the change"
	}
	return text
}

// meets reports whether every part of goal is known to hold.
func (s Status) meets(goal Goal) bool {
	return !s.Stale && s.undecidable(goal) == 0 &&
		(goal&(Counted|Available) == 0 || s.Counted == s.Desired) &&
		(goal&Available == 0 || s.Desired == 0 || s.Available >= max(s.Desired, s.Pods)) &&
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
