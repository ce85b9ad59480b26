package scaling

import (
	"context"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/client-go/rest"

	"github.com/truescale/truescale/pkg/client/rollover"
	"github.com/truescale/truescale/pkg/client/scaling"
	"github.com/truescale/truescale/pkg/testenv"
	"github.com/truescale/truescale/test/integration/framework"
	"github.com/truescale/truescale/test/integration/scaling/fixture"
)

const total = 3

// pair is the workloads "old", with all the pods, and "new".
type pair struct {
	*fixture.Scene
	from, to fixture.Kind
}

// Old pods linger, so that a deployer that does not wait for them is caught.
func newPair(s *fixture.Scene, from, to fixture.Kind) pair {
	s.Apply(to.Manifest("new", 0))
	s.Start(from.Manifest("old", total).WithPodAnnotation(testenv.TerminationDelayAnnotation, "300ms"))
	return pair{s, from, to}
}

func (p pair) run(ctx context.Context, config *rest.Config, opts rollover.Options) error {
	plan, err := rollover.NewPlan(ctx, findAs(p.Scene, config, p.from, "old"), findAs(p.Scene, config, p.to, "new"), opts)
	if err != nil {
		return err
	}
	return plan.Run(ctx, rollover.RunOptions{PollInterval: poll, FailOnBlocker: true})
}

// runOneWrite is a deployer that dies right after its first write, before it hears the answer.
func (p pair) runOneWrite(opts rollover.Options) error {
	ctx, die := context.WithCancel(p.Ctx)
	defer die()
	return p.run(ctx, framework.Intercept(p.Env.Config, func(r *http.Request, next http.RoundTripper) (*http.Response, error) {
		response, err := next.RoundTrip(r)
		if err != nil || !isWrite(r) || response.StatusCode != http.StatusOK {
			return response, err
		}
		die()
		response.Body.Close()
		return nil, context.Canceled
	}), opts)
}

func (p pair) requireCounts(old, next int) {
	p.T.Helper()
	require.Equal(p.T, []int{old, next}, []int{p.Get(p.from, "old").Count(), p.Get(p.to, "new").Count()})
}

func (p pair) requireNoRecord() {
	p.T.Helper()
	require.NotContains(p.T, p.Get(p.from, "old").GetAnnotations(), rollover.Annotation)
	require.NotContains(p.T, p.Get(p.to, "new").GetAnnotations(), rollover.Annotation)
}

func rolling(surge, unavailable int32) rollover.Options {
	return rollover.Options{MaxSurge: new(intstr.FromInt32(surge)), MaxUnavailable: new(intstr.FromInt32(unavailable))}
}

var recreate = rollover.Options{Strategy: rollover.Recreate}

func TestRolloverKeepsItsPromisesSweep(t *testing.T) {
	t.Parallel()
	rc, deployment := fixture.ReplicationController, fixture.Deployment
	for name, tc := range map[string]struct {
		server                *framework.Lazy
		from, to              fixture.Kind
		opts                  rollover.Options
		interrupted, slowOnly bool
	}{
		"recreate":                {fixture.Either, rc, rc, recreate, false, true},
		"recreate on stock":       {fixture.Stock, deployment, deployment, recreate, false, true},
		"recreate interrupted":    {fixture.Either, deployment, fixture.StatefulSet, recreate, true, false},
		"surge":                   {fixture.Either, deployment, deployment, rolling(1, 0), false, false},
		"surge interrupted":       {fixture.Either, rc, rc, rolling(1, 0), true, true},
		"unavailable":             {fixture.Either, fixture.StatefulSet, fixture.ReplicaSet, rolling(0, 1), false, true},
		"unavailable interrupted": {fixture.Stock, rc, deployment, rolling(0, 1), true, false},
		"both on stock":           {fixture.Stock, rc, rc, rolling(1, 1), false, true},
	} {
		t.Run(name, func(t *testing.T) {
			if tc.slowOnly {
				framework.SlowOnly(t)
			}
			p := newPair(fixture.New(t, tc.server), tc.from, tc.to)
			stop := p.Record(fixture.Pod)
			deaths := 0
			for err := context.Canceled; tc.interrupted && err != nil; deaths++ {
				require.ErrorIs(t, err, context.Canceled)
				err = p.runOneWrite(tc.opts)
			}
			if tc.interrupted {
				assert.Greater(t, deaths, 5, "the record, three steps or more, and the record's removal")
			} else {
				require.NoError(t, p.run(p.Ctx, p.Env.Config, tc.opts))
			}
			p.requireCounts(0, total)
			p.requireNoRecord()

			history := censuses(t, stop())
			assert.Equal(t, census{next: total, available: total, nextAvailable: total}, history[len(history)-1])
			for _, c := range history {
				if tc.opts.Strategy == rollover.Recreate {
					require.False(t, c.old > 0 && c.next > 0, "old and new pods ran together: %+v", history)
					require.False(t, c.next > 1 && c.nextAvailable == 0, "the first pod was not accepted first: %+v", history)
					continue
				}
				require.LessOrEqual(t, c.old+c.next, total+tc.opts.MaxSurge.IntValue(), "max surge: %+v", history)
				require.GreaterOrEqual(t, c.available, total-tc.opts.MaxUnavailable.IntValue(), "max unavailable: %+v", history)
			}
		})
	}
}

