package minors

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/truescale/truescale/test/integration/framework"
)

// A Scale is served without managedFields in any case. What could go wrong is that /scale refuses the request to
// leave them out, or leaves them out of what it stores.
func TestScaleServesAClientThatOptsOutOfManagedFields(t *testing.T) {
	const without = framework.JSON + ";drop=metadata.managedFields"
	withGate(t, "ManagedFieldsOptOut", func(t *testing.T, m minor) {
		server := framework.StartServer(t, m.ours("--feature-gates=ManagedFieldsOptOut=true"))
		for _, target := range targets("web") {
			server.Must(t, target.Apply("gitops", "web:1", new(int32(9))))
			assert.Contains(t, server.Must(t, framework.Get(target.Path())), "managedFields")
			assert.NotContains(t, server.Must(t, framework.Get(target.Path()).Accepting(without)), "managedFields")
			assert.NotContains(t, server.Must(t, framework.Get(target.ScalePath()).Accepting(without)), "managedFields")

			for i, mediaType := range mediaTypes(target) {
				replicas := i + 1
				reply := server.Must(t, scale(target, mediaType, fmt.Sprint(replicas)).Accepting(without))
				assert.Contains(t, reply, fmt.Sprintf(`"spec":{"replicas":%d}`, replicas))
				assert.NotContains(t, reply, "managedFields")
				assert.Equal(t, []string{"ops/scale"}, framework.Owners(t, read(t, server, target), "spec", "replicas"), "the stored object keeps its owners")
			}
		}
	})
}
