// Package framework holds what the integration test packages share. A package declares the
// environments that its tests have in common, and each test takes a namespace in one:
//
//	var server = framework.Shared(testenv.Options{})
//
//	func TestMain(m *testing.M) { framework.Main(m) }
//
//	func TestSomething(t *testing.T) {
//		env := server.Get(t)
//		namespace := framework.Namespace(t, env)
//		...
//	}
package framework
