package plugin

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/truescale/truescale/pkg/client/scaling"
)

// holder is the manager that keeps the count between a handover and the autoscaler's first write. It owns
// nothing else, so the server drops its entry when that write takes the count. Its name is not a flag:
// under the deployer's name, its apply would remove the rest of the manifest.
const holder = "kubectl-replicas-handover"

type handoverCommand struct{ transfer }

func newHandoverCommand(s *session) *cobra.Command {
	c := &handoverCommand{transfer{session: s}}
	cmd := &cobra.Command{
		Use:   "handover (TYPE/NAME... | TYPE -l SELECTOR | -f FILE)",
		Short: "Keep the count when it is deleted from the manifest",
		Long: `Prepare a workload for an autoscaler. Afterwards the count can be deleted from the manifest, and the
next deploy leaves it as it is. The manager "` + holder + `" shares the count until the
autoscaler first changes it. For client-side kubectl apply, the count is also taken out of the
last-applied annotation.`,
		Example: `  kubectl replicas handover deploy/web
  kubectl replicas handover -f app.yaml --dry-run=server`,
		RunE: func(cmd *cobra.Command, args []string) error { return c.run(cmd.Context(), args, c.try, c.remark) },
	}
	c.addFlags(cmd)
	return cmd
}

func (c *handoverCommand) try(ctx context.Context, t *target, o scaling.Ownership) (string, error) {
	if o.Replicas == scaling.Unknown {
		return "the count is unset, so there is nothing to hand over", nil
	}
	if upgradedClientSideByHelm(o.Object) {
		return "", errors.New(helmResets)
	}
	keeper, version := holder, o.Object.GetResourceVersion()
	scaler := slices.IndexFunc(o.Owners, func(owner scaling.Owner) bool {
		return owner.Entry.Subresource == "scale" && owner.Entry.Operation == metav1.ManagedFieldsOperationUpdate
	})
	switch {
	case scaler >= 0:
		// A holder would protect nothing, and be one more manager to release.
		keeper = o.Owners[scaler].Entry.Manager
	case !o.Tracked:
		// The next apply gives every field to this manager. To apply now would only start tracking early.
		keeper = "before-first-apply"
	case c.dryRun.mode() != scaling.DryRunClient:
		held, err := c.hold(ctx, t, o)
		if err != nil {
			return "", err
		}
		version = held.GetResourceVersion()
	}
	if err := c.forgetLastApplied(ctx, t, o, version); err != nil {
		return "", err
	}
	if len(o.Unit) < len(o.Path) {
		return fmt.Sprintf("%q keeps the count at %d; %s is atomic, so delete all of it from the manifest", keeper, o.Replicas, dotted(o.Unit)), nil
	}
	return fmt.Sprintf("%q keeps the count at %d; you can delete %s from the manifest", keeper, o.Replicas, dotted(o.Unit)), nil
}

// hold applies the present count, which shares it with its owners. It goes to the main resource, because
// stock's /scale cannot share a count of 0, an unowned one, or that of a custom resource.
func (c *handoverCommand) hold(ctx context.Context, t *target, o scaling.Ownership) (*unstructured.Unstructured, error) {
	stub := &unstructured.Unstructured{}
	stub.SetGroupVersionKind(o.Object.GroupVersionKind())
	stub.SetName(o.Object.GetName())
	stub.SetResourceVersion(o.Object.GetResourceVersion())
	// With a UID, an apply cannot create the object again after a deletion.
	stub.SetUID(o.Object.GetUID())
	value, _, err := unstructured.NestedFieldNoCopy(o.Object.Object, o.Unit...)
	if err != nil {
		return nil, err
	}
	if err := unstructured.SetNestedField(stub.Object, value, o.Unit...); err != nil {
		return nil, err
	}
	return t.Resource().Apply(ctx, stub.GetName(), stub, metav1.ApplyOptions{FieldManager: holder, DryRun: c.dryRun.mode().Option()})
}

// forgetLastApplied is for client-side apply, which removes what it last applied whoever owns it.
func (c *handoverCommand) forgetLastApplied(ctx context.Context, t *target, o scaling.Ownership, resourceVersion string) error {
	annotation, changed, err := lastAppliedWithout(o.Object, o.Unit)
	if !changed || err != nil {
		return err
	}
	// Under kubectl's name the annotation keeps its owner, which a later move to server-side apply looks for.
	_, err = c.patchMetadata(ctx, t, "kubectl-client-side-apply", metadataPatch{
		ResourceVersion: resourceVersion,
		Annotations:     map[string]string{corev1.LastAppliedConfigAnnotation: annotation},
	})
	return err
}

func (c *handoverCommand) remark(r *report) {
	c.remarkOnResets(r)
	if r.Replicas != nil && r.Autoscalers != nil && len(r.Autoscalers) == 0 {
		c.warnf("%s: no HorizontalPodAutoscaler targets it yet; the count stays at %d until something changes it", r.target, *r.Replicas)
	}
}
