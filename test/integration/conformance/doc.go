// Package conformance tests the /scale guarantees, and the checker that judges
// them, against real servers.
//
// One row runs with -run 'TestScenarios/^07', and one of its cases with
// -run 'TestScenarios/^07/cr-plain/apply'.
package conformance
