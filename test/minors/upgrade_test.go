package minors

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/truescale/truescale/internal/build"
	"github.com/truescale/truescale/internal/conformance/workload"
	"github.com/truescale/truescale/test/integration/framework"
)

func TestOneEtcdIsUpgradedThroughEveryMinor(t *testing.T) {
	all := minors(t)
	server := framework.StartServer(t, all[0].ours())

	scaled := targets("scaled")
	var stored []*unstructured.Unstructured
	for _, target := range scaled {
		server.Must(t, target.Apply("gitops", "web:1", new(int32(3))))
		server.Must(t, target.Scale("hpa", framework.JSON, "5"))
		stored = append(stored, read(t, server, target))
	}
	held := framework.Target{Kind: workload.Deployment, Namespace: "default", Name: "held"}
	server.Must(t, held.Apply("gitops", "web:1", new(int32(3))))
	run(t, server, build.Plugin, "install")
	run(t, server, build.Plugin, "hold", "deployment/held", "--replicas=0", "--reason=upgrade")

	for i, m := range all {
		if i > 0 {
			server.SwapFor(t, m.ours())
		}
		requireOurs(t, server, m)
		for j, target := range scaled {
			server.Await(t, http.StatusOK, framework.Get(target.ScalePath()))
			now := read(t, server, target)
			assert.Equal(t, stored[j].GetManagedFields(), now.GetManagedFields(), "%s on %s", target.Kind.Name, m.name)
			reply := server.Expect(t, http.StatusConflict, target.Apply("gitops", "web:1", new(int32(3))))
			assert.Contains(t, reply.Body, `conflict with \"hpa\" with subresource \"scale\"`)
			assert.Equal(t, 5, count(t, server, target))
		}
		server.Must(t, held.Apply("gitops", "web:"+m.name, new(int32(3))).With("force=true"))
		require.Zero(t, count(t, server, held), "the held count after a forced deploy on %s", m.name)
	}

	run(t, server, build.Plugin, "resume", "deployment/held")
	assert.Equal(t, 3, count(t, server, held))
}
