package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/truescale/truescale/internal/build"
	"github.com/truescale/truescale/pkg/client/hold"
	"github.com/truescale/truescale/pkg/testenv/unstable/programs"
)

func init() { register(section{name: "holds", run: runHolds}) }

// deploy applies a new image and a new replica count.
func deploy(o object, n int) call {
	c := applyMain(o, n)
	c.body = bytes.Replace(c.body, []byte("app:1"), fmt.Appendf(nil, "app:%d", n), 1)
	return c
}

// deployImage applies a new image, and the same replica count.
func deployImage(o object, n int) call {
	return apply(o.path(), "gitops", bytes.Replace(o.manifest(o.name), []byte("app:1"), fmt.Appendf(nil, "app:%d", n), 1))
}

// runHolds compares two servers of one kind. Both have holds installed, and only the second has any.
func runHolds(ctx context.Context, s settings) error {
	for which, name := range serverNames {
		printHeader(name+": a deploy in the namespace", "With no hold", "With the holds", "Ratio", "Spread", "Target")
		err := withServer(ctx, which, func(without *server) error {
			return withServer(ctx, which, func(with *server) error { return measureHolds(ctx, s, which, [2]*server{without, with}) })
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func measureHolds(ctx context.Context, s settings, which int, servers [2]*server) error {
	var clients [2]*hold.Client
	err := onBoth(func(i int) (err error) {
		if clients[i], err = hold.NewForConfig(servers[i].Config); err != nil {
			return err
		}
		return clients[i].Install(ctx)
	})
	if err != nil {
		return err
	}
	held := 0
	for _, count := range []int{0, 100, 1000} {
		name := fmt.Sprint(count, " holds")
		if !s.rows.MatchString(name) {
			continue
		}
		// The rows write the Deployments before objectsPerRow.
		if err := placeHolds(ctx, servers[1], clients[1], which, objectsPerRow+held, objectsPerRow+count); err != nil {
			return err
		}
		held = count
		for _, row := range []cost{
			{name: name + " of other workloads; a new image", work: deployImage},
			{name: name + " of other workloads; a new image and count", work: deploy},
		} {
			row.shape, row.goal = usual, target{atMost: 1.3}
			if err := row.run(ctx, s, servers); err != nil {
				return err
			}
		}
	}
	return timeListing(ctx, servers[1], held)
}

// placeHolds creates and holds the Deployments in a range. On stock it runs a controller for as long as that takes.
func placeHolds(ctx context.Context, on *server, client *hold.Client, which, from, to int) (err error) {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Minute)
	stopped := make(chan error, 1)
	defer func() {
		cancel()
		err = errors.Join(err, <-stopped)
	}()
	if which == stock {
		go func() { stopped <- client.NewController(hold.ControllerOptions{LeaseNamespace: "default"}).Run(ctx) }()
	} else {
		close(stopped)
	}
	for n := from; n < to; n++ {
		o := smallest.object(n)
		manifest := fmt.Appendf(nil, `{"apiVersion":"holds.truescale/v1","kind":"ReplicaHold","metadata":{"name":%q},
			"spec":{"workload":{"group":"apps","resource":"deployments","name":%[1]q},"replicas":0,"reason":"benchmark"}}`, o.name)
		// A stock server refuses a manifest until it has heard of the controller.
		var last error
		if wait.PollUntilContextCancel(ctx, 100*time.Millisecond, true, func(ctx context.Context) (bool, error) {
			last = on.do(ctx, o.create(), apply("/apis/holds.truescale/v1/namespaces/default/replicaholds/"+o.name, "gitops", manifest))
			return last == nil, nil
		}) != nil {
			return last
		}
	}
	return wait.PollUntilContextCancel(ctx, 2*time.Second, true, func(ctx context.Context) (bool, error) {
		reports, err := client.Survey(ctx, "default")
		return !slices.ContainsFunc(reports, func(r hold.Report) bool { return r.State != hold.Held }), err
	})
}

func timeListing(ctx context.Context, on *server, holds int) error {
	plugin, err := programs.Ensure(ctx, build.Plugin)
	if err != nil {
		return err
	}
	began := time.Now()
	if output, err := exec.CommandContext(ctx, plugin, "holds", "-A", "--kubeconfig", on.Kubeconfig).CombinedOutput(); err != nil {
		return fmt.Errorf("kubectl replicas holds -A: %w: %s", err, output)
	}
	fmt.Printf("\n\"kubectl replicas holds -A\" lists %d holds in %.2f s. The target for 1,000 is 2 s.\n", holds, time.Since(began).Seconds())
	return nil
}
