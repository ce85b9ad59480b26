package hold

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/truescale/truescale/pkg/client/hold/ledger"
)

// RecordDeletion creates the Event that says which user has deleted a ReplicaHold. It is for an API server, which
// alone knows that of every deletion. [Client.Resume] records its own.
func (c *Client) RecordDeletion(ctx context.Context, replicaHold *unstructured.Unstructured, user string) error {
	h, err := decode(replicaHold, nil)
	if err != nil {
		return err
	}
	return c.recordLifting(ctx, h, user)
}

// recordLifting names the Event after the hold, so that there is one, from whoever knew of the deletion first.
func (c *Client) recordLifting(ctx context.Context, h *replicaHold, user string) error {
	now := metav1.Now()
	_, err := c.typed.CoreV1().Events(h.Namespace).Create(ctx, &corev1.Event{
		ObjectMeta:     metav1.ObjectMeta{Name: "replicahold-lifted-" + string(h.UID)},
		InvolvedObject: corev1.ObjectReference{APIVersion: h.APIVersion, Kind: holdKind, Namespace: h.Namespace, Name: h.Name, UID: h.UID},
		Type:           corev1.EventTypeNormal, Reason: "HoldLifted",
		Message: fmt.Sprintf("%s lifted the hold on %s: %s", user, h.scope(), h.describe()),
		Source:  corev1.EventSource{Component: ledger.Reconciler}, FirstTimestamp: now, LastTimestamp: now, Count: 1,
	}, metav1.CreateOptions{})
	if apierrors.IsAlreadyExists(err) || apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause) {
		return nil
	}
	return ignoreNotFound(err)
}
