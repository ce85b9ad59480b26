// Package scale tests how the /scale endpoints are attached to the server: the life cycle of a CRD,
// conversion, admission, the size limit, turns and the two guards. The rule itself is tested in the
// package conformance.
package scale
