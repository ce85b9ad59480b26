package ownership

import (
	"context"
	"encoding/json"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/version"

	"github.com/truescale/truescale/pkg/client/replicacount"
	"github.com/truescale/truescale/pkg/client/scaling"
)

// kept reports whether the cluster would keep the count, where the rules of Kubernetes lead to p.
func (f *forecast) kept(ctx context.Context, p Prediction) bool {
	write := f.writeOf(p)
	// An admission policy runs after the server has checked for conflicts.
	if !write.Conflicts && (f.Protected || f.AutoscalerWins && f.policyKeeps(write)) {
		return true
	}
	if !f.client.isTruescale(ctx) {
		return false
	}
	// A label that cannot be read may be there.
	truescale := cluster{autoscaled: f.Autoscaled, keepsOmitted: true, labelled: func() bool {
		wins, err := f.client.labelled(ctx, f.Manifest, f.Object)
		return wins || err != nil
	}}
	verdict := replicacount.Decide(write, truescale)
	if !f.Protected && verdict.Outcome != replicacount.Kept {
		return false
	}
	// The server's feature gates may be off, so only the server itself can give the all-clear.
	got := f.tryWrite(ctx, write, verdict.Reason)
	f.mayBeKept = f.mayBeKept || (!p.Hypothetical && (got == noAnswer || got == invalid))
	return got == countStays
}

// policyKeeps reports whether the label's policy on a stock server is sure to keep the count. That sees no autoscaler,
// and it can tell only from an apply, or from kubectl's annotation, that a write leaves the count out.
func (f *forecast) policyKeeps(write replicacount.Write) bool {
	labelled := cluster{autoscaled: true, labelled: func() bool { return true }}
	switch {
	case metav1.GetControllerOfNoCopy(f.Object) != nil && f.Object.GetKind() == "ReplicaSet":
		return false
	case replicacount.Decide(write, labelled).Outcome == replicacount.Kept:
		return true
	case len(f.Owners) == 0 && isBuiltIn(f.Object):
		return f.Replicas != 1
	}
	return write.Omitted && write.To != nil && *write.To < f.Replicas && f.deployer.showsOmission()
}

// writeOf describes the write that p is about.
func (f *forecast) writeOf(p Prediction) replicacount.Write {
	write := replicacount.Write{Manager: f.deployer.manager, From: &f.Replicas, Owners: f.Owners, Conflicts: p.Outcome == Conflict}
	switch {
	case f.omitted, p.Outcome == Reset:
		write.Omitted = true
		if isBuiltIn(f.Object) {
			write.To = new(int32(1))
		}
	case f.next != scaling.Unknown:
		write.To = &f.next
	default:
		// Any other count will do.
		write.To = new(f.Replicas ^ 1)
	}
	return write
}

// keepsKey is the key of the answer to whether the server keeps a count for some reason.
type keepsKey struct {
	reason    replicacount.Reason
	conflicts bool
}

// tryWrite sends a dry run that changes only the count.
func (f *forecast) tryWrite(ctx context.Context, write replicacount.Write, reason replicacount.Reason) answer {
	// What one workload has shown of the server is good enough for advice about the next, but not for a gate.
	key, general := keepsKey{reason, write.Conflicts}, f.Manifest == nil && !f.Protected && isBuiltIn(f.Object)
	if _, err := f.client.namespaceLabels(ctx, f.Object.GetNamespace()); err != nil {
		general = false
	}
	if got, known := f.client.facts.Get(key); known && general {
		return got.(answer)
	}
	var got answer
	switch {
	case f.Workload == nil, write.Conflicts && write.Omitted:
	case write.Omitted:
		got = f.tryPatch(ctx, scaling.Unknown)
	case !write.Conflicts:
		got = f.tryPatch(ctx, *write.To)
	default:
		manifest := stubOf(f.Object)
		manifest.Object["spec"] = f.Object.DeepCopy().Object["spec"]
		if unstructured.SetNestedField(manifest.Object, int64(*write.To), f.Path...) == nil {
			manifest.SetLabels(f.Object.GetLabels())
			got = f.tryApply(ctx, manifest)
		}
	}
	if general && f.Workload != nil {
		f.client.facts.Set(key, got, factLifetime)
	}
	return got
}

// cluster implements [replicacount.Cluster].
type cluster struct {
	autoscaled, keepsOmitted bool
	labelled                 func() bool
}

func (c cluster) KeepsOmitted() bool   { return c.keepsOmitted }
func (c cluster) AutoscalerWins() bool { return c.labelled() }
func (c cluster) Autoscaled() bool     { return c.autoscaled }

// ParentScales is never asked, because a deployer is not the workload's controller.
func (cluster) ParentScales() bool { return false }

const factLifetime = 10 * time.Second

// remembered returns the result of read, which it calls at most once for each key in a factLifetime.
func remembered[T any](c *Client, key string, read func() (T, error)) (T, error) {
	type fact struct {
		value T
		err   error
	}
	if cached, ok := c.facts.Get(key); ok {
		return cached.(fact).value, cached.(fact).err
	}
	value, err := read()
	c.facts.Set(key, fact{value, err}, factLifetime)
	return value, err
}

// isTruescale is also true if the server's version cannot be read.
func (c *Client) isTruescale(ctx context.Context) bool {
	server, err := remembered(c, "version", func() (info version.Info, _ error) {
		body, err := c.core.RESTClient().Get().AbsPath("/version").DoRaw(ctx)
		if err == nil {
			err = json.Unmarshal(body, &info)
		}
		return info, err
	})
	return err != nil || strings.Contains(server.GitVersion, "+truescale")
}

// labelled reports whether [replicacount.AutoscalerWinsLabel] applies to a workload. manifest may be nil.
func (c *Client) labelled(ctx context.Context, manifest, live *unstructured.Unstructured) (bool, error) {
	own := []map[string]string{live.GetLabels()}
	if manifest != nil {
		own = []map[string]string{manifest.GetLabels(), live.GetLabels()}
	}
	if wins, said := replicacount.AutoscalerWins(own...); said {
		return wins, nil
	}
	labels, err := c.namespaceLabels(ctx, live.GetNamespace())
	wins, _ := replicacount.AutoscalerWins(labels)
	return wins, err
}

// namespaceLabels may return nil for a namespace without [replicacount.AutoscalerWinsLabel].
func (c *Client) namespaceLabels(ctx context.Context, name string) (map[string]string, error) {
	all, err := remembered(c, "namespaces", func() (map[string]map[string]string, error) {
		list, err := c.core.Namespaces().List(ctx, metav1.ListOptions{LabelSelector: replicacount.AutoscalerWinsLabel})
		if err != nil {
			return nil, err
		}
		byName := map[string]map[string]string{}
		for _, namespace := range list.Items {
			byName[namespace.Name] = namespace.Labels
		}
		return byName, nil
	})
	if err == nil || name == "" {
		return all[name], nil
	}
	// A role in a namespace can allow to get that namespace, but not to list any.
	return remembered(c, "namespaces/"+name, func() (map[string]string, error) {
		namespace, err := c.core.Namespaces().Get(ctx, name, metav1.GetOptions{})
		if err != nil {
			return nil, err
		}
		return namespace.Labels, nil
	})
}

// showsOmission reports whether admission can see that the tool's write leaves the count out.
func (d deployer) showsOmission() bool {
	return d.method == ServerSideApply || d.method == ServerSideHelm || d.method == ClientSideApply && d.manager == kubectlClientSide
}
