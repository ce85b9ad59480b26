package hold

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/utils/ptr"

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
	// Workload names what is held. It has no API version, because the hold applies to all. For a hold on a whole
	// namespace, it has no resource and the name "*".
	Workload scaling.Ref
	// Replicas is the held count. If the hold has bounds instead, it is 0.
	Replicas                 int32
	MinReplicas, MaxReplicas *int32
	// Until is the moment at which the hold ends, or the zero time.
	Until time.Time
	// PreviousReplicas is the count before the workload was held. It is nil if that was unset, or is not known.
	PreviousReplicas *int32
	Reason           string
	// HeldBy is the user who last changed the spec, as the API server authenticated them.
	HeldBy  string
	Created time.Time
	// Bulk is that of the [Options].
	Bulk bool

	// The other fields are for a hold on a whole namespace. Resources are those that it covers, as RESOURCE.GROUP.
	Except    []Exception
	Resources []string
	NotHeld   []NotHeld
}

// NotHeld names a workload, or with no name a whole resource, that a hold on its namespace cannot bring into line.
type NotHeld struct {
	Resource string `json:"resource"`
	Name     string `json:"name,omitempty"`
	Message  string `json:"message"`
}

// WholeNamespace reports whether the hold is on every workload of its namespace.
func (h Hold) WholeNamespace() bool { return isWholeNamespace(workloadOf(h.Workload)) }

// Covers reports whether the hold is on the workload, or on its namespace and does not leave it out.
func (h Hold) Covers(ref scaling.Ref) bool {
	w := workloadOf(ref)
	if !h.WholeNamespace() {
		return workloadOf(h.Workload) == w
	}
	stored := replicaHold{ObjectMeta: metav1.ObjectMeta{Namespace: h.Namespace}, Spec: holdSpec{AllWorkloads: &allWorkloads{Except: h.Except}}, Status: holdStatus{Resources: h.Resources}}
	return stored.coversResource(w) && !stored.excepts(w)
}

// Bounded reports whether the hold has bounds, and no exact count.
func (h Hold) Bounded() bool { return h.MinReplicas != nil || h.MaxReplicas != nil }

// Phrase returns the words that follow "held", such as "at 0" or "at 20 or more".
func (h Hold) Phrase() string {
	if h.Bounded() {
		return ledger.Between(h.MinReplicas, h.MaxReplicas).Phrase()
	}
	return ledger.Exactly(h.Replicas).Phrase()
}

// String says which hold this is, and ends with its reason.
func (h Hold) String() string {
	text := fmt.Sprintf("%s %s by %s", h.Name, h.Phrase(), h.HeldBy)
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
	Workload           *workloadRef  `json:"workload,omitempty"`
	AllWorkloads       *allWorkloads `json:"allWorkloads,omitempty"`
	Replicas           *int32        `json:"replicas,omitempty"`
	MinReplicas        *int32        `json:"minReplicas,omitempty"`
	MaxReplicas        *int32        `json:"maxReplicas,omitempty"`
	Until              *metav1.Time  `json:"until,omitempty"`
	PreviousReplicas   *int32        `json:"previousReplicas,omitempty"`
	DeleteVolumeClaims bool          `json:"deleteVolumeClaims,omitempty"`
	Reason             string        `json:"reason,omitempty"`
	HeldBy             string        `json:"heldBy,omitempty"`
	HeldByGroups       []string      `json:"heldByGroups,omitempty"`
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

type allWorkloads struct {
	Except []Exception `json:"except,omitempty"`
}

type holdStatus struct {
	Scope              string             `json:"scope,omitempty"`
	Resources          []string           `json:"resources,omitempty"`
	NotHeld            []NotHeld          `json:"notHeld,omitempty"`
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
		Spec:     holdSpec{Workload: &workloadRef{Group: w.Resource.Group, Resource: w.Resource.Resource, Name: w.Name, ClusterScoped: w.Namespace == ""}},
	}
	h.Namespace, _ = w.Home()
	h.Name = w.Name + "." + w.Resource.String()
	if isWholeNamespace(w) {
		h.Name, h.Spec = "all", holdSpec{AllWorkloads: &allWorkloads{}}
	}
	if suffix != "" || len(h.Name) > validation.DNS1123SubdomainMaxLength {
		hash := sha256.Sum256([]byte(h.Name + "\n" + suffix))
		h.Name = fmt.Sprintf("%s-%x", strings.TrimRight(h.Name[:min(len(h.Name), 200)], ".-"), hash[:5])
	}
	return h
}

func (h *replicaHold) workload() ledger.Workload {
	ref := h.Spec.Workload
	if ref == nil {
		return wholeNamespace(h.Namespace)
	}
	w := ledger.Workload{Resource: schema.GroupResource{Group: ref.Group, Resource: ref.Resource}, Name: ref.Name}
	if !ref.ClusterScoped {
		w.Namespace = h.Namespace
	}
	return w
}

// id names the hold in the ledger, where room is scarce.
func (h *replicaHold) id() string { return fmt.Sprintf("%.8s", h.UID) }

func (h *replicaHold) limit() ledger.Limit {
	if h.Spec.Replicas != nil {
		return ledger.Exactly(*h.Spec.Replicas)
	}
	return ledger.Between(h.Spec.MinReplicas, h.Spec.MaxReplicas)
}

// scope says what is held.
func (h *replicaHold) scope() string {
	if h.Spec.Workload == nil {
		return "all workloads"
	}
	return h.workload().String()
}

func (h *replicaHold) entry(w ledger.Workload) ledger.Entry {
	// A user's name can be any text.
	oneLine := func(text string) string { return notText.ReplaceAllString(text, " ") }
	return ledger.Entry{Workload: w, Limit: h.limit(), Hold: h.id(), HeldBy: oneLine(h.Spec.HeldBy), Reason: oneLine(h.Spec.Reason)}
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
	described := &Hold{
		Namespace: h.Namespace, Name: h.Name, Workload: refOf(h.workload()), Created: h.CreationTimestamp.Time,
		Replicas: ptr.Deref(h.Spec.Replicas, 0), MinReplicas: h.Spec.MinReplicas, MaxReplicas: h.Spec.MaxReplicas,
		PreviousReplicas: cmp.Or(h.Status.PreviousReplicas, h.Spec.PreviousReplicas),
		Reason:           h.Spec.Reason, HeldBy: h.Spec.HeldBy, Bulk: h.Annotations[bulkAnnotation] == "true",
		Resources: h.Status.Resources, NotHeld: h.Status.NotHeld,
	}
	if h.Spec.Until != nil {
		described.Until = h.Spec.Until.Time
	}
	if h.Spec.AllWorkloads != nil {
		described.Except, described.Bulk = h.Spec.AllWorkloads.Except, true
	}
	return described
}

func describeAll(holds []*replicaHold) (all []Hold) {
	for _, h := range holds {
		all = append(all, *h.describe())
	}
	return all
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
