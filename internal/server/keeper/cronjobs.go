package keeper

import (
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/managedfields/scalefieldmanager"
	"k8s.io/kubernetes/pkg/apis/batch"
	"k8s.io/utils/ptr"

	"github.com/truescale/truescale/pkg/client/replicacount"
)

// cronJobs have no replica count, but can be held. The keeper then reads one that is suspended as 0, and any other as 1.
var cronJobs = &scalable{field: replicacount.Schema{}.Field(suspension{}.Path()), count: suspension{}}

type suspension struct{}

var _ scalefieldmanager.Count = suspension{}

func (suspension) Path() []string { return []string{"spec", "suspend"} }

func (suspension) Get(obj runtime.Object) (*int32, error) {
	if ptr.Deref(obj.(*batch.CronJob).Spec.Suspend, false) {
		return new(int32(0)), nil
	}
	return new(int32(1)), nil
}

func (suspension) Set(obj runtime.Object, replicas int32) error {
	obj.(*batch.CronJob).Spec.Suspend = new(replicas == 0)
	return nil
}

func (s suspension) Copy(to, from runtime.Object) error {
	replicas, err := s.Get(from)
	if err != nil {
		return err
	}
	return s.Set(to, *replicas)
}
