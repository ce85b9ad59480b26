// Package plugin is `kubectl replicas`.
//
// Each subcommand has a file: owners.go, set.go, handover.go, release.go and shift.go. They share a
// session (the connection and the console), a selection (kubectl's ways to name objects, resolved to
// targets), and the output formats. report.go gathers who owns a count, and advice.go judges from that
// what the next deploy would do. Scaling and waiting are the work of pkg/client.
//
// Every line for people goes through the console, which escapes what a terminal would act on. Every error
// ends in exit.go, which gives it one line and an exit code.
package plugin
