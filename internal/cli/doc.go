// Package cli is the truescale command.
//
// root.go turns errors into exit codes. up.go runs a local cluster, with the programs that
// installation.go finds, and welcome.go tells the user what to try on it. The check command has a
// package of its own.
package cli
