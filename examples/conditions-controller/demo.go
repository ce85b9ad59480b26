package main

import (
	"context"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/common/expfmt"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/dynamic"

	"github.com/truescale/truescale/pkg/client/apply"
)

const demoName = "demo"

// A demo gives the loops something to race for: it changes one parcel, and waits
// for both conditions to catch up, round after round.
type demo struct {
	reader    dynamic.ResourceInterface
	writer    *apply.Writer[*parcel]
	namespace string
}

func (d demo) run(ctx context.Context, rounds int) error {
	desired := &parcel{
		ObjectMeta: metav1.ObjectMeta{Namespace: d.namespace, Name: demoName},
		Spec:       parcelSpec{Grams: 1, Address: "1 Main Street"},
	}
	if _, err := d.writer.Create(ctx, desired); err != nil && !apierrors.IsAlreadyExists(err) {
		return err
	}
	p, err := d.awaitConditions(ctx)
	for round := 0; round < rounds && err == nil; round++ {
		desired.Spec.Grams = p.Spec.Grams + 1
		if _, err = d.writer.Write(ctx, p, desired); err == nil {
			p, err = d.awaitConditions(ctx)
		}
	}
	return err
}

func (d demo) awaitConditions(ctx context.Context) (p *parcel, err error) {
	err = wait.PollUntilContextTimeout(ctx, 10*time.Millisecond, time.Minute, true, func(ctx context.Context) (bool, error) {
		obj, err := d.reader.Get(ctx, demoName, metav1.GetOptions{})
		if err != nil {
			return false, err
		}
		if p, err = decode(obj); err != nil {
			return false, err
		}
		return !slices.ContainsFunc(checks, func(c check) bool {
			condition := meta.FindStatusCondition(p.Status.Conditions, c.conditionType)
			return condition == nil || condition.ObservedGeneration != p.Generation
		}), nil
	})
	if err != nil {
		return nil, fmt.Errorf("wait for the conditions of parcel %q: %w", demoName, err)
	}
	return p, nil
}

// printMetrics writes what a real controller would serve on /metrics.
func printMetrics(out io.Writer, gatherer prometheus.Gatherer) error {
	families, err := gatherer.Gather()
	if err != nil {
		return err
	}
	for _, family := range families {
		if _, err := expfmt.MetricFamilyToText(out, family); err != nil {
			return err
		}
	}
	return nil
}
