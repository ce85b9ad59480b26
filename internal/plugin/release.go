package plugin

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/truescale/truescale/pkg/client/scaling"
)

type releaseCommand struct {
	transfer
	manager string
}

func newReleaseCommand(s *session) *cobra.Command {
	c := &releaseCommand{transfer: transfer{session: s}}
	cmd := &cobra.Command{
		Use:   "release (TYPE/NAME... | TYPE -l SELECTOR | -f FILE) --manager MANAGER",
		Short: "Drop one manager's claim on the count, and leave the count as it is",
		Long: `Drop a field manager's claim on the count, so that a manifest can set it again without a conflict.
The count, the manager's other fields and all other managers stay as they are.`,
		Example: `  kubectl delete hpa web
  kubectl replicas release deploy/web --manager kube-controller-manager`,
		RunE: func(cmd *cobra.Command, args []string) error {
			if !cmd.Flags().Changed("manager") {
				return usagef("release needs --manager; kubectl replicas owners lists the managers")
			}
			return c.run(cmd.Context(), args, c.try, c.remark)
		},
	}
	c.addFlags(cmd)
	cmd.Flags().StringVar(&c.manager, "manager", "", "The field manager whose claim is dropped. An autoscaler's is kube-controller-manager.")
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc("manager", s.completeManagers))
	return cmd
}

func (c *releaseCommand) try(ctx context.Context, t *target, o scaling.Ownership) (string, error) {
	entries, err := withoutClaim(o, c.manager)
	if err != nil {
		return "", err
	}
	message := fmt.Sprintf("%q no longer owns the count, which stays at %d", c.manager, max(0, o.Replicas))
	if len(entries) == 0 {
		// An empty list would mean "no change". This is how the API spells "no entries".
		entries = []metav1.ManagedFieldsEntry{{}}
		message += "; that was the last managedFields entry"
	}
	stored, err := c.patchMetadata(ctx, t, fieldManager, metadataPatch{ResourceVersion: o.Object.GetResourceVersion(), ManagedFields: entries})
	if stored == nil || err != nil {
		return message, err
	}
	// The server keeps the old entries, and answers 200, if it cannot process the new ones.
	after, err := t.OwnershipOf(ctx, stored)
	if err == nil && after.Object == stored && slices.Contains(managers(after.Owners), c.manager) {
		err = fmt.Errorf("the server kept the claim of %q; check its conversion and admission webhooks", c.manager)
	}
	return message, err
}

// withoutClaim returns the object's entries with manager's claims on the count taken out.
func withoutClaim(o scaling.Ownership, manager string) ([]metav1.ManagedFieldsEntry, error) {
	switch {
	case !o.Tracked:
		return nil, errors.New("it has no managedFields, so there is no claim to release")
	case len(o.Owners) == 0:
		return nil, fmt.Errorf("%q does not own the count; nobody does", manager)
	case !slices.Contains(managers(o.Owners), manager):
		return nil, fmt.Errorf("%q does not own the count; it is owned by %s", manager, managerList(o.Owners))
	}
	var entries []metav1.ManagedFieldsEntry
	for _, entry := range o.Object.GetManagedFields() {
		i := slices.IndexFunc(o.Owners, func(owner scaling.Owner) bool { return sameManager(owner.Entry, entry) })
		if i >= 0 && entry.Manager == manager {
			if ownsSiblings(o, entry) {
				return nil, fmt.Errorf("%q owns the count as part of the atomic %s, so it cannot give up the count alone", manager, dotted(o.Unit))
			}
			var err error
			if entry.FieldsV1, err = fieldsWithout(entry.FieldsV1, o.Owners[i].Path); err != nil {
				return nil, err
			}
			if entry.FieldsV1 == nil {
				continue
			}
		}
		entries = append(entries, entry)
	}
	return entries, nil
}

func sameManager(a, b metav1.ManagedFieldsEntry) bool {
	return a.Manager == b.Manager && a.Operation == b.Operation && a.Subresource == b.Subresource && a.APIVersion == b.APIVersion
}

// ownsSiblings reports whether entry claims more than the count through an atomic struct. A write to
// /scale and the holder own such a struct too, but only ever meant the count.
func ownsSiblings(o scaling.Ownership, entry metav1.ManagedFieldsEntry) bool {
	if entry.Subresource == "scale" || entry.Manager == holder {
		return false
	}
	for n := len(o.Unit); n < len(o.Path); n++ {
		if fields, _, _ := unstructured.NestedMap(o.Object.Object, o.Path[:n]...); len(fields) > 1 {
			return true
		}
	}
	return false
}

// fieldsWithout returns nil if no field is left.
func fieldsWithout(fields *metav1.FieldsV1, path []string) (*metav1.FieldsV1, error) {
	set := &fieldpath.Set{}
	if err := set.FromJSON(fields.GetRawReader()); err != nil {
		return nil, err
	}
	var claim fieldpath.Path
	for _, name := range path {
		claim = append(claim, fieldpath.FieldNameElement(name))
	}
	if set = set.Difference(fieldpath.NewSet(claim)); set.Empty() {
		return nil, nil
	}
	data, err := set.ToJSON()
	return metav1.NewFieldsV1(string(data)), err
}

func (c *releaseCommand) remark(r *report) {
	c.remarkOnResets(r)
	for _, hpa := range r.Autoscalers {
		c.warnf("%s: autoscaler %s still targets it, and will own the count after its next write", r.target, hpa.Name)
	}
}
