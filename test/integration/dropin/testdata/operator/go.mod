module example.com/operator

go 1.26.0

require (
	k8s.io/client-go v0.37.3
	sigs.k8s.io/controller-runtime v0.25.3
)
