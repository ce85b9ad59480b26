// The package command installs the programs, or packs them for a release. Run it from the root of the
// checkout:
//
//	package install PREFIX               copy this machine's build below PREFIX
//	package release GOOS GOARCH          write archives, a krew manifest and checksums to _output/release
//	package server GOOS GOARCH FILE      write a static kube-apiserver, for the Dockerfile
//	package image DIR NAME BASE ARCHES PLUGIN_NAME
//	                                     write two OCI archives and a kubeadm patch to DIR
//
// An empty GOOS or GOARCH means this machine's. An empty argument of "image" has the default that
// docs/operating.md gives.
package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"

	"github.com/truescale/truescale/pkg/testenv/unstable/programs"
)

func main() {
	if err := run(context.Background(), os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "error:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, args []string) error {
	switch {
	case len(args) == 2 && args[0] == "install":
		return install(ctx, args[1])
	case len(args) == 3 && args[0] == "release":
		return release(ctx, platformOf(args[1], args[2]))
	case len(args) == 4 && args[0] == "server":
		target := platformOf(args[1], args[2])
		return programs.Release(ctx, programs.APIServer, target.os, target.arch, args[3])
	case len(args) == 6 && args[0] == "image":
		return imageOptions{dir: args[1], name: args[2], base: args[3], arches: args[4], pluginName: args[5]}.write(ctx)
	default:
		return errors.New("usage: package install PREFIX | release GOOS GOARCH | server GOOS GOARCH FILE | image DIR NAME BASE ARCHES PLUGIN_NAME")
	}
}

type platform struct {
	os, arch string
}

func platformOf(goos, goarch string) platform {
	return platform{os: cmp.Or(goos, runtime.GOOS), arch: cmp.Or(goarch, runtime.GOARCH)}
}

func (p platform) String() string {
	return p.os + "-" + p.arch
}
