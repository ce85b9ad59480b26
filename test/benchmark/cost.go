package main

import (
	"bytes"
	"context"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"time"

	"golang.org/x/sync/errgroup"
)

// usualCount is how many objects a row's requests go round.
const usualCount = 20

// work is the request that a row repeats. n is new each time, so that no write is a no-op.
type work func(o object, n int) call

func putScale(o object, n int) call {
	return call{method: http.MethodPut, path: o.path() + "/scale", manager: "autoscaler", body: o.scale(n)}
}

func applyScale(o object, n int) call { return apply(o.path()+"/scale", "autoscaler", o.scale(n)) }

func get(o object, _ int) call { return call{method: http.MethodGet, path: o.path()} }

// applyMain changes the count, which is the most that an apply makes the guard against resets do.
func applyMain(o object, n int) call {
	c := o.create()
	c.body = bytes.Replace(c.body, []byte(`"replicas":1`), fmt.Appendf(nil, `"replicas":%d`, n), 1)
	return c
}

// cost measures the server's CPU time for each request of one client.
type cost struct {
	name  string
	shape shape
	work  work
	goal  target
	// objects defaults to usualCount.
	objects int
	// floor strips the managedFields on our server, and leaves them on stock.
	floor bool
}

func costRows() []row {
	bare, listed, same := custom("bares", 0), custom("listeds", 60), target{atMost: 1.03}
	var rows []row
	for _, c := range []cost{
		{name: "usual Deployment, PUT", shape: usual, work: putScale, goal: target{atMost: 0.7}},
		{name: "usual Deployment, apply", shape: usual, work: applyScale, goal: target{atMost: 0.7}},
		{name: "large Deployment, PUT", shape: large, work: putScale, goal: target{atMost: 0.45}},
		{name: "large Deployment, apply", shape: large, work: applyScale, goal: target{atMost: 0.45}},
		{name: "custom resource of 60 items, PUT", shape: listed, work: putScale, goal: target{atMost: 0.75}},
		{name: "smallest Deployment, PUT", shape: smallest, work: putScale, goal: same},
		{name: "smallest Deployment, apply", shape: smallest, work: applyScale, goal: same},
		{name: "smallest custom resource, PUT", shape: bare, work: putScale, goal: same},
		{name: "not /scale: GET a Deployment", shape: smallest, work: get, goal: same},
		{name: "not /scale: apply a Deployment", shape: usual, work: applyMain, goal: same},
		{name: "not /scale: apply a custom resource", shape: bare, work: applyMain, goal: same},
		{name: "floor: usual Deployment, PUT", shape: usual, work: putScale, floor: true},
		{name: "floor: large Deployment, PUT", shape: large, work: putScale, floor: true},
		{name: "floor: custom resource of 60 items, PUT", shape: listed, work: putScale, floor: true},
		{name: "10 times the size, PUT", shape: tenfold, work: putScale},
		{name: "10 times the count, PUT", shape: usual, work: putScale, objects: 10 * usualCount},
		{name: "10 times the size and count, PUT", shape: tenfold, work: putScale, objects: 10 * usualCount},
	} {
		rows = append(rows, row{name: c.name, run: c.run})
	}
	return rows
}

// load is one client on one server.
type load struct {
	cost
	on   *server
	sent int
}

func (l *load) prepare(ctx context.Context, untracked bool) error {
	if err := l.shape.install(ctx, l.on); err != nil {
		return err
	}
	for n := range l.objects {
		o := l.shape.object(n)
		calls := []call{o.create()}
		if untracked {
			calls = append(calls, o.untrack())
		}
		if err := l.on.do(ctx, calls...); err != nil {
			return err
		}
	}
	// The first write to each object takes the count from gitops.
	return l.send(ctx, l.objects)
}

func (l *load) send(ctx context.Context, requests int) error {
	for range requests {
		l.sent++
		if err := l.on.do(ctx, l.work(l.shape.object(l.sent%l.objects), l.sent+1)); err != nil {
			return err
		}
	}
	return nil
}

// sendFor returns how many requests it sent.
func (l *load) sendFor(ctx context.Context, duration time.Duration) (int, error) {
	before := l.sent
	for start := time.Now(); time.Since(start) < duration; {
		if err := l.send(ctx, 1); err != nil {
			return 0, err
		}
	}
	return l.sent - before, nil
}

func (c cost) run(ctx context.Context, s settings) error {
	if c.objects == 0 {
		c.objects = usualCount
	}
	return withServers(ctx, func(servers [2]*server) error {
		var loads [2]*load
		for which, on := range servers {
			loads[which] = &load{cost: c, on: on}
			if err := loads[which].prepare(ctx, c.floor && which == ours); err != nil {
				return err
			}
		}
		// Both get the same number of requests, so that their watch caches and heaps grow alike.
		warmUp, err := loads[stock].sendFor(ctx, 3*s.turn)
		if err != nil {
			return err
		}
		if err := loads[ours].send(ctx, warmUp); err != nil {
			return err
		}

		var milliseconds samples
		for range s.rounds {
			if err := measureRound(ctx, loads, warmUp/3+1, &milliseconds); err != nil {
				return err
			}
		}
		milliseconds.print(c.name, "%.2f ms", c.goal)
		return profile(ctx, loads, s.profiles)
	})
}

// measureRound has the servers take many short turns. Each is charged for the whole round, so that the
// garbage collection and watch events which trail a turn are counted.
func measureRound(ctx context.Context, loads [2]*load, requests int, milliseconds *samples) error {
	const turns = 10
	each := requests/turns + 1
	var cpu [2]float64
	readCPU := func(sign float64) error {
		for which, l := range loads {
			stat, err := l.on.stat()
			if err != nil {
				return err
			}
			cpu[which] += sign * stat.CPUTime()
		}
		return nil
	}

	if err := readCPU(-1); err != nil {
		return err
	}
	for turn := range turns {
		for _, which := range inTurns(turn) {
			if err := loads[which].send(ctx, each); err != nil {
				return err
			}
		}
	}
	if err := readCPU(+1); err != nil {
		return err
	}
	for which, seconds := range cpu {
		milliseconds.add(which, 1000*seconds/float64(turns*each))
	}
	return nil
}

var notInFileName = regexp.MustCompile(`\W+`)

// profile runs after the measurement, which it would disturb.
func profile(ctx context.Context, loads [2]*load, folder string) error {
	if folder == "" {
		return nil
	}
	if err := os.MkdirAll(folder, 0o755); err != nil {
		return err
	}
	const seconds = 10
	for which, l := range loads {
		var group errgroup.Group
		group.Go(func() error {
			_, err := l.sendFor(ctx, seconds*time.Second)
			return err
		})
		group.Go(func() error {
			data, err := l.on.send(ctx, call{method: http.MethodGet, path: "/debug/pprof/profile", params: map[string]string{"seconds": fmt.Sprint(seconds)}})
			if err != nil {
				return err
			}
			name := notInFileName.ReplaceAllString(l.name+" "+serverNames[which], "-") + ".pprof"
			return os.WriteFile(filepath.Join(folder, name), data, 0o644)
		})
		if err := group.Wait(); err != nil {
			return err
		}
	}
	return nil
}
