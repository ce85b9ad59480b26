package stock

import (
	"fmt"
	"runtime/debug"
	"strings"

	"github.com/spf13/cobra"
	utilversion "k8s.io/apimachinery/pkg/util/version"
	apimachineryversion "k8s.io/apimachinery/pkg/version"
	genericoptions "k8s.io/apiserver/pkg/server/options"
	basecompatibility "k8s.io/component-base/compatibility"
	"k8s.io/component-base/version"

	"github.com/truescale/truescale/internal/product"
)

// Kubernetes takes its version from a linker flag, and reports unstampedVersion without one. That value
// cannot be changed in a running program. So where the server reports its version, this file puts in the
// version of k8s.io/kubernetes that the go command has recorded in the binary.
const unstampedVersion = "v0.0.0-master"

// versionInfo is like version.Get, but has a real version even if the linker set none.
func versionInfo() apimachineryversion.Info {
	recorded, _ := debug.ReadBuildInfo()
	return withRecordedVersion(version.Get(), recorded)
}

func withRecordedVersion(info apimachineryversion.Info, recorded *debug.BuildInfo) apimachineryversion.Info {
	if recorded == nil || !strings.HasPrefix(info.GitVersion, unstampedVersion) {
		return info
	}
	for _, module := range recorded.Deps {
		// A replacement, such as a fork, is taken to be the release that it stands in for. A version
		// below 1 is a placeholder, and names no release.
		if parsed, err := utilversion.ParseSemantic(module.Version); module.Path == "k8s.io/kubernetes" && err == nil && parsed.Major() > 0 {
			info.GitVersion = module.Version + "+truescale." + product.Version
			info.Major, info.Minor, info.GitCommit = utilversion.Itoa(parsed.Major()), utilversion.Itoa(parsed.Minor()), ""
		}
	}
	return info
}

// reportVersion makes /version and /statusz report versionInfo. They ask the registry of the options, in
// which Kubernetes has put its own answer before main runs.
func reportVersion(options *genericoptions.ServerRunOptions) {
	if info := versionInfo(); info != version.Get() {
		options.ComponentGlobalsRegistry = recordedRegistry{options.ComponentGlobalsRegistry, utilversion.MustParse(info.GitVersion)}
	}
}

// recordedRegistry is the registry of a binary whose linker set no version.
type recordedRegistry struct {
	basecompatibility.ComponentGlobalsRegistry
	binary *utilversion.Version
}

// EffectiveVersionFor implements basecompatibility.ComponentGlobalsRegistry.
func (r recordedRegistry) EffectiveVersionFor(component string) basecompatibility.EffectiveVersion {
	effective := r.ComponentGlobalsRegistry.EffectiveVersionFor(component)
	if component != basecompatibility.DefaultKubeComponent {
		return effective
	}
	return recordedVersion{effective, r.binary}
}

// recordedVersion is the effective version of a binary whose linker set no version.
type recordedVersion struct {
	basecompatibility.EffectiveVersion
	binary *utilversion.Version
}

// BinaryVersion implements basecompatibility.EffectiveVersion.
func (v recordedVersion) BinaryVersion() *utilversion.Version {
	return v.binary
}

// Info implements basecompatibility.EffectiveVersion.
func (v recordedVersion) Info() *apimachineryversion.Info {
	info, recorded := v.EffectiveVersion.Info(), versionInfo()
	info.GitVersion, info.GitCommit = recorded.GitVersion, recorded.GitCommit
	return info
}

// printVersionIfRequested answers --version and --version=raw as stock does, and reports whether it did.
func printVersionIfRequested(cmd *cobra.Command) bool {
	switch cmd.Flag("version").Value.String() {
	case "true":
		fmt.Fprintln(cmd.OutOrStdout(), "Kubernetes", versionInfo())
	case "raw":
		fmt.Fprintf(cmd.OutOrStdout(), "%#v\n", versionInfo())
	default:
		return false
	}
	return true
}
