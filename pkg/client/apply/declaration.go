package apply

import (
	"fmt"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"
	smdschema "sigs.k8s.io/structured-merge-diff/v6/schema"
	"sigs.k8s.io/structured-merge-diff/v6/typed"
)

// A declaration is everything that a manager wants in the main resource or in the status of an object.
// It is the body of an apply.
type declaration struct {
	object *unstructured.Unstructured
	value  *typed.TypedValue
	// fields is what the server would record in the manager's managedFields entry for that apply.
	fields *fieldpath.Set

	// asked is the part of object that the caller gave. A status write adds the conditions that have to stay.
	asked map[string]any
	// condition is the type of the one condition that the caller asked for, if that is all.
	condition string
}

// untracked holds the fields that managedFields never lists.
var untracked = func() *fieldpath.Set {
	set := fieldpath.NewSet(fieldpath.MakePathOrDie("apiVersion"), fieldpath.MakePathOrDie("kind"), fieldpath.MakePathOrDie("metadata"))
	for _, name := range append([]string{"name", "namespace"}, serverMetadata...) {
		set.Insert(fieldpath.MakePathOrDie("metadata", name))
	}
	return set
}()

// newDeclaration adds the target's kind and name to content, which it modifies and keeps, and checks
// the result against the schema.
func (w *write) newDeclaration(content map[string]any) (*declaration, error) {
	if content["metadata"] == nil {
		delete(content, "metadata")
	}
	object := &unstructured.Unstructured{Object: content}
	object.SetGroupVersionKind(w.kind.GroupVersionKind)
	object.SetNamespace(w.target.GetNamespace())
	object.SetName(w.target.GetName())

	value, err := w.kind.schema.FromUnstructured(content)
	if err != nil {
		return nil, fmt.Errorf("%w: the desired state does not fit the schema of %s: %w", errMisfit, w.kind.Kind, err)
	}
	// The typed value is a view of content, so this changes both.
	dropNulls(content, value.Schema(), value.TypeRef())
	fields, err := value.ToFieldSet()
	if err != nil {
		return nil, err
	}
	return &declaration{object: object, value: value, fields: fields.Difference(untracked), asked: content}, nil
}

// dropNulls removes the nulls that Go's nil pointers, maps and slices encode as. An apply would take
// ownership of those fields, and a custom resource's validation would refuse them. A null inside
// free-form JSON is the user's data, so it stays.
func dropNulls(value any, schema *smdschema.Schema, ref smdschema.TypeRef) {
	atom, _ := schema.Resolve(ref)
	switch value := value.(type) {
	case []any:
		if atom.List == nil {
			return
		}
		for _, item := range value {
			dropNulls(item, schema, atom.List.ElementType)
		}
	case map[string]any:
		if atom.Map == nil {
			return
		}
		for name, child := range value {
			field, named := atom.FindField(name)
			if !named {
				field.Type = atom.Map.ElementType
			}
			if child == nil && (named || !isFreeForm(schema, field.Type)) {
				delete(value, name)
			}
			dropNulls(child, schema, field.Type)
		}
	}
}

func isFreeForm(schema *smdschema.Schema, ref smdschema.TypeRef) bool {
	atom, _ := schema.Resolve(ref)
	return atom.Scalar != nil && *atom.Scalar == smdschema.Untyped
}
