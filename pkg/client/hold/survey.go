package hold

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	authorizationv1 "k8s.io/api/authorization/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/tools/pager"

	"github.com/truescale/truescale/pkg/client/hold/ledger"
	"github.com/truescale/truescale/pkg/client/internal/kinds"
	"github.com/truescale/truescale/pkg/client/scaling"
)

// State says what has become of a hold.
type State string

// The states of a hold.
const (
	// Held means that the hold is in force, and the workload has the lowest count of its holds.
	Held State = "held"
	// Missing means that the hold is in force, and the workload does not exist.
	Missing State = "missing"
	// Unknown means that the workload cannot be read.
	Unknown State = "unknown"
	// Differs means that the workload has another count.
	Differs State = "differs"
	// NotInForce means that a deploy or a scaler could change the count.
	NotInForce State = "notInForce"
	// Lifted means that the ReplicaHold is deleted, but no reconciler has restored the workload yet.
	Lifted State = "lifted"
)

// Report is a hold and its state.
type Report struct {
	// Hold has no name and no time in the state [Lifted].
	Hold
	State State
	// Problem says what is wrong in the states [Differs] and [NotInForce].
	Problem string
}

// survey holds what is known about the holds of a namespace, or of all, at one moment.
type survey struct {
	*Client
	holds []*replicaHold
	// installed is true for this release's installation, and outdated for that of an earlier one.
	installed, outdated bool
	// entries is nil if the caller may not read namespaces.
	entries map[ledger.Workload]ledger.Entry
	// enforcement has the result of [survey.enforcementProblem] for each resource.
	enforcement map[schema.GroupResource]string
}

func (c *Client) newSurvey(ctx context.Context, namespace string) (*survey, error) {
	s := &survey{Client: c, enforcement: map[schema.GroupResource]string{}}
	err := c.RequireInstalled(ctx)
	s.installed, s.outdated = err == nil, errors.Is(err, ErrOutdated)
	if err != nil && !s.outdated && !errors.Is(err, ErrNotInstalled) {
		return nil, err
	}
	if !errors.Is(err, ErrNotInstalled) {
		if s.holds, err = c.stored(ctx, namespace); err != nil {
			return nil, err
		}
	}
	homes, err := c.homes(ctx, namespace)
	if err == nil {
		s.entries = entriesOf(homes...)
	} else if !apierrors.IsForbidden(err) {
		return nil, fmt.Errorf("reading the holds in force: %w", err)
	}
	return s, nil
}

// Survey returns the holds in a namespace, or in all if namespace is empty, and checks each as far as the caller's
// permissions reach: against its status, the ledger, a dry run or else the policies, and the workload.
func (c *Client) Survey(ctx context.Context, namespace string) ([]Report, error) {
	s, err := c.newSurvey(ctx, namespace)
	if err != nil {
		return nil, err
	}
	lowest := map[ledger.Workload]int32{}
	for _, h := range slices.Backward(slices.SortedFunc(slices.Values(s.holds), byPrecedence)) {
		if _, seen := lowest[h.workload()]; !seen || h.ready() {
			lowest[h.workload()] = h.Spec.Replicas
		}
	}
	counts := s.readCounts(ctx, namespace, slices.Collect(maps.Keys(lowest)))

	var reports []Report
	for _, h := range s.holds {
		r, count := Report{Hold: *h.describe(), State: Held}, counts[h.workload()]
		if r.Problem, err = s.problem(ctx, h, count.workload, count.err == nil); err != nil {
			return nil, err
		}
		switch {
		case r.Problem != "":
			r.State = NotInForce
		case apierrors.IsNotFound(count.err):
			r.State = Missing
		case count.err != nil:
			r.State = Unknown
		case count.replicas != lowest[h.workload()]:
			r.State, r.Problem = Differs, fmt.Sprintf("the workload does not have %d replicas", lowest[h.workload()])
		}
		reports = append(reports, r)
	}
	for _, w := range slices.SortedFunc(maps.Keys(s.entries), compareWorkloads) {
		if _, held := lowest[w]; !held {
			entry := s.entries[w]
			home, _ := w.Home()
			reports = append(reports, Report{State: Lifted, Hold: Hold{Namespace: home, Workload: refOf(w), Replicas: entry.Replicas, HeldBy: entry.HeldBy, Reason: entry.Reason}})
		}
	}
	return reports, ctx.Err()
}

func compareWorkloads(a, b ledger.Workload) int {
	return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.String(), b.String()))
}

