package scale

import (
	"context"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apiserver/pkg/admission"
	auditinternal "k8s.io/apiserver/pkg/apis/audit"
	"k8s.io/apiserver/pkg/audit"
	scalehandlers "k8s.io/apiserver/pkg/endpoints/handlers/scale"
	"k8s.io/apiserver/pkg/endpoints/request"
	"k8s.io/apiserver/pkg/registry/rest"
	"k8s.io/apiserver/pkg/util/dryrun"
)

// admittingStore validates a write to the scale subresource also as if it were an update of the main resource.
type admittingStore struct {
	scalehandlers.Store
	validator admission.ValidationInterface
	// objects creates and converts parents, and knows their equivalent versions.
	objects  admission.ObjectInterfaces
	kind     schema.GroupVersionKind
	resource schema.GroupVersionResource
}

// Update implements rest.Updater. The parent is validated once its Scale has been.
func (s admittingStore) Update(ctx context.Context, name string, update rest.UpdatedObjectInfo, validateCreate rest.ValidateObjectFunc,
	validate rest.ValidateObjectUpdateFunc, allowCreate bool, options *metav1.UpdateOptions) (runtime.Object, bool, error) {
	validateBoth := func(ctx context.Context, next, live runtime.Object) error {
		if err := validate(ctx, next, live); err != nil {
			return err
		}
		return s.validateParent(ctx, next, live, options)
	}
	return s.Store.Update(ctx, name, update, validateCreate, validateBoth, allowCreate, options)
}

func (s admittingStore) validateParent(ctx context.Context, next, live runtime.Object, options *metav1.UpdateOptions) error {
	if !s.validator.Handles(admission.Update) {
		return nil
	}
	parent, err := meta.Accessor(live)
	if err != nil {
		return err
	}
	user, _ := request.UserFrom(ctx)
	attributes := admission.NewAttributesRecord(next, live, s.kind, parent.GetNamespace(), parent.GetName(),
		s.resource, "", admission.Update, options, dryrun.IsDryRun(options.DryRun), user)
	return s.validator.Validate(ctx, auditedAttributes{Attributes: attributes, ctx: ctx}, s.objects)
}

// parentAnnotationPrefix sets an audit annotation about the parent apart from one about the Scale.
const parentAnnotationPrefix = "parent."

// auditedAttributes puts the annotations of the parent's admission into the request's audit event.
//
// An event keeps only the first value of each key, and the Scale's admission has come first. It may have
// used the same key: all policies share one for their failures, and a policy or webhook that matches both
// the resource and its subresource is asked twice. The parent's value then gets a key of its own.
type auditedAttributes struct {
	admission.Attributes
	ctx context.Context
}

// AddAnnotation implements admission.Attributes.
func (a auditedAttributes) AddAnnotation(key, value string) error {
	return a.AddAnnotationWithLevel(key, value, auditinternal.LevelMetadata)
}

// AddAnnotationWithLevel implements admission.Attributes.
func (a auditedAttributes) AddAnnotationWithLevel(key, value string, level auditinternal.Level) error {
	if err := a.Attributes.AddAnnotationWithLevel(key, value, level); err != nil {
		return err
	}
	event := audit.AuditContextFrom(a.ctx)
	if event == nil || event.GetEventLevel().Less(level) {
		return nil
	}
	if taken, ok := event.GetEventAnnotation(key); ok && taken != value {
		key = parentAnnotationPrefix + key
	}
	audit.AddAuditAnnotation(a.ctx, key, value)
	return nil
}
