package plugin

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/truescale/truescale/pkg/client/scaling"
)

// warning says what the next deploy would do to the count.
type warning struct {
	// Type is "conflict", "overwrite" or "reset".
	Type    string `json:"type"`
	Message string `json:"message"`
}

// adviser predicts the next deploy. It knows what that will send only if it was given the manifest.
type adviser struct {
	scaling.Ownership
	target     *target
	autoscaled bool
	// next is the count in the manifest, or scaling.Unknown.
	next int32
	// omitted is true if the manifest is known, and has no count.
	omitted  bool
	warnings []warning
}

func advise(t *target, ownership scaling.Ownership, autoscalers []autoscaler) []warning {
	a := &adviser{Ownership: ownership, target: t, autoscaled: len(autoscalers) > 0, next: scaling.Unknown, warnings: []warning{}}
	if t.manifest != nil {
		a.next = countIn(t.manifest.Object, a.Path)
		a.omitted = a.next == scaling.Unknown
	}
	deployer, applied := serverSideDeployer(a.Object), lastApplied(a.Object)
	switch {
	case a.Replicas == scaling.Unknown:
	case deployer == "" && applied != nil:
		a.clientSide(countIn(applied, a.Path))
	case upgradedClientSideByHelm(a.Object):
		a.clientSideHelm()
	case a.Tracked:
		a.serverSide(deployer)
	}
	return a.warnings
}

func (a *adviser) warn(kind, format string, args ...any) {
	a.warnings = append(a.warnings, warning{Type: kind, Message: fmt.Sprintf(format, args...)})
}

// clientSide judges kubectl apply, which ignores owners: it sends the manifest's count, or removes a count
// that only the last-applied annotation has.
func (a *adviser) clientSide(applied int32) {
	next := a.next
	if a.target.manifest == nil {
		next = applied
	}
	// A changed manifest is an ordinary deploy, as long as nobody else has had a say in the count.
	if next != scaling.Unknown && next != a.Replicas && (applied != a.Replicas || a.autoscaled) {
		a.warn("overwrite", "the next kubectl apply would overwrite the count of %d with %d", a.Replicas, next)
	}
	if applied != scaling.Unknown {
		a.warnOfReset("kubectl apply")
	}
}

// clientSideHelm judges Helm 3's way to upgrade, which compares with a manifest that only Helm has.
func (a *adviser) clientSideHelm() {
	if !a.omitted && a.next != a.Replicas && !a.ownedBy("helm") {
		a.warn("overwrite", "Helm upgrades it client-side, so a chart that sets the count would overwrite the count of %d", a.Replicas)
	}
	if a.autoscaled || a.omitted {
		a.warn("reset", "%s", helmResets)
	}
}

func (a *adviser) serverSide(deployer string) {
	by := "a server-side apply"
	if deployer != "" {
		by = fmt.Sprintf("an apply by %q", deployer)
	}
	others := slices.DeleteFunc(slices.Clone(a.Owners), func(o scaling.Owner) bool { return isDeploy(o.Entry) && o.Entry.Manager == deployer })
	deployerOwns := len(others) < len(a.Owners)
	midHandover := deployerOwns && slices.Equal(managers(others), []string{holder})

	deploy := fmt.Sprintf("%s that sets a count other than %d", by, a.Replicas)
	if a.next != scaling.Unknown {
		deploy = fmt.Sprintf("%s that changes the count from %d to %d", by, a.Replicas, a.next)
	}
	switch {
	case a.omitted || a.next == a.Replicas:
	case len(a.Owners) == 0:
		a.warn("overwrite", "nobody owns the count, so %s would overwrite it without a conflict", deploy)
	case len(others) > 0 && (a.next != scaling.Unknown || (deployer != "" && !midHandover)):
		a.warn("conflict", "%s would conflict with %s; %s", deploy, managerList(others), a.conflictRemedy(others))
	case a.next != scaling.Unknown && a.autoscaled:
		a.warn("overwrite", "%s would overwrite the count that the autoscaler has accepted", deploy)
	}
	if deployerOwns && len(others) == 0 {
		a.warnOfReset(by)
	}
}

// warnOfReset is for a count that goes when the manifest drops it. Without an autoscaler, nobody would.
func (a *adviser) warnOfReset(deploy string) {
	remedy := "first run: " + a.target.command("handover")
	if a.omitted {
		a.warn("reset", "the manifest has no count, so %s would reset the count of %d; %s", deploy, a.Replicas, remedy)
	} else if a.autoscaled {
		a.warn("reset", "if the count is deleted from the manifest, %s would reset the count of %d; %s", deploy, a.Replicas, remedy)
	}
}

func (a *adviser) conflictRemedy(others []scaling.Owner) string {
	if a.autoscaled {
		return "keep the count out of the manifest"
	}
	return "to give it back to the manifest, run: " + a.target.command("release", "--manager", others[0].Entry.Manager)
}

func (a *adviser) ownedBy(manager string) bool {
	return slices.Contains(managers(a.Owners), manager)
}

// countIn returns the count in a manifest, or scaling.Unknown.
func countIn(manifest map[string]any, path []string) int32 {
	n, found, err := unstructured.NestedNumberAsFloat64(manifest, path...)
	if !found || err != nil || n < 0 || n != float64(int32(n)) {
		return scaling.Unknown
	}
	return int32(n)
}

// managers returns the owners' names, sorted, each once.
func managers(owners []scaling.Owner) []string {
	var names []string
	for _, o := range owners {
		names = append(names, o.Entry.Manager)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func managerList(owners []scaling.Owner) string {
	names := managers(owners)
	for i, name := range names {
		names[i] = strconv.Quote(name)
	}
	return strings.Join(names, " and ")
}
