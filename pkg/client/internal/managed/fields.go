// Package managed reads and writes the field sets of managedFields entries.
//
// Field sets are structured-merge-diff's, whose major version changes from time to time. They reach
// client-go and apimachinery only as JSON, so that the library builds with releases of client-go that use
// another major version.
package managed

import (
	"bytes"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"
)

// Fields returns the fields that a managedFields entry owns.
func Fields(entry metav1.ManagedFieldsEntry) (*fieldpath.Set, error) {
	fields := fieldpath.NewSet()
	if entry.FieldsV1 == nil {
		return fields, nil
	}
	// MarshalJSON is the one way to the bytes that every supported client-go has and none deprecates.
	encoded, err := entry.FieldsV1.MarshalJSON()
	if err == nil {
		err = fields.FromJSON(bytes.NewReader(encoded))
	}
	if err != nil {
		return nil, fmt.Errorf("reading the fields of manager %q: %w", entry.Manager, err)
	}
	return fields, nil
}

// Encode returns fields in the form that a managedFields entry holds.
func Encode(fields *fieldpath.Set) (*metav1.FieldsV1, error) {
	encoded, err := fields.ToJSON()
	if err != nil {
		return nil, err
	}
	result := &metav1.FieldsV1{}
	return result, result.UnmarshalJSON(encoded)
}

// Path returns the path of a field that is reached through these names, such as spec, replicas.
func Path(names []string) fieldpath.Path {
	path := make(fieldpath.Path, len(names))
	for i := range names {
		path[i] = fieldpath.PathElement{FieldName: &names[i]}
	}
	return path
}
