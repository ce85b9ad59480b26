package stock

import (
	"runtime/debug"
	"testing"

	"github.com/stretchr/testify/assert"
	"k8s.io/apimachinery/pkg/version"

	"github.com/truescale/truescale/internal/product"
)

func TestTheRecordedVersionFillsInOnlyForAMissingOne(t *testing.T) {
	recorded := func(kubernetes string) *debug.BuildInfo {
		return &debug.BuildInfo{Deps: []*debug.Module{{Path: "k8s.io/kubernetes", Version: kubernetes}, {Path: "sigs.k8s.io/yaml", Version: "v1.6.0"}}}
	}
	unstamped := version.Info{GitVersion: "v0.0.0-master+$Format:%H$", GitCommit: "$Format:%H$"}
	stamped := version.Info{GitVersion: "v1.40.1+mine"}

	assert.Equal(t, version.Info{GitVersion: "v1.40.2+truescale." + product.Version, Major: "1", Minor: "40"}, withRecordedVersion(unstamped, recorded("v1.40.2")))
	assert.Equal(t, stamped, withRecordedVersion(stamped, recorded("v1.40.2")))
	for _, useless := range []*debug.BuildInfo{nil, {}, recorded("(devel)"), recorded("v0.0.0")} {
		assert.Equal(t, unstamped, withRecordedVersion(unstamped, useless))
	}
}
