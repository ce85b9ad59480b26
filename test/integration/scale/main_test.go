package scale

import (
	"context"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	crdclient "k8s.io/apiextensions-apiserver/pkg/client/clientset/clientset/typed/apiextensions/v1"
	"k8s.io/apimachinery/pkg/util/rand"
	"k8s.io/client-go/kubernetes"

	"github.com/truescale/truescale/internal/conformance/scenario"
	"github.com/truescale/truescale/internal/conformance/workload"
	"github.com/truescale/truescale/pkg/testenv"
	"github.com/truescale/truescale/test/integration/framework"
)

var (
	ours = framework.Shared(testenv.Options{})
	// guarded has ScaleParentAdmission on and KeepAutoscaledReplicas off. It also has the fast path off, so that the tests which run on
	// both it and ours cover both paths.
	guarded = framework.Shared(testenv.Options{
		FeatureGates: map[string]bool{"KeepAutoscaledReplicas": false, "ScaleParentAdmission": true, "ScaleFastPath": false},
	})
	// audited has the fast path on beneath ScaleParentAdmission, and writes an audit log.
	audited = framework.Shared(testenv.Options{
		FeatureGates: map[string]bool{"ScaleParentAdmission": true},
		Flags:        auditFlags,
	})
	// trial only reports, and writes to the same audit log.
	trial = framework.Shared(testenv.Options{
		FeatureGates: map[string]bool{"ScaleFieldManager": false, "ReplicaOverrideReports": true},
		Flags:        auditFlags,
	})
	gatesOff = framework.Shared(testenv.Options{FeatureGates: map[string]bool{"ScaleFieldManager": false, "WriteTurns": false}})
)

var (
	auditLog = filepath.Join(os.TempDir(), "scale-audit-"+rand.String(10)+".log")
	// Without rotation, a server opens the log for appending.
	auditFlags = []string{"--audit-policy-file=testdata/audit.yaml", "--audit-log-path=" + auditLog, "--audit-log-maxsize=0"}
)

func TestMain(m *testing.M) {
	framework.AtExit(func() error { return os.RemoveAll(auditLog) })
	framework.Main(m)
}

// site is one test's namespace and API group on a shared server.
type site struct {
	*testing.T
	env       *testenv.Environment
	namespace string
	group     string
	kube      kubernetes.Interface
	crds      crdclient.CustomResourceDefinitionInterface
	caller    *framework.Caller
	client    *workload.Client
}

func newSite(t *testing.T, server *framework.Lazy) *site {
	env := server.Get(t)
	s := &site{T: t, env: env, namespace: framework.Namespace(t, env), kube: kubernetes.NewForConfigOrDie(env.Config)}
	s.group = "g" + rand.String(10) + ".example.com"
	s.crds = crdclient.NewForConfigOrDie(env.Config).CustomResourceDefinitions()
	var err error
	s.caller, err = framework.NewCaller(env.Config)
	require.NoError(t, err)
	s.client, err = workload.NewClient(env.Config)
	require.NoError(t, err)
	return s
}

// subject is one object.
type subject struct {
	*site
	object *workload.Object
	target framework.Target
}

// subject serves the kind, with changes to its CRD if it has one, and names an object of it.
func (s *site) subject(kind workload.Kind, changes ...func(*apiextensionsv1.CustomResourceDefinition)) *subject {
	kind = kind.InGroup(s.group)
	if kind.Custom() {
		crd := kind.Definition()
		for _, change := range changes {
			change(crd)
		}
		require.NoError(s, s.env.InstallCRDs(s.Context(), crd))
	}
	return s.named(kind, "web")
}

func (s *site) named(kind workload.Kind, name string) *subject {
	ref := workload.Ref{Kind: kind, Namespace: s.namespace, Name: name}
	return &subject{site: s, object: s.client.Object(ref), target: framework.Target(ref)}
}

// forKinds runs a test on an object of each kind.
func forKinds(t *testing.T, server *framework.Lazy, kinds []workload.Kind, test func(*subject)) {
	t.Parallel()
	for _, kind := range kinds {
		t.Run(kind.Name, func(t *testing.T) {
			t.Parallel()
			test(newSite(t, server).subject(kind))
		})
	}
}

// onBothPaths runs a test with the fast path on and with it off.
func onBothPaths(t *testing.T, test func(*site)) {
	t.Parallel()
	for name, server := range map[string]*framework.Lazy{"fast path": ours, "reference path": guarded} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(newSite(t, server))
		})
	}
}

// oneOfEach is a built-in kind and a custom one.
var oneOfEach = []workload.Kind{workload.Deployment, workload.Plain}

// play sends writes that name no route by PUT.
func (s *subject) play(steps ...scenario.Step) {
	s.Helper()
	require.NoError(s, scenario.Play(s.Context(), s.object, workload.Put, steps...))
}

func (s *subject) read() workload.State {
	s.Helper()
	state, err := s.object.Read(s.Context())
	require.NoError(s, err)
	return state
}

func (s *site) expect(code int, call framework.Call) framework.Reply {
	s.Helper()
	return s.caller.Expect(s, code, call)
}

// inBackground returns where the status code of the call will arrive, or 0 if it got none.
func (s *site) inBackground(ctx context.Context, call framework.Call) <-chan int {
	code := make(chan int, 1)
	go func() {
		reply, _ := s.caller.Send(ctx, call)
		code <- reply.Code
	}()
	return code
}

// metric sums the samples of a counter that have the given labels.
func (s *site) metric(name string, labels map[string]string) int {
	s.Helper()
	families, err := s.caller.Metrics(s.Context())
	require.NoError(s, err)
	sum := 0
	for _, sample := range families[name].GetMetric() {
		matched := 0
		for _, label := range sample.GetLabel() {
			if value, ok := labels[label.GetName()]; ok && value == label.GetValue() {
				matched++
			}
		}
		if matched == len(labels) {
			sum += int(sample.GetCounter().GetValue())
		}
	}
	return sum
}

// auditEvent returns the line of the audit log for the request that got the reply.
func (s *site) auditEvent(reply framework.Reply) (event string) {
	s.Helper()
	framework.Await(s, "the audit event", func() bool {
		log, err := os.ReadFile(auditLog)
		require.NoError(s, err)
		for line := range strings.Lines(string(log)) {
			if strings.Contains(line, reply.Header.Get("Audit-Id")) && strings.HasSuffix(line, "\n") {
				event = line
			}
		}
		return event != ""
	})
	return event
}

func (s *subject) put(manager, count string) framework.Call {
	return s.target.Scale(manager, framework.JSON, count)
}

func deploy(replicas int) workload.Write {
	return workload.Manifest("gitops", workload.Replicas(replicas))
}

func deployWithoutCount() workload.Write { return workload.Manifest("gitops", workload.Unset) }

func scale(manager string, replicas int) workload.Write {
	return workload.Scale(manager, workload.Replicas(replicas))
}

const ok = http.StatusOK
