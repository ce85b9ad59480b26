package apply

import (
	"context"
	"encoding/base64"
	"fmt"
	"maps"
	"reflect"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/json"
)

// Desired is everything that a controller wants on an object: a typed object, an apply configuration
// or an *unstructured.Unstructured. These have no Go interface in common. What counts is the JSON that
// the value encodes as.
//
// Every field in that JSON is set, even if it is zero, and a null counts as left out. So a typed
// object sets its fields without omitempty even when you did not mean to, and it cannot set a zero in
// a field with omitempty. An apply configuration says exactly what you give it.
//
// Kind, name and namespace may be left out. Metadata that the server maintains, such as
// resourceVersion, is ignored. A field that the schema does not have is an error. So is a value that
// the write cannot store, such as a label in [Writer.WriteStatus], unless Desired is a copy of a
// stored object.
type Desired any

// serverMetadata is the metadata that no controller sets.
var serverMetadata = []string{
	"uid", "resourceVersion", "generation", "creationTimestamp", "deletionTimestamp",
	"deletionGracePeriodSeconds", "selfLink", "managedFields",
}

// desiredContent is a Desired, decoded.
type desiredContent struct {
	object *unstructured.Unstructured
	// blank is the JSON of the zero value of the same Go type. It shows which fields the type always
	// encodes, whether or not the caller set them.
	blank map[string]any
}

func decodeDesired(desired Desired) (*desiredContent, error) {
	content, err := decodeObject(desired)
	if err != nil {
		return nil, fmt.Errorf("%w: the desired state, a %T, does not encode as a JSON object: %w", ErrInvalid, desired, err)
	}
	if content == nil {
		return nil, fmt.Errorf("%w: the desired state is nil; to hold no fields, pass an empty object", ErrInvalid)
	}
	if _, isMap := content["metadata"].(map[string]any); !isMap && content["metadata"] != nil {
		return nil, fmt.Errorf("%w: the desired metadata is not an object", ErrInvalid)
	}
	// If the zero value cannot be encoded, blank stays nil, and every field counts as set by the
	// caller.
	blank, _ := decodeObject(reflect.New(reflect.Indirect(reflect.ValueOf(desired)).Type()).Interface())
	return &desiredContent{object: &unstructured.Unstructured{Object: content}, blank: blank}, nil
}

func decodeObject(value any) (content map[string]any, err error) {
	data, err := json.Marshal(value)
	if err != nil {
		return nil, err
	}
	err = json.Unmarshal(data, &content)
	return content, err
}

// isCopy reports whether the desired state is a changed copy of a stored object.
func (c *desiredContent) isCopy() bool {
	return c.object.GetResourceVersion() != ""
}

// writeObject is the edit of Write and CreateOrWrite.
func writeObject(desired Desired) edit {
	return func(ctx context.Context, w *write, live *unstructured.Unstructured) (*plan, error) {
		content, err := decodeDesired(desired)
		if err != nil {
			return nil, err
		}
		d, err := w.declare(content)
		if err != nil {
			return nil, err
		}
		p, err := w.merge(live, d)
		if err != nil {
			return nil, err
		}
		return w.protectReplicas(ctx, live, p)
	}
}

// declare makes a declaration of the part of content that this write can store: the status, or all but
// the status.
func (w *write) declare(content *desiredContent) (*declaration, error) {
	if err := w.checkIdentity(content.object); err != nil {
		return nil, err
	}
	fields := content.object.DeepCopy().Object
	delete(fields, "apiVersion")
	delete(fields, "kind")
	for _, name := range append([]string{"name", "namespace"}, serverMetadata...) {
		unstructured.RemoveNestedField(fields, "metadata", name)
	}
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		if !w.kind.hasStatus || (name == status) == (w.subresource == status) {
			continue
		}
		if !content.isCopy() && hasValue(fields[name]) && !reflect.DeepEqual(fields[name], content.blank[name]) {
			return nil, fmt.Errorf("%w: this write cannot store the desired %q; WriteStatus stores the status, and Write all else", errMisfit, name)
		}
		delete(fields, name)
	}
	if w.kind.GroupKind() == (schema.GroupKind{Kind: "Secret"}) {
		foldStringData(fields)
	}
	return w.newDeclaration(fields)
}

// foldStringData moves a Secret's stringData into its data. The server would do the same, but only after it has
// recorded the owners. Nobody would own the stored keys, so none would ever be removed.
func foldStringData(secret map[string]any) {
	texts, _ := secret["stringData"].(map[string]any)
	data, isMap := secret["data"].(map[string]any)
	if !isMap && secret["data"] != nil {
		return
	}
	if data == nil {
		data = map[string]any{}
	}
	for key, value := range texts {
		// Any other value stays, for the schema to refuse.
		if text, ok := value.(string); ok {
			data[key], secret["data"] = base64.StdEncoding.EncodeToString([]byte(text)), data
			delete(texts, key)
		}
	}
	if texts != nil && len(texts) == 0 {
		delete(secret, "stringData")
	}
}

// checkIdentity refuses a desired state that was meant for another object.
func (w *write) checkIdentity(desired *unstructured.Unstructured) error {
	for _, field := range []struct{ name, got, want string }{
		{"apiVersion", desired.GetAPIVersion(), w.kind.GroupVersion().String()},
		{"kind", desired.GetKind(), w.kind.Kind},
		{"namespace", desired.GetNamespace(), w.target.GetNamespace()},
		{"name", desired.GetName(), w.target.GetName()},
		{"UID", string(desired.GetUID()), string(w.target.GetUID())},
	} {
		if field.got != "" && field.got != field.want {
			return fmt.Errorf("%w: the desired %s is %q, but the object's is %q", ErrInvalid, field.name, field.got, field.want)
		}
	}
	return nil
}

// hasValue reports whether decoded JSON holds anything but zeros.
func hasValue(value any) bool {
	switch value := value.(type) {
	case nil:
		return false
	case map[string]any:
		return slices.ContainsFunc(slices.Collect(maps.Values(value)), hasValue)
	case []any:
		return len(value) > 0
	default:
		return !reflect.ValueOf(value).IsZero()
	}
}
