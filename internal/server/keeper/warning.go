package keeper

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/truescale/truescale/pkg/client/hold/ledger"
	"github.com/truescale/truescale/pkg/client/replicacount"
)

// warning returns what the writer is told, or "".
func (r *request) warning(f *finding) string {
	name := strings.ToLower(f.workload.GroupVersionKind().GroupKind().String()) + "/" + f.workload.Name
	field, from, to := strings.Join(f.field.Path, "."), countText(f.from), countText(f.to)
	switch {
	case f.Reason == replicacount.Held:
		return heldWarning(f.workload.GroupVersionKind().GroupKind(), f.held.Entry)

	case f.Reason == replicacount.Labelled:
		return fmt.Sprintf("%s: %s stays at %s instead of becoming %s, because %s scaled it and the label %s applies%s",
			name, field, from, to, f.ownerNames(), replicacount.AutoscalerWinsLabel, r.offerScale(f, "to change it anyway", f.to))

	case f.Reason == replicacount.LeftOut && f.to != nil:
		return fmt.Sprintf("%s: %s stays at %s instead of being reset to %s, because the write leaves it out; to get that default, set the field to %[4]s",
			name, field, from, to)

	case f.Reason == replicacount.LeftOut:
		return fmt.Sprintf("%s: %s stays at %s instead of being unset, because the write leaves it out; "+
			"to unset it, patch it to null once no scaler owns it and no autoscaler targets it", name, field, from)

	case f.Outcome == replicacount.Overridden && r.Report:
		return fmt.Sprintf("%s: field manager %s%s", name, r.describeOverride(f), r.offerScale(f, "to restore the count", f.from))

	// To drop a count of 0 is how a deployer starts a workload, and any other client that leaves a count out may mean 0.
	case f.Outcome == replicacount.Reset && r.Guard && r.isApply() && *f.from != 0:
		return fmt.Sprintf("%s: this apply resets %s from %s to %s, because its last owner left the field out%s",
			name, field, from, to, r.offerScale(f, "to restore the count", f.from))
	}
	return ""
}

func heldWarning(kind schema.GroupKind, entry ledger.Entry) string {
	return strings.TrimSuffix(strings.ToLower(kind.String())+"/"+entry.Workload.Name, "/") + ": " + entry.Message()
}

// offerScale returns the end of a warning, with a command that needs nothing installed and no context but the
// cluster. The names in it are safe in a shell, because the server has validated them.
func (r *request) offerScale(f *finding, purpose string, replicas *int32) string {
	if replicas == nil {
		return ""
	}
	command := fmt.Sprintf("kubectl scale %s/%s --replicas=%d", r.resource.GroupResource(), f.workload.Name, *replicas)
	if f.workload.Namespace != "" {
		command += " -n " + f.workload.Namespace
	}
	return fmt.Sprintf("; %s, run %q", purpose, command)
}

// describeOverride quotes the names of the managers, which clients choose freely.
func (r *request) describeOverride(f *finding) string {
	text := fmt.Sprintf("%q changed the replica count from %s to %s, overriding what %s had set", r.manager(), countText(f.from), countText(f.to), f.ownerNames())
	if !slices.ContainsFunc(f.Owners, func(o replicacount.Owner) bool { return o.Entry.Subresource == "" }) {
		text += " through the scale subresource"
	}
	return text
}

func (f *finding) ownerNames() string {
	var names []string
	for _, o := range f.namedOwners() {
		names = append(names, strconv.Quote(o.Entry.Manager))
	}
	return strings.Join(names, " and ")
}

func countText(replicas *int32) string {
	if replicas == nil {
		return "unset"
	}
	return strconv.Itoa(int(*replicas))
}
