package managed

import (
	"reflect"

	"k8s.io/client-go/rest"
)

// Config returns a copy of config whose clients get managedFields with every object. A program may have opted out
// of them, and every field would then seem to have no owner.
func Config(config *rest.Config) *rest.Config {
	config = rest.CopyConfig(config)
	// client-go has this field since 0.38, and the library also builds with older releases.
	if drop := reflect.ValueOf(config).Elem().FieldByName("DropManagedFields"); drop.IsValid() {
		drop.SetBool(false)
	}
	return config
}
