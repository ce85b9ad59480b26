// Package product says which release of truescale this source is.
package product

import (
	_ "embed"
	"strings"
)

// The version is in a file of its own because pkg/testenv/unstable/programs, which cannot import this
// module, reads it too when it links a program.
//
//go:embed VERSION
var versionFile string

// Version is truescale's own version, with no "v" in front.
var Version = strings.TrimSpace(versionFile)
