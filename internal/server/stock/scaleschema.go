package stock

import (
	"encoding/json"
	"maps"

	"k8s.io/client-go/discovery"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/openapi"
)

// This file lets mutating policies of type ApplyConfiguration act on a Scale.
//
// The policy plugin looks for the schema of an object in the OpenAPI document of the object's own group
// version. For a Scale that is autoscaling/v1, which has no route that serves one and so lacks the
// schema, and every write that such a policy matches is refused. Here the plugin is given a client that
// adds the schema. The documents that the server publishes stay as they are.

const (
	// scalePath is where the plugin looks for the Scale.
	scalePath = "apis/autoscaling/v1"
	// sourcePath has its schema, because it serves deployments/scale.
	sourcePath = "apis/apps/v1"
)

type clientSet struct{ kubernetes.Interface }

func (c clientSet) Discovery() discovery.DiscoveryInterfaces {
	return discoveryClient{c.Interface.Discovery()}
}

type discoveryClient struct{ discovery.DiscoveryInterfaces }

func (c discoveryClient) OpenAPIV3() openapi.Client {
	return openAPIClient{c.DiscoveryInterfaces.OpenAPIV3()}
}

type openAPIClient struct{ openapi.Client }

func (c openAPIClient) Paths() (map[string]openapi.GroupVersion, error) {
	paths, err := c.Client.Paths()
	if err != nil || paths[scalePath] == nil || paths[sourcePath] == nil {
		return paths, err
	}
	paths = maps.Clone(paths)
	paths[scalePath] = withScale{GroupVersion: paths[scalePath], source: paths[sourcePath]}
	return paths, nil
}

// withScale is a document with the schemas of another added to it.
type withScale struct {
	openapi.GroupVersion
	source openapi.GroupVersion
}

// Schema returns only the schemas, which is all that the plugin reads. It asks for JSON.
func (d withScale) Schema(contentType string) ([]byte, error) {
	var merged struct {
		Components struct {
			Schemas map[string]json.RawMessage `json:"schemas"`
		} `json:"components"`
	}
	// Decoding into a map that is in use adds to it.
	for _, document := range []openapi.GroupVersion{d.source, d.GroupVersion} {
		data, err := document.Schema(contentType)
		if err != nil {
			return nil, err
		}
		if err := json.Unmarshal(data, &merged); err != nil {
			return nil, err
		}
	}
	return json.Marshal(merged)
}
