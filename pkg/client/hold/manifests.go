package hold

import (
	"bytes"
	"context"
	_ "embed"
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/apimachinery/pkg/util/yaml"
	"k8s.io/client-go/dynamic"

	"github.com/truescale/truescale/pkg/client/internal/kinds"
)

const (
	admissionGroup   = "admissionregistration.k8s.io"
	mutatingPolicies = "mutatingadmissionpolicies"
)

var (
	//go:embed manifests/definition.yaml
	definitionYAML []byte
	//go:embed manifests/policies.yaml
	policiesYAML []byte
	//go:embed manifests/roles.yaml
	rolesYAML []byte
)

// installation holds the objects of the three manifests.
type installation struct {
	definition, policies, roles []unstructured.Unstructured
}

// newInstallation takes the API version of the mutating policies, and the result of [Client.customPaths].
func newInstallation(mutatingVersion string, customPaths map[string]string) installation {
	// A JSON object of strings is also a CEL map.
	paths, err := json.Marshal(customPaths)
	utilruntime.Must(err)
	policies := bytes.Replace(policiesYAML, []byte(`expression: "{}"`), []byte("expression: "+strconv.Quote(string(paths))), 1)
	return installation{
		definition: parse(definitionYAML, mutatingVersion),
		policies:   parse(policies, mutatingVersion),
		roles:      parse(rolesYAML, mutatingVersion),
	}
}

func parse(manifest []byte, mutatingVersion string) []unstructured.Unstructured {
	data, err := yaml.ToJSON(manifest)
	utilruntime.Must(err)
	var list unstructured.UnstructuredList
	utilruntime.Must(list.UnmarshalJSON(data))
	for _, object := range list.Items {
		if strings.HasPrefix(object.GetKind(), "Mutating") {
			object.SetAPIVersion(admissionGroup + "/" + mutatingVersion)
		}
	}
	return list.Items
}

func (i installation) all() []unstructured.Unstructured {
	return slices.Concat(i.definition, i.policies, i.roles)
}

// Manifests returns the objects that [Client.Install] would apply to this cluster, in order.
func (c *Client) Manifests(ctx context.Context) ([]unstructured.Unstructured, error) {
	i, err := c.plan(ctx)
	return i.all(), err
}

// DefaultManifests is like [Client.Manifests] without a cluster to ask. It assumes Kubernetes 1.36 or later,
// and that every autoscaled custom resource keeps its replica count in .spec.replicas.
func DefaultManifests() []unstructured.Unstructured {
	return newInstallation("v1", map[string]string{}).all()
}

func (c *Client) plan(ctx context.Context) (installation, error) {
	version, err := c.mutatingVersion(ctx)
	if err != nil {
		return installation{}, err
	}
	paths, err := c.customPaths(ctx)
	if err != nil {
		return installation{}, err
	}
	return newInstallation(version, paths), nil
}

// mutatingVersion returns the API version in which the cluster serves mutating admission policies.
func (c *Client) mutatingVersion(ctx context.Context) (string, error) {
	for _, version := range []string{"v1", "v1beta1"} {
		if served, err := c.serves(ctx, admissionGroup+"/"+version, mutatingPolicies); served || err != nil {
			return version, err
		}
	}
	info, err := kinds.ServerVersion(ctx, c.discovery)
	if err != nil {
		return "", err
	}
	if info.EmulationMinor != "" {
		info.Major, info.Minor = info.EmulationMajor, info.EmulationMinor
	}
	return "", &UnsupportedError{ServerVersion: info.Major + "." + info.Minor}
}

// clientFor serves the kinds that this package installs, all of which have regular plurals.
func (c *Client) clientFor(object *unstructured.Unstructured) dynamic.ResourceInterface {
	resource, _ := meta.UnsafeGuessKindToResource(object.GroupVersionKind())
	return c.dynamic.Resource(resource).Namespace(object.GetNamespace())
}
