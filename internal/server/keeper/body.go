package keeper

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	cbor "k8s.io/apimachinery/pkg/runtime/serializer/cbor/direct"
	"k8s.io/apimachinery/pkg/runtime/serializer/protobuf"
	"k8s.io/apimachinery/pkg/types"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/yaml"
	"k8s.io/client-go/kubernetes/scheme"
)

// body is what the client sent. It is complete once the handler has read it. To look into it takes decoding it
// a second time, so that is done only for a write that changes the count.
type body struct {
	mediaType string
	recorded  *bytes.Buffer
	decoded   map[string]any
}

// omits reports whether the write gives no value for the field at path: it leaves the field out, makes it
// null or removes it.
func (b *body) omits(path []string) (bool, error) {
	if types.PatchType(b.mediaType) == types.JSONPatchType {
		return jsonPatchOmits(b.recorded.Bytes(), path)
	}
	sent, err := b.object()
	if err != nil {
		return false, err
	}
	return lacks(sent.Object, path), nil
}

// object returns the object, the apply configuration or the merge patch, without defaults. The result must
// not be mutated.
func (b *body) object() (*unstructured.Unstructured, error) {
	if b.decoded == nil {
		decoded, err := decode(b.mediaType, b.recorded.Bytes())
		if err != nil {
			return nil, err
		}
		b.decoded = decoded
	}
	return &unstructured.Unstructured{Object: b.decoded}, nil
}

func decode(mediaType string, body []byte) (content map[string]any, err error) {
	switch {
	case mediaType == runtime.ContentTypeProtobuf:
		obj, _, err := protobuf.NewSerializer(scheme.Scheme, scheme.Scheme).Decode(body, nil, nil)
		if err != nil {
			return nil, err
		}
		return runtime.DefaultUnstructuredConverter.ToUnstructured(obj)
	case strings.HasSuffix(mediaType, "cbor"):
		err = cbor.Unmarshal(body, &content)
	case json.Valid(body): // what kubectl and client-go send for an apply too, and far cheaper to read as such
		err = utiljson.Unmarshal(body, &content)
	default:
		err = yaml.Unmarshal(body, &content)
	}
	return content, err
}

var pointerEscaper = strings.NewReplacer("~", "~0", "/", "~1")

// jsonPatchOmits goes by the last operation that writes the field or a struct around it.
func jsonPatchOmits(patch []byte, path []string) (bool, error) {
	var operations []struct {
		Op    string `json:"op"`
		Path  string `json:"path"`
		Value any    `json:"value"`
	}
	if err := json.Unmarshal(patch, &operations); err != nil {
		return false, err
	}
	pointers := []string{""}
	for i, name := range path {
		pointers = append(pointers, pointers[i]+"/"+pointerEscaper.Replace(name))
	}

	for _, operation := range slices.Backward(operations) {
		depth := slices.Index(pointers, operation.Path)
		switch {
		case depth < 0 || operation.Op == "test":
		case operation.Op == "copy" || operation.Op == "move":
			return false, nil
		default:
			return operation.Op == "remove" || lacks(operation.Value, path[depth:]), nil
		}
	}
	return true, nil
}

// lacks reports whether a decoded value has nothing at path, or null.
func lacks(value any, path []string) bool {
	for _, name := range path {
		fields, _ := value.(map[string]any)
		value = fields[name]
	}
	return value == nil
}
