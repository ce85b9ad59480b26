package kinds

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/version"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/rest"
)

// The discovery client's own methods take no context in client-go 0.34, so these functions send the
// requests themselves.

// Groups returns the server's API groups, with the core group first.
func Groups(ctx context.Context, client *discovery.DiscoveryClient) (*metav1.APIGroupList, error) {
	groups, err := get[metav1.APIGroupList](ctx, client, "/apis")
	if err != nil {
		return nil, err
	}
	v1 := metav1.GroupVersionForDiscovery{GroupVersion: "v1", Version: "v1"}
	groups.Groups = slices.Insert(groups.Groups, 0, metav1.APIGroup{Versions: []metav1.GroupVersionForDiscovery{v1}, PreferredVersion: v1})
	return groups, nil
}

// Resources returns the resources and subresources of a group version. The list is empty if the server does
// not serve that version.
func Resources(ctx context.Context, client *discovery.DiscoveryClient, groupVersion schema.GroupVersion) (*metav1.APIResourceList, error) {
	list, err := get[metav1.APIResourceList](ctx, client, pathOf(groupVersion))
	if apierrors.IsNotFound(err) {
		return &metav1.APIResourceList{GroupVersion: groupVersion.String()}, nil
	}
	return list, err
}

// ServerVersion returns the version of the server.
func ServerVersion(ctx context.Context, client *discovery.DiscoveryClient) (*version.Info, error) {
	return get[version.Info](ctx, client, "/version")
}

// Discover returns the discovery entries of a resource and of one of its subresources. An entry is nil if
// the server does not serve it at that version.
func Discover(ctx context.Context, client *discovery.DiscoveryClient, resource schema.GroupVersionResource, subresource string) (main, sub *metav1.APIResource, err error) {
	list, err := Resources(ctx, client, resource.GroupVersion())
	if err != nil {
		return nil, nil, fmt.Errorf("discovering %s: %w", resource.GroupResource(), err)
	}
	return Named(list, resource.Resource), Named(list, resource.Resource+"/"+subresource), nil
}

// Named returns the entry with a name such as "deployments" or "deployments/scale", or nil.
func Named(list *metav1.APIResourceList, name string) *metav1.APIResource {
	if i := slices.IndexFunc(list.APIResources, func(r metav1.APIResource) bool { return r.Name == name }); i >= 0 {
		return &list.APIResources[i]
	}
	return nil
}

// OpenAPI downloads the OpenAPI v3 document of one group version, as JSON.
func OpenAPI(ctx context.Context, client *discovery.DiscoveryClient, groupVersion schema.GroupVersion) ([]byte, error) {
	return request(client, path.Join("/openapi/v3", pathOf(groupVersion))).DoRaw(ctx)
}

func get[T any](ctx context.Context, client *discovery.DiscoveryClient, path string) (*T, error) {
	result := request(client, path).Do(ctx)
	// Unlike Raw, Error returns the server's own Status.
	if err := result.Error(); err != nil {
		return nil, err
	}
	body, _ := result.Raw()
	document := new(T)
	if err := json.Unmarshal(body, document); err != nil {
		return nil, fmt.Errorf("decoding %s: %w", path, err)
	}
	return document, nil
}

func request(client *discovery.DiscoveryClient, path string) *rest.Request {
	return client.RESTClient().Get().AbsPath(path).SetHeader("Accept", runtime.ContentTypeJSON)
}

func pathOf(groupVersion schema.GroupVersion) string {
	if groupVersion.Group == "" {
		return path.Join("/api", groupVersion.Version)
	}
	return path.Join("/apis", groupVersion.Group, groupVersion.Version)
}

// IsUnknownURL tells the 404 for a URL that the server does not serve from the 404 for a missing object, which
// is a Status that names the object.
func IsUnknownURL(err error) bool {
	var status apierrors.APIStatus
	if !apierrors.IsNotFound(err) || !errors.As(err, &status) {
		return false
	}
	details := status.Status().Details
	return details == nil || details.Name == "" || apierrors.IsUnexpectedServerError(err)
}
