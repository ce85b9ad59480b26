package main

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	"golang.org/x/sync/errgroup"
	resourcev1 "k8s.io/api/resource/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
)

const (
	writers      = 16
	reservations = 300
)

func init() {
	register(section{name: "writers", run: runWriters})
	register(section{name: "reservations", run: runReservations})
}

func runWriters(ctx context.Context, s settings) error {
	return withServers(ctx, func(servers [2]*server) error {
		o := usual.object(0)
		for _, on := range servers {
			if err := on.do(ctx, o.create()); err != nil {
				return err
			}
		}
		var rates samples
		var counter atomic.Int32
		for round := range s.rounds {
			for _, which := range inTurns(round) {
				rate, err := writeTogether(ctx, servers[which], o, &counter, 2*s.turn)
				if err != nil {
					return err
				}
				rates.add(which, rate)
			}
		}
		printRatioHeader("Writes a second")
		rates.print(fmt.Sprintf("%d writers on the `/scale` of one usual Deployment", writers), "%.0f", target{atLeast: 3})
		return nil
	})
}

// writeTogether returns the number of writes a second. It counts only those that were answered while
// all the writers were still at work.
func writeTogether(ctx context.Context, on *server, o object, counter *atomic.Int32, duration time.Duration) (float64, error) {
	var group errgroup.Group
	var stored atomic.Int32
	end := time.Now().Add(duration)
	for range writers {
		group.Go(func() error {
			for time.Now().Before(end) {
				if err := on.do(ctx, putScale(o, int(counter.Add(1)))); err != nil {
					return err
				}
				if time.Now().Before(end) {
					stored.Add(1)
				}
			}
			return nil
		})
	}
	err := group.Wait()
	return float64(stored.Load()) / duration.Seconds(), err
}

const (
	claimPath = "/apis/resource.k8s.io/v1/namespaces/default/resourceclaims/shared"
	claim     = `{"apiVersion":"resource.k8s.io/v1","kind":"ResourceClaim","metadata":{"name":"shared"},
		"spec":{"devices":{"requests":[{"name":"gpu","exactly":{"deviceClassName":"gpu"}}]}}}`
	allocation = `{"status":{"allocation":{"devices":{"results":[{"request":"gpu","driver":"gpu.example.com","pool":"pool","device":"gpu-0"}]}}}}`
)

func patchClaimStatus(body string) call {
	return call{method: http.MethodPatch, path: claimPath + "/status", patch: types.StrategicMergePatchType, manager: "scheduler", body: []byte(body)}
}

// runReservations has only one round, because our server must give the same answers every time, and the
// stock one takes half a minute.
func runReservations(ctx context.Context, _ settings) error {
	printHeader(fmt.Sprintf("%d simultaneous adds to one `reservedFor`", reservations), "Accepted", "Refused as full", "Timed out", "Stored", "Time", "Target")
	for which, name := range serverNames {
		err := withServer(ctx, which, func(on *server) error {
			if err := on.do(ctx, apply(claimPath, "gitops", []byte(claim)), patchClaimStatus(allocation)); err != nil {
				return err
			}
			start := time.Now()
			accepted, refused, timedOut, err := reserveTogether(ctx, on)
			elapsed := time.Since(start)
			if err != nil {
				return err
			}
			data, err := on.send(ctx, get(claimPath))
			if err != nil {
				return err
			}
			var stored resourcev1.ResourceClaim
			if err := json.Unmarshal(data, &stored); err != nil {
				return err
			}

			goal := ""
			if full := resourcev1.ResourceClaimReservedForMaxSize; which == ours {
				goal = verdict(fmt.Sprintf("exactly %d and %d", full, reservations-full), accepted == full && refused == reservations-full)
			}
			printRow(name, fmt.Sprint(accepted), fmt.Sprint(refused), fmt.Sprint(timedOut), fmt.Sprint(len(stored.Status.ReservedFor)),
				fmt.Sprintf("%.1f s", elapsed.Seconds()), goal)
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func reserveTogether(ctx context.Context, on *server) (accepted, refused, timedOut int, err error) {
	answers := make([]error, reservations)
	var group sync.WaitGroup
	for n := range answers {
		group.Go(func() {
			answers[n] = on.do(ctx, patchClaimStatus(fmt.Sprintf(`{"status":{"reservedFor":[{"resource":"pods","name":"pod-%[1]d","uid":"uid-%[1]d"}]}}`, n)))
		})
	}
	group.Wait()

	for _, answer := range answers {
		switch {
		case answer == nil:
			accepted++
		case apierrors.IsInvalid(answer):
			refused++
		case isTimeout(answer):
			timedOut++
		default:
			return 0, 0, 0, answer
		}
	}
	return accepted, refused, timedOut, nil
}

// isTimeout also knows a timeout of etcd, which the server passes on as a 500 with etcd's message.
func isTimeout(err error) bool {
	return apierrors.IsTimeout(err) || apierrors.IsServerTimeout(err) || strings.Contains(err.Error(), rpctypes.ErrTimeout.Error())
}
