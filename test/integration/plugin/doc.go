// Package plugin tests `kubectl replicas` as people run it: through the real kubectl, against real servers
// and controllers. After a deliberate change of its output, rewrite the transcripts in testdata with
//
//	go test ./test/integration/plugin -update
package plugin
