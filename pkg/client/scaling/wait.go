package scaling

import (
	"cmp"
	"context"
	"fmt"
	"sync"
	"time"
)

const (
	defaultPollInterval = time.Second
	defaultStatusGrace  = 10 * time.Second
	// maxIdleIntervals is the longest time, in poll intervals, between two reads of a watched workload.
	maxIdleIntervals = 8
)

// WaitOptions configure [Workload.Wait]. The zero value waits for the goal [Counted].
type WaitOptions struct {
	// Goal defaults to Counted.
	Goal Goal
	// FailOnBlocker ends the wait with a [BlockedError] at the first [Blocker] that is a Failure.
	FailOnBlocker bool
	// TrustStatus lets the goals Available and OldPodsGone be met by the workload's status alone, if the caller
	// may not list pods. The wait can then end too soon. By default it ends with a [CannotTellError] instead.
	TrustStatus bool
	// Progress is called, on the caller's goroutine, with the first status and each one that differs.
	Progress func(Status)
	// PollInterval is the time between reads of what cannot be watched. It defaults to one second.
	PollInterval time.Duration
	// StatusGrace is how long a custom resource's controller gets to report a status, before the wait
	// ends with a [CannotTellError]. It is also how long the resource may be missing from discovery, before
	// the wait ends with a [NotScalableError]. It defaults to ten seconds.
	StatusGrace time.Duration
}

// Wait follows a change until its goal is met, and returns the last status that it read. Before it reports
// success it checks the status against the pods: see [WaitOptions.TrustStatus] for a caller who may not list
// them. It goes on through broken watches and restarts of the API server. Only ctx limits how long it waits.
func (w *Workload) Wait(ctx context.Context, change Change, opts WaitOptions) (Status, error) {
	opts.Goal = cmp.Or(opts.Goal, Counted)
	opts.PollInterval = cmp.Or(opts.PollInterval, defaultPollInterval)
	opts.StatusGrace = cmp.Or(opts.StatusGrace, defaultStatusGrace)
	if opts.Goal > Counted|Available|OldPodsGone || opts.PollInterval < 0 {
		return Status{}, fmt.Errorf("%s: invalid goal %d or poll interval %s", w, opts.Goal, opts.PollInterval)
	}

	var watcher sync.WaitGroup
	defer watcher.Wait()
	watchCtx, stopWatching := context.WithCancel(ctx)
	defer stopWatching()
	changed := make(chan struct{}, 1)
	watcher.Go(func() { w.signalChanges(watchCtx, opts.PollInterval, changed) })

	wt := &waiter{
		observer: observer{reader: reader{Workload: w}, goal: opts.Goal, counted: change.counted},
		change:   change,
		opts:     opts,
		started:  time.Now(),
	}
	err := wt.run(ctx, changed)
	if wt.last == nil {
		return Status{}, err
	}
	return wt.last.Status, err
}

// waiter is the state of one call of Wait.
type waiter struct {
	observer
	change  Change
	opts    WaitOptions
	started time.Time

	last *observation
	// readErr is why the latest read failed.
	readErr error
	// unservedSince is when discovery first failed to show the resource. It is zero after a successful read.
	unservedSince time.Time
	// diagnosed is when the blocker was last looked for.
	diagnosed time.Time
	// idle counts the reads since the status last changed.
	idle int
}

func (w *waiter) run(ctx context.Context, changed <-chan struct{}) error {
	for {
		if done, err := w.check(ctx); done || err != nil {
			return err
		}
		select {
		case <-changed:
		case <-time.After(w.nextRead()):
		case <-ctx.Done():
			return w.ended(ctx)
		}
	}
}

// nextRead returns how long to wait for an event on the workload before reading it again anyway. Pods and
// ReplicaSets are not watched, so they are polled while the goal depends on them. Otherwise a read can only find
// a new blocker, and the pause grows while nothing changes.
func (w *waiter) nextRead() time.Duration {
	if w.readErr != nil || w.last == nil || w.last.checked || w.last.undecidable(w.goal) != 0 {
		return w.opts.PollInterval
	}
	return w.opts.PollInterval * time.Duration(min(max(w.idle, 1), maxIdleIntervals))
}

// check reads the workload once and judges it.
func (w *waiter) check(ctx context.Context) (done bool, err error) {
	seen, err := w.observe(ctx)
	if err != nil {
		return false, w.readFailed(ctx, err)
	}
	w.readErr, w.unservedSince = nil, time.Time{}
	if err := w.stillOurs(ctx, seen); err != nil {
		w.last = seen
		return false, err
	}
	done = seen.meets(w.goal)
	if !done {
		seen.Blocker = w.currentBlocker(ctx, seen)
	}
	w.report(seen)
	switch {
	case done && seen.Unverified && w.goal != Counted && !w.opts.TrustStatus:
		return false, &CannotTellError{Workload: w.String(), Goal: w.goal &^ Counted,
			Why: "its status says so, but a status can miss pods, and checking them takes the right to list pods"}
	case done:
		return true, nil
	case w.opts.FailOnBlocker && seen.Blocker.Failure:
		return false, &BlockedError{Workload: w.String(), Last: seen.Status}
	case seen.undecidable(w.goal) != 0 && !w.mayYetReport():
		return false, w.cannotTell()
	}
	return false, nil
}

// expiring reports whether ctx has ended or is about to end. Shortly before a deadline, client-go's rate limiter
// refuses requests, and that error says nothing about the server.
func expiring(ctx context.Context) bool {
	deadline, ok := ctx.Deadline()
	return ctx.Err() != nil || (ok && time.Until(deadline) < 250*time.Millisecond)
}

// currentBlocker looks for a blocker at most once in each poll interval, however often the workload changes. In
// between it returns the previous blocker, as long as the rest of the status is the same.
func (w *waiter) currentBlocker(ctx context.Context, seen *observation) Blocker {
	var previous Blocker
	if w.last != nil {
		before := w.last.Status
		if before.Blocker = (Blocker{}); before == seen.Status {
			previous = w.last.Blocker
		}
	}
	if time.Since(w.diagnosed) < w.opts.PollInterval {
		return previous
	}
	blocker := w.diagnose(ctx, seen)
	if blocker.Reason == "" && expiring(ctx) {
		return previous
	}
	w.diagnosed = time.Now()
	return blocker
}

func (w *waiter) report(seen *observation) {
	same := w.last != nil && w.last.Status == seen.Status
	w.last = seen
	if same {
		w.idle++
		return
	}
	w.idle = 0
	if w.opts.Progress != nil {
		w.opts.Progress(seen.Status)
	}
}
