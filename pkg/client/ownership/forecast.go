package ownership

import (
	"context"
	"fmt"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/truescale/truescale/pkg/client/scaling"
)

// Outcome is something that a deploy can do to the replica count, and that its author may not expect.
type Outcome string

const (
	// Conflict means that the server refuses the deploy with 409, because another field manager owns the count.
	Conflict Outcome = "conflict"
	// Overwrite means that the deploy replaces a count that somebody else set, or that an autoscaler is meant to set.
	Overwrite Outcome = "overwrite"
	// Reset means that the deploy removes the count, which then falls to its default.
	Reset Outcome = "reset"
	// Rejected means that the server refuses the deploy with 422, because removing the count leaves a null behind.
	Rejected Outcome = "rejected"
)

// Prediction is one thing that the next deploy would do.
type Prediction struct {
	Outcome Outcome
	// Message explains the outcome to a person. If the outcome depends on something that is not known,
	// such as the count in the next manifest, it states that condition. Its wording may change.
	Message string
	// Hypothetical is true for a Reset that would not change the count if [ForecastOptions.Manifest] were
	// deployed now: the manifest still has the count, or the count is at its default already. It is always
	// false if there is no manifest.
	Hypothetical bool
	// Handover is true if [Client.Handover] prevents the outcome.
	Handover bool
	// Release lists the field managers to pass to [Client.Release] if the manifest should set the count.
	Release []string
	// KeepOut is true if the count most likely does not belong in the manifest.
	KeepOut bool

	// Doubts is empty if the deploy of [ForecastOptions.Manifest] is sure to have this outcome. Otherwise it says
	// what could not be found out, and Otherwise holds the other possible outcomes. The empty Outcome among
	// them is a deploy that does no harm.
	Doubts    []Doubt
	Otherwise []Outcome
}

// ForecastOptions tell [Client.Forecast] what the workload does not show.
type ForecastOptions struct {
	// Manifest is the object as the next deploy will send it. It may be nil.
	Manifest *unstructured.Unstructured
	// Previous is the object as Helm last deployed it, for a caller who may not read the release. It may be nil.
	Previous *unstructured.Unstructured
	Deployer Deployer
	// Workload lets the forecast ask the server with a dry run. If it is nil, no write is sent.
	Workload *scaling.Workload

	// Autoscaled says that an autoscaler targets the workload. The count then does not belong in the
	// manifest, so the forecast also says what deleting it from there would do.
	Autoscaled bool
	// AutoscalersUnknown says that the caller could not find out whether one does.
	AutoscalersUnknown bool
	// RemovesAutoscaler says that the deploy deletes the autoscaler, after it has written the workload.
	RemovesAutoscaler bool

	// Protected says that a hold keeps the count.
	Protected bool
	// AutoscalerWins says that [replicacount.AutoscalerWinsLabel] applies, and is known to be enforced. If it
	// is false, the forecast reads the label itself where the server is truescale.
	AutoscalerWins bool
}

// Forecast says what the next deploy would do to the replica count of the workload that current describes. The
// result is empty if the deploy would leave the count alone, or would only change a count that is its own. It is
// an error if the manifest has a count that is not a whole number.
//
// It first works out what the rules of Kubernetes would do. The server may keep the count nevertheless, so it then
// sends the deploy's write as a dry run. If that is not possible, [replicacount.Decide] judges the write.
func (c *Client) Forecast(ctx context.Context, current scaling.Ownership, opts ForecastOptions) ([]Prediction, error) {
	if err := opts.Deployer.Validate(); err != nil {
		return nil, err
	}
	base := forecast{Ownership: current, ForecastOptions: opts, client: c, next: scaling.Unknown}
	if opts.Manifest != nil {
		base.next = countIn(opts.Manifest.Object, current.Path)
		base.omitted = base.next == scaling.Unknown
		if value, _, _ := unstructured.NestedFieldNoCopy(opts.Manifest.Object, current.Path...); base.omitted && value != nil {
			return nil, fmt.Errorf("%s is %#v instead of a whole number", dotted(current.Path), value)
		}
	}
	if current.Replicas == scaling.Unknown {
		// There is no count to lose.
		return nil, nil
	}
	deployers := deployersOf(current, opts.Deployer)
	if opts.Manifest == nil && !opts.Autoscaled && deployers[0].method.helm() && len(current.Owners) == 1 && deployers[0].owns(current) {
		// The count is Helm's alone, so its release need not be read.
		return nil, nil
	}
	var previous map[string]any
	if opts.Previous != nil {
		previous = opts.Previous.Object
	}
	deployers, base.releaseErr = c.narrowToRelease(ctx, current, deployers, previous)
	if opts.Manifest == nil {
		base.deployer = deployers[0]
		base.run(ctx)
		return base.predictions, nil
	}

	var possible []*forecast
	for _, d := range deployers {
		f := base
		f.deployer = d
		f.run(ctx)
		possible = append(possible, &f)
		if opts.AutoscalersUnknown {
			autoscaled := base
			autoscaled.deployer, autoscaled.Autoscaled = d, true
			autoscaled.run(ctx)
			possible = append(possible, &autoscaled)
		}
	}
	return reconcile(possible), nil
}

