package builtin

import (
	"context"

	"k8s.io/apimachinery/pkg/api/operation"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/apiserver/pkg/registry/rest"
)

type declarativeStrategy interface {
	rest.RESTUpdateStrategy
	rest.DeclarativeValidationStrategy
}

// scaleStrategy is the main resource's strategy, for updates that leave the pod template as it is.
//
// Declarative validation skips a field that has not changed, but finds that out by converting both
// templates and comparing them by reflection: an eighth of a write to a large Deployment. Two absent
// templates are just as equal. The hand-written validation still sees the whole object.
type scaleStrategy struct {
	declarativeStrategy
	withoutPods func(runtime.Object) runtime.Object
}

func (k kind) scaleStrategy(main rest.RESTUpdateStrategy) rest.RESTUpdateStrategy {
	if declarative, ok := main.(declarativeStrategy); ok {
		return scaleStrategy{declarativeStrategy: declarative, withoutPods: k.withoutPods}
	}
	return main
}

func (s scaleStrategy) ValidateDeclaratively(ctx context.Context, obj, old runtime.Object, errs field.ErrorList,
	op operation.Type, config rest.DeclarativeValidationConfig) field.ErrorList {
	return s.declarativeStrategy.ValidateDeclaratively(ctx, s.withoutPods(obj), s.withoutPods(old), errs, op, config)
}
