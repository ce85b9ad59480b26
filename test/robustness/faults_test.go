package robustness

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/truescale/truescale/internal/build"
	"github.com/truescale/truescale/test/integration/framework"
	"github.com/truescale/truescale/test/robustness/history"
)

const (
	writersPerObject = 4
	// writesPerStep is how many writes each object must take between one fault and the next.
	writesPerStep = 30
)

// phases happen in this order, in each round, while the clients write.
var phases = []func(*run){
	(*run).progress,
	(*run).shortTimeouts,
	(*run).changeCRD,
	(*run).killServer,
	(*run).killEtcd,
}

// run is two servers on one etcd, under load.
type run struct {
	options   framework.ServerOptions
	servers   []*framework.Server
	t         *testing.T
	start     time.Time
	round     int
	recorders []*recorder
}

func TestSlowFaults(t *testing.T) {
	framework.SlowOnly(t)
	t.Parallel()
	// Without compaction, etcd keeps every revision, and the check at the end needs them all.
	options := underTest("--etcd-compaction-interval=0")
	options.Dir = filepath.Join(t.TempDir(), "data")
	first := framework.StartServer(t, options)
	defer func() { assert.NoError(t, checkLogs(first)) }()
	options.Beside = first
	servers := []*framework.Server{first, framework.StartServer(t, options)}

	for _, h := range (&run{options: options, servers: servers, t: t, start: time.Now()}).record() {
		judge(t, h)
	}
}

func (r *run) record() []history.History {
	var created []int64
	for _, kind := range kinds {
		target := framework.Target{Kind: kind, Namespace: namespace, Name: "web"}
		created = append(created, read(r.t, r.servers[0], target.Apply(deployer, image, new(int32(0)))).Metadata.ResourceVersion)
		r.recorders = append(r.recorders, &recorder{t: r.t, servers: r.servers, target: target, start: r.start})
	}
	r.underLoad()

	// A server may still be working on a write that timed out. Killing the servers makes sure that
	// nothing is stored after we have read the revisions.
	for _, s := range r.servers {
		s.Kill()
	}
	reader := r.servers[0]
	reader.SwapFor(r.t, underTest(append(r.options.Flags, "--watch-cache=false")...))
	defer reader.Kill()
	var histories []history.History
	for i, recorder := range r.recorders {
		histories = append(histories, history.History{
			Object:     recorder.target.Kind.Name,
			Default:    defaultCount,
			Operations: recorder.operations,
			Revisions:  revisionsOf(r.t, reader, recorder.target, created[i]),
		})
	}
	return histories
}

func (r *run) underLoad() {
	plugin := framework.Program(r.t, build.Plugin)
	ctx, stop := context.WithCancel(r.t.Context())
	var clients sync.WaitGroup
	defer clients.Wait()
	defer stop()
	for _, recorder := range r.recorders {
		for client := range writersPerObject {
			clients.Go(func() { recorder.write(ctx, client) })
		}
		clients.Go(func() { recorder.handOver(ctx, writersPerObject, plugin) })
	}

	for r.round = range *faultRounds {
		for _, phase := range phases {
			phase(r)
		}
	}
	r.await(0, 1, "handovers that added a holder", func(o history.Operation) bool {
		return o.Verb == history.Handover && o.Verdict == history.Accepted && strings.Contains(o.Detail, holder)
	})
}

// await waits until each object has had n matching operations since a time.
func (r *run) await(since time.Duration, n int, what string, matches func(history.Operation) bool) {
	for _, recorder := range r.recorders {
		framework.Await(r.t, fmt.Sprintf("%d %s on %s", n, what, recorder.target.Kind.Name), func() bool { return recorder.count(since, matches) >= n })
	}
}

// progress waits until more writes have been acknowledged. That shows that the servers have recovered
// from the last fault.
func (r *run) progress() {
	r.await(time.Since(r.start), writesPerStep, "acknowledged writes", func(o history.Operation) bool { return o.Revision != 0 && !o.DryRun })
}

