package scaling

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/truescale/truescale/pkg/client/scaling"
	"github.com/truescale/truescale/pkg/testenv"
	"github.com/truescale/truescale/test/integration/framework"
	"github.com/truescale/truescale/test/integration/scaling/fixture"
)

// One story for each kind, with the two traps in which kubectl scale reports success: new pods that are
// not ready, and old pods that still terminate.
func TestGoalsSweep(t *testing.T) {
	t.Parallel()
	for _, kind := range builtInKinds {
		t.Run(kind.Name, func(t *testing.T) {
			if kind.Name == "ReplicaSet" || kind.Name == "StatefulSet" {
				framework.SlowOnly(t)
			}
			fixture.OnBoth(t, func(t *testing.T, s *fixture.Scene) {
				manifest := kind.Manifest("web", 0).WithPodAnnotation(testenv.HoldUnreadyAnnotation, "true").
					WithPodAnnotation(testenv.TerminationDelayAnnotation, "1h")
				s.Apply(manifest)
				w := find(s, kind, "web")
				await := func(change scaling.Change, goal scaling.Goal) scaling.Status {
					status, err := w.Wait(s.Ctx, change, scaling.WaitOptions{Goal: goal, PollInterval: poll, FailOnBlocker: true})
					require.NoError(t, err)
					return status
				}

				up := scale(s, w, 1)
				assert.EqualValues(t, 1, await(up, scaling.Counted).Counted)
				timeout := requireErrorAs[*scaling.TimeoutError](t, waitUntil(s, w, up, scaling.Available, blockedBy("NotReady")))
				require.ErrorIs(t, timeout, context.DeadlineExceeded)
				assert.Regexp(t, `/web: timed out after \w+ with 0 of 1 replicas available: pod web-\S+ is not ready$`, timeout.Error())
				s.AnnotatePods(testenv.HoldUnreadyAnnotation, "")
				assert.EqualValues(t, 1, await(up, settled).Available)

				down := scale(s, w, 0)
				timeout = requireErrorAs[*scaling.TimeoutError](t, waitUntil(s, w, down, scaling.OldPodsGone, blockedBy("Terminating")))
				assert.EqualValues(t, 1, timeout.Last.OldPods)
				s.AnnotatePods(testenv.TerminationDelayAnnotation, "")
				await(down, settled)
				assert.Empty(t, s.UnfinishedPods())
			})
		})
	}
}

func TestSuperseded(t *testing.T) {
	fixture.OnBoth(t, func(t *testing.T, s *fixture.Scene) {
		for _, kind := range []fixture.Kind{fixture.Deployment, fixture.Widget} {
			manifest := kind.Manifest("web", 1)
			if kind.Name == "Deployment" {
				manifest.WithPodAnnotation(testenv.HoldUnreadyAnnotation, "true")
			}
			s.Apply(manifest)
			w := find(s, kind, "web")
			rival := once(func() { s.ScaleAs(kind, "web", "rival", 1) })
			_, err := w.Wait(s.Ctx, scale(s, w, 2), scaling.WaitOptions{Goal: scaling.Available, StatusGrace: time.Hour, Progress: rival})
			assert.Equal(t, &scaling.SupersededError{Workload: w.String(), Wanted: 2, Actual: 1, By: []string{"rival"}}, err)
			require.EqualError(t, err, w.String()+`: "rival" changed the count from 2 to 1`)
		}
	})
}

// Stock records no owner for a count of 0.
func TestSupersededByZero(t *testing.T) {
	fixture.OnBoth(t, func(t *testing.T, s *fixture.Scene) {
		s.Apply(fixture.Widget.Manifest("web", 1))
		w := find(s, fixture.Widget, "web")
		change := scale(s, w, 2)
		s.ScaleAs(fixture.Widget, "web", "rival", 0)
		_, err := w.Wait(s.Ctx, change, scaling.WaitOptions{})
		writer := map[bool]string{false: `"rival"`, true: "another writer"}[s.IsStock]
		require.EqualError(t, err, "widget.example.com/web: "+writer+" changed the count from 2 to 0")
	})
}

func TestDeletedOrReplaced(t *testing.T) {
	fixture.OnBoth(t, func(t *testing.T, s *fixture.Scene) {
		kind := fixture.Widget
		for name, manifest := range map[string]fixture.Object{
			"deleted":    kind.Manifest("deleted", 1),
			"finalizing": kind.Manifest("finalizing", 1).With([]any{"example.com/hold"}, "metadata", "finalizers"),
		} {
			s.Apply(manifest)
			w := find(s, kind, name)
			_, err := w.Wait(s.Ctx, scale(s, w, 2), scaling.WaitOptions{StatusGrace: time.Hour, Progress: once(func() { s.Delete(kind, name) })})
			assert.Equal(t, &scaling.DeletedError{Workload: w.String(), Terminating: name == "finalizing"}, err)
			assert.Equal(t, name == "deleted", apierrors.IsNotFound(err), name)
		}

		// The successor has met the goal, which must not count.
		s.Apply(kind.Manifest("replaced", 1))
		w := find(s, kind, "replaced")
		change := scale(s, w, 2)
		s.Delete(kind, "replaced")
		s.Apply(kind.Manifest("replaced", 2))
		s.Report(kind, "replaced", `{"size":2}`)
		_, err := w.Wait(s.Ctx, change, scaling.WaitOptions{})
		assert.Equal(t, &scaling.DeletedError{Workload: w.String(), Replaced: true}, err)
		assert.True(t, apierrors.IsConflict(err))
	})
}

