package plugin

import "runtime/debug"

// linkedVersion is set by the linker in a build from a checkout, for which Go records no version of this module.
var linkedVersion string

// version returns the release of the plugin, such as v0.2.0.
func version() string {
	if info, ok := debug.ReadBuildInfo(); ok && linkedVersion == "" {
		return info.Main.Version
	}
	return linkedVersion
}
