package hold

import (
	"context"
	"errors"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"

	"github.com/truescale/truescale/pkg/client/internal/kinds"
)

const (
	// fieldManager is the field manager of this package's writes. It never comes to own a workload's field.
	fieldManager = "truescale-holds"
	// patience is how long the API server gets to act on a change. It looks for new kinds of parameters
	// only every 30 seconds.
	patience = 2 * time.Minute
)

// Client installs the policies, and places and lifts holds. It is safe for concurrent use.
type Client struct {
	dynamic   dynamic.Interface
	discovery *discovery.DiscoveryClient
}

// NewForConfig returns a Client for the server that config names. It sends no request.
func NewForConfig(config *rest.Config) (*Client, error) {
	config = rest.CopyConfig(config)
	if config.UserAgent == "" {
		config.UserAgent = rest.DefaultKubernetesUserAgent()
	}
	// Each write to a held workload gets a warning about the hold, which is no news to this package's caller.
	config.WarningHandler, config.WarningHandlerWithContext = nil, rest.NoWarnings{}
	httpClient, err := rest.HTTPClientFor(config)
	if err != nil {
		return nil, err
	}
	c := &Client{}
	if c.dynamic, err = dynamic.NewForConfigAndClient(config, httpClient); err != nil {
		return nil, err
	}
	if c.discovery, err = discovery.NewDiscoveryClientForConfigAndClient(config, httpClient); err != nil {
		return nil, err
	}
	return c, nil
}

// serves reports whether discovery lists the resource. Every user may ask that.
func (c *Client) serves(ctx context.Context, groupVersion, resource string) (bool, error) {
	list, err := kinds.Resources(ctx, c.discovery, schema.FromAPIVersionAndKind(groupVersion, "").GroupVersion())
	if err != nil {
		return false, fmt.Errorf("discovering %s: %w", groupVersion, err)
	}
	for _, served := range list.APIResources {
		if served.Name == resource {
			return true, nil
		}
	}
	return false, nil
}

// RequireInstalled returns [ErrNotInstalled] if the cluster does not have the ReplicaHold resource.
func (c *Client) RequireInstalled(ctx context.Context) error {
	served, err := c.serves(ctx, holds.GroupVersion().String(), holds.Resource)
	if err == nil && !served {
		return ErrNotInstalled
	}
	return err
}

// notYet says what the API server has yet to catch up with.
type notYet string

func (n notYet) Error() string { return string(n) }

// retry calls try until it returns something other than notYet or 503. A mutating policy answers 503 for a
// custom resource until the server has loaded its schema.
func retry(ctx context.Context, try func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	var last error
	delay := wait.Backoff{Duration: 20 * time.Millisecond, Factor: 2, Steps: 10, Cap: 500 * time.Millisecond}.DelayFunc()
	err := delay.Until(ctx, true, true, func(ctx context.Context) (bool, error) {
		err := try(ctx)
		if _, early := errors.AsType[notYet](err); early || apierrors.IsServiceUnavailable(err) {
			last = err
			return false, nil
		}
		return true, err
	})
	if err != nil && last != nil && ctx.Err() != nil {
		return fmt.Errorf("%w (%w)", last, ctx.Err())
	}
	return err
}

func ignoreNotFound(err error) error {
	if apierrors.IsNotFound(err) {
		return nil
	}
	return err
}