// The poll interval is an hour, and the pods become ready only after a read, so only the watch can end this wait.
func TestWatchesWhereItMay(t *testing.T) {
	s := fixture.New(t, fixture.Either)
	s.Apply(fixture.Deployment.Manifest("web", 0).WithPodAnnotation(testenv.HoldUnreadyAnnotation, "true"))
	w := find(s, fixture.Deployment, "web")
	var reported []scaling.Status
	last, err := w.Wait(s.Ctx, scale(s, w, 2), scaling.WaitOptions{Goal: settled, PollInterval: time.Hour, Progress: func(status scaling.Status) {
		reported = append(reported, status)
		if status.Counted == 2 && status.Available == 0 {
			s.AnnotatePods(testenv.HoldUnreadyAnnotation, "")
		}
	}})
	require.NoError(t, err)
	assert.Equal(t, last, reported[len(reported)-1])
	assert.Equal(t, slices.Compact(slices.Clone(reported)), reported, "a status is reported once")
	assert.Equal(t, "2 of 2 replicas available", last.String())
}

func TestOutlastsBrokenWatchesAndReads(t *testing.T) {
	s := fixture.New(t, fixture.Either)
	s.Apply(fixture.Widget.Manifest("web", 1))
	s.Report(fixture.Widget, "web", `{"size":1}`)
	change := scale(s, find(s, fixture.Widget, "web"), 2)

	var watches atomic.Int32
	var broken atomic.Bool
	w := findAs(s, framework.Intercept(s.Env.Config, func(r *http.Request, next http.RoundTripper) (*http.Response, error) {
		if !isWatch(r) {
			if broken.Load() {
				return refusal(http.StatusServiceUnavailable, "ServiceUnavailable", "restarting"), nil
			}
			return next.RoundTrip(r)
		}
		switch watches.Add(1) {
		case 1:
			return jsonResponse(http.StatusOK, `{"type":"ERROR","object":`+statusJSON(http.StatusGone, "Expired", "too old resource version")+`}`), nil
		case 2:
			broken.Store(true)
			return nil, errors.New("connection lost")
		case 3:
			return jsonResponse(http.StatusOK, ""), nil
		case 4:
			// The goal is met while no watch is open.
			s.Report(fixture.Widget, "web", `{"size":2}`)
			broken.Store(false)
		}
		return next.RoundTrip(r)
	}), fixture.Widget, "web")
	_, err := w.Wait(s.Ctx, change, scaling.WaitOptions{PollInterval: poll})
	require.NoError(t, err)
	assert.GreaterOrEqual(t, watches.Load(), int32(4))
}

func TestCancellationIsNoTimeout(t *testing.T) {
	s := fixture.New(t, fixture.Either)
	s.Apply(fixture.Widget.Manifest("web", 1))
	ctx, cancel := context.WithCancel(s.Ctx)
	defer cancel()
	_, err := find(s, fixture.Widget, "web").Wait(ctx, scaling.Change{To: 1}, scaling.WaitOptions{Progress: once(cancel)})
	require.ErrorIs(t, err, context.Canceled)
}

func TestWithRightsOnScaleAlone(t *testing.T) {
	fixture.OnBoth(t, func(t *testing.T, s *fixture.Scene) {
		s.Apply(fixture.Deployment.Manifest("web", 0))
		for i, verb := range []string{"update", "patch"} {
			w := findAs(s, s.User(verb, fixture.Right{Verbs: "get," + verb, Resource: "deployments/scale"}), fixture.Deployment, "web")
			change := scale(s, w, int32(i+1))
			status, err := w.Wait(s.Ctx, change, scaling.WaitOptions{PollInterval: poll})
			require.NoError(t, err)
			assert.Equal(t, scaling.Status{
				UID: change.UID, Desired: change.To, Counted: change.To, Available: scaling.Unknown, OldPods: scaling.Unknown,
				Unverified: true, Warning: "without the right to list pods the status cannot be checked, so the wait may end too soon",
			}, status)

			_, err = w.Wait(s.Ctx, change, scaling.WaitOptions{Goal: settled})
			assert.Equal(t, settled, requireErrorAs[*scaling.CannotTellError](t, err).Goal)
			require.ErrorContains(t, err, "the right to get deployments.apps, or to list pods")
		}
	})
}
