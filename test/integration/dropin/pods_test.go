package dropin

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/truescale/truescale/test/integration/framework"
)

// pod builds the calls for the pod of that name.
type pod string

func (p pod) path() string { return "/api/v1/namespaces/default/pods/" + string(p) }

func (p pod) write(manager, subresource, mediaType, spec string) framework.Call {
	call := framework.Call{
		Method: http.MethodPatch, Path: p.path() + subresource, ContentType: mediaType,
		Body: `{"apiVersion":"v1","kind":"Pod","metadata":{"name":"` + string(p) + `"},"spec":{` + spec + `}}`,
	}
	return call.With("fieldManager=" + manager)
}

// deploy applies the pod. Each of its three CPU requests can be resized.
func (p pod) deploy(image string) framework.Call {
	return p.write("git", "", framework.ApplyYAML, `"resources":{"requests":{"cpu":"1"}},
		"initContainers":[{"name":"sidecar","image":"sidecar","restartPolicy":"Always","resources":{"requests":{"cpu":"100m"}}}],
		"containers":[{"name":"app","image":"`+image+`","resources":{"requests":{"cpu":"100m"}}}]`)
}

func (p pod) delete() framework.Call {
	return framework.Call{Method: http.MethodDelete, Path: p.path()}
}

func TestAPodSubresourceOwnsNothingThatItIgnores(t *testing.T) {
	on, off := lean(t), gatesOff(t)
	for _, subresource := range []string{"/resize", "/ephemeralcontainers"} {
		for _, mediaType := range []string{framework.StrategicMerge, framework.ApplyYAML} {
			for s, code := range map[*server]int{on.ours: http.StatusOK, on.stock: http.StatusConflict, off.ours: http.StatusConflict} {
				p := pod(unique("pod"))
				s.must(t, p.deploy("a:1"))
				write := p.write("tool", subresource, mediaType, `"containers":[{"name":"app","image":"a:2"}]`)
				if mediaType == framework.ApplyYAML {
					write = write.With("force=true")
				}
				assert.Contains(t, s.must(t, write), `"image":"a:1"`)
				s.Expect(t, code, p.deploy("a:3"))
				s.must(t, p.delete())
			}
		}
	}
}

// The replies hold the managedFields, so a subresource owns what it changes, as on stock.
func TestPodSubresourcesAnswerAsOnStock(t *testing.T) {
	p := pod(unique("pod"))
	resize := func(spec string) framework.Call { return p.write("tool", "/resize", framework.StrategicMerge, spec) }
	const cpu = `"resources":{"requests":{"cpu":"200m"}}`
	put := p.write("tool", "/ephemeralcontainers", framework.JSON, `"containers":[{"name":"app","image":"a:1"}]`)
	put.Method = http.MethodPut

	script := []framework.Call{
		p.deploy("a:1"),
		resize(`"containers":[{"name":"app",` + cpu + `}]`).With(dryRun),
		resize(`"containers":[{"name":"app",` + cpu + `}]`),
		resize(`"initContainers":[{"name":"sidecar",` + cpu + `}]`),
		resize(`"resources":{"requests":{"cpu":"2"}}`),
		// Entries are sorted by their second and then by name, so the later one has the later name.
		p.write("user", "/ephemeralcontainers", framework.StrategicMerge, `"ephemeralContainers":[{"name":"debug","image":"debug"}]`),
		resize(`"containers":[{"name":"other","image":"other"}]`),
		resize("").Accepting("application/json;as=Table;v=v1;g=meta.k8s.io"),
		p.write("tool", "/resize", "text/plain", ""),
		put,
		p.delete(),
		resize(""),
	}
	pair := lean(t)
	pair.replay(t, script, noDifferences)

	for _, call := range script[:6] {
		pair.ours.must(t, call)
	}
	pair.ours.must(t, p.delete())
}
