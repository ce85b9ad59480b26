package main

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"

	"k8s.io/apimachinery/pkg/types"
	appsv1 "k8s.io/client-go/applyconfigurations/apps/v1"
	corev1 "k8s.io/client-go/applyconfigurations/core/v1"
	metav1 "k8s.io/client-go/applyconfigurations/meta/v1"
)

// shape is a kind of object at one size. Every object is applied by the one manager "gitops".
type shape struct {
	collection string
	// plural is the name of the CRD that a custom resource needs.
	plural   string
	manifest func(name string) []byte
}

var (
	smallest = deployment(1, 0)
	usual    = deployment(3, 20)
	large    = deployment(6, 100)
	tenfold  = deployment(30, 20)
)

func deployment(containers, variables int) shape {
	return shape{collection: "/apis/apps/v1/namespaces/default/deployments", manifest: func(name string) []byte {
		pod := corev1.PodSpec()
		for c := range containers {
			container := corev1.Container().WithName(fmt.Sprint("container-", c)).WithImage("example.com/app:1")
			for v := range variables {
				container.WithEnv(corev1.EnvVar().WithName(fmt.Sprint("SETTING_", v)).WithValue(fmt.Sprint("value-", v)))
			}
			pod.WithContainers(container)
		}
		labels := map[string]string{"app": name}
		return encode(appsv1.Deployment(name, "default").WithSpec(appsv1.DeploymentSpec().
			WithReplicas(1).
			WithSelector(metav1.LabelSelector().WithMatchLabels(labels)).
			WithTemplate(corev1.PodTemplateSpec().WithLabels(labels).WithSpec(pod))))
	}}
}

type item struct {
	Name  string `json:"name"`
	Value string `json:"value"`
}

func custom(plural string, length int) shape {
	items := make([]item, length)
	for i := range items {
		items[i] = item{Name: fmt.Sprint("item-", i), Value: fmt.Sprint("value-", i)}
	}
	return shape{collection: "/apis/bench.example.com/v1/namespaces/default/" + plural, plural: plural, manifest: func(name string) []byte {
		return fmt.Appendf(nil, `{"apiVersion":"bench.example.com/v1","kind":"K%s","metadata":{"name":%q},"spec":{"replicas":1,"items":%s}}`,
			plural, name, encode(items))
	}}
}

const definition = `
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: %[1]s.bench.example.com}
spec:
  group: bench.example.com
  scope: Namespaced
  names: {plural: %[1]s, kind: K%[1]s}
  versions:
  - name: v1
    served: true
    storage: true
    subresources:
      status: {}
      scale: {specReplicasPath: .spec.replicas, statusReplicasPath: .status.replicas}
    schema:
      openAPIV3Schema:
        type: object
        properties:
          status: {type: object, properties: {replicas: {type: integer}}}
          spec:
            type: object
            properties:
              replicas: {type: integer}
              items:
                type: array
                x-kubernetes-list-type: map
                x-kubernetes-list-map-keys: [name]
                items:
                  type: object
                  required: [name]
                  properties: {name: {type: string}, value: {type: string}}
`

// install makes the server serve the shape's kind.
func (s shape) install(ctx context.Context, on *server) error {
	if s.plural == "" {
		return nil
	}
	path := "/apis/apiextensions.k8s.io/v1/customresourcedefinitions/" + s.plural + ".bench.example.com"
	if err := on.do(ctx, apply(path, "gitops", fmt.Appendf(nil, definition, s.plural))); err != nil {
		return err
	}
	return on.await(ctx, call{method: http.MethodGet, path: s.collection})
}

// object is the nth object of a shape.
type object struct {
	shape
	name string
}

func (s shape) object(n int) object { return object{shape: s, name: fmt.Sprint("object-", n)} }

func (o object) path() string { return o.collection + "/" + o.name }

func (o object) create() call { return apply(o.path(), "gitops", o.manifest(o.name)) }

func (o object) untrack() call {
	return call{method: http.MethodPatch, path: o.path(), patch: types.MergePatchType, body: []byte(`{"metadata":{"managedFields":[{}]}}`)}
}

func (o object) scale(replicas int) []byte {
	return fmt.Appendf(nil, `{"apiVersion":"autoscaling/v1","kind":"Scale","metadata":{"name":%q},"spec":{"replicas":%d}}`, o.name, replicas)
}

func apply(path, manager string, body []byte) call {
	return call{method: http.MethodPatch, path: path, patch: types.ApplyYAMLPatchType, manager: manager, body: body}
}

// encode is for values that always have an encoding.
func encode[T any](value T) []byte {
	data, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return data
}
