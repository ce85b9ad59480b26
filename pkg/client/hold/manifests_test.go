package hold

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// Every API server of a cluster starts an informer for a policy's parameter kind, also an aggregated one that may not.
func TestNoPolicyHasParameters(t *testing.T) {
	r := renderer("v1")
	policies := slices.DeleteFunc(append(DefaultManifests(WithController("image")), r.generated()...), isBinding)
	assert.NotEmpty(t, policies)
	for _, policy := range policies {
		_, found, _ := unstructured.NestedMap(policy.Object, "spec", "paramKind")
		assert.False(t, found, "%s %s", policy.GetKind(), policy.GetName())
	}
}
