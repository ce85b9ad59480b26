package dropin

import (
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/truescale/truescale/internal/conformance/workload"
	"github.com/truescale/truescale/test/integration/framework"
)

const (
	table        = "application/json;as=Table;v=v1;g=meta.k8s.io"
	metadataOnly = "application/json;as=PartialObjectMetadata;v=v1;g=meta.k8s.io"
)

// writesTo returns a write of the count by every route that stock serves for the kind.
func writesTo(target framework.Target, count string) []framework.Call {
	calls := []framework.Call{
		target.Scale("hpa", framework.JSON, count),
		target.Scale("hpa", framework.YAML, count),
		target.Scale("hpa", framework.MergePatch, count),
		target.Scale("hpa", framework.JSONPatch, count),
	}
	if target.Kind.Custom() {
		return calls
	}
	return append(calls, target.Scale("hpa", framework.StrategicMerge, count), target.Scale("hpa", framework.ApplyYAML, count).With("force=true"))
}

// usesOf returns a read of /scale, and a dry run by every route.
func usesOf(target framework.Target) []framework.Call {
	calls := []framework.Call{framework.Get(target.ScalePath())}
	for _, call := range writesTo(target, "5") {
		calls = append(calls, call.With(dryRun))
	}
	return calls
}

func TestReplyFormatsSweep(t *testing.T) {
	p := full(t)
	p.forEachKind(t, sweptKinds(), func(t *testing.T, target framework.Target) {
		missing := newTarget(target.Kind, target.Namespace)
		for _, accept := range []string{"", "*/*", framework.JSON, framework.YAML, framework.Protobuf, framework.CBOR, table, metadataOnly, "text/html"} {
			for _, call := range usesOf(target) {
				reply := p.agree(t, call.Accepting(accept))
				if accept == framework.JSON || accept == framework.YAML || accept == framework.CBOR || accept == table {
					assert.Equal(t, http.StatusOK, reply.Code, "%s: %s", call, reply.Body)
				}
			}
			p.agree(t, framework.Get(target.Path()).Accepting(accept))
			p.agree(t, target.Scale("hpa", framework.JSON, "-1").Accepting(accept))
			p.agree(t, missing.Scale("hpa", framework.MergePatch, "5").Accepting(accept))
			p.agree(t, framework.Get(missing.ScalePath()).Accepting(accept))
		}
		for _, call := range usesOf(target) {
			p.agreeOn(t, http.StatusOK, call.With("pretty=true"))
			p.agreeOn(t, http.StatusOK, call.With("includeObject=Object").Accepting(table))
		}
	})
}

func TestBinaryRequests(t *testing.T) {
	for name, p := range map[string]*pair{"CBOR on": full(t), "CBOR off": lean(t)} {
		t.Run(name, func(t *testing.T) {
			p.forEachKind(t, []workload.Kind{workload.Deployment, workload.ReplicationController, workload.Plain}, func(t *testing.T, target framework.Target) {
				code := http.StatusUnsupportedMediaType
				if p == full(t) {
					code = http.StatusOK
				}
				cbor := framework.Encode(framework.CBOR, target.ScaleObject(5))
				p.agreeOn(t, code, target.Write("hpa", framework.CBOR, cbor).With(dryRun))
				p.agree(t, framework.Get(target.ScalePath()).Accepting(framework.CBOR+","+framework.JSON))
				p.agreeOn(t, http.StatusOK, target.Write("hpa", framework.Protobuf, framework.Encode(framework.Protobuf, target.ScaleObject(5))).With(dryRun))
				if code != http.StatusOK || !target.Kind.Custom() {
					p.agreeOn(t, code, target.Write("hpa", framework.ApplyCBOR, cbor).With("force=true").With(dryRun))
				}
			})
		})
	}
}

func TestFieldValidationSweep(t *testing.T) {
	p := full(t)
	p.forEachKind(t, sweptKinds(), func(t *testing.T, target framework.Target) {
		unknown, duplicate := `{"replicas":5,"colour":"red"}`, `{"replicas":4,"replicas":5}`
		calls := []framework.Call{target.Write("hpa", framework.JSONPatch, `[{"op":"add","path":"/spec/colour","value":"red"}]`)}
		for _, spec := range []string{unknown, duplicate} {
			calls = append(calls,
				target.Write("hpa", framework.JSON, target.ScaleBody(spec)),
				target.Write("hpa", framework.YAML, target.ScaleBody(spec)),
				target.Write("hpa", framework.MergePatch, `{"spec":`+spec+`}`))
			if !target.Kind.Custom() {
				calls = append(calls, target.Write("hpa", framework.StrategicMerge, `{"spec":`+spec+`}`))
			}
		}
		if !target.Kind.Custom() {
			calls = append(calls, target.Write("hpa", framework.ApplyYAML, target.ScaleBody(duplicate)).With("force=true"))
		}
		for _, call := range calls {
			call = call.With(dryRun)
			p.agreeOn(t, http.StatusOK, call)
			ignored := p.agreeOn(t, http.StatusOK, call.With("fieldValidation=Ignore"))
			warned := p.agreeOn(t, http.StatusOK, call.With("fieldValidation=Warn"))
			assert.Greater(t, len(warned.Header["Warning"]), len(ignored.Header["Warning"]), "%s", call)
			assert.GreaterOrEqual(t, p.agreeOnRefusal(t, call.With("fieldValidation=Strict")).Code, http.StatusBadRequest, "%s", call)
		}
	})
}

