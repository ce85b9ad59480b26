// Package plugin is the command line of `kubectl replicas`. It parses arguments and prints results. The
// work itself is done by the packages of pkg/client.
//
// Each subcommand has a file, such as owners.go, with an options struct that follows kubectl's pattern of
// Complete, Validate and Run. The subcommands share these parts:
//
//   - A session holds kubectl's connection flags, the clients and the console.
//   - A selection holds kubectl's flags for naming objects. resolve.go turns it into targets, one for each
//     workload.
//   - countOptions holds the flags and the wait of set, hold and resume.
//   - A report says who owns one workload's replica count. table.go and output.go print it.
//   - The console writes to the command's IOStreams, and escapes characters that a terminal would act on.
//   - exit.go prints each error on one line, and chooses the exit code.
package plugin
