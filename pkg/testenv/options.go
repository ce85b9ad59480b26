package testenv

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/truescale/truescale/pkg/testenv/internal/nodes"
	"github.com/truescale/truescale/pkg/testenv/unstable/controlplane"
	"github.com/truescale/truescale/pkg/testenv/unstable/programs"
)

const (
	// SimulatedLabel marks a Node for simulation, when its value is "true". Put it on a Node that a test
	// creates, and that node behaves like those of [Options.Nodes]. The environment must have
	// Controllers or Nodes.
	SimulatedLabel = nodes.SimulatedLabel
	// HoldUnreadyAnnotation with the value "true" on a pod or its node keeps the pod Running but not Ready.
	// The pod's value wins.
	HoldUnreadyAnnotation = nodes.HoldUnreadyAnnotation
	// TerminationDelayAnnotation with a Go duration on a pod or its node keeps a deleted pod terminating
	// for that long. The pod's value wins.
	TerminationDelayAnnotation = nodes.TerminationDelayAnnotation
)

// Options says what to run. The zero value gives etcd and truescale's API server.
type Options struct {
	// FeatureGates are passed to the API server. They may be truescale's own or Kubernetes'.
	FeatureGates map[string]bool
	// Flags are more flags for the API server. They replace the defaults of the same name, except
	// that --disable-admission-plugins adds to its default.
	Flags []string

	// CRDs are installed, and the start waits until they are served.
	CRDs []*apiextensionsv1.CustomResourceDefinition
	// CRDPaths are files, or folders of files, that hold more CRDs. A folder with a kustomization, such as
	// kubebuilder's config/crd, also stands for the local resources that it lists. Patches are not applied.
	CRDPaths []string

	// Webhooks, if set, makes the API server call webhooks that the test process serves.
	Webhooks *WebhookOptions

	// Controllers also runs the stock kube-controller-manager and kube-scheduler. Without them the
	// ServiceAccount admission plugin is off, so that pods can be created.
	Controllers bool
	// ControllerManagerFlags are more flags for kube-controller-manager. They need Controllers.
	ControllerManagerFlags []string
	// Nodes is the number of simulated nodes, which are named node-1, node-2 and so on.
	Nodes int

	// Stock runs the unmodified kube-apiserver. It is built with the go tool, unless BinDir has it as
	// stock/kube-apiserver.
	Stock bool
	// ServerPackage is the main package of your own API server, named as for "go build".
	ServerPackage string
	// ServerBinary is the path of your own API server. Set at most one of these three.
	ServerBinary string

	// BinDir is a folder that already has the programs, such as libexec/truescale of a release. It
	// defaults to the environment variable TRUESCALE_BIN_DIR. Without either, the programs are built
	// with the go tool.
	BinDir string
}

// controlPlane finds or builds the programs that the options ask for.
func (o Options) controlPlane(ctx context.Context) (controlplane.Options, error) {
	plane := controlplane.Options{Nodes: o.Nodes}
	if len(o.ControllerManagerFlags) > 0 && !o.Controllers {
		return plane, errors.New("ControllerManagerFlags has no effect without Controllers: set both")
	}
	var err error
	if plane.APIServer.Path, err = o.server(ctx); err != nil {
		return plane, err
	}
	plane.APIServer.Flags = o.serverFlags()
	plane.ControllerManager.Flags = o.ControllerManagerFlags

	err = plane.FindPrograms(o.Controllers, func(p programs.Program) (string, error) { return o.program(ctx, p) })
	return plane, err
}

// server returns the path of the API server that the options ask for, or "" if that is truescale's own.
func (o Options) server(ctx context.Context) (string, error) {
	own := o.ServerPackage != "" || o.ServerBinary != ""
	switch {
	case o.Stock && own, o.ServerPackage != "" && o.ServerBinary != "":
		return "", errors.New("set at most one of Stock, ServerPackage and ServerBinary")
	case o.Stock:
		if dir, _ := o.binDir(); dir != "" {
			if path, err := controlplane.Executable(programs.StockAPIServer.In(dir)); err == nil {
				return path, nil
			}
		}
		// A release does not have the stock server.
		return build(ctx, programs.StockAPIServer)
	case o.ServerBinary != "":
		return executable("option ServerBinary", o.ServerBinary)
	case o.ServerPackage != "":
		program, err := programs.CustomAPIServer(ctx, o.ServerPackage)
		if err != nil {
			return "", err
		}
		return build(ctx, program)
	default:
		return "", nil
	}
}

func (o Options) serverFlags() []string {
	if len(o.FeatureGates) == 0 {
		return o.Flags
	}
	var gates []string
	for _, name := range slices.Sorted(maps.Keys(o.FeatureGates)) {
		gates = append(gates, fmt.Sprintf("%s=%t", name, o.FeatureGates[name]))
	}
	return append([]string{"--feature-gates=" + strings.Join(gates, ",")}, o.Flags...)
}

func (o Options) program(ctx context.Context, program programs.Program) (string, error) {
	dir, setting := o.binDir()
	if dir == "" {
		return build(ctx, program)
	}
	return executable(setting, program.In(dir))
}

// binDir returns the folder of ready programs, if there is one, and the setting that names it.
func (o Options) binDir() (dir, setting string) {
	if o.BinDir != "" {
		return o.BinDir, "option BinDir"
	}
	return os.Getenv(programs.BinDirVariable), "environment variable " + programs.BinDirVariable
}

func executable(setting, path string) (string, error) {
	path, err := controlplane.Executable(path)
	if err != nil {
		return "", fmt.Errorf("%s: %w", setting, err)
	}
	return path, nil
}
