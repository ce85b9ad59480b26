// Package build lists the programs of an installation, and says where it keeps each.
//
// The code that builds them is in the test environment's module, which needs it for the programs of a
// control plane and cannot import this module.
package build

import (
	"github.com/truescale/truescale/internal/product"
	"github.com/truescale/truescale/pkg/testenv/unstable/programs"
)

// The programs of this project that are no part of a control plane.
var (
	Truescale = programs.Program{Path: "bin/truescale", Package: programs.Module + "/cmd/truescale"}
	// The plugin is in the client's module, so that "go install" can build it. We build it as a tool of this
	// module, whose dependencies are newer and already compiled.
	Plugin = programs.Program{
		Path: "bin/kubectl-replicas",
		// kubectl runs the plugin under this name to get shell completions.
		Alias:       "kubectl_complete-replicas",
		Package:     programs.Module + "/pkg/client/cmd/kubectl-replicas",
		LinkerFlags: "-X " + programs.Module + "/pkg/client/internal/plugin.linkedVersion=v" + product.Version,
	}
)

// Commands are the programs that belong on a user's PATH.
var Commands = []programs.Program{Truescale, Plugin}

// Helpers are the programs that "truescale up" runs or offers to the user. They are not installed on the
// PATH, where they would hide the user's own kubectl or etcd.
var Helpers = []programs.Program{programs.APIServer, programs.Etcd, programs.Kubectl, programs.ControllerManager, programs.Scheduler}

// The layout of an installation. The paths are relative to the prefix, whose folder bin holds the
// Commands.
const (
	// HelperDir holds the Helpers.
	HelperDir = "libexec/truescale"
	// ShareDir holds the Example.
	ShareDir = "share/truescale"
	// Example is the manifest that "truescale up" suggests.
	Example = "examples/web.yaml"
)
