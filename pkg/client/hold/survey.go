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
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/truescale/truescale/pkg/client/hold/ledger"
	"github.com/truescale/truescale/pkg/client/internal/kinds"
)

// State says what has become of a hold.
type State string

// The states of a hold.
const (
	// Held means that the hold is in force, and the workload has a count that its holds allow.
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
	// bySubject has them by what they name.
	bySubject map[ledger.Workload][]*replicaHold
	// installed is true for this release's installation, and outdated for that of an earlier one.
	installed, outdated bool
	// entries is nil if the caller may not read namespaces.
	entries map[ledger.Workload]ledger.Entry
	// enforcement has the result of [survey.enforcementProblem] for each resource, and policies what they alone say.
	enforcement, policies map[schema.GroupResource]string
}

func (c *Client) newSurvey(ctx context.Context, namespace string) (*survey, error) {
	s := &survey{Client: c, bySubject: map[ledger.Workload][]*replicaHold{}, enforcement: map[schema.GroupResource]string{}, policies: map[schema.GroupResource]string{}}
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
	for _, h := range s.holds {
		s.bySubject[h.workload()] = append(s.bySubject[h.workload()], h)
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
	readings := s.read(ctx, namespace)
	var reports []Report
	for _, h := range s.holds {
		name := h.workload()
		r, read := Report{Hold: *h.describe(), State: Held}, readings[name]
		if r.Problem, err = s.problem(ctx, h, name, read.workload); err != nil {
			return nil, err
		}
		switch {
		case r.Problem != "":
			r.State = NotInForce
		case isWholeNamespace(name):
		case apierrors.IsNotFound(read.err):
			r.State = Missing
		case read.err != nil:
			r.State = Unknown
		case !s.limitOn(name).Allows(read.workload.count()):
			r.State, r.Problem = Differs, fmt.Sprintf("the workload has %s replicas, and is held %s", countText(read.workload.count()), s.limitOn(name).Phrase())
		}
		reports = append(reports, r)
	}
	seen := sets.New[ledger.Workload]()
	for _, w := range slices.SortedFunc(maps.Keys(s.entries), compareWorkloads) {
		entry := s.entries[w]
		if w.Name == ledger.Every {
			w = wholeNamespace(w.Namespace)
		}
		if entry.Free || seen.Has(w) || len(s.on(w)) > 0 {
			continue
		}
		seen.Insert(w)
		home, _ := w.Home()
		lifted := Hold{Namespace: home, Workload: refOf(w), Replicas: entry.Limit.Min, HeldBy: entry.HeldBy, Reason: entry.Reason}
		if !entry.Limit.Exact {
			lifted.Replicas, lifted.MinReplicas, lifted.MaxReplicas = 0, &entry.Limit.Min, &entry.Limit.Max
		}
		reports = append(reports, Report{State: Lifted, Hold: lifted})
	}
	return reports, ctx.Err()
}

// on returns the holds that cover a workload, by precedence.
func (s *survey) on(w ledger.Workload) []*replicaHold {
	if isWholeNamespace(w) {
		return covering(s.bySubject[w], w)
	}
	return covering(slices.Concat(s.bySubject[w], s.bySubject[wholeNamespace(w.Namespace)]), w)
}

// limitOn is for a workload of which a hold is in force.
func (s *survey) limitOn(w ledger.Workload) ledger.Limit {
	return combine(w, slices.DeleteFunc(s.on(w), func(h *replicaHold) bool { return !h.ready() })).Limit
}

func compareWorkloads(a, b ledger.Workload) int {
	return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.String(), b.String()))
}

