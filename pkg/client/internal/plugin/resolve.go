package plugin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	utilerrors "k8s.io/apimachinery/pkg/util/errors"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/cli-runtime/pkg/resource"

	"github.com/truescale/truescale/pkg/client/hold"
	"github.com/truescale/truescale/pkg/client/scaling"
)

// visitor is called for each workload as soon as it is found. listed is the object as a list returned it,
// or nil if the workload was named. Lists are read a page at a time, and the objects are not kept.
type visitor func(t *target, listed *unstructured.Unstructured)

func visitNone(*target, *unstructured.Unstructured) {}

// resolveAll returns the workloads for a write. It returns none if any part of the selection fails,
// because a write must not start on half of what the user meant.
func (s *session) resolveAll(ctx context.Context, sel selection, args []string) (targets []*target, err error) {
	if sel.isEveryKind(args) {
		var resources []schema.GroupVersionResource
		if resources, err = s.scalableResources(namespacedOnly); err != nil {
			return nil, err
		}
		if s.cronJobs != nil {
			resources = append(resources, hold.CronJobs)
		}
		if targets, err = s.listKinds(ctx, sel, resources, visitNone); apierrors.IsForbidden(err) {
			var errs failures
			errs.add(err)
			errs.add(errors.New("nothing was changed; name the types that you may list, as in: deploy,sts --all"))
			err = errs
		}
	} else {
		targets, err = s.resolve(ctx, sel, args, visitNone)
	}
	if err != nil {
		return nil, err
	}
	if len(targets)+len(s.cronJobs) == 0 {
		return nil, s.noneFound(sel)
	}
	return targets, nil
}

func (s *session) noneFound(sel selection) error {
	where := fmt.Sprintf("namespace %q", s.namespace)
	if sel.fromFiles() {
		where = "the manifests"
	} else if sel.allNamespaces {
		where = "any namespace"
	}
	return fmt.Errorf("no scalable workload found in %s", where)
}

// listKinds lists the workloads of several resources. It leaves out a workload whose controller is in the
// list too, such as a Deployment's ReplicaSets, because the controller decides its replica count.
func (s *session) listKinds(ctx context.Context, sel selection, resources []schema.GroupVersionResource, visit visitor) ([]*target, error) {
	listed := sets.New[types.UID]()
	controlled := func(t *target) bool { return t.controller != nil && listed.Has(t.controller.UID) }
	var all []*target
	var errs failures
	for _, r := range resources {
		targets, err := s.resolve(ctx, sel, []string{r.Resource + "." + r.Version + "." + r.Group}, func(t *target, object *unstructured.Unstructured) {
			if listed.Insert(object.GetUID()); !controlled(t) {
				visit(t, object)
			}
		})
		errs.add(err)
		all = append(all, slices.DeleteFunc(targets, controlled)...)
	}
	// A controller may have been listed after the workloads that it controls.
	return slices.DeleteFunc(all, controlled), errs.orNil()
}

