package scale

import (
	"encoding/json"
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/kubernetes/scheme"
	"sigs.k8s.io/yaml"

	"github.com/truescale/truescale/internal/conformance/workload"
	"github.com/truescale/truescale/test/integration/framework"
)

// form is one way in which the field manager "gitops" deploys a subject whose count is at spec.replicas.
type form struct {
	name string
	// call writes a count, or leaves it out if that is nil.
	call        func(s *subject, replicas *int32) framework.Call
	builtInOnly bool
}

var forms = []form{
	{name: "apply", call: func(s *subject, replicas *int32) framework.Call { return s.target.Apply("gitops", "image", replicas) }},
	{name: "forced apply", call: func(s *subject, replicas *int32) framework.Call {
		return s.target.Apply("gitops", "image", replicas).With(force)
	}},
	{name: "apply of YAML with null", call: func(s *subject, replicas *int32) framework.Call {
		call := s.target.Apply("gitops", "image", new(int32(77)))
		body, err := yaml.JSONToYAML([]byte(strings.Replace(call.Body, `"replicas":77`, `"replicas":`+framework.ToJSON(replicas), 1)))
		require.NoError(s, err)
		call.Body = string(body)
		return call
	}},
	{name: "merge patch", call: func(s *subject, replicas *int32) framework.Call {
		return s.edit("gitops", framework.MergePatch, `{"spec":{"replicas":`+framework.ToJSON(replicas)+`}}`)
	}},
	{name: "strategic merge patch", builtInOnly: true, call: func(s *subject, replicas *int32) framework.Call {
		return s.edit("gitops", framework.StrategicMerge, `{"spec":{"replicas":`+framework.ToJSON(replicas)+`}}`)
	}},
	{name: "JSON patch", call: func(s *subject, replicas *int32) framework.Call {
		if replicas == nil {
			return s.edit("gitops", framework.JSONPatch, `[{"op":"remove","path":"/spec/replicas"}]`)
		}
		return s.edit("gitops", framework.JSONPatch, `[{"op":"add","path":"/spec/replicas","value":`+framework.ToJSON(replicas)+`}]`)
	}},
	{name: "PUT", call: func(s *subject, replicas *int32) framework.Call { return s.update(framework.JSON, replicas) }},
	{name: "PUT of protobuf", builtInOnly: true, call: func(s *subject, replicas *int32) framework.Call { return s.update(framework.Protobuf, replicas) }},
}

// update is what an operator sends: the object as it has read it, with a count of its own or none.
func (s *subject) update(mediaType string, replicas *int32) framework.Call {
	object := s.read().Object().DeepCopy()
	unstructured.RemoveNestedField(object.Object, "spec", "replicas")
	if replicas != nil {
		require.NoError(s, unstructured.SetNestedField(object.Object, int64(*replicas), "spec", "replicas"))
	}
	body := framework.ToJSON(object)
	if mediaType == framework.Protobuf {
		typed, err := scheme.Scheme.New(object.GroupVersionKind())
		require.NoError(s, err)
		require.NoError(s, json.Unmarshal([]byte(body), typed))
		body = framework.Encode(mediaType, typed)
	}
	return framework.Call{Method: http.MethodPut, Path: s.target.Path(), ContentType: mediaType, Body: body}.With("fieldManager=gitops")
}

// forForms runs a test on a new object for each form of write that the subject's kind takes.
func (s *subject) forForms(test func(s *subject, f form)) {
	for i, f := range forms {
		if f.builtInOnly && s.target.Kind.Custom() {
			continue
		}
		s.Run(f.name, func(t *testing.T) {
			site := *s.site
			site.T = t
			test(site.named(s.target.Kind, fmt.Sprint("web-", i)), f)
		})
	}
}

// everyKind has its count at spec.replicas.
func everyKind() []workload.Kind {
	return framework.Sized([]workload.Kind{workload.Deployment, workload.Defaulted}, append(workload.BuiltIn(), workload.Defaulted))
}

// assertCount checks the stored count, and who owns it.
func (s *subject) assertCount(replicas int, owners ...string) {
	s.Helper()
	state := s.read()
	assert.Equal(s, workload.Replicas(replicas), state.Count())
	assert.ElementsMatch(s, owners, state.Owners())
}

func (s *subject) reference() autoscalingv2.CrossVersionObjectReference {
	return autoscalingv2.CrossVersionObjectReference{APIVersion: s.target.Kind.APIVersion(""), Kind: s.target.Kind.Kind, Name: s.target.Name}
}

// autoscale creates a HorizontalPodAutoscaler, and returns a function that deletes it.
func (s *subject) autoscale(target autoscalingv2.CrossVersionObjectReference) (remove func()) {
	autoscalers := s.kube.AutoscalingV2().HorizontalPodAutoscalers(s.namespace)
	created, err := autoscalers.Create(s.Context(), &autoscalingv2.HorizontalPodAutoscaler{
		ObjectMeta: metav1.ObjectMeta{GenerateName: "autoscaler-"},
		Spec:       autoscalingv2.HorizontalPodAutoscalerSpec{ScaleTargetRef: target, MaxReplicas: 10},
	}, metav1.CreateOptions{})
	require.NoError(s, err)
	return func() { require.NoError(s, autoscalers.Delete(s.Context(), created.Name, metav1.DeleteOptions{})) }
}

// autoscaler is the field manager of the controller of HorizontalPodAutoscalers.
const autoscaler = "kube-controller-manager"

// kubectl runs a command that has to succeed, and returns its warnings.
func (s *site) kubectl(stdin string, args ...string) string {
	s.Helper()
	cmd := s.env.Kubectl(s.Context(), args...)
	cmd.Stdin = strings.NewReader(stdin)
	exit := framework.Run(s, cmd)
	require.Zero(s, exit.Code, exit.Stderr)
	return exit.Stderr
}

// clientSideApply deploys with the real kubectl, and returns its warnings.
func (s *subject) clientSideApply(replicas *int32) string {
	s.Helper()
	return s.kubectl(s.target.Apply("", "image", replicas).Body, "apply", "--validate=false", "-n", s.namespace, "-f", "-")
}

var offeredCommand = regexp.MustCompile(`run "kubectl ([^"]*)"`)

// paste runs the command that a warning offers, as it stands.
func (s *site) paste(warning string) {
	s.Helper()
	command := offeredCommand.FindStringSubmatch(warning)
	require.NotNil(s, command, "no command in %q", warning)
	s.kubectl("", strings.Fields(command[1])...)
}
