package storage

import (
	"k8s.io/apimachinery/pkg/util/managedfields/scalefieldmanager"
	scalehandlers "k8s.io/apiserver/pkg/endpoints/handlers/scale"
	"k8s.io/kubernetes/pkg/apis/autoscaling"
	api "k8s.io/kubernetes/pkg/apis/core"
	"k8s.io/kubernetes/pkg/registry/scale"
)

var _ scalehandlers.Describer = &ScaleREST{}

// DescribeScale implements scalehandlers.Describer.
func (r *ScaleREST) DescribeScale(config scalefieldmanager.Config) (scalehandlers.Resource, scalehandlers.WriteOptions, error) {
	return scale.Workload[*api.ReplicationController]{
		Store:       r.store,
		Subresource: r,
		// Defaulting has set the pointer in every stored object.
		Replicas: func(rc *api.ReplicationController) *int32 { return rc.Spec.Replicas },
		ToScale:  func(rc *api.ReplicationController) (*autoscaling.Scale, error) { return scaleFromRC(rc), nil },
	}.Describe(config)
}
