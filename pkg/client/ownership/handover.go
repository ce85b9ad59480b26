package ownership

import (
	"context"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/truescale/truescale/pkg/client/replicacount"
	"github.com/truescale/truescale/pkg/client/scaling"
)

// HandoverManager is the field manager that keeps the replica count between a handover and the
// autoscaler's first write. It owns nothing else, so the server drops its managedFields entry when that
// write takes the count.
//
// The name must not start with "kubectl", because Flux takes over the fields of such managers. It is not
// an option either: under the deployer's name, an apply of the count alone would remove all other fields.
const HandoverManager = "replicas-handover"

// HandoverOptions configure [Client.Handover].
type HandoverOptions struct {
	DryRun scaling.DryRun
	// Deployer is needed only if Helm's record of the release cannot be read.
	Deployer Deployer
}

// HandoverResult says what [Client.Handover] did.
type HandoverResult struct {
	// Before describes the workload as it was read. Its Unit is the field to delete from the manifest.
	Before scaling.Ownership
	// Keeper is the field manager that keeps the count. It is empty if there was nothing to hand over,
	// because the count is unset or the workload's Helm chart does not set it, or because of ServerKeeps.
	Keeper string
	// ServerKeeps is true if no owner could keep the count from the deployer, and a dry run has shown that the
	// server keeps it.
	ServerKeeps bool
}

// Handover prepares a workload for an autoscaler: afterwards the replica count can be deleted from the
// manifest, and the next deploy leaves it as it is. Handover never changes the count, and can be repeated.
//
// [HandoverManager] applies the present count, and so shares it with its owners, unless a manager that
// updated the scale subresource keeps it already. The count is also removed from the annotation of
// client-side apply. No owner can prevent a reset by "kubectl replace", or by a client-side upgrade of a Helm
// chart that sets the count, or may set it. Those are errors, unless the server keeps the count.
func (c *Client) Handover(ctx context.Context, w *scaling.Workload, opts HandoverOptions) (HandoverResult, error) {
	if err := opts.Deployer.Validate(); err != nil {
		return HandoverResult{}, err
	}
	return readAndChange(ctx, w, func(o scaling.Ownership) (HandoverResult, error) {
		result := HandoverResult{Before: o}
		if o.Replicas == scaling.Unknown {
			return result, nil
		}
		deployers, releaseErr := c.narrowToRelease(ctx, o, deployersOf(o, opts.Deployer), nil)
		if err := unstoppableReset(o, deployers, releaseErr); err != nil {
			if err := c.unlessServerKeeps(ctx, w, o, deployers[0], opts.DryRun, err); err != nil {
				return result, err
			}
			result.ServerKeeps = true
		}
		if result.ServerKeeps || (len(deployers) == 1 && deployers[0].method == ClientSideHelm) {
			return result, nil
		}
		scaler := slices.IndexFunc(o.Owners, func(owner replicacount.Owner) bool {
			return owner.Entry.Subresource == "scale" && owner.Entry.Operation == metav1.ManagedFieldsOperationUpdate
		})
		result.Keeper = HandoverManager
		if scaler >= 0 {
			// A second owner would protect nothing, and would be one more claim to release.
			result.Keeper = o.Owners[scaler].Entry.Manager
		}
		if opts.DryRun == scaling.DryRunClient {
			return result, nil
		}
		object := o.Object
		if scaler < 0 {
			var err error
			if object, err = shareCount(ctx, w, o, opts.DryRun); err != nil {
				return result, err
			}
		}
		return result, forgetLastApplied(ctx, w, object, o.Unit, opts.DryRun)
	})
}