// problem says why a hold is not in force on a workload, or returns "". w is nil if that is not at hand.
func (s *survey) problem(ctx context.Context, h *replicaHold, name ledger.Workload, w *workload) (string, error) {
	if isWholeNamespace(name) && len(h.Status.Resources) > 0 {
		name.Resource = schema.ParseGroupResource(h.Status.Resources[0])
		if deployments := builtInKinds[0].resource.GroupResource(); slices.Contains(h.Status.Resources, deployments.String()) {
			name.Resource = deployments
		}
	}
	entry, entered := s.entries[name]
	if !entered {
		entry, entered = s.entries[ledger.Workload{Resource: name.Resource, Namespace: name.Namespace, Name: ledger.Every}]
	}
	ready := h.condition(conditionReady)
	notHeld := slices.IndexFunc(h.Status.NotHeld, func(n NotHeld) bool { return n.Resource == name.Resource.String() && n.Name == name.Name })
	switch {
	case s.outdated:
		return ErrOutdated.Error(), nil
	case ready == nil:
		return "no controller has acted on it yet", nil
	case !h.ready():
		return ready.Message, nil
	case notHeld >= 0:
		return h.Status.NotHeld[notHeld].Message, nil
	case isWholeNamespace(name):
		return "", nil
	case s.entries != nil && (!entered || entry.Free || h.limit().Exact && (!entry.Limit.Exact || entry.Limit.Min > h.limit().Min)):
		return "its namespace does not list it" + repairHint, nil
	case !entered:
		entry.Limit = h.limit()
	}
	// The same policies serve all workloads of a resource, so one of them is enough to try.
	if problem, known := s.enforcement[name.Resource]; known {
		return problem, nil
	}
	problem, tried, err := s.enforcementProblem(ctx, name, w, entry.Limit)
	if tried || problem == "" && w != nil {
		s.enforcement[name.Resource] = problem
	}
	return problem, err
}

// enforcementProblem says why the server would not enforce a limit that is in the ledger, or returns "". tried is
// true if a dry run has shown that.
func (s *survey) enforcementProblem(ctx context.Context, name ledger.Workload, w *workload, limit ledger.Limit) (problem string, tried bool, err error) {
	if w != nil {
		mayScale, err := s.may(ctx, authorizationv1.ResourceAttributes{
			Verb: "patch", Group: name.Resource.Group, Resource: name.Resource.Resource, Subresource: "scale", Namespace: name.Namespace, Name: name.Name,
		})
		if err != nil {
			return "", false, err
		}
		enforced, err := keepsCount(ctx, w.client, name.Name)
		if enforced && mayScale {
			enforced, err = limitsScale(ctx, w, limit)
		}
		switch {
		case enforced && (mayScale || name.Resource == ledger.CronJobs):
			return "", true, nil
		case !enforced && err == nil:
			problem, err := s.policyProblem(ctx, heldPolicy(name), name, mutatingPolicy, validatingPolicy)
			return cmp.Or(problem, "the server does not enforce it"+repairHint), true, err
		}
	}
	// Without a dry run the answer is the same for each workload, so it is asked for once.
	problem, known := s.policies[name.Resource]
	if !known {
		builtIn, err := s.isTruescale(ctx)
		if err == nil && !builtIn {
			problem, err = s.policyProblem(ctx, heldPolicy(name), name, mutatingPolicy, validatingPolicy)
		}
		if err != nil {
			return "", false, err
		}
		s.policies[name.Resource] = problem
	}
	return problem, false, nil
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

// reading is a workload, or the reason why there is none.
type reading struct {
	workload *workload
	err      error
}

// read reads the workloads that the holds name. It lists a resource of which many are held.
func (s *survey) read(ctx context.Context, namespace string) map[ledger.Workload]reading {
	const many = 20
	readings := map[ledger.Workload]reading{}
	perResource := map[schema.GroupResource][]ledger.Workload{}
	for name := range s.bySubject {
		if !isWholeNamespace(name) {
			readings[name] = reading{err: apierrors.NewNotFound(name.Resource, name.Name)}
			perResource[name.Resource] = append(perResource[name.Resource], name)
		}
	}
	for resource, names := range perResource {
		where := namespace
		if !slices.ContainsFunc(names, func(name ledger.Workload) bool { return name.Namespace != names[0].Namespace }) {
			where = names[0].Namespace
		}
		listed := len(names) >= many && s.eachView(ctx, resource, where, func(w *workload, err error) {
			if _, held := readings[w.Workload]; held && err == nil {
				readings[w.Workload] = reading{workload: w}
			} else if held {
				readings[w.Workload] = reading{err: err}
			}
		}) == nil
		for i := 0; i < len(names) && !listed; i++ {
			w, err := s.view(ctx, refOf(names[i]))
			readings[names[i]] = reading{workload: w, err: err}
		}
	}
	return readings
}
