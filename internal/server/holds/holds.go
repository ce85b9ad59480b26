// Package holds runs the reconciler of package hold in the API server, so that a ReplicaHold needs no controller.
// The keeper enforces the ledger that it writes.
package holds

import (
	"context"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/apiserver/pkg/admission"
	genericapiserver "k8s.io/apiserver/pkg/server"
	"k8s.io/component-base/metrics/legacyregistry"

	"github.com/truescale/truescale/internal/server/stock"
	"github.com/truescale/truescale/pkg/client/hold"
	"github.com/truescale/truescale/pkg/client/hold/ledger"
)

// Attach adds the controller to a server. Its hook returns at once, so readiness never waits for it.
func Attach(server *stock.Server) error {
	client, err := hold.NewForConfig(server.Config().LoopbackClientConfig)
	if err != nil {
		return err
	}
	server.AdmitLast(witness{client})
	controller := client.NewController(hold.ControllerOptions{LeaseNamespace: metav1.NamespaceSystem, BuiltIn: true, Registerer: legacyregistry.Registerer()})
	return server.Config().AddPostStartHook("replica-holds-controller", func(ctx genericapiserver.PostStartHookContext) error {
		go func() {
			if err := controller.Run(ctx); err != nil {
				utilruntime.HandleErrorWithContext(ctx, err, "Cannot run the controller of holds")
			}
		}()
		return nil
	})
}

// witness records who deletes a ReplicaHold, which no watch shows. It comes after all that could refuse the deletion.
type witness struct {
	client *hold.Client
}

var _ admission.ValidationInterface = witness{}

// Handles implements admission.Interface.
func (witness) Handles(operation admission.Operation) bool { return operation == admission.Delete }

// Validate implements admission.ValidationInterface. It refuses nothing.
func (w witness) Validate(ctx context.Context, attributes admission.Attributes, _ admission.ObjectInterfaces) error {
	deleted, ok := attributes.GetOldObject().(*unstructured.Unstructured)
	if !ok || attributes.IsDryRun() || attributes.GetResource().GroupResource() != ledger.Holds.GroupResource() {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	if err := w.client.RecordDeletion(ctx, deleted, attributes.GetUserInfo().GetName()); err != nil {
		utilruntime.HandleErrorWithContext(ctx, err, "Cannot record the deletion of a hold")
	}
	return nil
}
