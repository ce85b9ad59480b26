package plugin

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	"k8s.io/client-go/discovery"
	autoscalingclient "k8s.io/client-go/kubernetes/typed/autoscaling/v2"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/truescale/truescale/pkg/client/scaling"
)

// fieldManager is the default manager of the plugin's writes.
const fieldManager = "kubectl-replicas"

// session is what the subcommands share: kubectl's connection flags, the clients and the console.
type session struct {
	*console
	flags *genericclioptions.ConfigFlags

	// The rest is set by connect.
	namespace string
	// namespaceGiven is true if the namespace comes from a flag, so that manifests must agree with it.
	namespaceGiven bool
	scaler         *scaling.Client
	autoscalers    *autoscalerIndex
}

func newSession(out *console) *session {
	flags := genericclioptions.NewConfigFlags(true).WithWrapConfigFn(func(config *rest.Config) *rest.Config {
		config.WarningHandler = out
		// kubectl's own limits for discovery. client-go's would slow a command on many workloads to a crawl.
		config.QPS, config.Burst = 50, 300
		return config
	})
	return &session{console: out, flags: flags}
}

// connect reads the kubeconfig, once. It sends no request.
func (s *session) connect() error {
	if s.scaler != nil {
		return nil
	}
	config, err := s.flags.ToRESTConfig()
	if clientcmd.IsEmptyConfig(err) {
		return errors.New("no cluster is configured; set KUBECONFIG or pass --kubeconfig")
	}
	if err != nil {
		return err
	}
	if s.namespace, s.namespaceGiven, err = s.flags.ToRawKubeConfigLoader().Namespace(); err != nil {
		return err
	}
	if s.scaler, err = scaling.NewForConfig(config); err != nil {
		return err
	}
	hpas, err := autoscalingclient.NewForConfig(config)
	s.autoscalers = newAutoscalerIndex(hpas)
	return err
}

// scalableResources lists the resources that have a /scale to write to. A group whose discovery fails,
// as a broken metrics server's does, is left out.
func (s *session) scalableResources() ([]schema.GroupVersionResource, error) {
	client, err := s.flags.ToDiscoveryClient()
	if err != nil {
		return nil, err
	}
	_, lists, err := client.ServerGroupsAndResources()
	if err != nil && !discovery.IsGroupDiscoveryFailedError(err) {
		return nil, fmt.Errorf("discovering the scalable kinds: %w", err)
	}
	var found []schema.GroupVersionResource
	for _, list := range lists {
		gv, err := schema.ParseGroupVersion(list.GroupVersion)
		if err != nil {
			return nil, err
		}
		for _, r := range list.APIResources {
			name, isScale := strings.CutSuffix(r.Name, "/scale")
			listed := func(f schema.GroupVersionResource) bool { return f.Group == gv.Group && f.Resource == name }
			if isScale && slices.Contains(r.Verbs, "update") && !slices.ContainsFunc(found, listed) {
				found = append(found, gv.WithResource(name))
			}
		}
	}
	slices.SortFunc(found, func(a, b schema.GroupVersionResource) int {
		return strings.Compare(a.GroupResource().String(), b.GroupResource().String())
	})
	return found, nil
}
