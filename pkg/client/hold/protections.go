package hold

import (
	"context"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/truescale/truescale/pkg/client/replicacount"
	"github.com/truescale/truescale/pkg/client/scaling"
)

// AutoscalerWinsLabel with the value "true", on a namespace or on a workload, keeps a count that a scaler has set
// through any deploy.
const AutoscalerWinsLabel = replicacount.AutoscalerWinsLabel

// Protections says which workloads have a hold in force, and to which the label applies, at one moment. It is not
// safe for concurrent use.
type Protections struct {
	survey *survey
	// labels has those of each namespace that has [AutoscalerWinsLabel].
	labels map[string]map[string]string
	// honoured says for each resource whether the server honours the label.
	honoured map[schema.GroupResource]LabelState
}

// Protections reads the holds and the label of a namespace, or of all if namespace is empty. It needs permission to
// get or list namespaces, and to list ReplicaHolds if they are installed.
func (c *Client) Protections(ctx context.Context, namespace string) (*Protections, error) {
	s, err := c.newSurvey(ctx, namespace)
	if err != nil {
		return nil, err
	}
	p := &Protections{survey: s, honoured: map[schema.GroupResource]LabelState{}}
	// Without an installation, a user who may not read the namespace loses nothing but the label's forecast.
	if p.labels, err = c.namespaceLabels(ctx, namespace); err != nil && (s.installed || !apierrors.IsForbidden(err)) {
		return nil, fmt.Errorf("reading the labels of namespaces: %w", err)
	}
	return p, nil
}

// Hold returns the hold that decides the count of a workload, which the caller has read, or nil if none is in force. failed are its
// holds that come before that one, or all of them.
func (p *Protections) Hold(ctx context.Context, w *scaling.Workload, current scaling.Ownership) (inForce *Hold, failed []Report, err error) {
	view := viewOf(w, current)
	for _, h := range view.applicable(p.survey.on(view.Workload)) {
		problem, err := p.survey.problem(ctx, h, view.Workload, view)
		if err != nil {
			return nil, nil, err
		}
		if problem == "" {
			return h.describe(), failed, nil
		}
		failed = append(failed, Report{Hold: *h.describe(), State: NotInForce, Problem: problem})
	}
	return nil, failed, nil
}

// LabelState says whether [AutoscalerWinsLabel] protects a workload.
type LabelState int

const (
	// LabelOff means that the label does not apply, or that nothing honours it.
	LabelOff LabelState = iota
	// LabelByPolicy means that a stock server has a policy that lists the workload's kind. If the caller may not
	// read that policy, it is assumed to.
	LabelByPolicy
	// LabelByServer means that the server is truescale's, which honours the label unless its feature gate is off.
	LabelByServer
)

// Label says whether the label protects a workload. The first of the sets of labels that has it decides, and
// otherwise the namespace does.
func (p *Protections) Label(ctx context.Context, ref scaling.Ref, labels ...map[string]string) (LabelState, error) {
	if wins, _ := replicacount.AutoscalerWins(append(slices.Clip(labels), p.labels[ref.Namespace])...); !wins {
		return LabelOff, nil
	}
	w := workloadOf(ref)
	state, known := p.honoured[w.Resource]
	if known {
		return state, nil
	}
	builtIn, err := p.survey.isTruescale(ctx)
	switch {
	case builtIn:
		state = LabelByServer
	case err == nil && p.survey.installed:
		var problem string
		if problem, err = p.survey.policyProblem(ctx, "truescale-labelled-"+setOf(w), w, mutatingPolicy); problem == "" {
			state = LabelByPolicy
		}
	}
	if err != nil {
		return LabelOff, fmt.Errorf("finding out whether the label %s is in force: %w", AutoscalerWinsLabel, err)
	}
	p.honoured[w.Resource] = state
	return state, nil
}

func (c *Client) namespaceLabels(ctx context.Context, namespace string) (map[string]map[string]string, error) {
	client, labels := c.typed.CoreV1().Namespaces(), map[string]map[string]string{}
	if namespace != metav1.NamespaceAll {
		object, err := client.Get(ctx, namespace, metav1.GetOptions{})
		if err == nil {
			labels[namespace] = object.Labels
		}
		return labels, ignoreNotFound(err)
	}
	list, err := client.List(ctx, metav1.ListOptions{LabelSelector: AutoscalerWinsLabel})
	if err != nil {
		return nil, err
	}
	for _, object := range list.Items {
		labels[object.Name] = object.Labels
	}
	return labels, nil
}
