package reservation

import (
	"encoding/json"

	"k8s.io/apimachinery/pkg/types"
)

// A claimPatch is a strategic merge patch of status.reservedFor, whose entries
// merge by UID.
//
// It is not an apply: under one field manager each apply would drop the entries
// of the one before. It does not carry the allocation as a guard either: on a
// deallocated claim that would bring the old allocation back.
type claimPatch struct {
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

func encodePatch(claim types.UID, batch []*request) ([]byte, error) {
	var patch claimPatch
	patch.Metadata.UID = claim
	for _, r := range batch {
		entry := entryPatch{Directive: "delete", UID: r.consumer.UID}
		if r.action == add {
			entry = entryPatch{APIGroup: r.consumer.APIGroup, Resource: r.consumer.Resource, Name: r.consumer.Name, UID: r.consumer.UID}
		}
		patch.Status.ReservedFor = append(patch.Status.ReservedFor, entry)
	}
	return json.Marshal(patch)
}
