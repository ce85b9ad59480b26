package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"time"

	"github.com/prometheus/procfs"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/truescale/truescale/internal/build"
	"github.com/truescale/truescale/internal/controlplane"
)

// The two servers, as indexes.
const (
	stock = iota
	ours
)

var (
	serverNames = [2]string{stock: "stock", ours: "ours"}
	programs    = [2]build.Program{stock: build.StockAPIServer, ours: build.APIServer}
)

// inTurns returns the order of the servers in a round. Neither always goes first.
func inTurns(round int) [2]int {
	return [2]int{round % 2, (round + 1) % 2}
}

// server is an API server on an etcd of its own, which waits for the disk as in production.
type server struct {
	*controlplane.ControlPlane
	client rest.Interface
}

func withServer(ctx context.Context, which int, use func(*server) error) (err error) {
	var options controlplane.Options
	if options.Etcd.Path, err = build.Ensure(ctx, build.Etcd); err != nil {
		return err
	}
	if options.APIServer.Path, err = build.Ensure(ctx, programs[which]); err != nil {
		return err
	}
	if options.Dir, err = os.MkdirTemp("", "truescale-benchmark-"); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(options.Dir)) }()

	plane, err := controlplane.Start(ctx, options)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, plane.Stop()) }()

	clients, err := kubernetes.NewForConfig(plane.APIServer.Config)
	if err != nil {
		return err
	}
	s := &server{ControlPlane: plane, client: clients.Discovery().RESTClient()}
	// The server makes the default namespace a moment after it is ready.
	if err := s.await(ctx, call{method: http.MethodGet, path: "/api/v1/namespaces/default"}); err != nil {
		return err
	}
	return use(s)
}

// withServers starts a fresh pair, so that no row pays for the garbage of another.
func withServers(ctx context.Context, use func([2]*server) error) error {
	return withServer(ctx, stock, func(s *server) error {
		return withServer(ctx, ours, func(o *server) error { return use([2]*server{stock: s, ours: o}) })
	})
}

// call is one request.
type call struct {
	method, path string
	patch        types.PatchType
	manager      string
	params       map[string]string
	body         []byte
}

func (s *server) send(ctx context.Context, c call) ([]byte, error) {
	request := s.client.Verb(c.method).AbsPath(c.path).MaxRetries(0).Timeout(time.Minute).SetHeader("Accept", "application/json")
	for name, value := range c.params {
		request.Param(name, value)
	}
	if c.body != nil {
		request.Body(c.body).SetHeader("Content-Type", "application/json").Param("fieldManager", c.manager)
	}
	if c.patch != "" {
		request.SetHeader("Content-Type", string(c.patch))
	}
	if c.patch == types.ApplyYAMLPatchType {
		request.Param("force", "true")
	}
	result := request.Do(ctx)
	if err := result.Error(); err != nil {
		return nil, fmt.Errorf("%s %s: %w", c.method, c.path, err)
	}
	return result.Raw()
}

func (s *server) do(ctx context.Context, calls ...call) error {
	for _, c := range calls {
		if _, err := s.send(ctx, c); err != nil {
			return err
		}
	}
	return nil
}

// await repeats a call until it succeeds.
func (s *server) await(ctx context.Context, c call) error {
	var last error
	err := wait.PollUntilContextTimeout(ctx, 50*time.Millisecond, time.Minute, true, func(ctx context.Context) (bool, error) {
		last = s.do(ctx, c)
		return last == nil, nil
	})
	return errors.Join(err, last)
}

func (s *server) stat() (procfs.ProcStat, error) {
	process, err := procfs.NewProc(s.APIServer.PID())
	if err != nil {
		return procfs.ProcStat{}, err
	}
	return process.Stat()
}
