package hold

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/truescale/truescale/pkg/client/hold/ledger"
	"github.com/truescale/truescale/pkg/client/internal/kinds"
	"github.com/truescale/truescale/pkg/client/internal/managed"
	"github.com/truescale/truescale/pkg/client/scaling"
)

const (
	// patience is how long the API server and the controller get to act on a change.
	patience = 2 * time.Minute
	// briefPatience is for a wait that only a server's cache can end, and that is likely to be in vain.
	briefPatience = 5 * time.Second
)

// Client installs the policies, and places and lifts holds. It is safe for concurrent use.
type Client struct {
	typed   *kubernetes.Clientset
	dynamic dynamic.Interface
	scaler  *scaling.Client
	// caller is nil until it is first needed.
	caller atomic.Pointer[caller]
}

// caller describes the user of a Client.
type caller struct {
	name string
	// reconciles is true if the user may do the reconciler's work. Anybody else waits for the controller.
	reconciles bool
}

// NewForConfig returns a Client for the server that config names. It sends no request.
func NewForConfig(config *rest.Config) (*Client, error) {
	config = managed.Config(config)
	if config.UserAgent == "" {
		config.UserAgent = rest.DefaultKubernetesUserAgent()
	}
	// A write to a held workload may get a warning about the hold, which is no news to this package's caller.
	config.WarningHandler, config.WarningHandlerWithContext = nil, rest.NoWarnings{}
	if config.QPS == 0 {
		// A hold takes some twenty requests, and client-go would allow five a second.
		config.QPS, config.Burst = 300, 600
	}
	httpClient, err := rest.HTTPClientFor(config)
	if err != nil {
		return nil, err
	}
	c := &Client{}
	if c.typed, err = kubernetes.NewForConfigAndClient(config, httpClient); err != nil {
		return nil, err
	}
	if c.dynamic, err = dynamic.NewForConfigAndClient(config, httpClient); err != nil {
		return nil, err
	}
	if c.scaler, err = scaling.NewForConfig(config); err != nil {
		return nil, err
	}
	return c, nil
}

// RequireInstalled returns [ErrNotInstalled] if the cluster does not have the ReplicaHold resource, and
// [ErrOutdated] if it has that of truescale 0.2.0.
func (c *Client) RequireInstalled(ctx context.Context) error {
	served, err := kinds.Resources(ctx, c.typed.DiscoveryClient, ledger.Holds.GroupVersion())
	switch {
	case err != nil:
		return fmt.Errorf("discovering %s: %w", ledger.Holds.GroupResource(), err)
	case kinds.Named(served, ledger.Holds.Resource) == nil:
		return ErrNotInstalled
	case kinds.Named(served, ledger.Holds.Resource+"/status") == nil:
		return ErrOutdated
	}
	return nil
}

// whoAmI asks two questions that every user may ask.
func (c *Client) whoAmI(ctx context.Context) (*caller, error) {
	if known := c.caller.Load(); known != nil {
		return known, nil
	}
	self, err := c.typed.AuthenticationV1().SelfSubjectReviews().Create(ctx, &authenticationv1.SelfSubjectReview{}, metav1.CreateOptions{})
	if err != nil {
		return nil, fmt.Errorf("asking for your user name: %w", err)
	}
	reconciles, err := c.may(ctx, authorizationv1.ResourceAttributes{Verb: "update", Group: ledger.Holds.Group, Resource: ledger.Holds.Resource, Subresource: "status"})
	if err != nil {
		return nil, err
	}
	found := &caller{name: self.Status.UserInfo.Username, reconciles: reconciles}
	c.caller.Store(found)
	return found, nil
}

func (c *Client) may(ctx context.Context, action authorizationv1.ResourceAttributes) (bool, error) {
	review := &authorizationv1.SelfSubjectAccessReview{Spec: authorizationv1.SelfSubjectAccessReviewSpec{ResourceAttributes: &action}}
	review, err := c.typed.AuthorizationV1().SelfSubjectAccessReviews().Create(ctx, review, metav1.CreateOptions{})
	if err != nil {
		return false, fmt.Errorf("asking for your permissions: %w", err)
	}
	return review.Status.Allowed, nil
}

// notYet says what the API server or the controller has yet to catch up with.
type notYet string

func (n notYet) Error() string { return string(n) }

// isTransient is true for notYet, a lost race, and 503. A mutating policy answers 503 for a kind until the server
// has loaded its schema.
func isTransient(err error) bool {
	_, early := errors.AsType[notYet](err)
	return early || apierrors.IsConflict(err) || apierrors.IsServiceUnavailable(err)
}

// retry calls try until it returns something that is not transient.
func retry(ctx context.Context, limit time.Duration, try func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	var last error
	delay := wait.Backoff{Duration: 5 * time.Millisecond, Factor: 2, Jitter: 0.5, Steps: 10, Cap: 500 * time.Millisecond}.DelayFunc()
	err := delay.Until(ctx, true, true, func(ctx context.Context) (bool, error) {
		err := try(ctx)
		if isTransient(err) {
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

// isRefusal reports whether validation or admission refused a write. Webhooks answer 400 by default.
func isRefusal(err error) bool {
	return apierrors.IsInvalid(err) || apierrors.IsForbidden(err) || apierrors.IsBadRequest(err)
}

func ignoreNotFound(err error) error {
	if apierrors.IsNotFound(err) {
		return nil
	}
	return err
}
