// Package compatibility checks that what earlier releases stored still opens, and that a program or script
// that follows the manual of the last release still works. Run it with hack/verify-compatibility.
//
// testdata/promises.txt has one fact a line about the names in that manual: Go declarations, commands, flags,
// feature gates, metrics, exit codes and JSON fields. Each must hold today, unless CHANGELOG.md declares
// that it no longer does. The other files in testdata are data folders that releases wrote.
//
// hack/update-compatibility records a release.
package compatibility