// resolve returns the workloads that arguments or manifests select, and the failures among the rest. It
// does not read a workload that is named, so that permission to use its scale subresource is enough.
func (s *session) resolve(ctx context.Context, sel selection, args []string, visit visitor) ([]*target, error) {
	if err := s.connect(); err != nil {
		return nil, err
	}
	s.autoscalers.allNamespaces = sel.allNamespaces && !sel.fromFiles()
	s.deploy.objects = sets.New[objectName]()

	var targets []*target
	var errs failures
	seen := sets.New[identity]()
	// Manifests and categories such as "all" mix kinds. So a kind that cannot be scaled is skipped, and is
	// an error only if nothing else is found.
	skipped, firstSkip := sets.New[schema.GroupVersionResource](), error(nil)
	readErrs := s.eachObject(ctx, sel, args, func(info *resource.Info) {
		if sel.fromFiles() {
			s.deploy.objects.Insert(objectName{info.Mapping.GroupVersionKind.GroupKind(), info.Namespace, info.Name})
		}
		if ref := (scaling.Ref{Resource: info.Mapping.Resource, Namespace: info.Namespace, Name: info.Name}); s.cronJobs != nil && isCronJob(ref) {
			s.cronJobs.Insert(heldAs(ref))
			return
		}
		if skipped.Has(info.Mapping.Resource) {
			return
		}
		t, listed, err := s.find(ctx, sel, info)
		switch {
		case info.Object != nil && is[*scaling.NotScalableError](err):
			skipped.Insert(info.Mapping.Resource)
			firstSkip = cmp.Or(firstSkip, err)
		case err != nil:
			errs.add(err)
		case !seen.Has(t.identity()):
			seen.Insert(t.identity())
			targets = append(targets, t)
			visit(t, listed)
		}
	})
	if len(targets)+len(s.cronJobs) == 0 && len(errs) == 0 {
		errs.add(firstSkip)
	}
	if slices.ContainsFunc(targets, func(t *target) bool { return t.qualified }) {
		for _, t := range targets {
			t.qualified = true
		}
	}
	return targets, append(readErrs, errs...).orNil()
}

// eachObject calls found for each name, manifest or listed object that the command line selects.
func (s *session) eachObject(ctx context.Context, sel selection, args []string, found func(*resource.Info)) failures {
	if named, _ := resource.HasNames(args); !named && !sel.fromFiles() && len(args) > 0 {
		return s.listTypes(ctx, sel, args, found)
	}
	return builderErrors(resource.NewBuilder(s.flags).Unstructured().ContinueOnError().RequireObject(false).
		NamespaceParam(s.namespace).DefaultNamespace().FilenameParam(s.namespaceGiven && sel.fromFiles(), &sel.files).
		LabelSelectorParam(sel.selector).ResourceTypeOrNameArgs(true, args...).Flatten().Do().
		Visit(func(info *resource.Info, err error) error {
			if err == nil {
				found(info)
			}
			return err
		}))
}

// find makes the target for a name, a manifest or an item of a list. For the last it returns the item too.
func (s *session) find(ctx context.Context, sel selection, info *resource.Info) (*target, *unstructured.Unstructured, error) {
	w, err := s.scaler.Find(ctx, scaling.Ref{Resource: info.Mapping.Resource, Namespace: info.Namespace, Name: info.Name, ReplicasPath: sel.replicasPath})
	if err != nil && info.Name == "" && !is[*scaling.NotScalableError](err) {
		err = fmt.Errorf("%s: a %s has no metadata.name", info.Source, info.Mapping.GroupVersionKind.Kind)
	}
	if err != nil {
		return nil, nil, err
	}
	namespace := w.Ref().Namespace
	t := &target{Workload: w, qualified: sel.allNamespaces || (namespace != "" && namespace != s.namespace)}
	object, _ := info.Object.(*unstructured.Unstructured)
	if sel.fromFiles() || object == nil {
		t.manifest = object
		return t, nil, nil
	}
	t.listed, t.controller = true, metav1.GetControllerOf(object)
	return t, object, nil
}

// builderErrors splits cli-runtime's aggregated errors, and joins the lines of a message that has several.
func builderErrors(err error) (errs failures) {
	if aggregate, ok := errors.AsType[utilerrors.Aggregate](err); ok {
		for _, part := range aggregate.Errors() {
			errs = append(errs, builderErrors(part)...)
		}
	} else if err != nil {
		errs.add(oneLineError{err})
	}
	return errs
}

type oneLineError struct{ error }

func (e oneLineError) Error() string { return strings.ReplaceAll(e.error.Error(), "\n", "; ") }
func (e oneLineError) Unwrap() error { return e.error }

// selectedCronJobs returns the CronJobs that the selection has named, in order.
func (s *session) selectedCronJobs() []scaling.Ref {
	return slices.SortedFunc(maps.Keys(s.cronJobs), compareRefs)
}

func compareRefs(a, b scaling.Ref) int {
	return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name), cmp.Compare(a.Resource.String(), b.Resource.String()))
}
