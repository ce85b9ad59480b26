package apiserver

import (
	"testing"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apiserver/pkg/features"
	utilfeature "k8s.io/apiserver/pkg/util/feature"
	featuregatetesting "k8s.io/component-base/featuregate/testing"
)

func TestScaleFieldManager(t *testing.T) {
	featuregatetesting.SetFeatureGateDuringTest(t, utilfeature.DefaultFeatureGate, features.ScaleFieldManager, true)

	t.Run("all resources", TestScaleAllResources)
	t.Run("only status", TestScaleUpdateOnlyStatus)
	t.Run("owner", TestScaleRecordsTheOwner)
	playScaleStories(t, map[string]scaleStory{
		"a released count returns to its default": {
			[]scaleStep{deployStep(""), scalerStep(types.ApplyPatchType, `{"replicas": 5}`), scalerStep(types.ApplyPatchType, `{}`)}, 1, nil,
		},
	})
}