// oddRequests are refused or ignored before they reach the count, or for reasons beside it.
func oddRequests(target framework.Target) map[string]framework.Call {
	put, patch := target.Scale("hpa", framework.JSON, "5"), target.Scale("hpa", framework.MergePatch, "5")
	putWith := func(old, replacement string) framework.Call {
		return target.Write("hpa", framework.JSON, strings.Replace(put.Body, old, replacement, 1))
	}
	metadata := func(field string) framework.Call { return putWith(`"metadata":{`, `"metadata":{`+field+`,`) }
	at := func(method, path string) framework.Call {
		return framework.Call{Method: method, Path: path, ContentType: framework.JSON, Body: put.Body}
	}
	return map[string]framework.Call{
		"POST":                    at(http.MethodPost, target.ScalePath()),
		"DELETE":                  {Method: http.MethodDelete, Path: target.ScalePath()},
		"HEAD":                    {Method: http.MethodHead, Path: target.ScalePath()},
		"OPTIONS":                 {Method: http.MethodOptions, Path: target.ScalePath()},
		"watch":                   framework.Get(target.ScalePath()).With("watch=true"),
		"a trailing slash":        at(http.MethodPut, target.ScalePath()+"/"),
		"a longer path":           at(http.MethodPut, target.ScalePath()+"/more"),
		"another subresource":     at(http.MethodPut, target.Path()+"/scales"),
		"no namespace in path":    at(http.MethodPut, strings.Replace(target.ScalePath(), "/namespaces/default", "", 1)),
		"a missing namespace":     at(http.MethodPut, strings.Replace(target.ScalePath(), "/default/", "/nowhere/", 1)),
		"a bad resourceVersion":   framework.Get(target.ScalePath()).With("resourceVersion=soon"),
		"no content type":         {Method: http.MethodPut, Path: target.ScalePath(), Body: put.Body},
		"an unknown patch type":   target.Write("hpa", "text/plain", patch.Body),
		"strategic merge":         target.Scale("hpa", framework.StrategicMerge, "5"),
		"a charset":               target.Write("hpa", framework.MergePatch+"; charset=utf-8", patch.Body),
		"an empty PUT":            target.Write("hpa", framework.JSON, ""),
		"a PUT that is no JSON":   target.Write("hpa", framework.JSON, "{"),
		"a patch that is no JSON": target.Write("hpa", framework.MergePatch, "{"),
		"a failed test":           target.Write("hpa", framework.JSONPatch, `[{"op":"test","path":"/spec/replicas","value":9}]`),
		"another name":            putWith(target.Name, "other"),
		"another kind":            putWith(`"Scale"`, `"HorizontalPodAutoscaler"`),
		"another apiVersion":      putWith("autoscaling/v1", "apps/v1beta2"),
		"another namespace":       metadata(`"namespace":"other"`),
		"a stale version":         metadata(`"resourceVersion":"1"`),
		"a wrong UID":             metadata(`"uid":"wrong"`),
		"a label":                 metadata(`"labels":{"a":"b"}`),
		"a bad label":             metadata(`"labels":{"a b":"c"}`),
		"a status":                putWith(`"spec"`, `"status":{"replicas":9},"spec"`),
		"a negative count":        target.Scale("hpa", framework.MergePatch, "-1"),
		"a bad dryRun":            put.With("dryRun=Some"),
		"a bad fieldValidation":   put.With("fieldValidation=Maybe"),
		"a bad timeout":           put.With("timeout=soon"),
		"force without apply":     patch.With("force=true"),
		"apply with no manager":   target.Scale("", framework.ApplyYAML, "5"),
		"a long manager":          target.Scale(strings.Repeat("m", 129), framework.JSON, "5"),
	}
}

func TestOddRequestsSweep(t *testing.T) {
	p := full(t)
	p.forEachKind(t, sweptKinds(), func(t *testing.T, target framework.Target) {
		for name, call := range oddRequests(target) {
			t.Run(name, func(t *testing.T) { p.agreeOnRefusal(t, call.With(dryRun)) })
		}
	})
}

func TestRealWritesSweep(t *testing.T) {
	for _, kind := range sweptKinds() {
		t.Run(kind.Name, func(t *testing.T) { full(t).replay(t, lifeOf(newTarget(kind, "default")), asOnMainResource) })
	}
}

// A count that would fall to a default stays, which is a stated difference. This kind has no default.
func TestAnApplyThatUnsetsTheCountAddsOnlyAWarning(t *testing.T) {
	p := full(t)
	p.forEachKind(t, []workload.Kind{workload.Plain}, func(t *testing.T, target framework.Target) {
		call := target.Apply("gitops", image, nil).With(dryRun)
		stock, ours := p.stock.send(t, call), p.ours.send(t, call)
		assert.Contains(t, ours.Header.Get("Warning"), "resets spec.replicas from 3")
		ours.Header.Del("Warning")
		same(t, scrubReply(stock), scrubReply(ours), call.String())
	})
}

func TestAnApplyThatLeavesTheCountOutIsAnsweredAsIfItHadKeptIt(t *testing.T) {
	p := full(t)
	p.forEachKind(t, []workload.Kind{workload.Deployment}, func(t *testing.T, target framework.Target) {
		call := target.Apply("gitops", image, nil).With(dryRun)
		stock, ours := p.stock.send(t, call), p.ours.send(t, call)
		assert.Contains(t, ours.Header.Get("Warning"), "spec.replicas stays at 3")
		ours.Header.Del("Warning")
		stock.Body = strings.NewReplacer(`"spec":{"replicas":1`, `"spec":{"replicas":3`, `"generation":2`, `"generation":1`).Replace(stock.Body)
		same(t, scrubReply(stock), scrubReply(ours), call.String())
	})
}
