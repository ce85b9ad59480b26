package robustness

import (
	"encoding/json"

	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	autoscalingv1 "k8s.io/api/autoscaling/v1"
	cbor "k8s.io/apimachinery/pkg/runtime/serializer/cbor/direct"
	"k8s.io/apimachinery/pkg/runtime/serializer/protobuf"
	"k8s.io/apimachinery/pkg/util/strategicpatch"
	"k8s.io/client-go/kubernetes/scheme"
	"sigs.k8s.io/yaml"

	"github.com/truescale/truescale/test/integration/framework"
)

// meaning returns the count that a body asks for, given the live Scale in JSON. It shares
// no code with truescale's *framework.Server, and reads each number as a float64, which holds any
// count exactly and does not wrap around.
func meaning(mediaType string, body, live []byte) (*float64, error) {
	document, err := asDocument(mediaType, body, live)
	if err != nil {
		return nil, err
	}
	count, err := countIn(document)
	switch {
	case err != nil || count != nil:
		return count, err
	case mediaType != framework.ApplyYAML && mediaType != framework.ApplyCBOR:
		return new(0.0), nil
	default:
		// An apply that leaves the count out, or gives null, keeps a count that is above the default.
		return countIn(live)
	}
}

// asDocument returns, in JSON, the Scale that a body gives or that a patch yields.
func asDocument(mediaType string, body, live []byte) ([]byte, error) {
	switch mediaType {
	case framework.YAML, framework.ApplyYAML:
		if json.Valid(body) {
			return body, nil
		}
		return yaml.YAMLToJSON(body)
	case framework.CBOR, framework.ApplyCBOR:
		var document map[string]any
		if err := cbor.Unmarshal(body, &document); err != nil {
			return nil, err
		}
		return json.Marshal(document)
	case framework.Protobuf:
		scale, _, err := protobuf.NewSerializer(scheme.Scheme, scheme.Scheme).Decode(body, nil, &autoscalingv1.Scale{})
		if err != nil {
			return nil, err
		}
		return json.Marshal(scale)
	case framework.JSONPatch:
		patch, err := jsonpatch.DecodePatch(body)
		if err != nil {
			return nil, err
		}
		return patch.Apply(live)
	case framework.MergePatch:
		return jsonpatch.MergePatch(live, body)
	case framework.StrategicMerge:
		return strategicpatch.StrategicMergePatch(live, body, autoscalingv1.Scale{})
	default:
		return body, nil
	}
}

// countIn returns spec.replicas, which is nil if it is null or not stated.
func countIn(document []byte) (count *float64, err error) {
	// Maps, unlike structs, tell "replicas" from "Replicas".
	var root, spec map[string]json.RawMessage
	if err := json.Unmarshal(document, &root); err != nil || root["spec"] == nil {
		return nil, err
	}
	if err := json.Unmarshal(root["spec"], &spec); err != nil {
		return nil, err
	}
	if text, stated := spec["replicas"]; stated {
		err = json.Unmarshal(text, &count)
	}
	return count, err
}
