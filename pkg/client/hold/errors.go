package hold

import (
	"errors"
	"fmt"
	"strings"
)

// ErrNotInstalled says that the cluster does not have the ReplicaHold resource. See [Client.Install].
var ErrNotInstalled = errors.New(`holds are not installed in this cluster; an administrator can run "kubectl replicas install"`)

// ErrOutdated says that the cluster has the installation of truescale 0.2.0. See [Client.Install].
var ErrOutdated = errors.New(`holds were installed by an earlier release; an administrator can upgrade them with "kubectl replicas install"`)

// UnsupportedError says that the cluster does not serve the admission policies that holds are made of.
// Nothing was changed.
type UnsupportedError struct {
	// ServerVersion is the version that the API server reports, such as "1.34".
	ServerVersion string
}

func (e *UnsupportedError) Error() string {
	return fmt.Sprintf("this cluster (Kubernetes %s) serves no MutatingAdmissionPolicy in %s/v1 or v1beta1, so nothing was changed; "+
		"holds need Kubernetes 1.36 or later, or 1.34 or 1.35 with --feature-gates=MutatingAdmissionPolicy=true and "+
		"--runtime-config=%[2]s/v1beta1=true", e.ServerVersion, admissionGroup)
}

// InUseError says that [Client.Uninstall] found holds, and removed nothing.
type InUseError struct {
	Holds []Hold
}

func (e *InUseError) Error() string {
	return "nothing was removed, because holds exist: " + enumerate(e.Holds, func(h Hold) string { return h.Namespace + "/" + h.Name })
}

// AmbiguousError says that the caller has holds for several purposes, and did not say which to lift. Nothing was changed.
type AmbiguousError struct {
	Holds []Hold
}

func (e *AmbiguousError) Error() string {
	return "nothing was lifted, because you have holds for several purposes: " + enumerate(e.Holds, Hold.String)
}

// The reasons of a hold's conditions.
const (
	reasonHeld            = "Held"
	reasonWorkloadMissing = "WorkloadMissing"
	reasonPending         = "Pending"
	reasonNotScalable     = "NotScalable"
	reasonWrongScope      = "WrongScope"
	reasonCountRefused    = "CountRefused"
	reasonVolumeClaims    = "WouldDeleteVolumeClaims"
	reasonContradiction   = "BoundsContradict"
	reasonTooManyHolds    = "TooManyHolds"
	reasonPolicyIsMissing = "PolicyMissing"
	repairHint            = `; have an administrator run "kubectl replicas install" again`
)

// CannotActError says why a hold cannot act until somebody changes something. It is the hold's condition Stalled.
type CannotActError struct {
	Reason, Message string
}

func (e *CannotActError) Error() string { return e.Message }

// DeletesVolumeClaims reports whether [Options.DeleteVolumeClaims] would let the hold act.
func (e *CannotActError) DeletesVolumeClaims() bool { return e.Reason == reasonVolumeClaims }

func cannotAct(reason, format string, args ...any) *CannotActError {
	return &CannotActError{Reason: reason, Message: fmt.Sprintf(format, args...)}
}

// enumerate describes the first few of the holds.
func enumerate(holds []Hold, describe func(Hold) string) string {
	const shown = 5
	var names []string
	for _, h := range holds[:min(shown, len(holds))] {
		names = append(names, describe(h))
	}
	if more := len(holds) - shown; more > 0 {
		names = append(names, fmt.Sprintf("and %d more", more))
	}
	return strings.Join(names, ", ")
}
