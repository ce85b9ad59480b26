package hold

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/client-go/dynamic"

	"github.com/truescale/truescale/pkg/client/hold/ledger"
	"github.com/truescale/truescale/pkg/client/scaling"
)

const (
	holdKind = "ReplicaHold"
	// bulkAnnotation marks a hold that was placed with [Options.Bulk].
	bulkAnnotation = "truescale/bulk"

	conditionReady   = "Ready"
	conditionStalled = "Stalled"
)

// Hold describes a ReplicaHold.
type Hold struct {
	// Namespace and Name are those of the ReplicaHold. The hold on a cluster-scoped workload is in kube-system.
	Namespace, Name string
	// Workload names what is held. It has no API version, because the hold applies to all.
	Workload scaling.Ref
	Replicas int32
	// PreviousReplicas is the count before the workload was held. It is nil if that was unset, or is not known.
	PreviousReplicas *int32
	Reason           string
	// HeldBy is the user who last changed the spec, as the API server authenticated them.
	HeldBy  string
	Created time.Time
	// Bulk is that of the [Options].
	Bulk bool
}

// String says which hold this is, and ends with its reason.
func (h Hold) String() string {
	text := fmt.Sprintf("%s at %d by %s", h.Name, h.Replicas, h.HeldBy)
	if h.Reason != "" {
		text += fmt.Sprintf(" for %q", h.Reason)
	}
	return text
}

