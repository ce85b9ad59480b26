package programs

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/mod/semver"
)

// productPackage holds truescale's own version, in the file VERSION.
const productPackage = Module + "/internal/product"

// version returns the version that the program is to report when tool builds it: that of Kubernetes,
// followed by that of truescale if the program has its code.
func (p Program) version(ctx context.Context, tool goTool) (string, error) {
	kubernetes, err := tool.run(ctx, "list", "-m", "-f", "{{.Version}}", "k8s.io/kubernetes")
	if err != nil || p.stock {
		return kubernetes, err
	}
	dir, err := tool.run(ctx, "list", "-buildvcs=false", "-deps", "-f", `{{if eq .ImportPath "`+productPackage+`"}}{{.Dir}}{{end}}`, p.Package)
	if err != nil || dir == "" {
		return kubernetes, err
	}
	product, err := os.ReadFile(filepath.Join(dir, "VERSION"))
	return kubernetes + "+truescale." + strings.TrimSpace(string(product)), err
}

// linkerFlags returns the flags that strip a binary and set the version that it reports. The version
// includes neither a time nor a commit, so that the go tool does not link an unchanged binary again.
func linkerFlags(version string) string {
	major, minor, _ := strings.Cut(strings.TrimPrefix(semver.MajorMinor(version), "v"), ".")

	flags := "-s -w"
	for _, pkg := range []string{"k8s.io/component-base/version", "k8s.io/client-go/pkg/version"} {
		flags += fmt.Sprintf(" -X %[1]s.gitVersion=%[2]s -X %[1]s.gitMajor=%[3]s -X %[1]s.gitMinor=%[4]s -X %[1]s.gitCommit=",
			pkg, version, major, minor)
	}
	return flags
}