// unstoppableReset returns an error if a deployer may remove the count whoever owns it.
func unstoppableReset(o scaling.Ownership, deployers []deployer, releaseErr error) error {
	helms := len(slices.DeleteFunc(slices.Clone(deployers), func(d deployer) bool { return !d.method.helm() }))
	for _, d := range deployers {
		null := nullIn(d.previous, o.Path)
		switch {
		case d.method == Replace && !d.guessed:
			return fmt.Errorf("its deploys replace it, so deleting the count from the manifest would reset it whoever owns it; "+
				"deploy it with kubectl apply, or use the label %s", replicacount.AutoscalerWinsLabel)
		case d.method != ClientSideHelm:
		case helms > 1 && deployers[0].method == ServerSideHelm:
			return fmt.Errorf("cannot tell whether Helm upgrades it server-side, because %w; name the deployer", releaseErr)
		case helms > 1:
			return fmt.Errorf(`cannot tell whether its chart sets the count, because %w; if "helm get manifest" shows no count, `+
				`there is nothing to hand over; otherwise %s`, releaseErr, helmResets)
		case null != nil && isBuiltIn(o.Object):
			return fmt.Errorf("its Helm chart has %s with no value, so each upgrade resets the count; delete that line", dotted(null))
		case countIn(d.previous, o.Path) != scaling.Unknown:
			return errors.New(helmResets)
		}
	}
	return nil
}

// unlessServerKeeps returns nil if a dry run shows that truescale keeps the count, and otherwise reset. A stock
// server is not asked, because it may keep a count only for as long as that is held.
func (c *Client) unlessServerKeeps(ctx context.Context, w *scaling.Workload, o scaling.Ownership, d deployer, dryRun scaling.DryRun, reset error) error {
	if !c.isTruescale(ctx) {
		return reset
	}
	// A count of 1 stays on any server.
	if o.Replicas != 1 && dryRun != scaling.DryRunClient {
		probe := forecast{Ownership: o, ForecastOptions: ForecastOptions{Workload: w}, client: c, deployer: d, next: scaling.Unknown}
		switch probe.tryPatch(ctx, scaling.Unknown) {
		case countStays:
			return nil
		case countChanges:
			return reset
		}
	}
	return fmt.Errorf("by default this server keeps the count, so that no handover is needed, but no dry run could confirm it; if it does not, %w", reset)
}

// stubOf returns a manifest that only names an object.
func stubOf(object *unstructured.Unstructured) *unstructured.Unstructured {
	stub := &unstructured.Unstructured{}
	stub.SetGroupVersionKind(object.GroupVersionKind())
	stub.SetName(object.GetName())
	// The UID keeps an apply from creating the object again if it has just been deleted.
	stub.SetUID(object.GetUID())
	return stub
}

// shareCount applies the present count as HandoverManager. It writes to the main resource, because a stock
// server's scale subresource cannot share a count of 0, an unowned count, or that of a custom resource.
func shareCount(ctx context.Context, w *scaling.Workload, o scaling.Ownership, dryRun scaling.DryRun) (*unstructured.Unstructured, error) {
	stub := stubOf(o.Object)
	stub.SetResourceVersion(o.Object.GetResourceVersion())
	value, _, err := unstructured.NestedFieldNoCopy(o.Object.Object, o.Unit...)
	if err != nil {
		return nil, err
	}
	if err := unstructured.SetNestedField(stub.Object, value, o.Unit...); err != nil {
		return nil, err
	}
	return w.Resource().Apply(ctx, stub.GetName(), stub, metav1.ApplyOptions{FieldManager: HandoverManager, DryRun: dryRun.Option()})
}

// forgetLastApplied removes the field at path from the annotation of client-side apply, which would
// otherwise remove the field from the object whoever owns it.
func forgetLastApplied(ctx context.Context, w *scaling.Workload, object *unstructured.Unstructured, path []string, dryRun scaling.DryRun) error {
	annotation, changed, err := lastAppliedWithout(object, path)
	if !changed || err != nil {
		return err
	}
	patch := metadataPatch{
		ResourceVersion: object.GetResourceVersion(),
		Annotations:     map[string]string{corev1.LastAppliedConfigAnnotation: annotation},
	}
	// When kubectl later moves the object to server-side apply, it finds its old fields by looking for the
	// owner of this annotation. So the patch is sent under kubectl's name.
	_, err = patch.send(ctx, w, metav1.PatchOptions{FieldManager: kubectlClientSide, DryRun: dryRun.Option()})
	return err
}