// replicaHold is the stored form, which manifests/definition.yaml describes.
type replicaHold struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`
	Spec              holdSpec   `json:"spec"`
	Status            holdStatus `json:"status"`
}

type holdSpec struct {
	Workload           workloadRef `json:"workload"`
	Replicas           int32       `json:"replicas"`
	PreviousReplicas   *int32      `json:"previousReplicas,omitempty"`
	DeleteVolumeClaims bool        `json:"deleteVolumeClaims,omitempty"`
	Reason             string      `json:"reason,omitempty"`
	HeldBy             string      `json:"heldBy,omitempty"`
	// These two are ignored. They are here so that an update keeps them.
	ReplicasPath          string            `json:"replicasPath,omitempty"`
	ReplicasPathByVersion map[string]string `json:"replicasPathByVersion,omitempty"`
}

type workloadRef struct {
	Group         string `json:"group,omitempty"`
	Resource      string `json:"resource"`
	Name          string `json:"name"`
	ClusterScoped bool   `json:"clusterScoped,omitempty"`
}

type holdStatus struct {
	ObservedGeneration int64              `json:"observedGeneration,omitempty"`
	PreviousReplicas   *int32             `json:"previousReplicas,omitempty"`
	Conditions         []metav1.Condition `json:"conditions,omitempty"`
}

func workloadOf(ref scaling.Ref) ledger.Workload {
	return ledger.Workload{Resource: ref.Resource.GroupResource(), Namespace: ref.Namespace, Name: ref.Name}
}

func refOf(w ledger.Workload) scaling.Ref {
	return scaling.Ref{Resource: w.Resource.WithVersion(""), Namespace: w.Namespace, Name: w.Name}
}

// newHold returns a hold on the workload, named NAME.RESOURCE.GROUP. A suffix, or a name that is too long, adds a hash.
func newHold(w ledger.Workload, suffix string) *replicaHold {
	h := &replicaHold{
		TypeMeta: metav1.TypeMeta{APIVersion: ledger.Holds.GroupVersion().String(), Kind: holdKind},
		Spec:     holdSpec{Workload: workloadRef{Group: w.Resource.Group, Resource: w.Resource.Resource, Name: w.Name, ClusterScoped: w.Namespace == ""}},
	}
	h.Namespace, _ = w.Home()
	h.Name = w.Name + "." + w.Resource.String()
	if suffix != "" || len(h.Name) > validation.DNS1123SubdomainMaxLength {
		hash := sha256.Sum256([]byte(h.Name + "\n" + suffix))
		h.Name = fmt.Sprintf("%s-%x", strings.TrimRight(h.Name[:min(len(h.Name), 200)], ".-"), hash[:5])
	}
	return h
}

func (h *replicaHold) workload() ledger.Workload {
	ref := h.Spec.Workload
	w := ledger.Workload{Resource: schema.GroupResource{Group: ref.Group, Resource: ref.Resource}, Name: ref.Name}
	if !ref.ClusterScoped {
		w.Namespace = h.Namespace
	}
	return w
}

// id names the hold in the ledger, where room is scarce.
func (h *replicaHold) id() string { return fmt.Sprintf("%.8s", h.UID) }

func (h *replicaHold) entry() ledger.Entry {
	// A user's name can be any text.
	oneLine := func(text string) string { return notText.ReplaceAllString(text, " ") }
	return ledger.Entry{Workload: h.workload(), Replicas: h.Spec.Replicas, Hold: h.id(), HeldBy: oneLine(h.Spec.HeldBy), Reason: oneLine(h.Spec.Reason)}
}

// condition returns nil unless the condition is about the present spec.
func (h *replicaHold) condition(conditionType string) *metav1.Condition {
	if h.Status.ObservedGeneration != h.Generation {
		return nil
	}
	return meta.FindStatusCondition(h.Status.Conditions, conditionType)
}

func (h *replicaHold) ready() bool {
	ready := h.condition(conditionReady)
	return ready != nil && ready.Status == metav1.ConditionTrue
}

func (h *replicaHold) describe() *Hold {
	return &Hold{
		Namespace: h.Namespace, Name: h.Name, Workload: refOf(h.workload()), Created: h.CreationTimestamp.Time,
		Replicas: h.Spec.Replicas, PreviousReplicas: cmp.Or(h.Status.PreviousReplicas, h.Spec.PreviousReplicas),
		Reason: h.Spec.Reason, HeldBy: h.Spec.HeldBy, Bulk: h.Annotations[bulkAnnotation] == "true",
	}
}

func describeAll(holds []*replicaHold) (all []Hold) {
	for _, h := range holds {
		all = append(all, *h.describe())
	}
	return all
}

// byPrecedence puts the lowest count first, and of equal counts the oldest.
func byPrecedence(a, b *replicaHold) int {
	return cmp.Or(cmp.Compare(a.Spec.Replicas, b.Spec.Replicas), a.CreationTimestamp.Compare(b.CreationTimestamp.Time), cmp.Compare(a.Name, b.Name))
}

// decode takes the results of a call of the dynamic client.
func decode(object *unstructured.Unstructured, err error) (*replicaHold, error) {
	if err != nil {
		return nil, err
	}
	h := &replicaHold{}
	return h, runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, h)
}

func (h *replicaHold) encode() (*unstructured.Unstructured, error) {
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(h)
	return &unstructured.Unstructured{Object: fields}, err
}

func (c *Client) holdsIn(namespace string) dynamic.ResourceInterface {
	return c.dynamic.Resource(ledger.Holds).Namespace(namespace)
}

func (c *Client) listHolds(ctx context.Context, namespace string, opts metav1.ListOptions) ([]*replicaHold, error) {
	list, err := c.holdsIn(namespace).List(ctx, opts)
	if err != nil {
		return nil, fmt.Errorf("listing holds: %w", err)
	}
	var holds []*replicaHold
	for i := range list.Items {
		h, err := decode(&list.Items[i], nil)
		if err != nil {
			return nil, fmt.Errorf("listing holds: %w", err)
		}
		holds = append(holds, h)
	}
	return holds, nil
}

// holdsOn returns the holds on a workload, by precedence.
func (c *Client) holdsOn(ctx context.Context, w ledger.Workload) ([]*replicaHold, error) {
	namespace, _ := w.Home()
	holds, err := c.listHolds(ctx, namespace, metav1.ListOptions{FieldSelector: "spec.workload.name=" + w.Name})
	holds = slices.DeleteFunc(holds, func(h *replicaHold) bool { return h.workload() != w })
	slices.SortFunc(holds, byPrecedence)
	return holds, err
}

// write creates the hold, or updates it if it was read from the server and has not changed since.
func (c *Client) write(ctx context.Context, h *replicaHold, dryRun scaling.DryRun) (*replicaHold, error) {
	object, err := h.encode()
	if err != nil {
		return nil, err
	}
	client := c.holdsIn(h.Namespace)
	if h.ResourceVersion == "" {
		return decode(client.Create(ctx, object, metav1.CreateOptions{FieldManager: ledger.Reconciler, DryRun: dryRun.Option()}))
	}
	return decode(client.Update(ctx, object, metav1.UpdateOptions{FieldManager: ledger.Reconciler, DryRun: dryRun.Option()}))
}

// change calls write with the latest version of the hold, unless somebody else has changed its spec since h was read.
// The reconciler changes the status at any time.
func (c *Client) change(ctx context.Context, h *replicaHold, write func(ctx context.Context, latest *replicaHold) error) error {
	return retry(ctx, patience, func(ctx context.Context) error {
		latest, err := c.reread(ctx, h)
		if err != nil {
			return err
		}
		return write(ctx, latest)
	})
}

func (c *Client) reread(ctx context.Context, h *replicaHold) (*replicaHold, error) {
	latest, err := decode(c.holdsIn(h.Namespace).Get(ctx, h.Name, metav1.GetOptions{}))
	switch {
	case ignoreNotFound(err) != nil:
		return nil, err
	case err != nil || latest.UID != h.UID:
		return nil, errLifted
	case latest.Generation != h.Generation:
		return nil, fmt.Errorf("somebody else changed its hold %s in the meantime", h.Name)
	}
	return latest, nil
}
