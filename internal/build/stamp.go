package build

import (
	"fmt"
	"strings"

	"golang.org/x/mod/semver"
)

// Version is truescale's own version.
const Version = "0.1.0"

// linkerFlags strips the binary and stamps its version. The stamp holds no time and no commit, so
// that the go tool finds an unchanged binary up to date.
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
