package plugin

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/retry"

	"github.com/truescale/truescale/pkg/client/scaling"
)

// conflictRetries outlasts a controller's burst of status updates.
var conflictRetries = wait.Backoff{Steps: 25, Duration: 5 * time.Millisecond, Factor: 1.25, Jitter: 1}

// transfer is what handover and release share: both change who owns the count, and never the count. Each
// write carries the resourceVersion that its content was derived from, and starts over if that is stale.
type transfer struct {
	*session
	selection selection
	format    format
	dryRun    dryRun
}

// transferResult is what was done to one workload. Its JSON form is a promise to scripts.
type transferResult struct {
	identity
	ending
	Message string `json:"message,omitempty"`
	// Owners are those after the write. A dry run shows the present ones.
	Owners   []owner   `json:"owners"`
	Warnings []warning `json:"warnings"`
}

// attempt makes the change to one version of a workload, and says what it did.
type attempt func(context.Context, *target, scaling.Ownership) (string, error)

func (c *transfer) addFlags(cmd *cobra.Command) {
	c.selection.addFlags(cmd)
	c.selection.addPathFlag(cmd)
	c.format.addFlag(cmd)
	c.dryRun.addFlag(cmd)
	cmd.ValidArgsFunction = c.completeWorkloads(anyNumber)
}

// run makes the change to each workload, and has remark comment on the result.
func (c *transfer) run(ctx context.Context, args []string, try attempt, remark func(*report)) error {
	targets, err := c.resolveAll(ctx, c.selection, args)
	if err != nil {
		return err
	}
	var errs failures
	var results []transferResult
	var reports []*report
	for _, t := range targets {
		message, after, err := c.change(ctx, t, try)
		err = t.explain(err)
		result := transferResult{identity: t.identity(), ending: endingOf(err, c.dryRun), Message: message}
		if errs.add(err); err == nil {
			result.Owners, result.Warnings = after.Owners, after.Warnings
			reports = append(reports, after)
			remark(after)
		}
		results = append(results, result)
	}
	if c.format.structured() {
		errs.add(printItems(c.console, c.format, results))
	} else if c.format.wide() {
		errs.add(c.printReports(reports, true))
	}
	return errs.orNil()
}

func (c *transfer) change(ctx context.Context, t *target, try attempt) (message string, after *report, err error) {
	err = retry.RetryOnConflict(conflictRetries, func() error {
		ownership, err := t.ownership(ctx)
		if err != nil {
			return err
		}
		if message, err = try(ctx, t, ownership); err != nil {
			return fmt.Errorf("%s: %w", t.Workload, err)
		}
		return nil
	})
	if err != nil {
		return "", nil, err
	}
	c.say(c.format, "%s: %s%s", t, message, c.dryRun.suffix())
	after, err = c.report(ctx, t)
	return message, after, err
}

// remarkOnResets prints the warnings that mean lost pods, unless the output has all warnings anyway.
func (c *transfer) remarkOnResets(r *report) {
	for _, w := range r.Warnings {
		if w.Type == "reset" && c.format.value == "" && !c.dryRun.active() {
			c.warnf("%s: %s", r.target, w.Message)
		}
	}
}

// metadataPatch is a merge patch that applies to one version of an object only.
type metadataPatch struct {
	ResourceVersion string                      `json:"resourceVersion"`
	Annotations     map[string]string           `json:"annotations,omitempty"`
	ManagedFields   []metav1.ManagedFieldsEntry `json:"managedFields,omitempty"`
}

// patchMetadata returns nil for the object on a client dry run.
func (c *transfer) patchMetadata(ctx context.Context, t *target, manager string, patch metadataPatch) (*unstructured.Unstructured, error) {
	if c.dryRun.mode() == scaling.DryRunClient {
		return nil, nil
	}
	body, err := json.Marshal(map[string]metadataPatch{"metadata": patch})
	if err != nil {
		return nil, err
	}
	return t.Resource().Patch(ctx, t.Ref().Name, types.MergePatchType, body, metav1.PatchOptions{FieldManager: manager, DryRun: c.dryRun.mode().Option()})
}
