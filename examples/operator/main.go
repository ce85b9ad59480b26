// Operator runs a Deployment and a Service for each WebApp. It is built on controller-runtime, and writes
// through pkg/client/apply. See README.md.
package main

import (
	"flag"
	"fmt"
	"os"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"k8s.io/klog/v2"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/metrics/server"

	"github.com/truescale/truescale/pkg/client/apply"
)

func main() {
	serverSideApply := flag.Bool("server-side-apply", false, "write by server-side apply instead of Update")
	metricsAddress := flag.String("metrics-bind-address", "0", `where to serve metrics, such as 127.0.0.1:8080; "0" serves none`)
	flag.Parse()
	ctrl.SetLogger(klog.Background())

	mode := apply.ModeUpdate
	if *serverSideApply {
		mode = apply.ModeApply
	}
	if err := run(mode, *metricsAddress); err != nil {
		fmt.Fprintln(os.Stderr, "operator:", err)
		os.Exit(1)
	}
}

func run(mode apply.Mode, metricsAddress string) error {
	config, err := ctrl.GetConfig()
	if err != nil {
		return err
	}
	scheme, err := newScheme()
	if err != nil {
		return err
	}
	manager, err := ctrl.NewManager(config, ctrl.Options{Scheme: scheme, Metrics: server.Options{BindAddress: metricsAddress}})
	if err != nil {
		return err
	}
	if _, err := addReconciler(manager, mode); err != nil {
		return err
	}
	return manager.Start(ctrl.SetupSignalHandler())
}

func newScheme() (*runtime.Scheme, error) {
	scheme := runtime.NewScheme()
	scheme.AddKnownTypes(groupVersion, &WebApp{}, &WebAppList{})
	metav1.AddToGroupVersion(scheme, groupVersion)
	return scheme, clientgoscheme.AddToScheme(scheme)
}
