package storage

import (
	"k8s.io/apimachinery/pkg/util/managedfields/scalefieldmanager"
	scalehandlers "k8s.io/apiserver/pkg/endpoints/handlers/scale"
	"k8s.io/kubernetes/pkg/apis/apps"
	"k8s.io/kubernetes/pkg/registry/scale"
)

var _ scalehandlers.Describer = &ScaleREST{}

// DescribeScale implements scalehandlers.Describer.
func (r *ScaleREST) DescribeScale(config scalefieldmanager.Config) (scalehandlers.Resource, scalehandlers.WriteOptions, error) {
	return scale.Workload[*apps.Deployment]{
		Store:       r.store,
		Subresource: r,
		Replicas:    func(workload *apps.Deployment) *int32 { return &workload.Spec.Replicas },
		ToScale:     scaleFromDeployment,
	}.Describe(config)
}
