package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/prometheus/procfs"
	"golang.org/x/sync/errgroup"
	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/truescale/truescale/internal/build"
	"github.com/truescale/truescale/pkg/testenv/unstable/programs"
)

// The cluster that "kubectl replicas owners -A" is measured on. Each Deployment has one ReplicaSet, and the
// first in each namespace has an autoscaler.
const (
	ownersNamespaces  = 400
	ownersDeployments = 3 * ownersNamespaces
)

func init() { register(section{name: "owners", run: runOwners}) }

// runOwners compares the plugin with "kubectl get" of the same workloads. kubectl takes the place of stock.
func runOwners(ctx context.Context, s settings) error {
	var binaries [2]string
	for which, program := range [2]programs.Program{stock: programs.Kubectl, ours: build.Plugin} {
		var err error
		if binaries[which], err = programs.Ensure(ctx, program); err != nil {
			return err
		}
	}
	return withServer(ctx, ours, func(on *server) error {
		if err := populateNamespaces(ctx, on); err != nil {
			return err
		}
		printHeader(fmt.Sprintf("%d Deployments in %d namespaces", ownersDeployments, ownersNamespaces), "kubectl get", "Plugin", "Ratio", "Spread", "Target")
		for _, lines := range [][2]string{
			{stock: "get deployments,replicasets,statefulsets,replicationcontrollers -A", ours: "owners -A"},
			{stock: "get deployments -A", ours: "owners deployments -A"},
		} {
			var seconds, mebibytes samples
			for round := range s.rounds {
				for _, which := range inTurns(round) {
					took, peak, err := measureListing(ctx, on, binaries[which], lines[which])
					if err != nil {
						return err
					}
					seconds.add(which, took.Seconds())
					mebibytes.add(which, float64(peak)/mebibyte)
				}
			}
			seconds.print("`"+lines[ours]+"`, time", "%.2f s", target{atMost: 1.5})
			mebibytes.print("`"+lines[ours]+"`, peak memory", "%.0f MiB", target{atMost: 1.5})
		}
		return nil
	})
}

func populateNamespaces(ctx context.Context, on *server) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(8)
	for n := range ownersNamespaces {
		group.Go(func() error {
			namespace := fmt.Sprint("team-", n)
			err := on.do(ctx,
				apply("/api/v1/namespaces/"+namespace, "gitops", fmt.Appendf(nil, `{"apiVersion":"v1","kind":"Namespace","metadata":{"name":%q}}`, namespace)),
				apply("/apis/autoscaling/v2/namespaces/"+namespace+"/horizontalpodautoscalers/object-0", "gitops", []byte(
					`{"apiVersion":"autoscaling/v2","kind":"HorizontalPodAutoscaler","metadata":{"name":"object-0"},`+
						`"spec":{"maxReplicas":5,"scaleTargetRef":{"apiVersion":"apps/v1","kind":"Deployment","name":"object-0"}}}`)))
			for i := 0; i < ownersDeployments/ownersNamespaces && err == nil; i++ {
				err = createWithReplicaSet(ctx, on, namespace, usual.object(i))
			}
			return err
		})
	}
	return group.Wait()
}

// createWithReplicaSet also does the work of the Deployment's controller, which does not run here.
func createWithReplicaSet(ctx context.Context, on *server, namespace string, o object) error {
	collections := "/apis/apps/v1/namespaces/" + namespace
	manifest := bytes.Replace(o.manifest(o.name), []byte(`"default"`), encode(namespace), 1)
	stored, err := on.send(ctx, apply(collections+"/deployments/"+o.name, "gitops", manifest))
	if err != nil {
		return err
	}
	var d appsv1.Deployment
	if err := json.Unmarshal(stored, &d); err != nil {
		return err
	}
	return on.do(ctx, call{method: http.MethodPost, path: collections + "/replicasets", manager: "kube-controller-manager", body: encode(appsv1.ReplicaSet{
		ObjectMeta: metav1.ObjectMeta{Name: d.Name, OwnerReferences: []metav1.OwnerReference{*metav1.NewControllerRef(&d, d.GroupVersionKind())}},
		Spec:       appsv1.ReplicaSetSpec{Replicas: d.Spec.Replicas, Selector: d.Spec.Selector, Template: d.Spec.Template},
	})})
}

// measureListing runs a command that must list every Deployment. It returns how long that took, and the
// command's peak resident memory in bytes.
func measureListing(ctx context.Context, on *server, program, line string) (took time.Duration, peak uint64, err error) {
	var stdout, stderr strings.Builder
	cmd := exec.CommandContext(ctx, program, strings.Fields(line)...)
	cmd.Env = append(os.Environ(), "KUBECONFIG="+on.Kubeconfig, "KUBECACHEDIR="+filepath.Join(filepath.Dir(on.Kubeconfig), "cache"), "KUBERC=off")
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	began := time.Now()
	if err := cmd.Start(); err != nil {
		return 0, 0, err
	}
	ended := make(chan error)
	go func() { ended <- cmd.Wait() }()
	// The peak that the kernel reports at exit would include the memory of this process, from before the exec.
	for {
		select {
		case err := <-ended:
			if rows := strings.Count(stdout.String(), "\nteam-"); err == nil && rows < ownersDeployments {
				err = fmt.Errorf("only %d workloads were listed", rows)
			}
			if err != nil {
				return 0, 0, fmt.Errorf("%s: %w: %.500s", cmd, err, stderr.String())
			}
			return time.Since(began), peak, nil
		case <-time.After(10 * time.Millisecond):
			if process, err := procfs.NewProc(cmd.Process.Pid); err == nil {
				status, _ := process.NewStatus()
				peak = max(peak, status.VmHWM)
			}
		}
	}
}
