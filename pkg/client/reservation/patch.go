package reservation

import (
	"encoding/json"
	"slices"

	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
)

// encodePatch returns the patch that carries out batch on the claim.
func encodePatch(claim *resourcev1.ResourceClaim, batch []*request) (types.PatchType, []byte, error) {
	if survivesMerge(claim) {
		body, err := json.Marshal(newMergePatch(claim, batch))
		return types.StrategicMergePatchType, body, err
	}
	body, err := json.Marshal(newListPatch(claim, batch))
	return types.JSONPatchType, body, err
}

// A mergePatch is a strategic merge patch of status.reservedFor, whose entries
// merge by UID.
//
// It is not an apply: under one field manager each apply would drop the entries
// of the one before. It does not carry the allocation as a guard either: on a
// deallocated claim that would bring the old allocation back.
type mergePatch struct {
	Metadata struct {
		// UID is immutable, so the patch fails on a re-created claim.
		UID types.UID `json:"uid"`
	} `json:"metadata"`
	Status struct {
		ReservedFor []entryPatch `json:"reservedFor"`
	} `json:"status"`
}

type entryPatch struct {
	Directive string    `json:"$patch,omitempty"`
	APIGroup  string    `json:"apiGroup,omitempty"`
	Resource  string    `json:"resource,omitempty"`
	Name      string    `json:"name,omitempty"`
	UID       types.UID `json:"uid"`
}

func newMergePatch(claim *resourcev1.ResourceClaim, batch []*request) (patch mergePatch) {
	patch.Metadata.UID = claim.UID
	for _, r := range batch {
		entry := entryPatch{Directive: "delete", UID: r.consumer.UID}
		if r.action == add {
			entry = entryPatch{APIGroup: r.consumer.APIGroup, Resource: r.consumer.Resource, Name: r.consumer.Name, UID: r.consumer.UID}
		}
		patch.Status.ReservedFor = append(patch.Status.ReservedFor, entry)
	}
	return patch
}

// survivesMerge reports whether a strategic merge would keep the rest of the
// status byte for byte. It sorts the keys in a driver's opaque JSON, and the
// server then refuses the patch for changing the allocation or a device's status.
func survivesMerge(claim *resourcev1.ResourceClaim) bool {
	before := resourcev1.ResourceClaimStatus{Allocation: claim.Status.Allocation, Devices: claim.Status.Devices}
	var after resourcev1.ResourceClaimStatus
	content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(&before)
	if err == nil {
		err = runtime.DefaultUnstructuredConverter.FromUnstructured(content, &after)
	}
	return err == nil && equality.Semantic.DeepEqual(before, after)
}

type patchOperation struct {
	Op    string `json:"op"`
	Path  string `json:"path"`
	Value any    `json:"value"`
}

// newListPatch is a JSON patch, which keeps the order of keys. It cannot merge,
// so it sets the whole list, and conflicts if the claim has changed.
func newListPatch(claim *resourcev1.ResourceClaim, batch []*request) []patchOperation {
	entries := slices.Clone(claim.Status.ReservedFor)
	for _, r := range batch {
		if r.action == add {
			entries = append(entries, r.consumer)
		} else {
			entries = slices.DeleteFunc(entries, func(entry resourcev1.ResourceClaimConsumerReference) bool { return entry.UID == r.consumer.UID })
		}
	}
	return []patchOperation{
		{"replace", "/metadata/uid", claim.UID},
		{"replace", "/metadata/resourceVersion", claim.ResourceVersion},
		{"add", "/status/reservedFor", entries},
	}
}
