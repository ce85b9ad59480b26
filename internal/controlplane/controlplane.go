package controlplane

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"

	"k8s.io/client-go/rest"
)

// Options says what to run. Etcd and APIServer are required.
type Options struct {
	// Dir is the data folder, which is made if need be and kept. Empty means a throwaway one: Stop
	// removes it, and etcd does not wait for the disk.
	Dir string
	// Port is the API server's port. 0 means the folder's last one if that is free, else any.
	Port int

	Etcd      Command
	APIServer Command
	// ControllerManager and Scheduler run if they have a Path.
	ControllerManager Command
	Scheduler         Command
	// Nodes is the number of simulated nodes to register.
	Nodes int

	// Prepare, if set, runs once the API server is ready. The controllers start afterwards, so they
	// know at once the resources that it adds.
	Prepare func(context.Context, *rest.Config) error
	// Starting, if set, is told of each part as it starts, from any goroutine.
	Starting func(part string)
}

// ControlPlane is a running etcd and the programs around it.
type ControlPlane struct {
	Etcd *Process
	// EtcdConfig holds etcd's address, and the credentials with which the API servers reach it.
	EtcdConfig *rest.Config
	APIServer  *APIServer
	// Kubeconfig is the path of the administrator's kubeconfig for APIServer.
	Kubeconfig string

	opts Options
	dir  *dataDir
	pki  *pki

	// health ends, with the reason as its cause, when a child exits unasked.
	health context.Context
	fail   context.CancelCauseFunc
	// stopNodes returns once the simulated nodes have stopped.
	stopNodes func()
	stop      func() error

	mu         sync.Mutex
	processes  []*Process
	ports      []io.Closer
	apiServers int
}

// Start returns once every part is ready. The context bounds the start alone; call Stop afterwards.
// A failed start leaves nothing running.
func Start(ctx context.Context, opts Options) (*ControlPlane, error) {
	if opts.Nodes < 0 || opts.Nodes > maxNodes {
		return nil, fmt.Errorf("cannot simulate %d nodes: choose a number from 0 to %d", opts.Nodes, maxNodes)
	}
	if opts.Starting == nil {
		opts.Starting = func(string) {}
	}
	dir, err := openDataDir(opts.Dir)
	if err != nil {
		return nil, err
	}
	c := &ControlPlane{Kubeconfig: dir.join("kubeconfig"), opts: opts, dir: dir, stopNodes: func() {}}
	c.health, c.fail = context.WithCancelCause(context.Background())
	c.stop = sync.OnceValue(c.shutDown)

	if err := c.start(ctx); err != nil {
		c.fail(err)
		return nil, c.Stop()
	}
	return c, nil
}

func (c *ControlPlane) start(ctx context.Context) error {
	port, err := c.apiServerPort()
	if err != nil {
		return err
	}
	if c.pki, err = renewPKI(c.dir.join("pki")); err != nil {
		return fmt.Errorf("renewing the certificates: %w", err)
	}
	if err := c.startEtcd(ctx); err != nil {
		return err
	}
	if c.APIServer, err = c.startAPIServer(ctx, c.opts.APIServer, port); err != nil {
		return err
	}
	if c.opts.Prepare != nil {
		if err := c.opts.Prepare(ctx, c.APIServer.Config); err != nil {
			return err
		}
	}
	if err := c.startControllers(ctx); err != nil {
		return err
	}
	if err := c.startNodes(ctx); err != nil {
		return err
	}
	// This comes last, for scripts that wait for the file.
	return writeKubeconfig(c.Kubeconfig, c.APIServer.Config)
}

// Dir is the absolute path of the data folder.
func (c *ControlPlane) Dir() string {
	return c.dir.path
}

// Crashed is closed when a child exits unasked. Stop then says which, with the end of its log.
func (c *ControlPlane) Crashed() <-chan struct{} {
	return c.health.Done()
}

// Stop ends every child and releases the data folder. It reports a child that had crashed, and may
// be called again.
func (c *ControlPlane) Stop() error {
	return c.stop()
}

func (c *ControlPlane) shutDown() error {
	c.stopNodes()
	crash := context.Cause(c.health)

	c.mu.Lock()
	defer c.mu.Unlock()
	// Clients stop before what they depend on. A throwaway has nothing to save, and after a crash an
	// orderly end would wait for the part that is gone.
	for _, p := range slices.Backward(c.processes) {
		if c.dir.throwaway || (crash != nil && p != c.Etcd) {
			p.Kill()
		} else {
			p.Stop()
		}
	}
	errs := []error{crash}
	for _, port := range c.ports {
		errs = append(errs, port.Close())
	}
	return errors.Join(append(errs, c.dir.close())...)
}
