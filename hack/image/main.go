// The image command writes an OCI archive of one program, without a container engine. "make image" runs
// it. It is a module of its own, so that its libraries cannot change the versions that the server is built with.
//
//	image -name NAME [-program PROGRAM] [-base IMAGE] -o FILE ARCH=BINARY...
package main

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"path"
	"strings"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
)

type options struct {
	name, base, output string
	// program is the name of the binary in the image. It defaults to kube-apiserver.
	program string
	// servers are the arguments ARCH=BINARY.
	servers []string
	// check stops after the name and the base have been checked.
	check bool
}

func main() {
	var o options
	flag.StringVar(&o.name, "name", "", "the image's name and tag")
	flag.StringVar(&o.program, "program", "", "the name of the binary in the image (default: kube-apiserver)")
	flag.StringVar(&o.base, "base", "", "an image in a registry to build on (default: an empty one)")
	flag.StringVar(&o.output, "o", "", "the archive to write")
	flag.BoolVar(&o.check, "check", false, "only check the name and the base, so that the binaries need not exist yet")
	flag.Parse()
	o.servers = flag.Args()
	if err := o.run(context.Background()); err != nil {
		fmt.Fprintln(os.Stderr, "error:", err)
		os.Exit(1)
	}
}

func (o options) run(ctx context.Context) error {
	if len(o.servers) == 0 || o.output == "" {
		return errors.New("usage: image -name NAME [-base IMAGE] -o FILE ARCH=BINARY")
	}
	// A container runtime would complete a short name in its own way, and the kubelet would not find it.
	tag, err := name.NewTag(o.name, name.StrictValidation)
	if err != nil {
		return fmt.Errorf("the image's name %q must have the form registry.example.com/repository:tag: %w", o.name, err)
	}
	var index v1.ImageIndex = empty.Index
	for _, server := range o.servers {
		arch, binary, _ := strings.Cut(server, "=")
		platform := v1.Platform{OS: "linux", Architecture: arch}
		image, err := baseImage(ctx, o.base, platform)
		if err != nil {
			return fmt.Errorf("base image %q: %w", o.base, err)
		}
		if o.check {
			continue
		}
		if err := checkBinary(binary, arch, image); err != nil {
			return err
		}
		if image, err = addProgram(image, binary, path.Join(path.Dir(serverPath), cmp.Or(o.program, path.Base(serverPath)))); err != nil {
			return err
		}
		index = mutate.AppendManifests(index, mutate.IndexAddendum{Add: image, Descriptor: v1.Descriptor{Platform: &platform}})
	}
	if o.check {
		return nil
	}
	return writeArchive(o.output, tag, index)
}
