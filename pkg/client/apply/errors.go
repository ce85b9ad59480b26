package apply

import (
	"errors"
	"fmt"

	"github.com/truescale/truescale/pkg/client/internal/apistatus"
)

// These are the ways in which a write fails, besides a [ConflictError]. Test for them with [errors.Is]. The error
// that is returned also names the object. Any other refusal by the server is wrapped, so the functions of
// k8s.io/apimachinery/pkg/api/errors work on it.
var (
	// ErrDeleted means that no object of that name exists. apierrors.IsNotFound is true of it.
	ErrDeleted error = apistatus.NotFound("the object was deleted")
	// ErrReplaced means that the name now belongs to an object with another UID. apierrors.IsConflict is true of it.
	ErrReplaced error = apistatus.Conflict("the object was deleted and another has its name; read it again")
	// ErrStale means that a write with [IfUnchanged] found that the object has changed since the caller read it.
	// apierrors.IsConflict is true of it.
	ErrStale error = apistatus.Conflict("the object changed after it was read; read it again")
	// ErrContended means that every attempt lost a race with another writer. apierrors.IsConflict is true of it.
	ErrContended error = apistatus.Conflict("other writers keep changing the object; try again later")
	// ErrOtherController means that [Writer.CreateOrWrite] found an object of that name that is the child of another
	// parent than the desired state names. apierrors.IsConflict is true of it.
	ErrOtherController error = apistatus.Conflict("an object of that name has another controller")
	// ErrInvalid means that the arguments cannot be right, or do not fit the resource's schema. Nothing was written.
	ErrInvalid = errors.New("invalid argument")
)

// errMisfit is an ErrInvalid that a change to the resource's CRD could explain. It is evidence that the cached
// kind is out of date.
var errMisfit = fmt.Errorf("%w", ErrInvalid)
