package rollover

import (
	"context"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/truescale/truescale/pkg/client/scaling"
)

// RunOptions configure [Plan.Run]. The zero value works.
type RunOptions struct {
	// FieldManager becomes the owner of both replica counts. It defaults to the start of the user agent.
	FieldManager string
	// DryRun with DryRunServer has the server check each write against the workloads as they are now.
	// Nothing is stored or waited for.
	DryRun scaling.DryRun
	// FailOnBlocker ends the run with a [scaling.BlockedError] when a pod cannot be created or started.
	FailOnBlocker bool
	// PollInterval is that of [scaling.WaitOptions].
	PollInterval time.Duration
	// OnStep is called when a step's replica count has been written, before its wait.
	OnStep func(Step)
	// Progress is called with each new status of the workload that a step waits for.
	Progress func(Step, scaling.Status)
}

// Run carries out the plan's steps. After an error both workloads stay as they are, within the strategy's limits:
// make a new plan to go on, or one in the other direction to go back.
func (p *Plan) Run(ctx context.Context, opts RunOptions) error {
	recorded, err := p.begin(ctx, opts)
	if err != nil {
		return err
	}
	for _, step := range p.Steps {
		if err := p.take(ctx, step, opts); err != nil {
			return err
		}
	}
	if opts.DryRun != scaling.DryRunNone {
		return nil
	}
	// The last step looked at one workload only, and the other may have changed meanwhile.
	for s, count := range map[*side]int32{&p.old: 0, &p.next: p.Replicas} {
		unchanged := scaling.Preconditions{UID: s.status.UID, Replicas: &count}
		if _, err := s.Scale(ctx, count, scaling.ScaleOptions{Preconditions: unchanged, DryRun: scaling.DryRunClient}); err != nil {
			return err
		}
	}
	if !recorded {
		return nil
	}
	return writeRecord(ctx, p.next, nil, opts)
}

// begin records the total before any replica count changes, and reports whether there is a record to remove.
func (p *Plan) begin(ctx context.Context, opts RunOptions) (recorded bool, err error) {
	if opts.DryRun == scaling.DryRunClient {
		return false, nil
	}
	recorded = p.next.record != nil
	rec := &record{Replicas: p.Replicas, From: p.old.String(), FromUID: p.old.status.UID, ToUID: p.next.status.UID}
	writes := slices.ContainsFunc(p.Steps, func(s Step) bool { return s.From != s.To })
	if writes && (!recorded || *p.next.record != *rec) {
		err := writeRecord(ctx, p.next, rec, opts)
		if p.explicit && !recorded && apierrors.IsForbidden(err) {
			return false, nil
		}
		if err != nil {
			return false, err
		}
		recorded = true
	}
	if p.old.record != nil {
		return recorded, writeRecord(ctx, p.old, nil, opts)
	}
	return recorded, nil
}

func (p *Plan) take(ctx context.Context, step Step, opts RunOptions) error {
	s := p.next
	if step.Workload == p.old.Workload {
		s = p.old
	}
	expected := step.From
	if opts.DryRun != scaling.DryRunNone {
		expected = s.status.Desired
	}
	change, err := s.Scale(ctx, step.To, scaling.ScaleOptions{
		Preconditions: scaling.Preconditions{UID: s.status.UID, Replicas: &expected},
		FieldManager:  opts.FieldManager,
		DryRun:        opts.DryRun,
	})
	if err != nil {
		return err
	}
	if opts.OnStep != nil {
		opts.OnStep(step)
	}
	if opts.DryRun != scaling.DryRunNone {
		return nil
	}
	wait := scaling.WaitOptions{Goal: step.Goal, TrustStatus: p.trustStatus, FailOnBlocker: opts.FailOnBlocker, PollInterval: opts.PollInterval}
	if opts.Progress != nil {
		wait.Progress = func(status scaling.Status) { opts.Progress(step, status) }
	}
	_, err = s.Wait(ctx, change, wait)
	return err
}
