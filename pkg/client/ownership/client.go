package ownership

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/cache"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/dynamic"
	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/retry"

	"github.com/truescale/truescale/pkg/client/internal/managed"
	"github.com/truescale/truescale/pkg/client/scaling"
)

// Client predicts and changes who owns replica counts. It is safe for concurrent use.
type Client struct {
	core *coreclient.CoreV1Client
	// dryRuns sends nothing but dry runs.
	dryRuns dynamic.Interface
	// facts holds, for a few seconds, what many workloads' forecasts have in common.
	facts *cache.Expiring
}

// NewForConfig returns a Client for the server that config names. It sends no request.
func NewForConfig(config *rest.Config) (*Client, error) {
	config = managed.Config(config)
	// The server's warnings would be about writes that the caller has not made.
	config.WarningHandler, config.WarningHandlerWithContext = nil, rest.NoWarnings{}
	core, err := coreclient.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	dryRuns, err := dynamic.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	return &Client{core: core, dryRuns: dryRuns, facts: cache.NewExpiring()}, nil
}

// conflictRetries is long enough to outlast a burst of status updates from the workload's controller.
var conflictRetries = wait.Backoff{Steps: 25, Duration: 5 * time.Millisecond, Factor: 1.25, Jitter: 1}

// readAndChange reads the workload and passes it to change, whose writes must carry the resourceVersion
// that was read. If another writer came first, the server answers with a conflict, and both steps are
// repeated.
func readAndChange[Result any](ctx context.Context, w *scaling.Workload, change func(scaling.Ownership) (Result, error)) (Result, error) {
	var result Result
	err := retry.RetryOnConflict(conflictRetries, func() error {
		current, err := w.Ownership(ctx)
		if err != nil {
			return err
		}
		changed, err := change(current)
		if err != nil {
			return fmt.Errorf("%s: %w", w, err)
		}
		result = changed
		return nil
	})
	return result, err
}

// metadataPatch is the metadata of a merge patch. Its resourceVersion is a precondition.
type metadataPatch struct {
	ResourceVersion string                      `json:"resourceVersion"`
	Annotations     map[string]string           `json:"annotations,omitempty"`
	ManagedFields   []metav1.ManagedFieldsEntry `json:"managedFields,omitempty"`
}

func (p metadataPatch) send(ctx context.Context, w *scaling.Workload, opts metav1.PatchOptions) (*unstructured.Unstructured, error) {
	body, err := json.Marshal(map[string]metadataPatch{"metadata": p})
	if err != nil {
		return nil, err
	}
	return w.Resource().Patch(ctx, w.Ref().Name, types.MergePatchType, body, opts)
}

// dotted spells a path as a CRD does, such as ".spec.replicas".
func dotted(path []string) string {
	return "." + strings.Join(path, ".")
}
