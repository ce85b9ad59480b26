package apply

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"strings"

	"github.com/prometheus/client_golang/prometheus"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	metav1validation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
	"k8s.io/utils/lru"

	"github.com/truescale/truescale/pkg/client/internal/kinds"
	"github.com/truescale/truescale/pkg/client/internal/managed"
	"github.com/truescale/truescale/pkg/client/scaling"
)

// A Mode says how a [Manager] sends its writes.
type Mode string

const (
	// ModeUpdate merges on the client and sends an Update.
	ModeUpdate Mode = "update"
	// ModeApply sends a server-side apply, which is forced unless the write has [NoForce].
	ModeApply Mode = "apply"
)

// Options configure a [Manager].
type Options struct {
	// Project and Component make the field manager's name,
	// "<project>-<component>", of at most 128 characters. Both are required, and
	// consist of letters, digits, '.', '_' and '-'. Give each controller a
	// Component of its own: two that share one remove each other's fields.
	Project, Component string

	// Mode is the switch. The default is ModeUpdate.
	Mode Mode

	// LegacyManagers are the names under which this controller wrote before, as
	// managedFields shows them. Their fields count as its own, and are removed
	// when a write leaves them out.
	LegacyManagers []string

	// Cache is the controller's cache. With it, a write that has nothing to change
	// sends no request. By default every write starts with a read from the server.
	Cache Cache

	// Metrics receives the counters truescale_apply_writes_total,
	// truescale_apply_conflicts_total and truescale_apply_retries_total, labelled
	// with manager and mode. Managers may share one. By default the counters are
	// not registered anywhere.
	Metrics prometheus.Registerer
}

// A Manager is one controller's identity as a writer. It is safe for concurrent
// use.
type Manager struct {
	name string
	mode Mode
	// aliases holds name and the legacy names.
	aliases sets.Set[string]

	client dynamic.Interface
	cache  Cache
	kinds  *kinds.Cache[kind]
	// discovered holds the resources of each group version. Its keys name no resource.
	discovered *kinds.Cache[metav1.APIResourceList]
	// workloads finds the replica count and its owners.
	workloads *scaling.Client
	counters  counters

	// lastingGaps maps the fingerprint of each gap that a write did not close to the time of that write.
	lastingGaps *lru.Cache
	// written maps an objectKey to the resourceVersion of the manager's last write.
	written *lru.Cache
	// setters maps each conditionType that the manager has set to its setter.
	setters *lru.Cache
}

// maxRemembered bounds each of the manager's memories.
const maxRemembered = 100_000

// NewManager returns a Manager that talks to the server that config describes,
// under a user agent that starts with the manager's name. It sends no request.
func NewManager(config *rest.Config, options Options) (*Manager, error) {
	name := options.Project + "-" + options.Component
	m := &Manager{
		name:        name,
		mode:        cmp.Or(options.Mode, ModeUpdate),
		aliases:     sets.New(options.LegacyManagers...).Insert(name),
		cache:       options.Cache,
		lastingGaps: lru.New(maxRemembered),
		written:     lru.New(maxRemembered),
		setters:     lru.New(maxRemembered),
	}
	if err := m.init(config, options); err != nil {
		return nil, fmt.Errorf("field manager %q: %w", name, err)
	}
	return m, nil
}

// Name returns the name of the field manager.
func (m *Manager) Name() string {
	return m.name
}

// namePart allows only what the server keeps when it derives a field manager
// from a user agent.
var namePart = regexp.MustCompile(`^[A-Za-z0-9._-]+$`)

func (m *Manager) init(config *rest.Config, options Options) (err error) {
	switch {
	case config == nil:
		return fmt.Errorf("%w: the client configuration is nil", ErrInvalid)
	case !namePart.MatchString(options.Project) || !namePart.MatchString(options.Component):
		return fmt.Errorf("%w: Project and Component are required, and may hold only letters, digits, '.', '_' and '-'", ErrInvalid)
	case len(m.name) > metav1validation.FieldManagerMaxLength:
		// Cutting it short could give two controllers one name.
		return fmt.Errorf("%w: the name has %d characters, and the server allows %d", ErrInvalid, len(m.name), metav1validation.FieldManagerMaxLength)
	case m.mode != ModeUpdate && m.mode != ModeApply:
		return fmt.Errorf("%w: mode %q is neither %q nor %q", ErrInvalid, m.mode, ModeUpdate, ModeApply)
	}
	if err := m.connect(config); err != nil {
		return err
	}
	m.counters, err = newCounters(options.Metrics, m.name, m.mode)
	return err
}

func (m *Manager) connect(config *rest.Config) error {
	config = managed.Config(config)
	config.UserAgent = userAgent(m.name, config.UserAgent)
	httpClient, err := rest.HTTPClientFor(config)
	if err != nil {
		return err
	}
	if m.client, err = dynamic.NewForConfigAndClient(config, httpClient); err != nil {
		return err
	}
	discoveryClient, err := discovery.NewDiscoveryClientForConfigAndClient(config, httpClient)
	if err != nil {
		return err
	}
	m.kinds = kinds.NewCache(func(ctx context.Context, resource schema.GroupVersionResource) (*kind, error) {
		return loadKind(ctx, discoveryClient, resource)
	})
	m.discovered = kinds.NewCache(func(ctx context.Context, key schema.GroupVersionResource) (*metav1.APIResourceList, error) {
		return kinds.Resources(ctx, discoveryClient, key.GroupVersion())
	})
	m.workloads, err = scaling.NewForConfig(config)
	return err
}

// userAgent puts name in the place of the program's name, and keeps its version.
func userAgent(name, program string) string {
	_, version, found := strings.Cut(program, "/")
	if !found {
		_, version, _ = strings.Cut(rest.DefaultKubernetesUserAgent(), "/")
	}
	return name + "/" + version
}
