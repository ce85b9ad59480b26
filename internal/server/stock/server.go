package stock

import (
	"net/http"

	"github.com/emicklei/go-restful/v3"
	"k8s.io/apiserver/pkg/admission"
	genericapiserver "k8s.io/apiserver/pkg/server"
	aggregator "k8s.io/kube-aggregator/pkg/apiserver"
	"k8s.io/kubernetes/cmd/kube-apiserver/app"
	"k8s.io/kubernetes/cmd/kube-apiserver/app/options"
	controlplaneapiserver "k8s.io/kubernetes/pkg/controlplane/apiserver"
)

// Server is a kube-apiserver that has yet to be built. That is a chain of three servers: the aggregator, the
// one for built-in kinds, and the one for custom resources. Left alone, it builds to the stock chain.
type Server struct {
	config *app.Config

	validators      []admission.Interface
	customResources *CustomResources
	apps            *appsProvider
	// routes are changes to the server of built-in kinds, which can be made only once it has been built.
	routes []func(*genericapiserver.GenericAPIServer) error
}

// newServer returns the server that opts describe.
func newServer(opts options.CompletedOptions) (*Server, error) {
	s := &Server{}
	s.collectValidators(opts.Admission.GenericAdmission)
	var err error
	s.config, err = app.NewConfig(opts)
	return s, err
}

// ControlPlane returns the configuration of the server for built-in kinds.
func (s *Server) ControlPlane() *controlplaneapiserver.Config {
	return &s.config.KubeAPIs.ControlPlane
}

// Config returns the generic part of [Server.ControlPlane].
func (s *Server) Config() *genericapiserver.Config {
	return s.ControlPlane().Generic
}

// AdmitFirst puts a plugin before those that built-in kinds and custom resources have so far.
func (s *Server) AdmitFirst(plugin admission.Interface) {
	for _, config := range []*genericapiserver.Config{s.Config(), &s.config.ApiExtensions.GenericConfig.Config} {
		config.AdmissionControl = admission.NewChainHandler(plugin, config.AdmissionControl)
	}
}

// AdmitLast puts a plugin after those that built-in kinds and custom resources have so far. If it mutates, it does
// so after the other plugins have been invoked again.
func (s *Server) AdmitLast(plugin admission.Interface) {
	for _, config := range []*genericapiserver.Config{s.Config(), &s.config.ApiExtensions.GenericConfig.Config} {
		config.AdmissionControl = admission.NewChainHandler(config.AdmissionControl, plugin)
	}
}

// FilterRequests adds a filter that sees every request once it has been authenticated and authorized, and
// before it is routed. Every request enters through the filters of the aggregator.
func (s *Server) FilterRequests(filter func(http.Handler) http.Handler) {
	config := &s.config.Aggregator.GenericConfig.Config
	buildFilters := config.BuildHandlerChainFunc
	config.BuildHandlerChainFunc = func(handler http.Handler, config *genericapiserver.Config) http.Handler {
		return buildFilters(filter(handler), config)
	}
}

// FilterRoutes adds a filter to the routes of built-in kinds. It is behind the aggregator, so an APIService
// that has taken over a group still gets that group's requests. newFilter is called once the storage of
// every kind has been built.
func (s *Server) FilterRoutes(newFilter func() (restful.FilterFunction, error)) {
	s.routes = append(s.routes, func(kube *genericapiserver.GenericAPIServer) error {
		filter, err := newFilter()
		if err == nil {
			kube.Handler.GoRestfulContainer.Filter(filter)
		}
		return err
	})
}

// build returns the chain of servers.
func (s *Server) build() (*aggregator.APIAggregator, error) {
	if s.apps != nil {
		restore := s.apps.install(s.ControlPlane())
		defer restore()
	}
	completed, err := s.config.Complete()
	if err != nil {
		return nil, err
	}
	chain, err := app.CreateServerChain(completed)
	if err != nil {
		return nil, err
	}
	kube := chain.GenericAPIServer.NextDelegate().(*genericapiserver.GenericAPIServer)
	for _, change := range s.routes {
		if err := change(kube); err != nil {
			return nil, err
		}
	}
	return chain, nil
}
