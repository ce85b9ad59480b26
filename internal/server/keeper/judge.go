package keeper

import (
	"context"
	"fmt"
	"math"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/utils/ptr"

	"github.com/truescale/truescale/pkg/client/replicacount"
)

// attempt is one try to store a write. The store makes another whenever the object has changed meanwhile.
type attempt struct {
	*request
	kind schema.GroupVersionKind
	// live is the stored object, and next is what the rules of Kubernetes alone make of it.
	live, next runtime.Object
	// conflict is set if those rules refuse the write. next is then what it asks for.
	conflict error
	// held is nil unless a hold covers the workload.
	held *heldWrite
}

// finding is the verdict on an attempt, with all that its report needs. It is not mutated once it is stored.
type finding struct {
	replicacount.Verdict
	*scalable
	workload corev1.ObjectReference
	// from is the count of the live object, and to is the one that the write comes to, or asks for.
	from, to *int32
	held     *heldWrite
}

// judge returns nil for an attempt that is not worth a report.
func (a attempt) judge(ctx context.Context) (*finding, error) {
	found, err := a.decide(ctx)
	switch {
	case err == nil:
		return found, nil
	case a.Guard:
		return nil, apierrors.NewServiceUnavailable(fmt.Sprintf("cannot tell whether to keep the replica count of %s %q: %v",
			a.resource.GroupResource(), metadataOf(a.live).GetName(), err))
	}
	// Only a report is at stake, which is no reason to refuse a write.
	utilruntime.HandleErrorWithContext(ctx, err, "Cannot report on a write of the replica count", "resource", a.resource)
	return nil, nil
}

func (a attempt) decide(ctx context.Context) (*finding, error) {
	kind, err := a.kinds.find(ctx, a.resource)
	if a.held != nil && a.held.scalable != nil {
		kind = a.held.scalable
	}
	if kind == nil {
		return nil, err
	}
	// Most writes end here. A count that is not valid is for validation to refuse, or for the write to repair.
	from, fromErr := kind.count.Get(a.live)
	to, toErr := kind.count.Get(a.next)
	if fromErr != nil || toErr != nil || ptr.Equal(from, to) || !isValid(from) || !isValid(to) {
		return nil, nil
	}

	write := a.describe(kind.field)
	write.From, write.To = from, to
	switch {
	case a.held == nil:
	case a.held.Limit.Exact:
		write.Held = &a.held.Limit.Min
	case a.conflict != nil && ptr.Equal(a.held.Limit.Admit(from, to), from):
		// The bound that the apply would get is the count that there is, so it has nothing to conflict about.
		write.Held = from
	}
	if a.subresource == "" {
		if write.Omitted, err = a.body.omits(kind.field.Path); err != nil {
			return nil, err
		}
	}
	cluster := &cluster{attempt: a, ctx: ctx}
	verdict := replicacount.Decide(write, cluster)
	if cluster.err != nil || verdict.Outcome == "" {
		return nil, cluster.err
	}
	live := metadataOf(a.live)
	return &finding{Verdict: verdict, scalable: kind, from: from, to: to, held: a.held, workload: corev1.ObjectReference{
		APIVersion: a.kind.GroupVersion().String(), Kind: a.kind.Kind, Namespace: live.GetNamespace(), Name: live.GetName(), UID: live.GetUID(),
	}}, nil
}

// isValid is false for the largest int32 too, which is what any larger number in a custom resource reads as.
func isValid(replicas *int32) bool {
	return replicas == nil || 0 <= *replicas && *replicas < math.MaxInt32
}

// describe says who writes and who owns. managedFields that cannot be decoded name no owner, which is how the
// FieldManager takes them too.
func (a attempt) describe(field replicacount.Field) replicacount.Write {
	live := metadataOf(a.live)
	entries := live.GetManagedFields()
	write := replicacount.Write{Manager: a.manager(), Subresource: a.subresource}
	write.Owners, _ = field.Owners(entries)
	if a.subresource != "" {
		write.Scaler, write.Omitted = true, true
		return write
	}
	// A manager that owns more than the count, before this write or after it, is a deployer.
	write.Scaler, _ = field.IsScaler(write.Manager, slices.Concat(entries, metadataOf(a.next).GetManagedFields()))
	write.Controller, _ = replicacount.IsController(write.Manager, live)
	write.Conflicts = conflictsWith(a.conflict, write.Owners)
	return write
}

// metadataOf cannot fail, because a store holds only objects with metadata.
func metadataOf(obj runtime.Object) metav1.Object {
	accessor, err := meta.Accessor(obj)
	utilruntime.Must(err)
	return accessor
}
