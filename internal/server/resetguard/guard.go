// Package resetguard watches for the apply that resets a replica count: the count's last owner leaves the
// field out, so it falls back to its default. That is how server-side apply is meant to work, and seldom
// what the user meant. The guard sends a warning, and can keep the count for an autoscaler.
//
// [Guard.Watch] marks each apply request, and [Guard.Plugin] is an admission plugin that passes the
// workload of such a request to [Guard.Review]. Admission sees only a Scale of a write to /scale, so
// those endpoints call Review themselves.
package resetguard

import (
	"context"
	"fmt"
	"slices"
	"strings"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/managedfields/scalefieldmanager"
	autoscalingclient "k8s.io/client-go/kubernetes/typed/autoscaling/v2"

	"github.com/truescale/truescale/internal/server/writetap"
)

// CountLookup finds the replica count of a resource. It returns nil for a resource that has none.
type CountLookup func(context.Context, schema.GroupVersionResource) (scalefieldmanager.Count, error)

// Guard reviews applies that leave the replica count out.
type Guard struct {
	// CountOf is required.
	CountOf CountLookup
	// Autoscalers, if set, is where the guard looks for a reason to keep a count. It is asked only about a
	// reset. It must not be a cache, because the autoscaler is often applied a moment before the workload.
	Autoscalers autoscalingclient.HorizontalPodAutoscalersGetter
}

// Review looks at one attempt of an apply that left the replica count out, and that turns live into next.
// It may mutate the count of next.
func (g *Guard) Review(ctx context.Context, kind schema.GroupKind, count scalefieldmanager.Count, live, next runtime.Object) error {
	_, err := g.review(ctx, kind, count, live, next)
	return err
}

// review also reports whether it has kept the count.
func (g *Guard) review(ctx context.Context, kind schema.GroupKind, count scalefieldmanager.Count, live, next runtime.Object) (kept bool, err error) {
	a := applyFrom(ctx)
	if a == nil {
		return false, nil
	}
	a.withdraw()
	loss := lossOf(count, live, next)
	if loss == nil {
		return false, nil
	}
	object, err := meta.Accessor(live)
	if err != nil {
		return false, err
	}
	name := writetap.ObjectName(kind, object.GetName())
	field := strings.Join(count.Path(), ".")

	autoscaler, err := g.autoscalerOf(ctx, kind, object)
	if err != nil {
		return false, apierrors.NewServiceUnavailable(fmt.Sprintf("%s: this apply would reset %s %s, and the server cannot tell whether an autoscaler needs it kept: %v",
			name, field, loss.Describe(), err))
	}
	if autoscaler != "" {
		a.warning.Set(fmt.Sprintf("%s: %s stays at %d instead of being reset to %s, because HorizontalPodAutoscaler %q targets it",
			name, field, *loss.From, writetap.CountText(loss.To), autoscaler))
		return true, count.Set(next, *loss.From)
	}
	a.reset = count
	a.warning.Set(fmt.Sprintf("%s: this apply resets %s %s, because its last owner left the field out; "+
		"to keep the count, apply it with the old value and run \"kubectl replicas handover %s\" before you remove it",
		name, field, loss.Describe(), name))
	return false, nil
}

// lossOf returns nil unless live had a replica count and next has another, or none.
func lossOf(count scalefieldmanager.Count, live, next runtime.Object) *writetap.Change {
	if change := writetap.ChangeOf(count, live, next); change != nil && change.From != nil {
		return change
	}
	return nil
}

// autoscalerOf returns the name of an autoscaler that targets the object, or "".
func (g *Guard) autoscalerOf(ctx context.Context, kind schema.GroupKind, object metav1.Object) (string, error) {
	if g.Autoscalers == nil || object.GetNamespace() == "" {
		return "", nil
	}
	list, err := g.Autoscalers.HorizontalPodAutoscalers(object.GetNamespace()).List(ctx, metav1.ListOptions{})
	if apierrors.IsNotFound(err) {
		return "", nil // --runtime-config has turned autoscalers off
	}
	if err != nil {
		return "", err
	}
	i := slices.IndexFunc(list.Items, func(autoscaler autoscalingv2.HorizontalPodAutoscaler) bool {
		target := autoscaler.Spec.ScaleTargetRef
		// The autoscaler's controller finds a kind by its own spelling, and by that in lower case.
		return target.Name == object.GetName() && schema.FromAPIVersionAndKind(target.APIVersion, target.Kind).Group == kind.Group &&
			(target.Kind == kind.Kind || target.Kind == strings.ToLower(kind.Kind))
	})
	if i < 0 {
		return "", nil
	}
	return list.Items[i].Name, nil
}
