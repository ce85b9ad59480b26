package programs

import (
	"fmt"
	"strings"

	"golang.org/x/mod/semver"
)

// Version is truescale's own version.
const Version = "0.2.0"

// linkerFlags returns the flags that strip the binary and set the version that it reports. The version
// includes neither a time nor a commit, so that the go tool does not link an unchanged binary again.
func (p Program) linkerFlags(kubernetesVersion string) string {
	version := kubernetesVersion
	if !p.stock {
		version += "+truescale." + Version
	}
	major, minor, _ := strings.Cut(strings.TrimPrefix(semver.MajorMinor(version), "v"), ".")

	flags := "-s -w"
	for _, pkg := range []string{"k8s.io/component-base/version", "k8s.io/client-go/pkg/version"} {
		flags += fmt.Sprintf(" -X %[1]s.gitVersion=%[2]s -X %[1]s.gitMajor=%[3]s -X %[1]s.gitMinor=%[4]s -X %[1]s.gitCommit=",
			pkg, version, major, minor)
	}
	return flags
}
