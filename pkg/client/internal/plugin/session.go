package plugin

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/truescale/truescale/pkg/client/hold"
	"github.com/truescale/truescale/pkg/client/ownership"
	"github.com/truescale/truescale/pkg/client/scaling"
)

// fieldManager is the default field manager of the plugin's writes.
const fieldManager = "kubectl-replicas"

// session is what the subcommands share: kubectl's connection flags, the clients and the console.
type session struct {
	*console
	flags  *genericclioptions.ConfigFlags
	deploy deploy

	// The other fields are set by connect.
	namespace string
	// namespaceGiven is true if the namespace comes from a flag. Manifests must then agree with it.
	namespaceGiven bool
	scaler         *scaling.Client
	ownership      *ownership.Client
	holds          *hold.Client
	kube           kubernetes.Interface
	autoscalers    *autoscalerIndex
	// cronJobs collects those that a selection names, for hold and resume. If it is nil, they are like any other
	// kind that cannot be scaled.
	cronJobs sets.Set[scaling.Ref]
	// protectionsIn has an entry for each namespace that was asked about. It is nil if that was refused.
	protectionsIn map[string]*hold.Protections
}

func newSession(out *console) *session {
	flags := genericclioptions.NewConfigFlags(true).WithWrapConfigFn(func(config *rest.Config) *rest.Config {
		config.WarningHandler = out
		// These are the limits that kubectl uses for discovery. client-go's default of 5 requests a second
		// would make a command on many workloads very slow.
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
	if s.ownership, err = ownership.NewForConfig(config); err != nil {
		return err
	}
	if s.kube, err = kubernetes.NewForConfig(config); err != nil {
		return err
	}
	// Package hold has limits of its own, because it sends many requests for each workload.
	unlimited := rest.CopyConfig(config)
	unlimited.QPS, unlimited.Burst = 0, 0
	if s.holds, err = hold.NewForConfig(unlimited); err != nil {
		return err
	}
	s.protectionsIn = map[string]*hold.Protections{}
	s.autoscalers, err = newAutoscalerIndex(config)
	return err
}

// scope says whether scalableResources includes cluster-scoped resources.
type scope bool

const (
	anyScope       scope = true
	namespacedOnly scope = false
)

// scalableResources lists the resources that have a writable scale subresource. It leaves out an API group
// whose discovery fails, as that of a broken metrics server does.
func (s *session) scalableResources(within scope) ([]schema.GroupVersionResource, error) {
	if err := s.connect(); err != nil {
		return nil, err
	}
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
			if isScale && slices.Contains(r.Verbs, "update") && (r.Namespaced || within == anyScope) && !slices.ContainsFunc(found, listed) {
				found = append(found, gv.WithResource(name))
			}
		}
	}
	slices.SortFunc(found, func(a, b schema.GroupVersionResource) int {
		return strings.Compare(a.GroupResource().String(), b.GroupResource().String())
	})
	return found, nil
}
