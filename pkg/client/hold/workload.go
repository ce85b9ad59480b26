package hold

import (
	"context"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"k8s.io/utils/ptr"

	"github.com/truescale/truescale/pkg/client/hold/ledger"
	"github.com/truescale/truescale/pkg/client/replicacount"
)

// record is the value of [ledger.BeforeAnnotation].
type record struct {
	// Workload is there because a Deployment's annotations are copied to its ReplicaSets.
	Workload string `json:"workload"`
	// Hold and Held are the hold that decides, and its count. Since the record changes with them, a reconciler that
	// has not seen the hold loses the race for the workload.
	Hold string `json:"hold"`
	Held int32  `json:"held"`

	// Replicas is the count before the hold. If it was unset, Absent is the length of the first part of its
	// path that was, and Invented is what the defaults make of that struct.
	Replicas *int32 `json:"replicas,omitempty"`
	Absent   int    `json:"absent,omitempty"`
	Invented string `json:"invented,omitempty"`
	// Unowned is true if nobody owned the count.
	Unowned bool `json:"unowned,omitempty"`
	// Claims are the scalers' claims on the count. They are set aside, because a stock server looks for conflicts
	// before it runs any policy.
	Claims []metav1.ManagedFieldsEntry `json:"claims,omitempty"`
	// ResumeAt is a hold's spec.previousReplicas, which must outlast that hold's deletion.
	ResumeAt *int32 `json:"resumeAt,omitempty"`
}

// workload is one version of a workload. A write succeeds only if that is still the latest, and then updates it.
type workload struct {
	ledger.Workload
	client dynamic.ResourceInterface
	kind   schema.GroupKind
	field  replicacount.Field
	object *unstructured.Unstructured
}

// readWorkload returns nil if the workload does not exist.
func (c *Client) readWorkload(ctx context.Context, name ledger.Workload, k *kind) (*workload, error) {
	client := c.dynamic.Resource(k.resource).Namespace(name.Namespace)
	object, err := client.Get(ctx, name.Name, metav1.GetOptions{})
	if err != nil {
		return nil, ignoreNotFound(err)
	}
	return &workload{Workload: name, client: client, kind: object.GroupVersionKind().GroupKind(), field: k.field, object: object}, nil
}

// count returns nil if the count is unset.
func (w *workload) count() *int32 {
	if w.Resource == ledger.CronJobs {
		if suspended, _, _ := unstructured.NestedBool(w.object.Object, suspend...); suspended {
			return new(int32(0))
		}
		return new(int32(1))
	}
	if count, found, _ := unstructured.NestedInt64(w.object.Object, w.field.Path...); found {
		return new(int32(count))
	}
	return nil
}

func (w *workload) has(replicas int32) bool { return ptr.Equal(w.count(), &replicas) }

func (w *workload) ask() ledger.Ask {
	return ledger.ParseAsk(w.object.GetAnnotations()[ledger.AskAnnotation])
}

// record returns nil if the workload has none of its own.
func (w *workload) record() *record {
	var r record
	if json.Unmarshal([]byte(w.object.GetAnnotations()[ledger.BeforeAnnotation]), &r) != nil || r.Workload != w.String() {
		return nil
	}
	return &r
}

func (w *workload) annotated() bool {
	annotations := w.object.GetAnnotations()
	return annotations[ledger.BeforeAnnotation] != "" || annotations[ledger.AskAnnotation] != "" || annotations[ledger.HeldAnnotation] != ""
}

// hasOnlyCopies is true of a Deployment's ReplicaSet that is not held itself. Its annotations are the Deployment's.
func (w *workload) hasOnlyCopies() bool {
	return ledger.LeftToParent(w.Resource, w.object, ledger.Exactly(0)) && w.record() == nil
}

// leftAsHeld reports whether the workload is as a hold left it. The annotations of one that is not in the ledger may
// be from a backup, or from a ReplicaSet by way of "kubectl rollout undo".
func (w *workload) leftAsHeld() bool {
	r := w.record()
	return r != nil && w.has(r.Held)
}

