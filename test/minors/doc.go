// Package minors tests what concerns more than one minor release of Kubernetes, or one that is not the default:
// an upgrade through all of them, and what a newer one adds to every request. Run it with "make test-minors".
package minors
