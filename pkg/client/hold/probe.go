package hold

import (
	"context"
	"fmt"
	"math"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"

	"github.com/truescale/truescale/pkg/client/hold/ledger"
)

const guardPolicy = "truescale-hold-guard"

// probe is the field manager of the dry runs that show what admission does, and the value that they try to write.
const probe = "truescale-probe"

// undoes reports whether admission undoes a change of an annotation.
func undoes(ctx context.Context, client dynamic.ResourceInterface, name, annotation string) (bool, error) {
	patch := fmt.Appendf(nil, `{"metadata":{"annotations":{%q:%q}}}`, annotation, probe)
	result, err := client.Patch(ctx, name, types.MergePatchType, patch, metav1.PatchOptions{FieldManager: probe, DryRun: []string{metav1.DryRunAll}})
	return err == nil && result.GetAnnotations()[annotation] != probe, err
}

// keepsCount reports whether admission treats the workload as held. What keeps its count also keeps its record, and
// to try the record takes no count that the workload's schema would have to allow.
func keepsCount(ctx context.Context, client dynamic.ResourceInterface, name string) (bool, error) {
	return undoes(ctx, client, name, ledger.BeforeAnnotation)
}

// limitsScale reports whether a write to /scale of a count beyond the limit is refused, or gets another count.
func limitsScale(ctx context.Context, w *workload, limit ledger.Limit) (bool, error) {
	beyond := limit.Min - 1
	if limit.Min <= 1 && limit.Max < math.MaxInt32 {
		beyond = limit.Max + 1
	}
	if beyond < 0 || w.Resource == ledger.CronJobs || w.has(beyond) {
		return true, nil
	}
	patch := fmt.Appendf(nil, `{"spec":{"replicas":%d}}`, beyond)
	scale, err := w.client.Patch(ctx, w.Name, types.MergePatchType, patch, metav1.PatchOptions{FieldManager: probe, DryRun: []string{metav1.DryRunAll}}, "scale")
	if err != nil {
		if isRefusal(err) {
			return true, nil
		}
		return false, err
	}
	stored, _, _ := unstructured.NestedInt64(scale.Object, "spec", "replicas")
	return stored != int64(beyond), nil
}

// heldPolicy returns the name of the policies and bindings that enforce a hold on a stock server.
func heldPolicy(w ledger.Workload) string {
	if w.Namespace == "" {
		return "truescale-held-" + clusterSet
	}
	return "truescale-held-" + setOf(w)
}

func setOf(w ledger.Workload) string {
	if findKind(builtInKinds, w.Resource) != nil {
		return builtInSet
	}
	return customSet
}

// requirePolicy returns a [CannotActError] unless each type of policy exists under the name, together with its
// binding. If w is not nil, the policies must list its resource.
func (c *Client) requirePolicy(ctx context.Context, name string, w *ledger.Workload, policyKinds ...string) error {
	r, err := c.renderer(ctx)
	if err != nil {
		return err
	}
	for _, policyKind := range policyKinds {
		for _, object := range []unstructured.Unstructured{r.named(policyKind, name), r.named(policyKind+"Binding", name)} {
			stored, err := c.clientFor(&object).Get(ctx, name, metav1.GetOptions{})
			switch {
			case apierrors.IsNotFound(err):
				return cannotAct(reasonPolicyIsMissing, "the %s %s is missing"+repairHint, object.GetKind(), name)
			case err != nil:
				return err
			case w != nil && setOf(*w) == customSet && isPolicy(object) && !lists(stored, *w):
				return cannotAct(reasonPolicyIsMissing, "the %s %s does not list %s"+repairHint, object.GetKind(), name, w.Resource)
			}
		}
	}
	return nil
}

// lists reports whether a policy has a rule for the workload's resource, or for its scale subresource.
func lists(policy *unstructured.Unstructured, w ledger.Workload) bool {
	rules, _, _ := unstructured.NestedSlice(policy.Object, "spec", "matchConstraints", "resourceRules")
	for _, rule := range rules {
		fields, _ := rule.(map[string]any)
		groups, _, _ := unstructured.NestedStringSlice(fields, "apiGroups")
		resources, _, _ := unstructured.NestedStringSlice(fields, "resources")
		if slices.Contains(groups, w.Resource.Group) &&
			(slices.Contains(resources, w.Resource.Resource) || slices.Contains(resources, w.Resource.Resource+"/scale")) {
			return true
		}
	}
	return false
}
