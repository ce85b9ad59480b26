// Conditions-controller runs two loops that each write a condition on the same
// custom resource, by Update or by server-side apply. When it ends, it prints how
// often they conflicted. See README.md.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"sync"
	"syscall"

	"github.com/prometheus/client_golang/prometheus"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/dynamic/dynamicinformer"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/truescale/truescale/pkg/client/apply"
)

func main() {
	var c controller
	kubeconfig := flag.String("kubeconfig", "", "path of the kubeconfig; by default, the one that kubectl uses")
	flag.StringVar(&c.namespace, "namespace", "default", "the namespace whose parcels are served")
	flag.BoolVar(&c.serverSideApply, "server-side-apply", false, "write by server-side apply instead of Update")
	flag.IntVar(&c.rounds, "rounds", 0, `change the parcel "demo" this many times, then exit; 0 serves until interrupted`)
	flag.Parse()

	if err := c.main(*kubeconfig); err != nil {
		fmt.Fprintln(os.Stderr, "conditions-controller:", err)
		os.Exit(1)
	}
}

type controller struct {
	namespace       string
	serverSideApply bool
	rounds          int

	config  *rest.Config
	metrics *prometheus.Registry
}

func (c *controller) main(kubeconfig string) (err error) {
	if c.rounds < 0 || flag.NArg() > 0 {
		return errors.New("takes no arguments, and --rounds cannot be negative; see --help")
	}
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath = kubeconfig
	if c.config, err = clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, nil).ClientConfig(); err != nil {
		return err
	}
	// Leave the pacing to the server's priority and fairness.
	c.config.QPS = -1
	c.metrics = prometheus.NewRegistry()

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	if err := c.run(ctx); err != nil && ctx.Err() == nil {
		return err
	}
	return printMetrics(os.Stdout, c.metrics)
}

// manager is the only place that looks at the switch.
func (c *controller) manager(component string) (*apply.Manager, error) {
	mode := apply.ModeUpdate
	if c.serverSideApply {
		mode = apply.ModeApply
	}
	return apply.NewManager(c.config, apply.Options{Project: "parcels", Component: component, Mode: mode, Metrics: c.metrics})
}

func (c *controller) run(ctx context.Context) error {
	client, err := dynamic.NewForConfig(c.config)
	if err != nil {
		return err
	}
	reader := client.Resource(parcels).Namespace(c.namespace)
	if _, err := reader.List(ctx, metav1.ListOptions{Limit: 1}); err != nil {
		return fmt.Errorf("list parcels (is crd.yaml installed?): %w", err)
	}

	var running sync.WaitGroup
	defer running.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()

	informer := dynamicinformer.NewFilteredDynamicInformer(client, parcels, c.namespace, 0, nil, nil).Informer()
	for _, check := range checks {
		manager, err := c.manager(check.component)
		if err != nil {
			return err
		}
		l, err := newLoop(check, manager, informer)
		if err != nil {
			return err
		}
		running.Go(func() { l.run(ctx) })
	}
	running.Go(func() { informer.RunWithContext(ctx) })

	if c.rounds == 0 {
		<-ctx.Done()
		return nil
	}
	sender, err := c.manager("sender")
	if err != nil {
		return err
	}
	return demo{reader: reader, writer: apply.For[*parcel](sender, parcels), namespace: c.namespace}.run(ctx, c.rounds)
}
