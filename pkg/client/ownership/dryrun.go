package ownership

import (
	"context"
	"encoding/json"
	"errors"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"

	"github.com/truescale/truescale/pkg/client/replicacount"
	"github.com/truescale/truescale/pkg/client/scaling"
)

// answer is what a dry run shows about the replica count.
type answer int

const (
	// noAnswer is for a dry run that was refused for some other reason, such as a missing permission.
	noAnswer answer = iota
	countStays
	countChanges
	countConflicts
	invalid
)

// askServer sends the deploy of the manifest as a dry run, and corrects the predictions by the answer. It returns
// false if there is none.
func (f *forecast) askServer(ctx context.Context) bool {
	if f.Workload == nil || f.Manifest == nil || f.next == f.Replicas {
		return false
	}
	predicted := f.outcome()
	// Flux, Helm and kubectl may first rewrite managedFields, which a single dry run cannot show.
	rewrites := slices.ContainsFunc(f.Owners, func(o replicacount.Owner) bool { return f.deployer.inherits(o.Entry) || f.deployer.takesOver(o.Entry) })
	var got answer
	switch {
	case f.deployer.method.serverSide() && (!rewrites || predicted == Conflict):
		got = f.tryApply(ctx, f.Manifest)
	case predicted == Overwrite, predicted == Reset:
		got = f.tryPatch(ctx, f.next)
	}

	actual := predicted
	switch {
	case got == noAnswer, got == invalid && predicted != Rejected:
		return false
	case got == countStays:
		actual = ""
	case got == countConflicts:
		actual = Conflict
	case got == countChanges && f.omitted:
		actual = Reset
	case got == countChanges && predicted != "":
		actual = Overwrite
	}
	if actual != predicted {
		f.predictions = slices.DeleteFunc(f.predictions, func(p Prediction) bool { return !p.Hypothetical })
		if actual != "" {
			f.predict(actual, "a dry run shows that the deploy would %s the count of %d", verbs[actual], f.Replicas)
		}
	}
	return true
}

var verbs = map[Outcome]string{Conflict: "conflict on", Overwrite: "overwrite", Reset: "reset"}

// tryApply sends a server-side apply of manifest as the deployer.
func (f *forecast) tryApply(ctx context.Context, manifest *unstructured.Unstructured) answer {
	apply := func(force bool) (*unstructured.Unstructured, error) {
		opts := metav1.ApplyOptions{FieldManager: f.deployer.manager, Force: force, DryRun: scaling.DryRunServer.Option()}
		return f.resourceOf(manifest).Apply(ctx, f.Object.GetName(), manifest, opts)
	}
	result, err := apply(f.deployer.forces)
	if apierrors.HasStatusCause(err, metav1.CauseTypeFieldManagerConflict) {
		if conflictsOn(err, f.Unit) {
			return countConflicts
		}
		// The question is what becomes of the count once the other conflicts are settled.
		result, err = apply(true)
	}
	return f.answerOf(result, err)
}

func conflictsOn(err error, unit []string) bool {
	var status apierrors.APIStatus
	return errors.As(err, &status) && slices.ContainsFunc(status.Status().Details.Causes, func(c metav1.StatusCause) bool { return c.Field == dotted(unit) })
}

// tryPatch sets the count as the deployer, or removes it if count is scaling.Unknown. To the count, that is the
// same as a client-side deploy or a replace.
func (f *forecast) tryPatch(ctx context.Context, count int32) answer {
	var value any
	if count != scaling.Unknown {
		value = int64(count)
	}
	patch := map[string]any{}
	if unstructured.SetNestedField(patch, value, f.Path...) != nil {
		return noAnswer
	}
	if label, changes := f.nextLabel(); changes {
		patch["metadata"] = map[string]map[string]*string{"labels": {replicacount.AutoscalerWinsLabel: label}}
	}
	body, err := json.Marshal(patch)
	if err != nil {
		return noAnswer
	}
	opts := metav1.PatchOptions{FieldManager: f.deployer.manager, DryRun: scaling.DryRunServer.Option()}
	return f.answerOf(f.resourceOf(f.Object).Patch(ctx, f.Object.GetName(), types.MergePatchType, body, opts))
}

// nextLabel returns the value that a client-side deploy gives to the workload's own label, which is nil if it
// removes the label.
func (f *forecast) nextLabel() (value *string, changes bool) {
	if f.Manifest == nil {
		return nil, false
	}
	if label, set := f.Manifest.GetLabels()[replicacount.AutoscalerWinsLabel]; set {
		return &label, true
	}
	_, had, _ := unstructured.NestedString(f.deployer.previous, "metadata", "labels", replicacount.AutoscalerWinsLabel)
	return nil, had || f.deployer.method == Replace
}

func (f *forecast) resourceOf(object *unstructured.Unstructured) dynamic.ResourceInterface {
	resource := f.Workload.Ref().Resource
	resource.Version = object.GroupVersionKind().Version
	return f.client.dryRuns.Resource(resource).Namespace(f.Object.GetNamespace())
}

func (f *forecast) answerOf(result *unstructured.Unstructured, err error) answer {
	switch {
	case apierrors.IsInvalid(err):
		return invalid
	case err != nil:
		return noAnswer
	}
	switch count := countIn(result.Object, f.Path); {
	case count == f.Replicas:
		return countStays
	case result.GetResourceVersion() != f.Object.GetResourceVersion() && count != f.next && count > 1:
		// That is neither the manifest's count nor a likely default, so a scaler may have set it just now.
		return noAnswer
	}
	return countChanges
}
