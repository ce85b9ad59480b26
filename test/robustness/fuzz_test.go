package robustness

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	cbor "k8s.io/apimachinery/pkg/runtime/serializer/cbor/direct"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"

	"github.com/truescale/truescale/test/integration/framework"
)

// The server runs in another process, so the fuzzer gets no coverage from it, and the seed inputs have
// to reach the interesting cases. doc.go says how to fuzz without instrumenting Kubernetes.

var (
	textRoutes = []string{framework.JSON, framework.YAML, framework.JSONPatch, framework.MergePatch, framework.StrategicMerge, framework.ApplyYAML}
	everyRoute = append(slices.Clip(textRoutes), framework.CBOR, framework.ApplyCBOR, framework.Protobuf)
)

// liveCount is the replica count that the object has before each fuzzed request. Another field manager
// owns it.
const liveCount = 7

var seedCounts = []string{
	"0", "1", "3", "7", "-0", "-1", "2147483647", "2147483648", "-2147483648", "-2147483649", "4294967296", "4294967299",
	"9223372036854775807", "9223372036854775808", "18446744073709551619", "3.0", "2.5", "3e0", "1e2", "30e-1", "1e30", "1e999", "1e-999",
	"3.0000000000000000001", "03", "010", "0x10", "0b11", "1_0", "+3", "1:30", ".inf", ".nan", "~", "!!int '3'", "!!float 3", "&a 3",
	"null", "true", `"3"`, `""`, "[]", "[3]", "{}", `{"$patch":"delete"}`, `{"$patch":"replace"}`, "", "3,", `3,"replicas":4`,
}

var seedSpecs = []string{
	`{}`, `null`, `[]`, `3`, `"spec"`, `{"replica":3}`, `{"Replicas":3}`, `{"\u0072eplicas":4294967299}`, `{"replicas":3,"Replicas":4}`,
	`{"replicas":4294967299,"replicas":3}`, `{"replicas":3,"replicas":4294967299}`, `{"replicas":3},"spec":{}`, `{"replicas":3},"Spec":{"replicas":4}`,
	`{"$patch":"replace"}`, `{"$patch":"delete"}`, `{"$patch":"replace","replicas":4294967299}`, `{"$patch":3}`, `{"$retainKeys":[]}`, `{"$retainKeys":[{}]}`,
	`{"$setElementOrder/replicas":[3]}`, `{"$deleteFromPrimitiveList/replicas":4294967299}`, `{"<<":{"replicas":3}}`, `{<<: {replicas: 3}}`,
	`{},"$deleteFromPrimitiveList/spec":{"replicas":4294967299}`,
	`{"replicas":3},"$patch":"replace"`, `{"replicas":3},"status":{"replicas":1e30}`, `{"replicas":3},"status":[]`, `{"replicas":3},"status":null`,
	`{"replicas":3},"metadata":null`, `{"replicas":3},"metadata":[]`, `{"replicas":3},"kind":null`, `{"replicas":3},"kind":"Status","apiVersion":"v1"`,
	`{"replicas":3},"apiVersion":"a/b/c"`, `{"replicas":3},"apiVersion":"apps/v1beta2"`, `{"replicas":3},"apiVersion":"autoscaling/__internal"`,
}

var seedMetadata = []string{
	`"resourceVersion":"soon"`, `"resourceVersion":"-1"`, `"resourceVersion":"0"`, `"resourceVersion":3`, `"uid":3`, `"namespace":"other"`,
	`"creationTimestamp":"today"`, `"deletionTimestamp":"2020-01-01T00:00:00Z"`, `"generation":-1`, `"labels":{"a":3}`, `"finalizers":["a"]`,
	`"finalizers":[{}]`, `"$setElementOrder/finalizers":[{}]`, `"$deleteFromPrimitiveList/finalizers":[[]]`, `"ownerReferences":[{"uid":{}}]`,
	`"ownerReferences":[{}]`, `"managedFields":[]`, `"managedFields":[{}]`, `"managedFields":[null]`,
	`"managedFields":[{"manager":"m","operation":"Apply","apiVersion":"autoscaling/v1","fieldsType":"FieldsV1","fieldsV1":{"x":3}}]`,
}

var seedOperations = []string{
	``, `null`, `{}`, `{"op":"add"}`, `{"op":"add","path":"/spec/replicas"}`, `{"op":"add","path":3,"value":3}`, `{"op":"jump","path":""}`,
	`{"op":"remove","path":"/spec/replicas"}`, `{"op":"remove","path":"/spec"}`, `{"op":"remove","path":"/metadata"}`, `{"op":"remove","path":""}`,
	`{"op":"replace","path":"","value":null}`, `{"op":"replace","path":"","value":[]}`, `{"op":"replace","path":"/spec","value":{"replicas":3}}`,
	`{"op":"add","path":"spec/replicas","value":3}`, `{"op":"add","path":"x/spec/replicas","value":3}`, `{"op":"add","path":"/spec/replicas/","value":3}`,
	`{"op":"add","path":"//spec/replicas","value":3}`, `{"op":"add","path":"/spec~1replicas","value":3}`,
	`{"op":"copy","from":"/status/replicas","path":"/spec/replicas"}`, `{"op":"move","from":"/spec/replicas","path":"/status/replicas"}`,
	`{"op":"move","from":"/status","path":"/spec"}`, `{"op":"test","path":"/spec/replicas","value":7}`, `{"op":"test","path":"/spec"}`,
	`{"op":"test","path":"","value":null}`, `{"op":"add","path":"/status/replicas","path":"/spec/replicas","value":3}`,
}

