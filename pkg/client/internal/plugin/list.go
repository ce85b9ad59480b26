package plugin

import (
	"context"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/json"
	"k8s.io/cli-runtime/pkg/resource"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/pager"
)

// listTypes calls found for each object of the given types, such as "deploy,sts", that sel selects.
//
// cli-runtime's Builder could send these lists too, but it parses each page several times and holds all of
// its objects at once. Here a page stays JSON, and one object is decoded at a time.
func (s *session) listTypes(ctx context.Context, sel selection, types []string, found func(*resource.Info)) failures {
	mappings, err := s.mappingsOf(types)
	if err != nil {
		return failures{err}
	}
	config, err := s.flags.ToRESTConfig()
	if err != nil {
		return failures{err}
	}
	client, err := rest.UnversionedRESTClientFor(dynamic.ConfigFor(config))
	if err != nil {
		return failures{err}
	}
	var errs failures
	for _, mapping := range mappings {
		pages := pager.New(func(ctx context.Context, opts metav1.ListOptions) (runtime.Object, error) {
			kind := mapping.GroupVersionKind
			result := client.Get().AbsPath(dynamic.LegacyAPIPathResolverFunc(kind), kind.Group, kind.Version).
				NamespaceIfScoped(s.namespace, mapping.Scope.Name() == meta.RESTScopeNameNamespace && !sel.allNamespaces).
				Resource(mapping.Resource.Resource).SpecificallyVersionedParams(&opts, metav1.ParameterCodec, metav1.SchemeGroupVersion).
				SetHeader("Accept", runtime.ContentTypeJSON).Do(ctx)
			body, err := result.Raw()
			if err != nil {
				// Unlike Raw, Error returns the server's own explanation.
				return nil, resource.EnhanceListError(result.Error(), opts, mapping.Resource.String())
			}
			page := &metav1.List{}
			err = json.Unmarshal(body, page)
			for i, item := range page.Items {
				page.Items[i].Object = &runtime.Unknown{Raw: item.Raw}
			}
			return page, err
		})
		// The pager fetches the next page while this one is worked on, but need not run further ahead.
		pages.PageBufferSize = 0
		errs.add(pages.EachListItem(ctx, metav1.ListOptions{LabelSelector: sel.selector}, func(item runtime.Object) error {
			object := &unstructured.Unstructured{}
			if err := json.Unmarshal(item.(*runtime.Unknown).Raw, &object.Object); err != nil {
				return err
			}
			// The items of a built-in kind's list do not state their kind.
			object.SetGroupVersionKind(mapping.GroupVersionKind)
			found(&resource.Info{Mapping: mapping, Namespace: object.GetNamespace(), Name: object.GetName(), Object: object})
			return nil
		}))
		if ctx.Err() != nil {
			return failures{errInterrupted}
		}
	}
	return errs
}

// mappingsOf looks up types as kubectl does, so they may be short names, or categories such as "all".
func (s *session) mappingsOf(types []string) (mappings []*meta.RESTMapping, err error) {
	expanded := resource.NewBuilder(s.flags).ReplaceAliases(strings.Join(types, ","))
	for _, name := range resource.SplitResourceArgument(expanded) {
		if name == "" {
			continue
		}
		mapping, err := resource.NewBuilder(s.flags).Unstructured().ResourceTypes(name).SelectAllParam(true).Do().ResourceMapping()
		if err != nil {
			return nil, err
		}
		mappings = append(mappings, mapping)
	}
	if len(mappings) == 0 {
		return nil, fmt.Errorf("%q names no type", strings.Join(types, " "))
	}
	return mappings, nil
}
