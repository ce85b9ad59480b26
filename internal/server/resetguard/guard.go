// Package resetguard watches for the apply that resets a replica count: its last owner leaves the
// field out, so the count falls back to its default. That is how server-side apply is meant to work,
// and seldom what the user meant. The guard warns, and can keep the count for an autoscaler.
//
// A filter marks each apply with [WatchMain] or [WatchScale]. [Guard.Review] then sees the workload
// before and after, from admission for the main resource and from the endpoint for /scale. All other
// requests cost it one look at a header, and one at their context.
package resetguard

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/managedfields/scalefieldmanager"
	autoscalingclient "k8s.io/client-go/kubernetes/typed/autoscaling/v2"
	"k8s.io/utils/ptr"
)

// Workload is one version of a scalable kind.
type Workload struct {
	Kind  schema.GroupVersionKind
	Count scalefieldmanager.Count
}

// Lookup finds the kind of a request. It returns nil for a kind that does not scale.
type Lookup func(context.Context) (*Workload, error)

// Lookup is the [Lookup] of a kind that is known ahead of the request.
func (w *Workload) Lookup(context.Context) (*Workload, error) { return w, nil }

// Guard judges applies that leave the count out.
type Guard struct {
	// Autoscalers, if set, is where the guard looks for a reason to keep a count. It is asked only
	// about a reset, and is no cache: the autoscaler is often applied a moment before the workload.
	Autoscalers autoscalingclient.HorizontalPodAutoscalersGetter
}

// Review judges one attempt of an apply that left the count out and turns live into next. It may
// mutate the count of next.
func (g *Guard) Review(ctx context.Context, workload Workload, live, next runtime.Object) error {
	before, after, changed := workload.change(live, next)
	if !changed {
		applyFrom(ctx).warn("")
		return nil
	}
	object, err := meta.Accessor(live)
	if err != nil {
		return err
	}
	name := workload.name(object)
	field := strings.Join(workload.Count.Path(), ".")

	autoscaler, err := g.autoscalerOf(ctx, workload, object)
	if err != nil {
		return apierrors.NewServiceUnavailable(fmt.Sprintf("%s: this apply would reset %s from %d to %s, and the server cannot tell whether an autoscaler needs it kept: %v",
			name, field, *before, describe(after), err))
	}
	if autoscaler != "" {
		applyFrom(ctx).warn(fmt.Sprintf("%s: %s stays at %d instead of being reset to %s, because HorizontalPodAutoscaler %q targets it",
			name, field, *before, describe(after), autoscaler))
		return workload.Count.Set(next, *before)
	}
	applyFrom(ctx).warn(fmt.Sprintf("%s: this apply resets %s from %d to %s, because its last owner left the field out; "+
		"to keep the count, apply it with the old value and run \"kubectl replicas handover %s\" before you remove it",
		name, field, *before, describe(after), name))
	return nil
}

// change reports whether live had a count and next has another, or none. A count that cannot be read
// is for validation to refuse.
func (w Workload) change(live, next runtime.Object) (before, after *int32, changed bool) {
	before, err := w.Count.Get(live)
	if err != nil || before == nil {
		return nil, nil, false
	}
	after, err = w.Count.Get(next)
	return before, after, err == nil && !ptr.Equal(before, after)
}

// name returns the workload as kubectl prints it, such as deployment.apps/web.
func (w Workload) name(object metav1.Object) string {
	return strings.ToLower(w.Kind.GroupKind().String()) + "/" + object.GetName()
}

func describe(replicas *int32) string {
	if replicas == nil {
		return "unset"
	}
	return strconv.Itoa(int(*replicas))
}

// autoscalerOf returns the name of an autoscaler that targets the object, or "".
func (g *Guard) autoscalerOf(ctx context.Context, workload Workload, object metav1.Object) (string, error) {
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
		return target.Name == object.GetName() && schema.FromAPIVersionAndKind(target.APIVersion, target.Kind).GroupKind() == workload.Kind.GroupKind()
	})
	if i < 0 {
		return "", nil
	}
	return list.Items[i].Name, nil
}
