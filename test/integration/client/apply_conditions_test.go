package client

import (
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/truescale/truescale/pkg/client/apply"
)

var longAgo = metav1.NewTime(time.Unix(1_700_000_000, 0))

func condition(conditionType string, status metav1.ConditionStatus) metav1.Condition {
	return metav1.Condition{Type: conditionType, Status: status, Reason: "Tested", LastTransitionTime: longAgo}
}

func conditionsOf(t *testing.T, obj *unstructured.Unstructured) []metav1.Condition {
	var typed struct {
		Status struct {
			Conditions []metav1.Condition `json:"conditions"`
		} `json:"status"`
	}
	require.NoError(t, runtime.DefaultUnstructuredConverter.FromUnstructured(obj.Object, &typed))
	return typed.Status.Conditions
}

// A Gadget's conditions are one atomic list, which a plain apply would replace whole.
func TestConditionsOfSeveralControllers(t *testing.T) {
	t.Parallel()
	inBothModes(t, func(t *testing.T, mode apply.Mode) {
		for _, r := range []resource{widgets, gadgets, deployments} {
			t.Run(r.kind, func(t *testing.T) {
				ctx, f := t.Context(), newObject(t, either.Get(t), r)
				trigger, issuer := f.writer("trigger", mode), f.writer("issuer", mode)
				issuing, ready, signed := condition("Issuing", "True"), condition("Ready", "False"), condition("Signed", "True")

				f.must(trigger.SetCondition(ctx, f.copy, issuing))
				f.must(issuer.SetCondition(ctx, f.copy, ready))
				f.must(issuer.SetCondition(ctx, f.copy, signed))
				assert.Equal(t, []metav1.Condition{issuing, ready, signed}, conditionsOf(t, f.get()))

				f.must(issuer.RemoveCondition(ctx, f.copy, "Issuing"))
				f.must(trigger.SetCondition(ctx, f.copy, ready))
				assert.Equal(t, []metav1.Condition{ready, signed}, conditionsOf(t, f.get()), "its setter does not bring it back")

				for _, conditionType := range []string{"Ready", "Signed", "Signed"} {
					f.must(trigger.RemoveCondition(ctx, f.copy, conditionType))
				}
				assert.Empty(t, conditionsOf(t, f.get()))
			})
		}
	})
}

func TestSetCondition(t *testing.T) {
	t.Parallel()
	inBothModes(t, func(t *testing.T, mode apply.Mode) {
		ctx, f := t.Context(), newObject(t, either.Get(t), widgets)
		w := f.writer("main", mode)
		f.must(w.WriteStatus(ctx, f.copy, parse(t, `status: {phase: up, count: 0}`)))
		f.must(w.SetCondition(ctx, f.copy, condition("Ready", "False")))

		waiting := metav1.Condition{Type: "Ready", Status: "False", Reason: "Waiting", Message: "soon", ObservedGeneration: 1}
		f.must(w.SetCondition(ctx, f.copy, waiting))
		f.requireField("status", `{phase: up, count: 0, conditions: [
  {type: Ready, status: "False", reason: Waiting, message: soon, observedGeneration: 1, lastTransitionTime: "2023-11-14T22:13:20Z"}]}`)

		before := f.get()
		f.must(w.SetCondition(ctx, f.copy, waiting))
		assert.Equal(t, before, f.get(), "a repeat changes nothing")

		f.must(w.SetCondition(ctx, f.copy, metav1.Condition{Type: "Ready", Status: "True", Reason: "Done"}))
		done := conditionsOf(t, f.get())[0]
		assert.True(t, done.LastTransitionTime.After(longAgo.Time), "a new status is a transition")
		assert.Equal(t, metav1.Condition{Type: "Ready", Status: "True", Reason: "Done", LastTransitionTime: done.LastTransitionTime}, done)

		f.must(w.WriteStatus(ctx, f.copy, parse(t, `status: {count: 1}`)))
		assert.Equal(t, []metav1.Condition{done}, conditionsOf(t, f.get()), "a status without a list of conditions leaves them")

		// Another process of the controller has not seen the calls above.
		f.must(f.writer("main", mode).WriteStatus(ctx, f.copy, parse(t, `status: {count: 1, conditions: []}`)))
		f.requireField("status", `{count: 1, conditions: []}`)
	})
}