// forecast is what one deployer would do.
type forecast struct {
	scaling.Ownership
	ForecastOptions
	client   *Client
	deployer deployer
	// releaseErr says why Helm's record of the release could not be read.
	releaseErr error
	// next is the count in the manifest. It is scaling.Unknown if there is no manifest, or it has no count.
	next int32
	// omitted is true if there is a manifest, and it has no count.
	omitted bool

	predictions []Prediction
	// mayBeKept is true if truescale's default is to keep the count, and the server could not be asked.
	mayBeKept bool
}

func (f *forecast) run(ctx context.Context) {
	switch {
	case f.deployer.method == ClientSideApply:
		f.clientSideApply()
	case f.deployer.method == ClientSideHelm:
		f.clientSideHelm()
	case f.deployer.method == Replace:
		f.replace()
	case f.Tracked:
		f.serverSideApply()
	case f.next != scaling.Unknown && f.next != f.Replicas && !f.deployer.forces:
		f.predict(Conflict, "it has no managedFields, so a server-side apply that changes the count from %d to %d would conflict with %q",
			f.Replicas, f.next, beforeFirstApply)
	case f.next != scaling.Unknown && f.next != f.Replicas:
		f.predict(Overwrite, "it has no managedFields, so a forced apply would overwrite the count of %d with %d whoever set it", f.Replicas, f.next)
	}
	for i, p := range f.predictions {
		f.predictions[i].Hypothetical = p.Outcome == Reset && f.Manifest != nil && (!f.omitted || (isBuiltIn(f.Object) && f.Replicas == 1))
	}
	asked := f.askServer(ctx)
	var remaining []Prediction
	for _, p := range f.predictions {
		if (asked && !p.Hypothetical) || !f.kept(ctx, p) {
			if p.Outcome == Conflict && (f.Protected || f.AutoscalerWins) {
				p.Message = "conflicts are checked before the count is kept, so " + p.Message
			}
			remaining = append(remaining, p)
		}
	}
	f.predictions = remaining
}

// outcome returns what the deploy of the manifest would do, which is empty if it does no harm.
func (f *forecast) outcome() Outcome {
	for _, p := range f.predictions {
		if !p.Hypothetical {
			return p.Outcome
		}
	}
	return ""
}

// staysAutoscaled reports whether an autoscaler is meant to set the count after the deploy.
func (f *forecast) staysAutoscaled() bool { return f.Autoscaled && !f.RemovesAutoscaler }

// predict adds a prediction, and returns it so that the caller can fill in a remedy.
func (f *forecast) predict(outcome Outcome, format string, args ...any) *Prediction {
	f.predictions = append(f.predictions, Prediction{Outcome: outcome, Message: fmt.Sprintf(format, args...)})
	return &f.predictions[len(f.predictions)-1]
}

// predictReset is for a count that the deploy removes if the manifest does not have it. Without a
// manifest or an autoscaler it predicts nothing, since there is no sign that anybody will delete the count.
func (f *forecast) predictReset(deploy string) {
	switch {
	case f.omitted:
		f.predict(Reset, "the manifest has no count, so %s would reset the count of %d", deploy, f.Replicas).Handover = true
	case f.staysAutoscaled():
		f.predict(Reset, "if the count is deleted from the manifest, %s would reset the count of %d", deploy, f.Replicas).Handover = true
	}
}

// countIn returns the replica count in a manifest, or scaling.Unknown. Unlike the server's objects, a
// manifest that was decoded from YAML may hold its numbers as floats.
func countIn(manifest map[string]any, path []string) int32 {
	n, found, err := unstructured.NestedNumberAsFloat64(manifest, path...)
	if !found || err != nil || n < 0 || n != float64(int32(n)) {
		return scaling.Unknown
	}
	return int32(n)
}

// nullIn returns the start of path if the manifest has null there, and otherwise nil. A YAML key with no
// value is null, which easily happens when the count is deleted from a struct or a template.
func nullIn(manifest map[string]any, path []string) []string {
	for n := 1; n <= len(path); n++ {
		if value, found, _ := unstructured.NestedFieldNoCopy(manifest, path[:n]...); found && value == nil {
			return path[:n]
		}
	}
	return nil
}
