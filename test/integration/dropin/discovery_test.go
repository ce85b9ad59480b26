package dropin

import (
	"encoding/json"
	"maps"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apidiscoveryv2 "k8s.io/api/apidiscovery/v2"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/version"
	"k8s.io/client-go/discovery"

	"github.com/truescale/truescale/test/integration/framework"
)

// onEveryPair runs a test where the flags differ. added is how many resources our server adds.
func onEveryPair(t *testing.T, test func(t *testing.T, p *pair, added int)) {
	onFullPair(t, test)
	t.Run("lean", func(t *testing.T) { test(t, lean(t), 1) })
	t.Run("gates off", func(t *testing.T) { test(t, gatesOff(t), 0) })
}

func onFullPair(t *testing.T, test func(t *testing.T, p *pair, added int)) {
	t.Run("full", func(t *testing.T) { test(t, full(t), 1) })
}

// remove deletes the matching elements, and says how many those were.
func remove[T any](list *[]T, matches func(T) bool) int {
	before := len(*list)
	*list = slices.DeleteFunc(*list, matches)
	return before - len(*list)
}

func TestDiscovery(t *testing.T) {
	onEveryPair(t, func(t *testing.T, p *pair, added int) {
		framework.Eventually(t, func(t *assert.CollectT) {
			stock, ours := p.stock.resources(t), p.ours.resources(t)
			require.Contains(t, ours, "apps/v1")
			assert.Equal(t, added, remove(&ours["apps/v1"].APIResources, func(r metav1.APIResource) bool { return r.Name == ourResource }))
			same(t, stock, ours, "discovery")
		})
	})
}

// resources returns unaggregated discovery, by group version.
func (s *server) resources(t require.TestingT) map[string]*metav1.APIResourceList {
	lists := map[string]*metav1.APIResourceList{"v1": decode[*metav1.APIResourceList](t, s.must(t, framework.Get("/api/v1")))}
	for _, group := range decode[metav1.APIGroupList](t, s.must(t, framework.Get("/apis"))).Groups {
		for _, v := range group.Versions {
			lists[v.GroupVersion] = decode[*metav1.APIResourceList](t, s.must(t, framework.Get("/apis/"+v.GroupVersion)))
		}
	}
	// Stock lists custom resources in no fixed order.
	for _, list := range lists {
		slices.SortFunc(list.APIResources, func(a, b metav1.APIResource) int { return strings.Compare(a.Name, b.Name) })
	}
	return lists
}

func TestAggregatedDiscovery(t *testing.T) {
	read := func(t require.TestingT, s *server) (groups []apidiscoveryv2.APIGroupDiscovery, removed int) {
		for _, root := range []string{"/api", "/apis"} {
			body := s.must(t, framework.Get(root).Accepting(discovery.AcceptV2))
			groups = append(groups, decode[apidiscoveryv2.APIGroupDiscoveryList](t, body).Items...)
		}
		for _, group := range groups {
			for _, v := range group.Versions {
				slices.SortFunc(v.Resources, func(a, b apidiscoveryv2.APIResourceDiscovery) int { return strings.Compare(a.Resource, b.Resource) })
				for i := range v.Resources {
					removed += remove(&v.Resources[i].Subresources, func(sub apidiscoveryv2.APISubresourceDiscovery) bool {
						return v.Resources[i].Resource+"/"+sub.Subresource == ourResource
					})
				}
			}
		}
		return groups, removed
	}
	onEveryPair(t, func(t *testing.T, p *pair, added int) {
		framework.Eventually(t, func(t *assert.CollectT) {
			stock, _ := read(t, p.stock)
			ours, removed := read(t, p.ours)
			assert.NotEmpty(t, stock)
			assert.Equal(t, added, removed)
			same(t, stock, ours, "aggregated discovery")
		})
	})
}

// openAPI is a document of either version, split far enough for a readable difference.
type openAPI map[string]map[string]json.RawMessage

func (s *server) openAPI(t require.TestingT, path string) openAPI {
	document := openAPI{"": {}}
	for key, value := range decode[map[string]json.RawMessage](t, s.must(t, framework.Get(path))) {
		if value[0] == '{' {
			document[key] = decode[map[string]json.RawMessage](t, string(value))
		} else {
			document[""][key] = value
		}
	}
	return document
}

func TestOpenAPISweep(t *testing.T) {
	framework.Sized(onFullPair, onEveryPair)(t, func(t *testing.T, p *pair, added int) {
		for _, path := range []string{"/openapi/v2", "/openapi/v3/apis/apps/v1"} {
			framework.Eventually(t, func(t *assert.CollectT) {
				stock, ours := p.stock.openAPI(t, path), p.ours.openAPI(t, path)
				assert.Len(t, ours["paths"], len(stock["paths"])+added)
				delete(ours["paths"], ourPath)
				same(t, stock, ours, path)
			})
		}
		// The index holds a hash of every other document.
		framework.Eventually(t, func(t *assert.CollectT) {
			stock, ours := p.stock.openAPI(t, "/openapi/v3")["paths"], p.ours.openAPI(t, "/openapi/v3")["paths"]
			assert.Contains(t, stock, "apis/example.com/v2")
			if added > 0 {
				ours["apis/apps/v1"] = stock["apis/apps/v1"]
			}
			same(t, stock, ours, "the index of OpenAPI v3")
		})
	})
}

func TestVersionAddsOnlyASuffix(t *testing.T) {
	p, call := full(t), framework.Get("/version")
	want := decode[version.Info](t, p.stock.must(t, call))
	want.GitVersion += ourVersionSuffix
	same(t, want, decode[version.Info](t, p.ours.must(t, call)), "/version")
}

func TestHealthChecks(t *testing.T) {
	onEveryPair(t, func(t *testing.T, p *pair, added int) {
		for _, path := range []string{"/readyz?verbose", "/livez?verbose", "/healthz?verbose"} {
			framework.Eventually(t, func(t *assert.CollectT) {
				ours, hooks := withoutLines(p.ours.must(t, framework.Get(path)), ourHooks)
				assert.Equal(t, added*len(ourHooks), hooks)
				assert.ElementsMatch(t, strings.Split(p.stock.must(t, framework.Get(path)), "\n"), strings.Split(ours, "\n"))
			})
		}
	})
}

func TestDefaultRoles(t *testing.T) {
	p := lean(t)
	read := func(t require.TestingT, s *server, resource string) map[string]string {
		objects := map[string]string{}
		list := decode[struct{ Items []json.RawMessage }](t, s.must(t, framework.Get("/apis/rbac.authorization.k8s.io/v1/"+resource)))
		for _, item := range list.Items {
			object := decode[metav1.PartialObjectMetadata](t, string(item))
			objects[path.Join(object.Namespace, object.Name)] = scrub(string(item))
		}
		return objects
	}
	for resource, added := range map[string][]string{"clusterroles": ourRoles, "clusterrolebindings": nil, "roles": nil, "rolebindings": nil} {
		framework.Eventually(t, func(t *assert.CollectT) {
			stock, ours := read(t, p.stock, resource), read(t, p.ours, resource)
			assert.Len(t, ours, len(stock)+len(added))
			maps.DeleteFunc(ours, func(name, _ string) bool { return slices.Contains(added, name) })
			same(t, stock, ours, resource)
		})
	}
}
