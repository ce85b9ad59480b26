package main

import (
	"context"
	"fmt"
	"net/http"
	"regexp"
	"strconv"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/truescale/truescale/internal/build"
	"github.com/truescale/truescale/internal/controlplane"
)

const (
	footprintName = "5,000 Deployments and 100 CRDs"
	deployments   = 5000
	definitions   = 100
	mebibyte      = 1 << 20
)

func footprintRow() row {
	return row{name: footprintName, run: runFootprint}
}

// footprint is what the starts of both servers on the same data have shown.
type footprint struct {
	ready, heap, resident samples
}

func runFootprint(ctx context.Context, s settings) error {
	return withServer(ctx, stock, func(on *server) error {
		if err := populate(ctx, on); err != nil {
			return err
		}
		var f footprint
		for round := range s.rounds {
			for _, which := range inTurns(round) {
				if err := f.measure(ctx, on, which, 2*round+which+2); err != nil {
					return err
				}
			}
		}
		goal := target{atMost: 1.05}
		fmt.Println(footprintName)
		f.ready.print("  time to ready", "%.2f s", goal)
		f.heap.print("  live heap, every /scale in use", "%.0f MiB", goal)
		f.resident.print("  resident memory, every /scale in use", "%.0f MiB", goal)
		return nil
	})
}

func customObject(n int) object { return custom(fmt.Sprintf("c%ds", n), 60).object(0) }

func populate(ctx context.Context, on *server) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(8)
	for n := range definitions {
		group.Go(func() error {
			o := customObject(n)
			if err := o.install(ctx, on); err != nil {
				return err
			}
			return on.do(ctx, o.create())
		})
	}
	for n := range deployments {
		group.Go(func() error { return on.do(ctx, usual.object(n).create()) })
	}
	return group.Wait()
}

// measure restarts the server as ours or as stock. Memory is read once every kind has been scaled,
// since both servers build much of a custom resource's machinery on first use.
func (f *footprint) measure(ctx context.Context, on *server, which, replicas int) error {
	path, err := build.Ensure(ctx, programs[which])
	if err != nil {
		return err
	}
	on.APIServer.Stop()
	start := time.Now()
	if err := on.APIServer.Swap(ctx, controlplane.Command{Path: path}); err != nil {
		return err
	}
	f.ready.add(which, time.Since(start).Seconds())

	if err := on.await(ctx, putScale(usual.object(0), replicas)); err != nil {
		return err
	}
	for n := range definitions {
		if err := on.await(ctx, putScale(customObject(n), replicas)); err != nil {
			return err
		}
	}

	heap, err := liveHeap(ctx, on)
	if err != nil {
		return err
	}
	stat, err := on.stat()
	f.heap.add(which, heap/mebibyte)
	f.resident.add(which, float64(stat.ResidentMemory())/mebibyte)
	return err
}

var heapAlloc = regexp.MustCompile(`(?m)^# HeapAlloc = (\d+)$`)

// liveHeap collects garbage twice, since pools keep theirs for one more cycle.
func liveHeap(ctx context.Context, on *server) (float64, error) {
	collect := call{method: http.MethodGet, path: "/debug/pprof/heap", params: map[string]string{"gc": "1", "debug": "1"}}
	if err := on.do(ctx, collect); err != nil {
		return 0, err
	}
	profile, err := on.send(ctx, collect)
	if err != nil {
		return 0, err
	}
	match := heapAlloc.FindSubmatch(profile)
	if match == nil {
		return 0, fmt.Errorf("the heap profile has no line that matches %v", heapAlloc)
	}
	return strconv.ParseFloat(string(match[1]), 64)
}
