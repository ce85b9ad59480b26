package rollover

import (
	"context"
	"fmt"
	"math"

	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/truescale/truescale/pkg/client/scaling"
)

// Strategy says in which order pods are stopped and started.
type Strategy string

const (
	// Rolling alternates between starting new pods and stopping old ones.
	Rolling Strategy = "rolling"
	// Recreate never lets an old and a new pod run together, at the price of an outage.
	Recreate Strategy = "recreate"
)

// Options configure [NewPlan]. The zero value is a rolling move with a Deployment's limits.
type Options struct {
	// Strategy defaults to Rolling.
	Strategy Strategy
	// Replicas is the replica count that the new workload ends with. It defaults to the total that an
	// interrupted run recorded, or else to the sum of the two workloads' replica counts.
	Replicas *int32
	// MaxSurge is how many pods may exist in addition to Replicas. That includes terminating pods.
	// A percentage is rounded up. It defaults to 25%, and applies only to Rolling.
	MaxSurge *intstr.IntOrString
	// MaxUnavailable is how many of Replicas may be unavailable. A percentage is rounded down. It
	// defaults to 25%, and applies only to Rolling.
	MaxUnavailable *intstr.IntOrString
	// CountOnly makes each step wait only until the workload has the requested number of replicas, and
	// not until pods are available or gone. It is for kinds that report nothing else, and it gives up
	// the guarantees of both strategies.
	CountOnly bool
	// TrustStatus goes ahead where the pods cannot be seen, and believes the workloads' statuses. A step can
	// then end too soon, and MaxSurge does not cover terminating pods that the old workload does not report.
	TrustStatus bool
}

// Step scales one workload and waits. If From equals To, it only waits.
type Step struct {
	Workload *scaling.Workload
	From, To int32
	Goal     scaling.Goal
}

// Plan holds the steps that lead from two workloads' present replica counts to the end of a rollover.
type Plan struct {
	// Replicas is the count that the new workload ends with.
	Replicas int32
	// Resumed is true if Replicas comes from the record of an interrupted run.
	Resumed bool
	Steps   []Step

	old, next side
	// explicit is true if the caller stated the total. An interrupted run can then resume without a
	// record of it.
	explicit    bool
	trustStatus bool
}

// side is one of the two workloads, as the plan found it.
type side struct {
	*scaling.Workload
	status scaling.Status
	// goal is what each step on it waits for.
	goal   scaling.Goal
	record *record
}

// NewPlan works out how to move the replicas of the workload from to the workload to. It writes
// nothing. If it would be impossible to tell when a step is done, it returns a
// [scaling.CannotTellError] now, before any pod has been stopped.
func NewPlan(ctx context.Context, from, to *scaling.Workload, opts Options) (*Plan, error) {
	if err := opts.Validate(); err != nil {
		return nil, err
	}
	p := &Plan{explicit: opts.Replicas != nil, trustStatus: opts.TrustStatus}
	var err error
	if p.old, err = readSide(ctx, from, p.explicit); err != nil {
		return nil, err
	}
	if p.next, err = readSide(ctx, to, p.explicit); err != nil {
		return nil, err
	}
	if uid := p.old.status.UID; uid != "" && uid == p.next.status.UID {
		return nil, fmt.Errorf("%s: cannot move replicas from a workload to itself", from)
	}
	if err := p.chooseTotal(opts); err != nil {
		return nil, err
	}
	if err := p.chooseGoals(opts); err != nil {
		return nil, err
	}

	start := counts{old: p.old.status.Desired, next: p.next.status.Desired}
	if opts.Strategy == Recreate {
		p.addSteps(start, recreate(start, p.Replicas))
		return p, nil
	}
	surge, unavailable, err := opts.limits(p.Replicas)
	if err != nil {
		return nil, err
	}
	p.addSteps(start, rolling(start, p.Replicas, surge, unavailable))
	return p, nil
}

func readSide(ctx context.Context, w *scaling.Workload, explicit bool) (side, error) {
	status, err := w.Status(ctx)
	if err != nil {
		return side{}, err
	}
	// The first step would write 0 and stop these pods at once, and they would be missing from the total.
	if status.Unset && status.Counted > 0 {
		return side{}, fmt.Errorf("%s: it has %d replicas, but its spec sets no replica count; set one first", w, status.Counted)
	}
	rec, err := readRecord(ctx, w, explicit)
	return side{Workload: w, status: status, record: rec}, err
}

func (p *Plan) chooseTotal(opts Options) error {
	if p.explicit {
		p.Replicas = *opts.Replicas
		return nil
	}
	// A record on the old workload is from a run in the other direction, which this one undoes.
	for _, pair := range [][2]side{{p.old, p.next}, {p.next, p.old}} {
		holder, other := pair[0], pair[1]
		if holder.record == nil {
			continue
		}
		if holder.record.FromUID != other.status.UID {
			return &UnfinishedError{Workload: holder.String(), From: holder.record.From, Replicas: holder.record.Replicas}
		}
		p.Replicas, p.Resumed = holder.record.Replicas, true
	}
	if !p.Resumed {
		p.Replicas = int32(min(int64(p.old.status.Desired)+int64(p.next.status.Desired), math.MaxInt32))
	}
	return nil
}

func (p *Plan) chooseGoals(opts Options) error {
	cannotTell := func(s side, goal scaling.Goal) error {
		return &scaling.CannotTellError{Workload: s.String(), Goal: goal,
			Why: "that takes a status that says so, or a pod selector and the right to list pods; nothing was changed"}
	}
	for _, s := range []side{p.old, p.next} {
		if s.status.Counted == scaling.Unknown && s.status.Desired > 0 {
			return &scaling.CannotTellError{Workload: s.String(), Goal: scaling.Counted, Why: "its status reports no replica count; nothing was changed"}
		}
	}
	p.old.goal, p.next.goal = scaling.Counted, scaling.Counted
	if opts.CountOnly {
		return nil
	}
	if p.next.status.Available == scaling.Unknown {
		return cannotTell(p.next, scaling.Available)
	}
	p.next.goal = scaling.Available
	// A workload that reports no replica count is empty here, and has no pod that could exceed MaxSurge.
	if p.old.status.OldPods != scaling.Unknown {
		p.old.goal = scaling.OldPodsGone
	} else if opts.Strategy == Recreate || (!opts.TrustStatus && p.old.status.Counted != scaling.Unknown) {
		return cannotTell(p.old, scaling.OldPodsGone)
	}
	for _, s := range []side{p.old, p.next} {
		if s.status.Unverified && !opts.TrustStatus {
			return &scaling.CannotTellError{Workload: s.String(), Goal: s.goal,
				Why: "a status can miss pods, and checking them takes the right to list pods; nothing was changed"}
		}
	}
	return nil
}

// addSteps turns moves into steps. A move that changes nothing is kept as a wait, because the run that made
// the change may have been interrupted before it saw the result.
func (p *Plan) addSteps(at counts, moves []move) {
	for _, m := range moves {
		s, count := p.next, &at.next
		if m.old {
			s, count = p.old, &at.old
		}
		// An empty workload that reports nothing leaves nothing to wait for.
		if idle := m.to == 0 && *count == 0 && s.status.Counted == scaling.Unknown; !idle {
			p.Steps = append(p.Steps, Step{Workload: s.Workload, From: *count, To: m.to, Goal: s.goal})
		}
		*count = m.to
	}
}
