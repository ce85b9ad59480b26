// Package robustness tests the real server while processes are killed, under load, and with malformed
// requests.
//
// The fault test first records a run, and checks the record afterwards. faults_test.go lists the phases
// of a run, traffic_test.go chooses the requests, client_test.go sends them and records the responses,
// and revisions_test.go reads what was stored. Package history checks the record.
//
// By default every test is short enough for CI. With TRUESCALE_SLOW=1 in the environment, the tests
// with "Sweep" in their name run at full size. The flags, after -args, are:
//
//	-seed N        other requests
//	-server PATH   another kube-apiserver binary, such as one built with -race
//
// # Faults
//
// Two API servers share one etcd. Several writers apply and scale a Deployment and a custom resource through both.
// In each round, writes time out inside the server, the CRD changes, a server is killed, and etcd is killed. The
// guarantees are those of package history. A request of unknown outcome may take effect once at any later time, or
// never. A race report or a recovered panic in a server's log fails the run. SIGKILL does not empty the kernel's page
// cache, so this is no test of a power cut. Nor does it test network partitions.
//
// To see the test catch a real fault, give it the stock server:
//
//	TRUESCALE_SLOW=1 go test ./test/robustness -run TestSlowFaults -args -rounds 1 -server $PWD/_output/stock/kube-apiserver
//
// # Leaks
//
// CRDs are created, scaled and deleted. Stock keeps the metrics of every CRD that it has served, so the growth of
// our heap is compared with that of a stock server under the same load.
//
// # Bodies
//
// Any body must get a 4xx and change nothing, or get a 200 and store the count that the test itself decodes from it.
// "make test" runs the seed inputs. To fuzz, compile the tests first, because "go test -fuzz" would instrument the
// client libraries, whose coverage says nothing about a server in another process:
//
//	go test -c -o _output/robustness.test ./test/robustness
//	cd test/robustness
//	../../_output/robustness.test -test.run '^$' -test.fuzz FuzzScaleBody -test.fuzztime 2m \
//		-test.parallel 1 -test.fuzzcachedir ../../_output/fuzz
package robustness
