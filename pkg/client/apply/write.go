package apply

import (
	"context"
	"errors"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/dynamic"

	"github.com/truescale/truescale/pkg/client/internal/keylock"
)

const (
	// status is the name of the subresource, and of the field that it writes.
	status = "status"
	// maxAttempts is how often one write is tried while its resourceVersion keeps conflicting.
	maxAttempts = 20
)

// objectLocks is shared by all managers of the process. It keeps one manager's apply from coming
// between another's read and write of the same object.
var objectLocks keylock.Locks[types.UID]

// A write is one call of a Writer's method.
type write struct {
	*Manager
	resource schema.GroupVersionResource
	kind     *kind
	objects  dynamic.ResourceInterface
	// target is the caller's copy of the object. Only its name, namespace, UID and resourceVersion are
	// used.
	target      metav1.Object
	subresource string
	// blank is an empty object of the Writer's type, for the cache to fill. It is nil if no cache can hold that type.
	blank Object
	// cached is true while the write is tried on the cache's copy of the object.
	cached bool

	// The remaining fields are set by the WriteOptions.
	guarded, noForce bool
	replicas         replicasPolicy
	replicasPath     string
}

// An edit works out a write from the object as it is now.
type edit func(ctx context.Context, w *write, live *unstructured.Unstructured) (*plan, error)

func (m *Manager) newWrite(resource schema.GroupVersionResource, k *kind, target metav1.Object) (*write, error) {
	switch namespace := target.GetNamespace(); {
	case k.namespaced && namespace == "":
		return nil, fmt.Errorf("%w: a %s needs a namespace", ErrInvalid, k.Kind)
	case !k.namespaced && namespace != "":
		return nil, fmt.Errorf("%w: a %s has no namespace", ErrInvalid, k.Kind)
	}
	return &write{Manager: m, resource: resource, kind: k, objects: m.client.Resource(resource).Namespace(target.GetNamespace()), target: target}, nil
}

// lock waits for the target's turn in objectLocks. Only ModeApply takes turns.
func (w *write) lock(ctx context.Context) (unlock func(), err error) {
	if w.mode != ModeApply {
		return func() {}, nil
	}
	return objectLocks.Lock(ctx, w.target.GetUID())
}

// change edits an object that exists.
func (w *write) change(ctx context.Context, edit edit) (*unstructured.Unstructured, error) {
	switch {
	case w.target.GetName() == "" || w.target.GetUID() == "":
		return nil, fmt.Errorf("%w: the object needs a name and a UID; pass a copy that was read from the server, or use Create", ErrInvalid)
	case w.guarded && w.target.GetResourceVersion() == "":
		return nil, fmt.Errorf("%w: IfUnchanged needs an object with a resourceVersion", ErrInvalid)
	case w.subresource == status && !w.kind.hasStatus:
		return nil, fmt.Errorf("%w: %s has no status subresource; enable it, or set the status with Write", errMisfit, w.kind.Kind)
	}
	if cached := w.unchangedInCache(ctx, edit); cached != nil {
		return cached, nil
	}
	unlock, err := w.lock(ctx)
	if err != nil {
		return nil, err
	}
	defer unlock()

	// A write cannot be based on the caller's copy. It may be stale, lack its
	// managedFields, or have lost the fields that its Go type does not know.
	live, err := w.read(ctx)
	if err != nil {
		return nil, err
	}
	if w.isStale(live) {
		w.counters.conflicts.Inc()
		return nil, ErrStale
	}
	return w.changeFrom(ctx, live, edit)
}

// changeFrom edits an object that has just been read.
func (w *write) changeFrom(ctx context.Context, live *unstructured.Unstructured, edit edit) (*unstructured.Unstructured, error) {
	var p *plan
	stored, err := w.retry(ctx, live, func(live *unstructured.Unstructured) (_ *unstructured.Unstructured, err error) {
		if p, err = edit(ctx, w, live); err != nil {
			return nil, err
		}
		return w.send(ctx, live, p)
	})
	if err != nil || p.changesNothing {
		return stored, err
	}
	return w.finish(ctx, stored, p, w.applies(p))
}

// finish follows up on a write that the server has answered with written.
func (w *write) finish(ctx context.Context, written *unstructured.Unstructured, p *plan, applied bool) (*unstructured.Unstructured, error) {
	w.rememberVersion(written)
	if p.declaration == nil {
		return written, nil
	}
	recorded := written
	if !applied {
		var err error
		if recorded, err = w.record(ctx, written, p); err != nil {
			return nil, err
		}
		w.rememberVersion(recorded)
	}
	w.rememberGap(written, recorded, p.declaration)
	return recorded, nil
}

// applies reports whether the plan goes out as a server-side apply.
func (w *write) applies(p *plan) bool {
	return w.mode == ModeApply && p.declaration != nil && !p.losesContainer
}

func (w *write) send(ctx context.Context, live *unstructured.Unstructured, p *plan) (*unstructured.Unstructured, error) {
	if p.changed != nil {
		if err := w.refuseConflicts(live, p.changed); err != nil {
			return nil, err
		}
	}
	if !w.applies(p) {
		return w.replace(ctx, live, p.result, w.subresource)
	}
	migrated, err := w.migrate(ctx, live)
	if err != nil || p.changesNothing {
		return migrated, err
	}
	return w.apply(ctx, migrated, p)
}

func (w *write) isStale(live *unstructured.Unstructured) bool {
	return w.guarded && live.GetResourceVersion() != w.target.GetResourceVersion()
}

// retry makes attempts, each from a fresh read, until one does not conflict.
func (w *write) retry(ctx context.Context, live *unstructured.Unstructured, attempt func(live *unstructured.Unstructured) (*unstructured.Unstructured, error)) (*unstructured.Unstructured, error) {
	backoff := wait.Backoff{Duration: 5 * time.Millisecond, Factor: 2, Jitter: 1, Steps: maxAttempts, Cap: 250 * time.Millisecond}
	for attempts := 1; ; attempts++ {
		stored, refusal := attempt(live)
		if _, final := errors.AsType[*ConflictError](refusal); final {
			return nil, refusal
		}
		// A write to an object that is gone fails in one of these three ways,
		// depending on the kind and the verb. Only a read tells for sure.
		if !apierrors.IsConflict(refusal) && !apierrors.IsInvalid(refusal) && !apierrors.IsNotFound(refusal) {
			return stored, refusal
		}
		select {
		case <-time.After(backoff.Step()):
		case <-ctx.Done():
			return nil, fmt.Errorf("%w after: %w", ctx.Err(), refusal)
		}
		var err error
		if live, err = w.read(ctx); err != nil {
			return nil, err
		}
		if !apierrors.IsConflict(refusal) {
			return nil, refusal
		}
		w.counters.conflicts.Inc()
		switch {
		case w.isStale(live):
			return nil, ErrStale
		case attempts == maxAttempts:
			return nil, fmt.Errorf("%w: %w", ErrContended, refusal)
		}
		w.counters.retries.Inc()
	}
}
