package workload

import (
	"encoding/json"
	"fmt"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/structured-merge-diff/v4/fieldpath"
)

// Value is a field's value as JSON text, so that a write can also carry what
// no Go client would send: 2.5, "3" or 1e30.
type Value string

const (
	// Unset is a field that is not there.
	Unset Value = ""
	// Null is JSON's null. A JSON patch spells it "remove".
	Null Value = "null"
)

// Replicas returns n as a Value.
func Replicas(n int) Value { return Value(strconv.Itoa(n)) }

// String returns the JSON text, or "unset".
func (v Value) String() string {
	if v == Unset {
		return "unset"
	}
	return string(v)
}

// valueOf encodes data that came from JSON or from a literal of this package.
func valueOf(data any) Value {
	text, err := json.Marshal(data)
	if err != nil {
		panic(fmt.Sprintf("workload: a Value is not JSON: %v", err))
	}
	return Value(text)
}

// Path names a field by the keys that lead to it.
type Path []string

// ParsePath splits a path such as "spec.replicas" at its dots.
func ParsePath(dotted string) Path { return strings.Split(dotted, ".") }

// String returns the path as conflict messages spell it: ".spec.replicas".
func (p Path) String() string { return "." + strings.Join(p, ".") }

// Parent returns the path of the struct that holds the field.
func (p Path) Parent() Path { return p[:len(p)-1] }

var pointerEscaper = strings.NewReplacer("~", "~0", "/", "~1")

// pointer returns the path as a JSON patch spells it.
func (p Path) pointer() string {
	var pointer strings.Builder
	for _, key := range p {
		pointer.WriteString("/" + pointerEscaper.Replace(key))
	}
	return pointer.String()
}

func (p Path) fieldPath() fieldpath.Path {
	path := make(fieldpath.Path, len(p))
	for i := range p {
		path[i].FieldName = &p[i]
	}
	return path
}

// Field is a value at a path.
type Field struct {
	Path  Path
	Value Value
}

// document is a JSON object under construction, or one that a server sent.
type document = map[string]any

func lookup(doc document, path Path) Value {
	value, found, err := unstructured.NestedFieldNoCopy(doc, path...)
	if err != nil || !found {
		return Unset
	}
	return valueOf(value)
}

// assign sets each field, and makes the structs on its way where they are
// absent or null. An Unset field is removed.
func assign(doc document, fields ...Field) document {
	for _, field := range fields {
		if field.Value == Unset {
			unstructured.RemoveNestedField(doc, field.Path...)
			continue
		}
		holder := doc
		for _, key := range field.Path.Parent() {
			child, ok := holder[key].(document)
			if !ok {
				child = document{}
				holder[key] = child
			}
			holder = child
		}
		holder[field.Path[len(field.Path)-1]] = json.RawMessage(field.Value)
	}
	return doc
}
