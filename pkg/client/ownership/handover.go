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
}

// HandoverResult says what [Client.Handover] did.
type HandoverResult struct {
	// Before describes the workload as it was read. Its Unit is the field to delete from the manifest.
	Before scaling.Ownership
	// Keeper is the field manager that keeps the count. It is empty if there was nothing to hand over,
	// because the count is unset or the workload's Helm chart does not set it.
	Keeper string
}

// Handover prepares a workload for an autoscaler: afterwards the replica count can be deleted from the
// manifest, and the next deploy leaves it as it is. Handover never changes the count, and can be repeated.
//
// [HandoverManager] applies the present count, and so shares it with its owners, unless a manager that
// updated the scale subresource keeps it already. The count is also removed from the annotation of
// client-side apply. It is an error if Helm upgrades the workload client-side from a chart that sets the
// count, or may set it, since no owner can prevent that reset.
func (c *Client) Handover(ctx context.Context, w *scaling.Workload, opts HandoverOptions) (HandoverResult, error) {
	return readAndChange(ctx, w, func(o scaling.Ownership) (HandoverResult, error) {
		result := HandoverResult{Before: o}
		if o.Replicas == scaling.Unknown {
			return result, nil
		}
		if d := deployerOf(o); d.method == clientSideHelm {
			return result, c.requireChartWithoutCount(ctx, o, d)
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

func (c *Client) requireChartWithoutCount(ctx context.Context, o scaling.Ownership, helm deployer) error {
	chart, err := c.chartManifest(ctx, o, helm)
	if err != nil {
		return fmt.Errorf(`%w; if "helm get manifest" shows no count, there is nothing to hand over; otherwise %s`, err, helmResets)
	}
	if null := nullIn(chart, o.Path); null != nil && isBuiltIn(o.Object) {
		return fmt.Errorf("its Helm chart has %s with no value, so each upgrade resets the count; delete that line", dotted(null))
	}
	if countIn(chart, o.Path) != scaling.Unknown {
		return errors.New(helmResets)
	}
	return nil
}

// shareCount applies the present count as HandoverManager. It writes to the main resource, because a stock
// server's scale subresource cannot share a count of 0, an unowned count, or that of a custom resource.
func shareCount(ctx context.Context, w *scaling.Workload, o scaling.Ownership, dryRun scaling.DryRun) (*unstructured.Unstructured, error) {
	stub := &unstructured.Unstructured{}
	stub.SetGroupVersionKind(o.Object.GroupVersionKind())
	stub.SetName(o.Object.GetName())
	stub.SetResourceVersion(o.Object.GetResourceVersion())
	// The UID keeps the apply from creating the object again if it has just been deleted.
	stub.SetUID(o.Object.GetUID())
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
