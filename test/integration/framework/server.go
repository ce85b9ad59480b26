package framework

import (
	"context"
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/truescale/truescale/pkg/testenv"
	"github.com/truescale/truescale/pkg/testenv/unstable/controlplane"
	"github.com/truescale/truescale/pkg/testenv/unstable/programs"
)

// ServerOptions says how to run an API server. The zero value runs truescale's, on a throwaway etcd.
type ServerOptions struct {
	// Stock runs the unmodified kube-apiserver.
	Stock bool
	// Binary is the path of a kube-apiserver to run in place of truescale's or the stock one.
	Binary string
	// Flags replace the default flags of the same name.
	Flags []string
	// CRDs are installed, and served by this server, before the start returns.
	CRDs []*apiextensionsv1.CustomResourceDefinition

	// Beside is a running server whose etcd and users the new server shares. The new server then stops
	// together with that one, and the options below do not apply.
	Beside *Server
	// Dir is a data folder that outlasts the server. With one, etcd waits for the disk as in production.
	Dir string
	// Controllers also runs the stock kube-controller-manager and kube-scheduler.
	Controllers bool
	// ControllerManagerFlags are more flags for kube-controller-manager.
	ControllerManagerFlags []string
	// Nodes is the number of simulated nodes.
	Nodes int
}

// Server is an API server for the tests that need more control than a [testenv.Environment] gives: it
// can be killed, restarted, swapped for another binary, or joined by a second server on its etcd.
type Server struct {
	*controlplane.APIServer
	// Caller sends requests as an administrator.
	*Caller
	// Plane is the control plane that the server belongs to. Plane.Stop ends all of its programs.
	Plane *controlplane.ControlPlane
}

// StartServer starts a server, and stops it when the test ends. A crash fails the test.
func StartServer(t testing.TB, opts ServerOptions) *Server {
	t.Helper()
	server, err := NewServer(t.Context(), opts)
	require.NoError(t, err)
	if opts.Beside == nil {
		t.Cleanup(func() { assert.NoError(t, server.Plane.Stop()) })
	}
	return server
}

// NewServer starts a server. Unless it runs beside another, the caller must call its Plane.Stop, for
// example through [AtExit].
func NewServer(ctx context.Context, opts ServerOptions) (*Server, error) {
	command, err := opts.command(ctx)
	if err != nil {
		return nil, err
	}
	if opts.Beside != nil {
		plane := opts.Beside.Plane
		apiServer, err := plane.AddAPIServer(ctx, command)
		if err != nil {
			return nil, err
		}
		return opts.connect(ctx, plane, apiServer)
	}

	plane, err := opts.startPlane(ctx, command)
	if err != nil {
		return nil, err
	}
	server, err := opts.connect(ctx, plane, plane.APIServer)
	if err != nil {
		return nil, errors.Join(err, plane.Stop())
	}
	return server, nil
}

// SwapFor restarts the server, on the same port and data, with the binary and the flags of opts.
func (s *Server) SwapFor(t testing.TB, opts ServerOptions) {
	t.Helper()
	command, err := opts.command(t.Context())
	require.NoError(t, err)
	require.NoError(t, s.Swap(t.Context(), command))
}

// InstallCRDs creates or updates the definitions, and waits until this server serves them.
func (s *Server) InstallCRDs(ctx context.Context, crds ...*apiextensionsv1.CustomResourceDefinition) error {
	return (&testenv.Environment{Config: s.Config}).InstallCRDs(ctx, crds...)
}

func (o ServerOptions) command(ctx context.Context) (controlplane.Command, error) {
	if o.Binary != "" {
		return controlplane.Command{Path: o.Binary, Flags: o.Flags}, nil
	}
	program := programs.APIServer
	if o.Stock {
		program = programs.StockAPIServer
	}
	path, err := findProgram(ctx, program)
	return controlplane.Command{Path: path, Flags: o.Flags}, err
}

func (o ServerOptions) startPlane(ctx context.Context, apiServer controlplane.Command) (*controlplane.ControlPlane, error) {
	options := controlplane.Options{
		Dir:               o.Dir,
		APIServer:         apiServer,
		ControllerManager: controlplane.Command{Flags: o.ControllerManagerFlags},
		Nodes:             o.Nodes,
	}
	if err := options.FindPrograms(o.Controllers, func(p programs.Program) (string, error) { return findProgram(ctx, p) }); err != nil {
		return nil, err
	}
	return controlplane.Start(ctx, options)
}

func (o ServerOptions) connect(ctx context.Context, plane *controlplane.ControlPlane, apiServer *controlplane.APIServer) (*Server, error) {
	caller, err := NewCaller(apiServer.Config)
	if err != nil {
		return nil, err
	}
	server := &Server{APIServer: apiServer, Caller: caller, Plane: plane}
	return server, server.InstallCRDs(ctx, o.CRDs...)
}