var seedBodies = []string{"", " ", "null", "{}", "[]", "3", `"text"`, "{", "\xff\xfe", "\ufeff{}", "---\n---\n", "k8s\x00", "\xd9\xd9\xf7\xa0", "\xf6"}

// FuzzScaleCount puts any text in the place of the count, and sends it by every route that takes text.
func FuzzScaleCount(f *testing.F) {
	for _, count := range seedCounts {
		f.Add(count)
	}
	subjects := newSubjects(f, "count")
	f.Fuzz(func(t *testing.T, count string) {
		for _, s := range subjects {
			for _, route := range textRoutes {
				s.check(t, s.Scale("fuzzer", route, count))
			}
		}
	})
}

// FuzzScaleBody sends any bytes by any route.
func FuzzScaleBody(f *testing.F) {
	subjects := newSubjects(f, "body")
	for i, route := range everyRoute {
		for _, body := range append(seedsFor(subjects[0].Target, route), seedBodies...) {
			f.Add(uint8(i), body)
		}
	}
	f.Fuzz(func(t *testing.T, route uint8, body string) {
		for _, s := range subjects {
			s.check(t, s.Write("fuzzer", everyRoute[int(route)%len(everyRoute)], body))
		}
	})
}

func seedsFor(target framework.Target, route string) (bodies []string) {
	switch route {
	case framework.Protobuf:
		for _, count := range []int32{0, 3, -1, 1<<31 - 1} {
			bodies = append(bodies, framework.Encode(route, target.ScaleObject(count)))
		}
	case framework.JSONPatch:
		for _, operation := range seedOperations {
			bodies = append(bodies, "["+operation+"]")
		}
	case framework.CBOR, framework.ApplyCBOR:
		texts := seedsFor(target, framework.JSON)
		for _, count := range seedCounts {
			texts = append(texts, target.Scale("", framework.JSON, count).Body)
		}
		for _, text := range texts {
			var document map[string]any
			if utiljson.Unmarshal([]byte(text), &document) == nil {
				body, err := cbor.Marshal(document)
				utilruntime.Must(err)
				bodies = append(bodies, string(body))
			}
		}
	default:
		for _, spec := range seedSpecs {
			bodies = append(bodies, target.ScaleBody(spec))
		}
		for _, field := range seedMetadata {
			bodies = append(bodies, strings.Replace(target.ScaleBody(`{"replicas":3}`), `"metadata":{`, `"metadata":{`+field+",", 1))
		}
	}
	return bodies
}

// subject is an object that is put back to liveCount after each write.
type subject struct {
	framework.Target
	server *framework.Server
	// live is its Scale, and stored the object itself.
	live, stored string
}

func newSubjects(f *testing.F, name string) (subjects []*subject) {
	for _, kind := range kinds {
		s := &subject{Target: framework.Target{Kind: kind, Namespace: namespace, Name: name}, server: sharedServer(f)}
		s.reset(f)
		subjects = append(subjects, s)
	}
	return subjects
}

func (s *subject) reset(t testing.TB) {
	s.stored = s.server.Must(t, s.Apply(deployer, image, new(int32(liveCount))).With("force=true"))
	s.live = s.server.Must(t, framework.Get(s.ScalePath()))
}

// check requires one of two results. Either the call gets a 4xx and changes nothing, or it stores the
// replica count that its body asks for.
func (s *subject) check(t *testing.T, call framework.Call) {
	if call.ContentType == framework.ApplyYAML || call.ContentType == framework.ApplyCBOR {
		call = call.With("force=true")
	}
	reply, err := s.server.Send(t.Context(), call)
	require.NoError(t, err, "%s", call)
	story := fmt.Sprintf("%s\nanswered %d %.500q", call, reply.Code, reply.Body)
	stored := s.server.Must(t, framework.Get(s.Path()))
	if stored != s.stored {
		defer s.reset(t)
	}

	if reply.Code != http.StatusOK {
		assert.True(t, reply.Code >= http.StatusBadRequest && reply.Code < http.StatusInternalServerError, story)
		assert.Equal(t, s.stored, stored, story)
		return
	}
	// A body with a duplicate key is ambiguous, so we only require the server to warn about it.
	if strings.Contains(strings.Join(reply.Header["Warning"], "\n"), "duplicate field") {
		return
	}
	want, err := meaning(call.ContentType, []byte(call.Body), []byte(s.live))
	if assert.NoError(t, err, story) {
		got, err := countIn([]byte(stored))
		require.NoError(t, err)
		assert.InDelta(t, *want, *got, 0, story)
	}
}