// before returns the workload's record, or makes one from its present state. holds are those on the workload.
func (w *workload) before(holds []*replicaHold) (*record, error) {
	r, ask := w.record(), w.ask()
	switch {
	case ask.Created:
		// The workload never had the count that it shows.
		return &record{Workload: w.String(), Replicas: ask.Replicas}, nil
	case r != nil:
		return r, nil
	}
	owners, err := w.field.Owners(w.object.GetManagedFields())
	r = &record{Workload: w.String(), Replicas: w.count(), Unowned: len(owners) == 0}
	for n := len(w.field.Path); n > 0 && r.Replicas == nil; n-- {
		if value, _, _ := unstructured.NestedFieldNoCopy(w.object.Object, w.field.Path[:n]...); value == nil {
			r.Absent = n
		}
	}
	// The hold may have acted already: under an earlier release, or on a workload that has since been replaced.
	for _, h := range holds {
		if previous := h.describe().PreviousReplicas; previous != nil && h.Spec.Workload != nil && h.limit().Exact && w.has(h.limit().Min) {
			r.Replicas, r.Unowned = previous, false
		}
	}
	return r, err
}

// patch sends a merge patch as the reconciler.
func (w *workload) patch(ctx context.Context, patch map[string]any, dryRun ...string) (*unstructured.Unstructured, error) {
	if err := unstructured.SetNestedField(patch, w.object.GetResourceVersion(), "metadata", "resourceVersion"); err != nil {
		return nil, err
	}
	stored, err := w.client.Patch(ctx, w.Name, types.MergePatchType, []byte(toJSON(patch)), metav1.PatchOptions{FieldManager: ledger.Reconciler, DryRun: dryRun})
	if ignoreNotFound(err) == nil && err != nil {
		return nil, notYet("it was deleted in the meantime")
	}
	if err == nil && dryRun == nil {
		w.object = stored
	}
	return stored, err
}

// annotate stores a record, the message of an entry, and managedFields. What is nil is removed, and with the record
// the ask. An ask of the workload's creation goes in any case, because the record has taken it over.
func (w *workload) annotate(ctx context.Context, r *record, entry *ledger.Entry, entries []metav1.ManagedFieldsEntry) error {
	annotations := map[string]any{ledger.BeforeAnnotation: nil, ledger.HeldAnnotation: nil}
	if entry != nil {
		annotations[ledger.HeldAnnotation] = entry.Message()
	}
	if r != nil {
		annotations[ledger.BeforeAnnotation] = toJSON(r)
	}
	if r == nil || w.ask().Created {
		annotations[ledger.AskAnnotation] = nil
	}
	metadata := map[string]any{"annotations": annotations}
	if !reflect.DeepEqual(entries, w.object.GetManagedFields()) {
		metadata["managedFields"] = replacing(entries)
	}
	_, err := w.patch(ctx, map[string]any{"metadata": metadata})
	return err
}

// replacing allows for the server, which reads an empty list as "no change", and one empty entry as "no entries".
func replacing(entries []metav1.ManagedFieldsEntry) []metav1.ManagedFieldsEntry {
	if len(entries) == 0 {
		return []metav1.ManagedFieldsEntry{{}}
	}
	return entries
}

// countPatch sets the count.
func (w *workload) countPatch(replicas int32) map[string]any {
	if w.Resource == ledger.CronJobs {
		return patchAt(suspend, replicas == 0)
	}
	return patchAt(w.field.Path, int64(replicas))
}

func patchAt(path []string, value any) map[string]any {
	for _, name := range slices.Backward(path[1:]) {
		value = map[string]any{name: value}
	}
	return map[string]any{path[0]: value}
}

