package keeper

import (
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/record"
	"k8s.io/utils/lru"

	"github.com/truescale/truescale/internal/server/stock"
)

// Options say what the keeper does.
type Options struct {
	// Guard honours the label truescale/autoscaler-wins, and warns about an apply that resets a count. Without
	// it the keeper only observes, and never refuses or changes a write.
	Guard bool
	// KeepOmitted keeps a count that a write leaves out. It needs Guard.
	KeepOmitted bool
	// Holds enforces the ledger of ReplicaHolds. It needs Guard.
	Holds bool
	// Report adds the metric, the audit annotation, and the warning and the Event about an override.
	Report bool
}

// keeper serves one API server.
type keeper struct {
	Options
	kinds *kinds

	// client and dynamic reach the server itself.
	client  kubernetes.Interface
	dynamic dynamic.Interface
	// autoscalers maps the UID of a workload to the name of the HorizontalPodAutoscaler that last targeted it.
	autoscalers *lru.Cache
	// holds is nil unless Holds is set.
	holds *holds
	// events is nil unless Report is set.
	events record.EventRecorder
}

// rememberedAutoscalers is more than the HorizontalPodAutoscalers of a large cluster, and takes some 2 MB.
const rememberedAutoscalers = 10_000

// Attach adds the keeper to a server.
func Attach(server *stock.Server, options Options) error {
	config := server.Config()
	client, err := kubernetes.NewForConfig(config.LoopbackClientConfig)
	if err != nil {
		return err
	}
	dynamicClient, err := dynamic.NewForConfig(config.LoopbackClientConfig)
	if err != nil {
		return err
	}
	k := &keeper{
		Options:     options,
		kinds:       newKinds(server.CustomResources()),
		client:      client,
		dynamic:     dynamicClient,
		autoscalers: lru.New(rememberedAutoscalers),
	}
	if options.Report {
		registerMetrics()
		k.events = newEventRecorder(client.CoreV1())
	}
	if options.Holds {
		k.holds = &holds{namespaces: server.ControlPlane().VersionedInformers.Core().V1().Namespaces(), authorizer: config.Authorization.Authorizer}
		// The factory starts only the informers that have been asked for.
		k.holds.namespaces.Informer()
		server.AdmitLast(lastPlugin{k})
	}
	server.FilterRequests(k.filter(config.MaxRequestBodyBytes))
	server.InterceptAttempts(conflicts{})
	server.AdmitFirst(plugin{})
	return nil
}
