// Package holds tests replica holds and the label truescale/autoscaler-wins, through the library and the
// plugin, on truescale's API server and on the stock one. Its matrix runs real deploy tools against them.
// docs/keeping.md sums up the results.
package holds
