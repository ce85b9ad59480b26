package testenv_test

import (
	"context"
	"fmt"
	"log"

	"github.com/truescale/truescale/pkg/testenv"
)

// A whole cluster, on which a Deployment becomes available. Inside a test, use Start instead.
func ExampleNew() {
	ctx := context.Background()
	env, err := testenv.New(ctx, testenv.Options{Controllers: true, Nodes: 2})
	if err != nil {
		log.Fatal(err)
	}
	for _, args := range [][]string{
		{"create", "deployment", "web", "--image=nginx", "--replicas=3"},
		{"rollout", "status", "deployment/web"},
	} {
		out, err := env.Kubectl(ctx, args...).CombinedOutput()
		fmt.Println(string(out), err)
	}
	if err := env.Stop(); err != nil {
		log.Fatal(err)
	}
}
