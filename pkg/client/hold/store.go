package hold

import (
	"context"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/dynamic"

	"github.com/truescale/truescale/pkg/client/hold/ledger"
	"github.com/truescale/truescale/pkg/client/scaling"
)

func (c *Client) holdsIn(namespace string) dynamic.ResourceInterface {
	return c.dynamic.Resource(ledger.Holds).Namespace(namespace)
}

func (c *Client) listHolds(ctx context.Context, namespace string, opts metav1.ListOptions) ([]*replicaHold, error) {
	list, err := c.holdsIn(namespace).List(ctx, opts)
	if err != nil {
		return nil, fmt.Errorf("listing holds: %w", err)
	}
	var holds []*replicaHold
	for i := range list.Items {
		h, err := decode(&list.Items[i], nil)
		if err != nil {
			return nil, fmt.Errorf("listing holds: %w", err)
		}
		holds = append(holds, h)
	}
	return holds, nil
}

// holdsAround returns the holds on a workload, and those on its whole namespace whether they cover it or not.
func (c *Client) holdsAround(ctx context.Context, w ledger.Workload) (holds []*replicaHold, err error) {
	var names []string
	if !isWholeNamespace(w) {
		names = append(names, w.Name)
	}
	if w.Namespace != "" {
		names = append(names, "")
	}
	namespace, _ := w.Home()
	for _, name := range names {
		found, err := c.listHolds(ctx, namespace, metav1.ListOptions{FieldSelector: "spec.workload.name=" + name})
		if err != nil {
			return nil, err
		}
		holds = append(holds, found...)
	}
	return holds, nil
}

// holdsOn returns the holds that cover a workload, by precedence.
func (c *Client) holdsOn(ctx context.Context, w ledger.Workload) ([]*replicaHold, error) {
	holds, err := c.holdsAround(ctx, w)
	return covering(holds, w), err
}

// write creates the hold, or updates it if it was read from the server and has not changed since.
func (c *Client) write(ctx context.Context, h *replicaHold, dryRun scaling.DryRun) (*replicaHold, error) {
	object, err := h.encode()
	if err != nil {
		return nil, err
	}
	client := c.holdsIn(h.Namespace)
	if h.ResourceVersion == "" {
		return decode(client.Create(ctx, object, metav1.CreateOptions{FieldManager: ledger.Reconciler, DryRun: dryRun.Option()}))
	}
	return decode(client.Update(ctx, object, metav1.UpdateOptions{FieldManager: ledger.Reconciler, DryRun: dryRun.Option()}))
}

// change calls write with the latest version of the hold, unless somebody else has changed its spec since h was read.
// The reconciler changes the status at any time.
func (c *Client) change(ctx context.Context, h *replicaHold, write func(ctx context.Context, latest *replicaHold) error) error {
	return retry(ctx, patience, func(ctx context.Context) error {
		latest, err := c.reread(ctx, h)
		if err != nil {
			return err
		}
		return write(ctx, latest)
	})
}

func (c *Client) reread(ctx context.Context, h *replicaHold) (*replicaHold, error) {
	latest, err := decode(c.holdsIn(h.Namespace).Get(ctx, h.Name, metav1.GetOptions{}))
	switch {
	case ignoreNotFound(err) != nil:
		return nil, err
	case err != nil || latest.UID != h.UID:
		return nil, errLifted
	case latest.Generation != h.Generation:
		return nil, fmt.Errorf("somebody else changed its hold %s in the meantime", h.Name)
	}
	return latest, nil
}