// unsetPatch removes the count, and the structs around it that are there only because of the hold.
func (w *workload) unsetPatch(r *record) map[string]any {
	path := w.field.Path
	if r.Invented != "" && w.structWithoutCount(w.object, r.Absent) == r.Invented {
		return patchAt(path[:r.Absent], nil)
	}
	for ; len(path) > max(1, r.Absent); path = path[:len(path)-1] {
		if fields, _, _ := unstructured.NestedMap(w.object.Object, path[:len(path)-1]...); len(fields) > 1 {
			break
		}
	}
	return patchAt(path, nil)
}

// structWithoutCount returns the JSON of the struct at a depth on the path of the count, or "".
func (w *workload) structWithoutCount(object *unstructured.Unstructured, depth int) string {
	if depth < 1 || depth >= len(w.field.Path) {
		return ""
	}
	fields, _, _ := unstructured.NestedMap(object.Object, w.field.Path[:depth]...)
	unstructured.RemoveNestedField(fields, w.field.Path[depth:]...)
	return toJSON(fields)
}

// noteInvented asks the server which defaults come with the structs that the held count will add.
func (w *workload) noteInvented(ctx context.Context, r *record) error {
	if r.Absent == 0 || r.Absent >= len(w.field.Path) || w.count() != nil {
		return nil
	}
	result, err := w.patch(ctx, w.countPatch(r.Held), metav1.DryRunAll)
	if err == nil {
		r.Invented = w.structWithoutCount(result, r.Absent)
	}
	return err
}

// tryCount checks that the server would accept the workload with another count.
func (w *workload) tryCount(ctx context.Context, replicas int32) error {
	if w.has(replicas) {
		return nil
	}
	_, err := w.patch(ctx, w.countPatch(replicas), metav1.DryRunAll)
	return err
}

// setCount changes the count, and not its owners. If replicas is nil, it leaves the spec as the record describes it.
func (w *workload) setCount(ctx context.Context, replicas *int32, r *record) error {
	if ptr.Equal(w.count(), replicas) {
		return nil
	}
	var patch map[string]any
	if replicas != nil {
		patch = w.countPatch(*replicas)
	} else {
		patch = w.unsetPatch(r)
	}
	entries := w.object.GetManagedFields()
	if _, err := w.patch(ctx, patch); err != nil {
		return err
	}
	if replicas != nil && !w.has(*replicas) {
		return notYet(fmt.Sprintf("it does not get %d replicas; check other mutating admission", *replicas))
	}
	// Admission has kept the owners in that same write, unless the policies are missing.
	owners, err := w.field.Owners(w.object.GetManagedFields())
	if slices.ContainsFunc(owners, func(o replicacount.Owner) bool { return o.Entry.Manager == ledger.Reconciler }) {
		_, err = w.patch(ctx, map[string]any{"metadata": map[string]any{"managedFields": replacing(entries)}})
	}
	return err
}

// checkVolumeClaims refuses a count that deletes volume claims: at once, or when the count from before comes back.
// It goes by the field and not by the kind, because custom kinds of StatefulSet have it too.
func (w *workload) checkVolumeClaims(h *replicaHold) error {
	whenScaled, _, _ := unstructured.NestedString(w.object.Object, "spec", "persistentVolumeClaimRetentionPolicy", "whenScaled")
	if whenScaled != "Delete" || h.Spec.DeleteVolumeClaims {
		return nil
	}
	present := ptr.Deref(w.count(), 0)
	highest := present
	if r := w.record(); r != nil {
		highest = max(present, ptr.Deref(r.Replicas, 0))
	}
	const cause = "because its persistentVolumeClaimRetentionPolicy has whenScaled: Delete"
	switch limit := h.limit(); {
	case limit.Max < present:
		return cannotAct(reasonVolumeClaims, "a hold %s would delete volume claims, %s", limit.Phrase(), cause)
	case limit.Exact && limit.Min > highest:
		return cannotAct(reasonVolumeClaims, "a hold %s would delete volume claims when it is lifted, %s", limit.Phrase(), cause)
	}
	return nil
}
