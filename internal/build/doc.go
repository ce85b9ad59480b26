// Package build is the one place that knows how each program is built.
//
// program.go lists the programs, stamp.go gives them their version, and module.go finds the Go module
// that builds them and the folder they go to. [Ensure] brings a program up to date for make and for
// tests; [Release] builds one to ship.
package build
