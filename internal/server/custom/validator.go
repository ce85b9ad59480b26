package custom

import (
	"maps"
	"slices"

	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/validation"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apiserver/pkg/cel/common"
	"k8s.io/kube-openapi/pkg/validation/spec"
	"k8s.io/kube-openapi/pkg/validation/validate"
)

// alwaysValidated are the root fields that an update changes, or that are never ratcheted.
var alwaysValidated = []string{"apiVersion", "kind", "metadata"}

// scaleValidator finds the same errors as the main resource's schema validator, with less work.
//
// That validator checks every field, and then drops the errors of those that have not changed, which
// is called ratcheting. This one puts the same question first, and does not check a field beside the
// way to the count if its errors would be dropped. CEL rules and list types are no part of either.
type scaleValidator struct {
	validation.SchemaValidator

	// narrow has no constraints within the skipped fields.
	narrow  validation.SchemaValidator
	skipped [][]string
}

func newScaleValidator(properties *apiextensions.JSONSchemaProps, count []string) (*scaleValidator, error) {
	whole, schema, err := validation.NewSchemaValidator(properties)
	if err != nil {
		return nil, err
	}
	v := &scaleValidator{SchemaValidator: whole}
	v.narrow = validation.NewSchemaValidatorFromOpenAPI(new(v.skipSiblings(*schema, nil, count)))
	return v, nil
}

// skipSiblings narrows the schema of the field at path, from which rest leads to the count.
func (v *scaleValidator) skipSiblings(schema spec.Schema, path, rest []string) spec.Schema {
	if len(rest) == 0 {
		return schema
	}
	schema.Properties = maps.Clone(schema.Properties)
	for name, property := range schema.Properties {
		child := append(slices.Clone(path), name)
		switch {
		case name == rest[0]:
			schema.Properties[name] = v.skipSiblings(property, child, rest[1:])
		case len(path) > 0 || !slices.Contains(alwaysValidated, name):
			schema.Properties[name] = spec.Schema{}
			v.skipped = append(v.skipped, child)
		}
	}
	return schema
}

// ValidateUpdate implements validation.SchemaValidator.
func (v *scaleValidator) ValidateUpdate(next, live any, options ...validation.ValidationOption) *validate.Result {
	root := validation.NewValidationOptions(options...).CorrelatedObject
	if root == nil || slices.ContainsFunc(v.skipped, func(path []string) bool { return needsCheck(root, path) }) {
		return v.SchemaValidator.ValidateUpdate(next, live, options...)
	}
	return v.narrow.ValidateUpdate(next, live, options...)
}

// needsCheck reports whether the new object has the field, and its errors would count.
func needsCheck(root *common.CorrelatedObject, path []string) bool {
	content, _ := root.Value.(map[string]any)
	if _, found, _ := unstructured.NestedFieldNoCopy(content, path...); !found {
		return false
	}
	field := root
	for _, name := range path {
		field = field.Key(name)
	}
	return !field.CachedDeepEqual()
}
