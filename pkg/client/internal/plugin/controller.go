package plugin

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"github.com/spf13/cobra"

	"github.com/truescale/truescale/pkg/client/hold"
)

type controllerOptions struct {
	*session
	listen string
}

func newControllerCommand(s *session) *cobra.Command {
	o := &controllerOptions{session: s}
	cmd := &cobra.Command{
		Use:   "controller",
		Short: "Act on ReplicaHolds all the time, beside a stock API server",
		Long: `Run until a signal comes. Bring each ReplicaHold into force, restore a workload when its last hold is
deleted, and keep the policies' list of custom resources current. "kubectl replicas install --image"
runs this command in the cluster. truescale's API server has it built in.

Several may run. They choose one to work through a Lease in the namespace of -n. Holds stay in force
while none runs.`,
		// Unlike the other subcommands, it has no other way to report an error than its log.
		PersistentPreRun:  func(*cobra.Command, []string) {},
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE:              runE(o),
	}
	cmd.Flags().StringVar(&o.listen, "listen", "127.0.0.1:8080", "The address that serves /metrics, /healthz and /readyz.")
	return cmd
}

func (o *controllerOptions) Complete(cmd *cobra.Command, args []string) error {
	return noArguments(cmd, args)
}

func (o *controllerOptions) Validate() error {
	if _, _, err := net.SplitHostPort(o.listen); err != nil {
		return usagef("--listen must be like 127.0.0.1:8080 or :8080: got %q", o.listen)
	}
	return nil
}

func (o *controllerOptions) Run(ctx context.Context) error {
	if err := o.connect(); err != nil {
		return err
	}
	listener, err := net.Listen("tcp", o.listen)
	if err != nil {
		return err
	}
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	controller := o.holds.NewController(hold.ControllerOptions{LeaseNamespace: o.namespace, Registerer: registry})

	mux := http.NewServeMux()
	mux.Handle("GET /metrics", promhttp.HandlerFor(registry, promhttp.HandlerOpts{}))
	mux.Handle("GET /healthz", check(controller.Healthy))
	mux.Handle("GET /readyz", check(func() error {
		if !controller.Ready() {
			return errors.New("the API server has not answered yet")
		}
		return nil
	}))
	server := &http.Server{Handler: mux, ReadHeaderTimeout: 10 * time.Second}
	defer server.Close()
	go func() {
		if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			o.warnf("%v", err)
		}
	}()
	o.printf("serving metrics and health checks on %s", listener.Addr())
	return controller.Run(ctx)
}

// check serves a health check.
func check(run func() error) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		if err := run(); err != nil {
			http.Error(w, err.Error(), http.StatusServiceUnavailable)
			return
		}
		fmt.Fprintln(w, "ok")
	}
}
