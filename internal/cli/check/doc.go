// Package check is the command "truescale check": flags, signals and exit codes
// (command.go), progress (progress.go) and the report for people (table.go)
// around [conformance.Run].
package check