// shortTimeouts makes requests time out, so that a server responds while it is still working on the
// request.
func (r *run) shortTimeouts() {
	hurry := func(on bool) {
		for _, recorder := range r.recorders {
			recorder.hurried.Store(on)
		}
	}
	hurry(true)
	r.await(time.Since(r.start), 100, "timeouts", func(o history.Operation) bool { return o.Verdict == history.Unknown })
	hurry(false)
	r.progress()
}

// changeCRD makes the servers replace the custom resource's storage, three times.
func (r *run) changeCRD() {
	grown := customKind.Definition()
	grown.Spec.Versions[0].Schema.OpenAPIV3Schema.Properties["spec"].Properties[fmt.Sprint("new", r.round)] = apiextensionsv1.JSONSchemaProps{Type: "string"}
	second := *grown.Spec.Versions[0].DeepCopy()
	// v2 has no scale subresource. If it had one, a handover would use it while v1 has none, and would
	// leave a managedFields entry that names v2.
	second.Name, second.Storage, second.Subresources.Scale = "v2", false, nil
	grown.Spec.Versions = append(grown.Spec.Versions, second)
	withoutScale := grown.DeepCopy()
	withoutScale.Spec.Versions[0].Subresources.Scale = nil

	for _, crd := range []*apiextensionsv1.CustomResourceDefinition{grown, withoutScale, customKind.Definition()} {
		r.servers[0].Must(r.t, framework.Call{Method: http.MethodPatch, Path: crdsPath + "/" + crd.Name, ContentType: framework.MergePatch, Body: framework.ToJSON(crd)})
		if crd == withoutScale {
			custom, since := r.recorders[len(r.recorders)-1], time.Since(r.start)
			framework.Await(r.t, "/scale to be served no longer", func() bool {
				return custom.count(since, func(o history.Operation) bool { return o.Verdict == history.Refused }) >= writersPerObject
			})
		} else {
			r.progress()
		}
	}
}

func (r *run) killServer() {
	victim := r.servers[(r.round+1)%len(r.servers)]
	victim.Kill()
	r.progress()
	require.NoError(r.t, victim.Restart(r.t.Context()))
	r.progress()
}

func (r *run) killEtcd() {
	etcd := r.servers[0].Plane.Etcd
	etcd.Kill()
	require.NoError(r.t, etcd.Restart(r.t.Context()))
	r.progress()
}

// judge fails the test for each broken guarantee. If there is one, it saves the history to a folder for
// debugging.
func judge(t *testing.T, h history.History) {
	verdicts := map[history.Verdict]int{}
	for _, o := range h.Operations {
		verdicts[o.Verdict]++
	}
	held := func(r history.Revision) bool {
		return slices.Contains(r.Owners, history.OwnerName(holder, "Apply", ""))
	}
	t.Logf("%s, seed %d: %d requests %v, %d revisions, %d of them held by a handover", h.Object, *seed,
		len(h.Operations), verdicts, len(h.Revisions), len(h.Revisions)-len(slices.DeleteFunc(slices.Clone(h.Revisions), held)))

	violations, err := history.Check(h)
	for _, violation := range violations[:min(len(violations), 10)] {
		t.Errorf("%s: %v", h.Object, violation)
	}
	if assert.NoError(t, err) && len(violations) == 0 {
		return
	}
	dir, err := os.MkdirTemp("", "robustness-"+h.Object+"-")
	require.NoError(t, err)
	var page bytes.Buffer
	require.NoError(t, errors.Join(
		history.Visualize(h, &page),
		os.WriteFile(filepath.Join(dir, "history.html"), page.Bytes(), 0o600),
		os.WriteFile(filepath.Join(dir, "history.json"), []byte(framework.ToJSON(h)), 0o600)))
	t.Logf("%s: %d violations; the history is kept in %s", h.Object, len(violations), dir)
}