// Status fields and conditions in one reconcile are the most common thing that a controller writes.
func TestStatusAndConditionsConverge(t *testing.T) {
	t.Parallel()
	inBothModes(t, func(t *testing.T, mode apply.Mode) {
		for name, c := range map[string]struct {
			resource
			status string
		}{
			"fields":                   {widgets, `{phase: up, count: 0}`},
			"no fields":                {widgets, `{}`},
			"a list too":               {widgets, `{phase: up, conditions: [{type: Listed, status: "True", lastTransitionTime: "NOW"}]}`},
			"an atomic list":           {gadgets, `{phase: up, details: {}}`},
			"an atomic list too":       {gadgets, `{phase: up, conditions: [{type: Listed, status: "True", lastTransitionTime: null}]}`},
			"zeros that are not saved": {deployments, `{observedGeneration: 1, replicas: 0}`},
		} {
			t.Run(name, func(t *testing.T) {
				f := newObject(t, either.Get(t), c.resource)
				requests, round := f.countRequests(), 0
				reconcile := func(w *writer) {
					round++
					now := longAgo.Add(time.Duration(round) * time.Hour).UTC().Format(time.RFC3339)
					f.must(w.WriteStatus(t.Context(), f.copy, parse(t, "status: "+strings.ReplaceAll(c.status, "NOW", now))))
					for _, name := range []string{"Ready", "Synced"} {
						f.must(w.SetCondition(t.Context(), f.copy, metav1.Condition{Type: name, Status: "True", Reason: "Tested"}))
					}
				}
				w := f.writer("main", mode)
				reconcile(w)
				settled := f.get()
				assert.Len(t, conditionsOf(t, settled), 2+strings.Count(c.status, "Listed"))
				requests.reset()
				reconcile(w)
				reconcile(w)
				assert.Empty(t, requests.writes())
				assert.Equal(t, settled, f.get())

				if !strings.Contains(c.status, "conditions") && c.resource != deployments {
					reconcile(f.writer("main", mode))
					assert.Empty(t, requests.writes(), "after a restart")
				}
			})
		}
	})
}

func TestWriteStatusDropsItsLastCondition(t *testing.T) {
	t.Parallel()
	inBothModes(t, func(t *testing.T, mode apply.Mode) {
		f := newObject(t, either.Get(t), widgets)
		w, degraded := f.writer("main", mode), parse(t, `status: {phase: up, conditions: [{type: Degraded, status: "True"}]}`)
		f.must(w.WriteStatus(t.Context(), f.copy, degraded))
		f.must(w.WriteStatus(t.Context(), f.copy, parse(t, `status: {phase: up}`)))
		f.requireField("status", `{phase: up}`)

		// A changed copy speaks for all conditions, even after a restart.
		changed, err := w.WriteStatus(t.Context(), f.copy, degraded)
		require.NoError(t, err)
		unstructured.RemoveNestedField(changed.Object, "status", "conditions")
		f.must(f.writer("main", mode).WriteStatus(t.Context(), changed, changed))
		f.requireField("status", `{phase: up}`)
	})
}

func TestConcurrentConditionsAreAllStored(t *testing.T) {
	t.Parallel()
	inBothModes(t, func(t *testing.T, mode apply.Mode) {
		f := newObject(t, either.Get(t), widgets)
		writers := []*writer{f.writer("a", mode), f.writer("b", mode)}
		var want []metav1.Condition
		var calls sync.WaitGroup
		for i := range 6 {
			c := condition(fmt.Sprintf("Check%d", i), "True")
			want = append(want, c)
			calls.Go(func() {
				_, err := writers[i%2].SetCondition(t.Context(), f.copy, c)
				assert.NoError(t, err)
			})
		}
		calls.Wait()
		assert.ElementsMatch(t, want, conditionsOf(t, f.get()))
		assert.Zero(t, f.count("conflicts", apply.ModeApply))
	})
}
