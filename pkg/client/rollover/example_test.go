package rollover_test

import (
	"context"
	"fmt"
	"log"

	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/truescale/truescale/pkg/client/rollover"
	"github.com/truescale/truescale/pkg/client/scaling"
)

// Replace blue's pods with green's, one at a time, and never have fewer available than at the start. If the
// program is interrupted, running it again finishes the job.
func Example() {
	var blue, green *scaling.Workload // from scaling.Client.Find
	ctx := context.Background()

	plan, err := rollover.NewPlan(ctx, blue, green, rollover.Options{
		MaxSurge:       new(intstr.FromInt32(1)),
		MaxUnavailable: new(intstr.FromInt32(0)),
	})
	if err != nil {
		log.Fatal(err)
	}
	err = plan.Run(ctx, rollover.RunOptions{
		FailOnBlocker: true,
		OnStep:        func(s rollover.Step) { fmt.Printf("%s: %d -> %d\n", s.Workload, s.From, s.To) },
	})
	if err != nil {
		log.Fatal(err)
	}
}