// problem says why a hold is not in force, or returns "". w is nil if the workload's kind was not found.
func (s *survey) problem(ctx context.Context, h *replicaHold, w *scaling.Workload, exists bool) (string, error) {
	entry, entered := s.entries[h.workload()]
	ready := h.condition(conditionReady)
	switch {
	case s.outdated:
		return ErrOutdated.Error(), nil
	case ready == nil:
		return "no controller has acted on it yet", nil
	case !h.ready():
		return ready.Message, nil
	case s.entries != nil && (!entered || entry.Replicas > h.Spec.Replicas):
		return "its namespace does not list it" + repairHint, nil
	case w == nil:
		return "", nil
	}
	// The same policies serve all workloads of a resource, so one of them is enough to try.
	problem, known := s.enforcement[h.workload().Resource]
	if known {
		return problem, nil
	}
	held := h.Spec.Replicas
	if entered {
		held = entry.Replicas
	}
	problem, err := s.enforcementProblem(ctx, w, held, exists)
	if exists {
		s.enforcement[h.workload().Resource] = problem
	}
	return problem, err
}

// enforcementProblem says why the server would not enforce a hold that is in the ledger, or returns "".
func (s *survey) enforcementProblem(ctx context.Context, w *scaling.Workload, held int32, exists bool) (string, error) {
	name := workloadOf(w.Ref())
	mayScale, err := s.may(ctx, authorizationv1.ResourceAttributes{
		Verb: "patch", Group: name.Resource.Group, Resource: name.Resource.Resource, Subresource: "scale", Namespace: name.Namespace, Name: name.Name,
	})
	if err != nil {
		return "", err
	}
	if exists && mayScale {
		enforced, err := keepsCount(ctx, w.Resource(), name.Name)
		if enforced {
			enforced, err = refusesScale(ctx, w.Resource(), name.Name, held)
		}
		switch {
		case enforced:
			return "", nil
		case err == nil:
			problem, err := s.policyProblem(ctx, heldPolicy(name), name, mutatingPolicy, validatingPolicy)
			return cmp.Or(problem, "the server does not enforce it"+repairHint), err
		}
	}
	if builtIn, err := s.isTruescale(ctx); builtIn || err != nil {
		return "", err
	}
	return s.policyProblem(ctx, heldPolicy(name), name, mutatingPolicy, validatingPolicy)
}

// policyProblem says what is missing of a policy. It returns "" if nothing is, or if the caller may not look.
func (c *Client) policyProblem(ctx context.Context, policy string, w ledger.Workload, policyKinds ...string) (string, error) {
	err := c.requirePolicy(ctx, policy, &w, policyKinds...)
	if missing, ok := errors.AsType[*CannotActError](err); ok {
		return missing.Message, nil
	}
	if apierrors.IsForbidden(err) {
		return "", nil
	}
	return "", err
}

func (c *Client) isTruescale(ctx context.Context) (bool, error) {
	version, err := kinds.ServerVersion(ctx, c.typed.DiscoveryClient)
	return err == nil && strings.Contains(version.GitVersion, "truescale"), err
}

// reading is a workload's count, or the reason why that is not known.
type reading struct {
	workload *scaling.Workload
	replicas int32
	err      error
}

// readCounts lists a resource of which many workloads are held, and gets the others one by one.
func (s *survey) readCounts(ctx context.Context, namespace string, names []ledger.Workload) map[ledger.Workload]reading {
	const many = 20
	readings := map[ledger.Workload]reading{}
	perResource := map[schema.GroupVersionResource][]ledger.Workload{}
	for _, name := range names {
		w, err := s.scaler.Find(ctx, refOf(name))
		if readings[name] = (reading{workload: w, err: err}); err == nil {
			perResource[w.Ref().Resource] = append(perResource[w.Ref().Resource], name)
		}
	}
	for resource, names := range perResource {
		listed := false
		if len(names) >= many {
			listed = s.listCounts(ctx, resource, namespace, names, readings) == nil
		}
		for i := 0; i < len(names) && !listed; i++ {
			w := readings[names[i]].workload
			current, err := w.Ownership(ctx)
			readings[names[i]] = reading{workload: w, replicas: current.Replicas, err: err}
		}
	}
	return readings
}

// listCounts mutates the readings of the named workloads.
func (s *survey) listCounts(ctx context.Context, resource schema.GroupVersionResource, namespace string, names []ledger.Workload, readings map[ledger.Workload]reading) error {
	for _, name := range names {
		readings[name] = reading{workload: readings[name].workload, err: apierrors.NewNotFound(name.Resource, name.Name)}
	}
	if !slices.ContainsFunc(names, func(name ledger.Workload) bool { return name.Namespace != names[0].Namespace }) {
		namespace = names[0].Namespace
	}
	pages := pager.New(func(ctx context.Context, opts metav1.ListOptions) (runtime.Object, error) {
		return s.dynamic.Resource(resource).Namespace(namespace).List(ctx, opts)
	})
	return pages.EachListItem(ctx, metav1.ListOptions{}, func(item runtime.Object) error {
		object := item.(*unstructured.Unstructured)
		name := ledger.Workload{Resource: resource.GroupResource(), Namespace: object.GetNamespace(), Name: object.GetName()}
		if w := readings[name].workload; w != nil {
			current, err := w.OwnershipOf(ctx, object)
			readings[name] = reading{workload: w, replicas: current.Replicas, err: err}
		}
		return nil
	})
}
