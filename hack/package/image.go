package main

import (
	"cmp"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/truescale/truescale/internal/build"
	"github.com/truescale/truescale/internal/product"
	"github.com/truescale/truescale/pkg/testenv/unstable/programs"
)

//go:embed kubeadm-patch.yaml
var kubeadmPatch string

// imageOptions are the variables of "make image". An empty one has its default.
type imageOptions struct {
	dir, name, base, arches, pluginName string
}

// write writes the OCI archives, and the patch that makes kubeadm use the server's.
func (o imageOptions) write(ctx context.Context) error {
	dir, err := filepath.Abs(cmp.Or(o.dir, "_output/image"))
	if err != nil {
		return err
	}
	if o.name == "" {
		kubernetes, err := exec.CommandContext(ctx, "go", "list", "-m", "-f", "{{.Version}}", "k8s.io/kubernetes").Output()
		if err != nil {
			return fmt.Errorf("finding the version of Kubernetes: %w", err)
		}
		// No registry can have this name, so a node that lacks the image never pulls a stranger's.
		// A tag cannot contain the "+" of the server's version.
		o.name = fmt.Sprintf("truescale.invalid/kube-apiserver:%s-truescale.%s", strings.TrimSpace(string(kubernetes)), product.Version)
	}
	o.pluginName = cmp.Or(o.pluginName, "truescale.invalid/kubectl-replicas:"+tag)
	targets, err := o.platforms()
	if err != nil {
		return err
	}
	// The plugin runs the controller of holds, and needs nothing of a base.
	images := []image{{program: programs.APIServer, name: o.name, base: o.base}, {program: build.Plugin, name: o.pluginName}}
	// A wrong name or base should not take a whole build to find.
	for _, i := range images {
		if err := i.runTool(ctx, dir, targets, "-check"); err != nil {
			return err
		}
	}
	for _, i := range images {
		for _, target := range targets {
			if _, err := buildStatic(ctx, i.program, target); err != nil {
				return err
			}
		}
	}
	// kubeadm reads the patch's target and type from the name of the file.
	patch := filepath.Join(dir, "patches", "kube-apiserver+strategic.yaml")
	if err := os.MkdirAll(filepath.Dir(patch), 0o755); err != nil {
		return err
	}
	for _, i := range images {
		if err := i.runTool(ctx, dir, targets); err != nil {
			return err
		}
		fmt.Printf("packaged %s as %s\n", i.name, i.archive(dir))
	}
	if err := os.WriteFile(patch, []byte(strings.Replace(kubeadmPatch, "IMAGE", o.name, 1)), 0o644); err != nil {
		return err
	}
	fmt.Println("wrote", patch)
	return nil
}

func (o imageOptions) platforms() ([]platform, error) {
	supported := []string{"amd64", "arm64"}
	arches := strings.Fields(strings.ReplaceAll(o.arches, ",", " "))
	if len(arches) == 0 {
		arches = supported
	}
	var targets []platform
	for _, arch := range slices.Compact(slices.Sorted(slices.Values(arches))) {
		if !slices.Contains(supported, arch) {
			return nil, fmt.Errorf("there is no image for the architecture %q: choose amd64, arm64 or both", arch)
		}
		targets = append(targets, platform{os: "linux", arch: arch})
	}
	return targets, nil
}

// image is the image of one program.
type image struct {
	program    programs.Program
	name, base string
}

func (i image) archive(dir string) string { return filepath.Join(dir, i.program.Name()+".tar") }

func (i image) runTool(ctx context.Context, dir string, targets []platform, args ...string) error {
	args = append(args, "-name", i.name, "-program", i.program.Name(), "-base", i.base, "-o", i.archive(dir))
	for _, target := range targets {
		binary, err := filepath.Abs(staticPath(i.program, target))
		if err != nil {
			return err
		}
		args = append(args, target.arch+"="+binary)
	}
	cmd := exec.CommandContext(ctx, "go", append([]string{"-C", "hack/image", "run", "."}, args...)...)
	cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
	if cmd.Run() != nil {
		return errors.New("no image was written")
	}
	return nil
}
