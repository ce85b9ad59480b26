package hold

import (
	"context"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/tools/pager"

	"github.com/truescale/truescale/pkg/client/hold/ledger"
	"github.com/truescale/truescale/pkg/client/replicacount"
)

// kind is a resource that can be held.
type kind struct {
	// resource is at a version that has a scale subresource, and field says where that version keeps the count.
	resource      schema.GroupVersionResource
	field         replicacount.Field
	name          string
	clusterScoped bool
	// minimum is the lowest count that the schema allows.
	minimum int32
	// layouts has an entry for each API version.
	layouts map[string]layout
}

// layout is what a policy must know about the count in one API version.
type layout struct {
	path, unit []string
	defaulted  [][]string
	// byDefault is the count of an object that states none, or nil.
	byDefault *int32
	// suspends is true if the field is a CronJob's suspend, and no number.
	suspends bool
}

// defaultedBeside names the fields with a default that are in the same struct as path[i].
func (l layout) defaultedBeside(i int) (names []string) {
	for _, path := range l.defaulted {
		if len(path) == i+1 {
			names = append(names, path[i])
		}
	}
	return names
}

var builtInKinds = []*kind{
	builtIn("apps", "Deployment"), builtIn("apps", "ReplicaSet"), builtIn("apps", "StatefulSet"), builtIn("", "ReplicationController"), cronJobs,
}

var (
	suspend  = []string{"spec", "suspend"}
	cronJobs = &kind{
		resource: ledger.CronJobs.WithVersion("v1"), name: "CronJob", field: replicacount.Field{Path: suspend, Unit: suspend},
		layouts: map[string]layout{"v1": {path: suspend, unit: suspend, byDefault: new(int32(1)), suspends: true}},
	}
)

func builtIn(group, name string) *kind {
	field := replicacount.BuiltIn()
	return &kind{
		resource: schema.GroupVersionResource{Group: group, Version: "v1", Resource: strings.ToLower(name) + "s"},
		field:    field, name: name,
		layouts: map[string]layout{"v1": {path: field.Path, unit: field.Unit, byDefault: new(int32(1))}},
	}
}

// findKind returns nil if the resource is not among the kinds.
func findKind(kinds []*kind, resource schema.GroupResource) *kind {
	if i := slices.IndexFunc(kinds, func(k *kind) bool { return k.resource.GroupResource() == resource }); i >= 0 {
		return kinds[i]
	}
	return nil
}

func (k *kind) custom() bool { return !slices.Contains(builtInKinds, k) }

// kindDefinedBy returns nil for a CustomResourceDefinition that serves no scale subresource.
func kindDefinedBy(object *unstructured.Unstructured) (*kind, error) {
	var d replicacount.Definition
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &d); err != nil {
		return nil, fmt.Errorf("reading the definition of %s: %w", object.GetName(), err)
	}
	first := slices.IndexFunc(d.Spec.Versions, func(v replicacount.Version) bool { return v.Served && v.Subresources.Scale.SpecReplicasPath != "" })
	if first < 0 {
		return nil, nil
	}
	k := &kind{
		resource: schema.GroupVersionResource{Group: d.Spec.Group, Version: d.Spec.Versions[first].Name, Resource: d.Spec.Names.Plural},
		name:     d.Spec.Names.Kind, clusterScoped: d.Spec.Scope == "Cluster", layouts: map[string]layout{},
	}
	k.field, _ = d.Field(k.resource.Version)
	for _, version := range d.Spec.Versions {
		field, _ := d.Field(version.Name)
		l := layout{path: field.Path, unit: field.Unit, defaulted: field.Defaulted}
		count, _ := version.Schema.Root.At(field.Path...)
		if n, err := strconv.ParseInt(string(count.Default), 10, 32); err == nil {
			l.byDefault = new(int32(n))
		}
		if n, err := strconv.ParseFloat(string(count.Minimum), 64); err == nil && version.Name == k.resource.Version {
			k.minimum = int32(math.Ceil(min(n, math.MaxInt32)))
		}
		k.layouts[version.Name] = l
	}
	return k, nil
}

// kindSource finds the scalable custom resources.
type kindSource interface {
	// find returns nil if the resource does not exist or is not scalable.
	find(ctx context.Context, resource schema.GroupResource) (*kind, error)
	all(ctx context.Context) ([]*kind, error)
}

// fetchedKinds asks the server about each resource once. It serves one call of a [Client].
type fetchedKinds struct {
	client *Client
	found  map[schema.GroupResource]*kind
	// listed is true once found has every kind.
	listed bool
}

func (f *fetchedKinds) find(ctx context.Context, resource schema.GroupResource) (*kind, error) {
	if k, ok := f.found[resource]; ok {
		return k, nil
	}
	object, err := f.client.dynamic.Resource(replicacount.Definitions).Get(ctx, resource.String(), metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	k, err := kindDefinedBy(object)
	if err == nil {
		f.found[resource] = k
	}
	return k, err
}

func (f *fetchedKinds) all(ctx context.Context) (kinds []*kind, err error) {
	if f.listed {
		return slices.DeleteFunc(slices.Collect(maps.Values(f.found)), func(k *kind) bool { return k == nil }), nil
	}
	pages := pager.New(func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
		return f.client.dynamic.Resource(replicacount.Definitions).List(ctx, options)
	})
	// A definition can be a megabyte long.
	pages.PageSize, pages.PageBufferSize = 20, 1
	err = pages.EachListItem(ctx, metav1.ListOptions{}, func(object runtime.Object) error {
		k, err := kindDefinedBy(object.(*unstructured.Unstructured))
		if k != nil {
			kinds, f.found[k.resource.GroupResource()] = append(kinds, k), k
		}
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("listing the custom resources: %w", err)
	}
	f.listed = true
	return kinds, nil
}
