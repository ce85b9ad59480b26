package hold

import (
	"context"
	"errors"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/truescale/truescale/pkg/client/hold/ledger"
	"github.com/truescale/truescale/pkg/client/scaling"
)

// Get returns the hold that decides a workload's count, or nil if it has none.
func (c *Client) Get(ctx context.Context, ref scaling.Ref) (*Hold, error) {
	w := workloadOf(ref)
	holds, err := c.holdsOn(ctx, w)
	if apierrors.IsBadRequest(err) {
		// The installation of an earlier release cannot select holds by their workload.
		namespace, _ := w.Home()
		holds, err = c.stored(ctx, namespace)
		holds = covering(holds, w)
	}
	if len(holds) == 0 {
		return nil, ignoreNotFound(err)
	}
	return holds[0].describe(), nil
}

// List returns the holds in a namespace, or in all if namespace is empty. It includes those whose workload
// does not exist. A cluster in which holds are not installed has none.
func (c *Client) List(ctx context.Context, namespace string) ([]Hold, error) {
	holds, err := c.stored(ctx, namespace)
	return describeAll(holds), err
}

func (c *Client) stored(ctx context.Context, namespace string) ([]*replicaHold, error) {
	holds, err := c.listHolds(ctx, namespace, metav1.ListOptions{})
	// The server checks permissions before it looks for the resource.
	if apierrors.IsNotFound(err) || (apierrors.IsForbidden(err) && errors.Is(c.RequireInstalled(ctx), ErrNotInstalled)) {
		return nil, nil
	}
	return holds, err
}

// homes returns a namespace, or if that is empty, each that has a ledger.
func (c *Client) homes(ctx context.Context, namespace string) ([]corev1.Namespace, error) {
	client := c.typed.CoreV1().Namespaces()
	if namespace != metav1.NamespaceAll {
		home, err := client.Get(ctx, namespace, metav1.GetOptions{})
		if err != nil {
			return nil, ignoreNotFound(err)
		}
		return []corev1.Namespace{*home}, nil
	}
	var homes []corev1.Namespace
	for _, opts := range []metav1.ListOptions{
		{LabelSelector: ledger.Label, FieldSelector: "metadata.name!=" + metav1.NamespaceSystem},
		{FieldSelector: "metadata.name=" + metav1.NamespaceSystem},
	} {
		list, err := client.List(ctx, opts)
		if err != nil {
			return nil, err
		}
		homes = append(homes, list.Items...)
	}
	return homes, nil
}

// entriesOf returns the entries of the ledgers on namespaces.
func entriesOf(homes ...corev1.Namespace) map[ledger.Workload]ledger.Entry {
	entries := map[ledger.Workload]ledger.Entry{}
	for _, home := range homes {
		scopes := []string{home.Name}
		if home.Name == metav1.NamespaceSystem {
			scopes = append(scopes, "")
		}
		for _, scope := range scopes {
			for entry := range ledger.Of(&home, scope).All() {
				entries[entry.Workload] = entry
			}
		}
	}
	return entries
}
