package scaling

import (
	"context"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/truescale/truescale/pkg/client/internal/kinds"
	"github.com/truescale/truescale/pkg/client/internal/managed"
)

// Client finds scalable workloads. It is safe for concurrent use, and can be kept for the life of a process:
// it caches what discovery says about each kind, and looks again when a CRD changes.
type Client struct {
	typed   *kubernetes.Clientset
	dynamic dynamic.Interface
	// kinds is keyed by the resource as the caller spelled it, which may be without a version.
	kinds *kinds.Cache[kind]
}

// NewForConfig returns a Client for the server that config names. It sends no request.
func NewForConfig(config *rest.Config) (*Client, error) {
	config = managed.Config(config)
	if config.UserAgent == "" {
		config.UserAgent = rest.DefaultKubernetesUserAgent()
	}
	// client-go's scale client always sends JSON, but labels it with the content type of the config.
	config.ContentType, config.AcceptContentTypes = "application/json", "application/json"
	httpClient, err := rest.HTTPClientFor(config)
	if err != nil {
		return nil, err
	}
	c := &Client{}
	if c.typed, err = kubernetes.NewForConfigAndClient(config, httpClient); err != nil {
		return nil, err
	}
	if c.dynamic, err = dynamic.NewForConfigAndClient(config, httpClient); err != nil {
		return nil, err
	}
	c.kinds = kinds.NewCache(c.loadKind)
	return c, nil
}

// Ref names a workload.
type Ref struct {
	// Resource is the workload's resource, such as apps, v1, deployments. If Version is empty, or that
	// version has no scale subresource, the most preferred version that has one is used.
	Resource schema.GroupVersionResource
	// Namespace is ignored for a cluster-scoped kind.
	Namespace string
	Name      string
	// ReplicasPath says where a custom resource keeps its replica count, such as ".spec.size". It is needed
	// only by [Workload.Ownership], and only when the caller may not read the CRD and the object does not
	// show which field it is. See [UnknownPathError].
	ReplicasPath string
}

// Find looks the kind of ref up in discovery. It does not check that the workload exists.
func (c *Client) Find(ctx context.Context, ref Ref) (*Workload, error) {
	if ref.ReplicasPath != "" && !strings.HasPrefix(ref.ReplicasPath, ".spec.") {
		return nil, fmt.Errorf("the replicas path %q does not start with .spec. as every CRD's does", ref.ReplicasPath)
	}
	w := &Workload{client: c, requested: ref}
	e, err := w.resolve(ctx)
	switch {
	case err != nil:
		return nil, err
	case ref.Name == "" || len(rest.IsValidPathSegmentName(ref.Name)) > 0:
		return nil, fmt.Errorf("%s: %q is not a valid name", ref.Resource.GroupResource(), ref.Name)
	case e.kind.namespaced && ref.Namespace == "":
		return nil, fmt.Errorf("%s: a namespace is required", w)
	}
	return w, nil
}