func TestRolloverStopsAtABadPodAndGoesBack(t *testing.T) {
	p := newPair(fixture.New(t, fixture.Either), fixture.ReplicationController, fixture.ReplicationController)
	p.Apply(p.to.Manifest("new", 0).With("none", "spec", "template", "spec", "nodeSelector", "gpu"))
	assert.Equal(t, "Unschedulable", requireErrorAs[*scaling.BlockedError](t, p.run(p.Ctx, p.Env.Config, recreate)).Last.Blocker.Reason)
	p.requireCounts(0, 1)

	p.Apply(p.from.Manifest("third", 0))
	_, err := rollover.NewPlan(p.Ctx, find(p.Scene, p.from, "third"), find(p.Scene, p.to, "new"), recreate)
	assert.Equal(t, &rollover.UnfinishedError{Workload: "replicationcontroller/new", From: "replicationcontroller/old", Replicas: total}, err)

	back, err := rollover.NewPlan(p.Ctx, find(p.Scene, p.to, "new"), find(p.Scene, p.from, "old"), rolling(1, 0))
	require.NoError(t, err)
	assert.True(t, back.Resumed)
	require.NoError(t, back.Run(p.Ctx, rollover.RunOptions{PollInterval: poll}))
	p.requireCounts(total, 0)
	p.requireNoRecord()
}

func TestRolloverDoesNotFightAnotherWriter(t *testing.T) {
	p := newPair(fixture.New(t, fixture.Either), fixture.ReplicaSet, fixture.ReplicaSet)
	plan, err := rollover.NewPlan(p.Ctx, find(p.Scene, p.from, "old"), find(p.Scene, p.to, "new"), rolling(1, 0))
	require.NoError(t, err)
	err = plan.Run(p.Ctx, rollover.RunOptions{PollInterval: poll, OnStep: func(step rollover.Step) {
		if step.Workload.Ref().Name == "new" {
			p.ScaleAs(p.from, "old", "autoscaler", 4)
		}
	}})
	assert.Equal(t, "4", requireErrorAs[*scaling.PreconditionError](t, err).Actual)
	p.requireCounts(4, 1)
}

func TestRolloverChangesNothingThatItCouldNotFinish(t *testing.T) {
	p := newPair(fixture.New(t, fixture.Either), fixture.Deployment, fixture.Gadget)
	assert.Equal(t, scaling.Available, requireErrorAs[*scaling.CannotTellError](t, p.run(p.Ctx, p.Env.Config, recreate)).Goal)
	p.requireCounts(total, 0)

	p.to = fixture.Deployment
	p.Apply(p.to.Manifest("new", 0))
	user := p.User("deployer", fixture.Right{Verbs: "get", Resource: "deployments"}, fixture.Right{Verbs: "get,update", Resource: "deployments/scale"},
		fixture.Right{Verbs: "list", Resource: "pods"})
	p.AwaitStatus(p.to, "new", "replicas", 0)
	require.ErrorContains(t, p.run(p.Ctx, user, recreate), "the annotation that lets an interrupted run resume")
	p.requireCounts(total, 0)

	require.NoError(t, p.run(p.Ctx, user, rollover.Options{Strategy: rollover.Recreate, Replicas: new(int32(2))}), "a stated total needs no record")
	p.requireCounts(0, 2)
}

// A ReplicationController does not report its terminating pods, and a Deployment's report can miss some.
func TestRollingWithoutTheRightToListPods(t *testing.T) {
	t.Parallel()
	for _, kind := range []fixture.Kind{fixture.ReplicationController, fixture.Deployment} {
		t.Run(kind.Name, func(t *testing.T) {
			p, resource := newPair(fixture.New(t, fixture.Either), kind, kind), kind.Resource().Resource
			user := p.User("deployer", fixture.Right{Verbs: "get,patch", Resource: resource}, fixture.Right{Verbs: "get,update", Resource: resource + "/scale"})
			opts := rolling(total, 0)
			assert.Equal(t, scaling.OldPodsGone, requireErrorAs[*scaling.CannotTellError](t, p.run(p.Ctx, user, opts)).Goal)
			p.requireCounts(total, 0)

			opts.TrustStatus = true
			require.NoError(t, p.run(p.Ctx, user, opts))
			p.requireCounts(0, total)
		})
	}
}
