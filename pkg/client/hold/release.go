package hold

import (
	"context"
	"errors"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/utils/ptr"

	"github.com/truescale/truescale/pkg/client/hold/ledger"
	"github.com/truescale/truescale/pkg/client/replicacount"
)

// release restores a workload that has no hold left, and only then takes it out of the ledger. So no other writer
// gets between the held count and the restored one.
func (p *pass) release(ctx context.Context) error {
	w := p.workload
	var err error
	switch {
	case w == nil || w.hasOnlyCopies() && p.entry == nil:
	case p.entry != nil || w.leftAsHeld():
		err = p.restore(ctx, nil)
	case w.annotated():
		err = w.annotate(ctx, nil, nil, withoutOwnEntries(w.object.GetManagedFields()))
	}
	if isRefusal(err) && p.own == nil && p.entry != nil {
		// It stays held by itself, so that the rest of its resource need not.
		return errors.Join(err, p.setEntry(ctx, p.entry))
	}
	if err != nil {
		return err
	}

	// A workload that was left out stays exempt for as long as its resource has an entry.
	var own *ledger.Entry
	if p.excepted || p.own != nil && p.own.Free && p.ofResource() != nil {
		own = &ledger.Entry{Workload: p.name, Free: true}
	}
	if p.own == nil && p.name.Namespace == "" {
		return p.publishClusterHolds(ctx)
	}
	wasHeld := p.entry != nil
	if err := p.setEntry(ctx, own); err != nil || w == nil || !wasHeld || p.entry != nil {
		return err
	}
	return retry(ctx, patience, p.finishRelease)
}

// finishRelease waits until the server has seen the ledger, and carries out a deploy that came until then.
func (p *pass) finishRelease(ctx context.Context) error {
	held, err := keepsCount(ctx, p.workload.client, p.name.Name)
	if err != nil && !isRefusal(err) {
		return ignoreNotFound(err)
	}
	latest, err := p.look(ctx, p.name)
	switch {
	case latest == nil || latest.workload == nil || latest.workload.hasOnlyCopies() || latest.entry != nil || len(latest.holds) > 0:
		return err
	case held:
		return notYet("its hold is deleted, but the server still enforces it")
	}
	return latest.restore(ctx, nil)
}

// restore gives the workload the count that it is to have after its holds, and the scalers their claims.
// bounds is the entry that stays in force, or nil.
func (p *pass) restore(ctx context.Context, bounds *ledger.Entry) error {
	w := p.workload
	r, err := w.before(covering(p.lifted, p.name))
	if err != nil {
		return err
	}
	version := w.object.GetResourceVersion()
	replicas, err := p.countAfter(ctx, w, r)
	if err != nil {
		return err
	}
	if bounds != nil {
		replicas, r.Replicas = bounds.Limit.Nearest(replicas), bounds.Limit.Nearest(r.Replicas)
	}
	// Admission kept the count before validation saw what the deploy asked for.
	if err = w.setCount(ctx, replicas, r); isRefusal(err) && !ptr.Equal(replicas, r.Replicas) {
		replicas = r.Replicas
		err = w.setCount(ctx, replicas, r)
	}
	if err != nil {
		return fmt.Errorf("restoring its replica count to %s: %w", countText(replicas), err)
	}

	if w.annotated() {
		entries, err := w.entriesAfter(r, replicas)
		if err != nil {
			return err
		}
		if err := w.annotate(ctx, nil, bounds, entries); err != nil {
			return err
		}
	}
	p.wrote = p.wrote || w.object.GetResourceVersion() != version
	return nil
}

// countAfter returns the count that a workload gets when its last hold is lifted, or nil to unset it. A deploy during
// the hold has its way, unless the count was a scaler's.
func (c *Client) countAfter(ctx context.Context, w *workload, r *record) (*int32, error) {
	asked := w.ask().Replicas
	switch {
	case r.ResumeAt != nil:
		return r.ResumeAt, nil
	case asked == nil || ptr.Equal(asked, r.Replicas):
		return r.Replicas, nil
	case r.Replicas == nil:
		return asked, nil
	// A stock server records no owner when a scaler writes 0. The autoscaler's claim ends with the autoscaler.
	case r.Unowned && *r.Replicas == 0, slices.ContainsFunc(r.Claims, func(claim metav1.ManagedFieldsEntry) bool {
		return !replicacount.Owner{Entry: claim}.IsHorizontalPodAutoscaler()
	}):
		return r.Replicas, nil
	// No autoscaler would start a workload that its deployer had stopped.
	case *r.Replicas == 0 && len(r.Claims) == 0:
		return asked, nil
	}
	autoscaled, err := c.autoscaled(ctx, w)
	if autoscaled {
		return r.Replicas, nil
	}
	return asked, err
}

// entriesAfter returns the workload's managedFields for the time after the hold, in which it has the given count.
func (w *workload) entriesAfter(r *record, replicas *int32) ([]metav1.ManagedFieldsEntry, error) {
	entries, asked := withoutOwnEntries(w.object.GetManagedFields()), w.ask().Replicas
	switch {
	case asked == nil:
	case ptr.Equal(asked, replicas) && !ptr.Equal(asked, r.Replicas) && r.ResumeAt == nil:
		return entries, nil
	case (len(r.Claims) > 0 || r.Unowned) && !w.field.Atomic():
		// On its way to admission, the deploy took a count that it has not got to set.
		var err error
		if entries, _, err = takeClaims(w.field, entries, func(replicacount.Owner) bool { return true }); err != nil {
			return nil, err
		}
	}
	return withClaims(entries, r.Claims)
}

// autoscaled reports whether a HorizontalPodAutoscaler or a ScaledObject targets the workload.
func (c *Client) autoscaled(ctx context.Context, w *workload) (bool, error) {
	if w.Namespace == "" {
		return false, nil
	}
	autoscalers, err := c.typed.AutoscalingV2().HorizontalPodAutoscalers(w.Namespace).List(ctx, metav1.ListOptions{})
	if err != nil {
		return false, fmt.Errorf("listing autoscalers: %w", err)
	}
	for _, autoscaler := range autoscalers.Items {
		if replicacount.Targets(autoscaler.Spec.ScaleTargetRef, w.kind, w.Name) {
			return true, nil
		}
	}
	scaledObjects, err := c.dynamic.Resource(replicacount.ScaledObjects).Namespace(w.Namespace).List(ctx, metav1.ListOptions{})
	// The server checks permissions before it looks for the resource, which few clusters have.
	if apierrors.IsNotFound(err) || apierrors.IsForbidden(err) {
		return false, nil
	}
	if err != nil {
		return false, fmt.Errorf("listing KEDA's ScaledObjects: %w", err)
	}
	return slices.ContainsFunc(scaledObjects.Items, func(scaledObject unstructured.Unstructured) bool {
		return replicacount.Targets(replicacount.ScaledObjectTarget(&scaledObject), w.kind, w.Name)
	}), nil
}

func countText(replicas *int32) string {
	if replicas == nil {
		return "unset"
	}
	return fmt.Sprint(*replicas)
}

// errLifted says that a hold that a call was working on is gone.
var errLifted = errors.New("somebody else lifted its hold in the meantime")
