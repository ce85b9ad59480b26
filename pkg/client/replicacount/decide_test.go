package replicacount

import (
	"testing"

	"github.com/stretchr/testify/assert"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// cluster gives fixed answers, and counts the questions that would take a request.
type cluster struct {
	stock, labelled, autoscaled, parentScales bool

	asked int
}

func (c *cluster) KeepsOmitted() bool   { return !c.stock }
func (c *cluster) AutoscalerWins() bool { c.asked++; return c.labelled }
func (c *cluster) Autoscaled() bool     { c.asked++; return c.autoscaled }
func (c *cluster) ParentScales() bool   { c.asked++; return c.parentScales }

func owner(manager, subresource string, scaler bool) []Owner {
	return []Owner{{Entry: metav1.ManagedFieldsEntry{Manager: manager, Subresource: subresource}, Scaler: scaler}}
}

func n(replicas int32) *int32 { return &replicas }

var (
	byItself  = owner("writer", "", false)
	byHPA     = owner("kube-controller-manager", "scale", true)
	byKEDA    = owner("keda", "scale", true)
	byPatch   = owner("kubectl-patch", "", true)
	byAnother = owner("other", "", false)
)

func TestDecide(t *testing.T) {
	labelled, leftOut := Verdict{Outcome: Kept, Reason: Labelled}, Verdict{Outcome: Kept, Reason: LeftOut}
	for name, test := range map[string]struct {
		write   Write
		cluster cluster
		want    Verdict
	}{
		"the count does not change":     {Write{From: n(1), To: n(1), Omitted: true, Owners: byKEDA}, cluster{labelled: true}, Verdict{}},
		"a deployer changes its own":    {Write{From: n(4), To: n(1), Owners: byItself}, cluster{labelled: true, autoscaled: true}, Verdict{}},
		"a deployer raises its own 0":   {Write{From: n(0), To: n(1), Controller: true, Owners: byItself}, cluster{labelled: true, autoscaled: true}, Verdict{}},
		"a deployer changes another's":  {Write{From: n(4), To: n(1), Owners: byAnother}, cluster{labelled: true}, Verdict{}},
		"a deployer changes nobody's":   {Write{From: n(1), To: n(3)}, cluster{labelled: true}, Verdict{Outcome: Unowned}},
		"a controller changes nobody's": {Write{From: n(1), To: n(3), Controller: true}, cluster{}, Verdict{}},

		"held: a deploy":             {Write{From: n(0), To: n(3), Held: n(0), Owners: byItself}, cluster{}, Verdict{Outcome: Kept, Reason: Held}},
		"held: a scaler":             {Write{From: n(0), To: n(3), Held: n(0), Scaler: true, Owners: byHPA}, cluster{labelled: true}, Verdict{Outcome: Kept, Reason: Held}},
		"held: a conflict":           {Write{From: n(0), To: n(3), Held: n(0), Conflicts: true, Owners: byAnother}, cluster{}, Verdict{Outcome: Kept, Reason: Held}},
		"held: it sets the held one": {Write{From: n(3), To: n(0), Held: n(0), Owners: byKEDA}, cluster{labelled: true}, Verdict{}},

		"label: KEDA is paused":             {Write{From: n(0), To: n(2), Owners: byKEDA}, cluster{labelled: true}, labelled},
		"label: an unforced apply":          {Write{From: n(0), To: n(1), Conflicts: true, Owners: byKEDA}, cluster{labelled: true}, labelled},
		"label: a patch of the count alone": {Write{From: n(0), To: n(3), Owners: byPatch}, cluster{labelled: true}, labelled},
		"label: an autoscaler":              {Write{From: n(5), To: n(6), Owners: byHPA}, cluster{labelled: true, autoscaled: true}, labelled},
		"label: a deleted autoscaler":       {Write{From: n(5), To: n(6), Owners: byHPA}, cluster{labelled: true}, Verdict{Outcome: Overridden}},
		"label: a scaler writes":            {Write{From: n(5), To: n(0), Scaler: true, Owners: byHPA}, cluster{labelled: true, autoscaled: true}, Verdict{Outcome: Overridden}},
		"label: a scaler starts to deploy":  {Write{From: n(5), To: n(2), Owners: owner("writer", "", true)}, cluster{labelled: true}, Verdict{}},
		"label: its own name on /scale":     {Write{From: n(0), To: n(2), Owners: owner("writer", "scale", true)}, cluster{labelled: true}, labelled},
		"label: an operator's child":        {Write{From: n(0), To: n(2), Controller: true, Owners: byKEDA}, cluster{labelled: true}, labelled},
		"label: a scalable parent's child":  {Write{From: n(5), To: n(0), Controller: true, Owners: byPatch}, cluster{labelled: true, parentScales: true}, Verdict{}},
		"label: that child is autoscaled":   {Write{From: n(5), To: n(2), Controller: true, Owners: byHPA}, cluster{labelled: true, parentScales: true, autoscaled: true}, labelled},

		"left out: would fall":             {Write{From: n(8), To: n(1), Omitted: true, Owners: byItself}, cluster{}, leftOut},
		"left out: would fall, unowned":    {Write{From: n(8), To: n(1), Omitted: true}, cluster{}, leftOut},
		"left out: null in an apply":       {Write{From: n(8), To: n(1), Omitted: true, Conflicts: true, Owners: byHPA}, cluster{}, leftOut},
		"left out: a scaler's 0":           {Write{From: n(0), To: n(1), Omitted: true, Owners: byKEDA}, cluster{}, leftOut},
		"left out: an autoscaled, unowned": {Write{From: n(0), To: n(1), Omitted: true}, cluster{autoscaled: true}, leftOut},
		"left out: a deployer's own 0":     {Write{From: n(0), To: n(1), Omitted: true, Owners: byItself}, cluster{autoscaled: true}, Verdict{Outcome: Reset}},
		"left out: would rise":             {Write{From: n(1), To: n(3), Omitted: true, Owners: byItself}, cluster{}, Verdict{Outcome: Reset}},
		"left out: no default":             {Write{From: n(8), Omitted: true, Owners: byItself}, cluster{}, Verdict{Outcome: Reset}},
		"left out: no default, scaled":     {Write{From: n(8), Omitted: true, Owners: byKEDA}, cluster{}, leftOut},
		"left out: no default, autoscaled": {Write{From: n(8), Omitted: true, Owners: byItself}, cluster{autoscaled: true}, leftOut},
		"left out: it was unset":           {Write{To: n(1), Omitted: true}, cluster{autoscaled: true}, Verdict{Outcome: Unowned}},
		"left out: on stock's /scale":      {Write{Subresource: "scale", From: n(8), To: n(1), Omitted: true, Scaler: true, Owners: owner("writer", "scale", true)}, cluster{stock: true}, Verdict{Outcome: Reset}},
		"left out: on stock":               {Write{From: n(8), To: n(1), Omitted: true, Owners: byItself}, cluster{stock: true}, Verdict{Outcome: Reset}},
		"left out: on stock, scaled":       {Write{From: n(8), To: n(1), Omitted: true, Owners: byHPA}, cluster{stock: true}, Verdict{Outcome: Overridden}},

		"no label: an unforced apply":        {Write{From: n(0), To: n(3), Conflicts: true, Owners: byKEDA}, cluster{}, Verdict{Outcome: Blocked}},
		"no label: over a patch":             {Write{From: n(0), To: n(3), Owners: byPatch}, cluster{}, Verdict{Outcome: Overridden}},
		"no label: an operator's child":      {Write{From: n(5), To: n(2), Controller: true, Owners: byHPA}, cluster{autoscaled: true}, Verdict{Outcome: Overridden}},
		"no label: a scaler changes its own": {Write{From: n(0), To: n(2), Scaler: true, Owners: owner("writer", "", true)}, cluster{}, Verdict{}},
	} {
		t.Run(name, func(t *testing.T) {
			test.write.Manager = "writer"
			got := Decide(test.write, &test.cluster)
			if test.want.Outcome != "" {
				test.want.Owners = test.write.Owners
			}
			assert.Equal(t, test.want, got)
		})
	}
}

func TestOrdinaryWritesAskTheClusterNothing(t *testing.T) {
	c := &cluster{labelled: true}
	Decide(Write{Manager: "writer", From: n(3), To: n(3), Owners: byHPA}, c)
	Decide(Write{Manager: "writer", From: n(3), To: n(4), Controller: true, Owners: byItself}, c)
	Decide(Write{Manager: "writer", From: n(8), To: n(1), Omitted: true, Owners: byItself}, c)
	assert.Zero(t, c.asked)
}

func TestTheNearestLabelDecides(t *testing.T) {
	label := func(value string) map[string]string { return map[string]string{AutoscalerWinsLabel: value} }
	for _, test := range []struct {
		workload, namespace map[string]string
		wins, said          bool
	}{
		{nil, nil, false, false},
		{nil, label("true"), true, true},
		{label("true"), nil, true, true},
		{label("false"), label("true"), false, true},
		{label("true"), label("false"), true, true},
		{label("yes"), label("true"), true, true},
	} {
		wins, said := AutoscalerWins(test.workload, test.namespace)
		assert.Equal(t, []bool{test.wins, test.said}, []bool{wins, said}, "%v in %v", test.workload, test.namespace)
	}
}
