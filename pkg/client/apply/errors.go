package apply

import "errors"

// The ways in which a write fails, for [errors.Is]. The error that is returned
// also names the object. Any other refusal by the server is wrapped as it is, so
// the tests of k8s.io/apimachinery/pkg/api/errors work on it.
var (
	// ErrDeleted means that no object of that name exists.
	ErrDeleted = errors.New("the object was deleted")
	// ErrReplaced means that the name now belongs to an object with another UID.
	ErrReplaced = errors.New("the object was deleted and another has its name; read it again")
	// ErrStale means that the object changed after the read that [IfUnchanged]
	// guards.
	ErrStale = errors.New("the object changed after it was read; read it again")
	// ErrContended means that every attempt lost a race with another writer.
	ErrContended = errors.New("other writers keep changing the object; try again later")
	// ErrInvalid means that the arguments cannot be right, or do not fit the
	// resource's schema. Nothing was written.
	ErrInvalid = errors.New("invalid argument")
)
