package plugin

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/utils/ptr"

	"github.com/truescale/truescale/pkg/client/hold"
	"github.com/truescale/truescale/pkg/client/scaling"
)

func isCronJob(ref scaling.Ref) bool {
	return ref.Resource.GroupResource() == hold.CronJobs.GroupResource()
}

// cronJobResult is the result for a CronJob, whose count is 0 if it is suspended, and otherwise 1.
func (o *countOptions) cronJobResult(ref scaling.Ref, result hold.Result, err error) (name string, r *countResult) {
	name = "cronjob/" + ref.Name
	if o.selection.allNamespaces {
		name = path.Join(ref.Namespace, name)
	}
	r = holdResult(identity{APIVersion: "batch/v1", Kind: "CronJob", Namespace: ref.Namespace, Name: ref.Name}, result, nil)
	if err != nil {
		r.err = fmt.Errorf("%s: %w", name, err)
	}
	o.others = append(o.others, r)
	return name, r
}

func (o *holdOptions) reportSuspended(ref scaling.Ref, result hold.Result, err error) {
	if name, _ := o.cronJobResult(ref, result, err); err == nil {
		o.say(o.format, "%s is held suspended%s", name, o.dryRun.suffix())
		o.suspended = append(o.suspended, ref)
	}
}

// runningJobs returns those that have not finished, and are not suspended with no pod left.
func (s *session) runningJobs(ctx context.Context, namespace string) ([]batchv1.Job, error) {
	list, err := s.kube.BatchV1().Jobs(namespace).List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, fmt.Errorf("listing jobs: %w", err)
	}
	return slices.DeleteFunc(list.Items, func(job batchv1.Job) bool {
		idle := job.Status.Active == 0 && ptr.Deref(job.Status.Terminating, 0) == 0
		return idle && slices.ContainsFunc(job.Status.Conditions, func(c batchv1.JobCondition) bool {
			return c.Status == corev1.ConditionTrue && (c.Type == batchv1.JobComplete || c.Type == batchv1.JobFailed || c.Type == batchv1.JobSuspended)
		})
	}), nil
}

// waitForJobs waits until no Job of the suspended CronJobs runs.
func (o *holdOptions) waitForJobs(ctx context.Context) error {
	const key = "jobs"
	defer o.endProgress(key)
	cronJobs := map[string]sets.Set[string]{}
	for _, ref := range o.suspended {
		cronJobs[ref.Namespace] = cronJobs[ref.Namespace].Union(sets.New(ref.Name))
	}
	var running []string
	err := wait.PollUntilContextCancel(ctx, time.Second, true, func(ctx context.Context) (bool, error) {
		var found []string
		for _, namespace := range slices.Sorted(maps.Keys(cronJobs)) {
			jobs, err := o.runningJobs(ctx, namespace)
			if err != nil {
				return false, err
			}
			for _, job := range jobs {
				if parent := metav1.GetControllerOf(&job); parent != nil && parent.Kind == "CronJob" && cronJobs[namespace].Has(parent.Name) {
					found = append(found, "job/"+job.Name)
				}
			}
		}
		if running = found; len(running) > 0 {
			o.progress(key, "waiting for "+someOf(running))
		}
		return len(running) == 0, nil
	})
	switch {
	case err == nil:
	case errors.Is(ctx.Err(), context.DeadlineExceeded):
		return &overdueError{fmt.Errorf("timed out after %s, and these Jobs of held CronJobs still run: %s", o.waiting.timeout, someOf(running))}
	case ctx.Err() != nil:
		return errInterrupted
	}
	return err
}

// sayWhatStillRuns names what a hold at 0 does not stop in a namespace. After a wait, that is whatever has a pod.
func (o *holdOptions) sayWhatStillRuns(ctx context.Context, namespace string, waited bool) {
	running := sets.New[string]()
	jobs, jobsErr := o.runningJobs(ctx, namespace)
	for _, job := range jobs {
		running.Insert("job/" + job.Name)
	}
	daemonSets, daemonSetsErr := o.kube.AppsV1().DaemonSets(namespace).List(ctx, metav1.ListOptions{})
	for i := 0; daemonSetsErr == nil && i < len(daemonSets.Items); i++ {
		running.Insert("daemonset/" + daemonSets.Items[i].Name)
	}
	pods, podsErr := o.kube.CoreV1().Pods(namespace).List(ctx, metav1.ListOptions{FieldSelector: "status.phase!=Succeeded,status.phase!=Failed"})
	for i := 0; podsErr == nil && i < len(pods.Items); i++ {
		switch parent := metav1.GetControllerOf(&pods.Items[i]); {
		case parent == nil:
			running.Insert("pod/" + pods.Items[i].Name)
		case waited:
			running.Insert(strings.ToLower(parent.Kind) + "/" + parent.Name)
		}
	}

	if running.Len() > 0 {
		o.warnf("namespace/%s: the hold does not stop %s", namespace, someOf(sets.List(running)))
	}
	switch err := errors.Join(jobsErr, daemonSetsErr, podsErr); {
	case err != nil:
		o.warnf("namespace/%s: cannot tell what else runs: %s", namespace, strings.ReplaceAll(err.Error(), "\n", "; "))
	case waited && running.Len() == 0:
		o.say(o.format, "namespace/%s: everything has stopped", namespace)
	}
}

// someOf lists the first of many names.
func someOf(names []string) string {
	const shown = 20
	if len(names) > shown {
		names = append(slices.Clone(names[:shown]), fmt.Sprintf("and %d more", len(names)-shown))
	}
	return strings.Join(names, ", ")
}
