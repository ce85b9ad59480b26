package differential

import (
	"encoding/json"
	"fmt"
	"net/http"
	"path"
	"slices"

	"github.com/truescale/truescale/internal/conformance/workload"
	"github.com/truescale/truescale/test/integration/framework"
)

// request is a request to one version of an object.
type request struct {
	target      framework.Target
	subresource string
	// mediaType is that of the body. It is empty for a GET.
	mediaType string
	manager   string
	// fields are set in the body first, and then the replica count, unless it is Unset.
	fields        []workload.Field
	count         workload.Value
	precondition  workload.Precondition
	force, dryRun bool
}

func (r request) isApply() bool { return r.mediaType == framework.ApplyYAML }

func (r request) isToScale() bool { return r.subresource == workload.ScaleSubresource }

func (r request) writesScale() bool { return r.isToScale() && r.mediaType != "" }

// givesUpCount reports whether the request is an apply that leaves the replica count out.
func (r request) givesUpCount() bool { return r.isApply() && r.count == workload.Unset }

// call encodes the request for an object whose resourceVersion is revision.
func (r request) call(revision int64) framework.Call {
	call := framework.Get(path.Join(r.target.Path(), r.subresource))
	if r.mediaType == "" {
		return call
	}
	call.Method, call.ContentType, call.Body = http.MethodPatch, r.mediaType, r.body(revision)
	if r.mediaType == framework.JSON {
		call.Method = http.MethodPut
	}
	call = call.With("fieldManager=" + r.manager)
	if r.force {
		call = call.With("force=true")
	}
	if r.dryRun {
		call = call.With("dryRun=All")
	}
	return call
}

func (r request) body(revision int64) string {
	kind, fields := r.target.Kind, slices.Clone(r.fields)
	apiVersion, kindName, countPath := kind.APIVersion(""), kind.Kind, kind.CountPath()
	if r.isToScale() {
		apiVersion, kindName, countPath = "autoscaling/v1", "Scale", workload.Path{"spec", "replicas"}
	}
	if r.count != workload.Unset {
		fields = append(fields, workload.Field{Path: countPath, Value: r.count})
	}
	metadata := func(name, value string) {
		fields = append(fields, workload.Field{Path: workload.Path{"metadata", name}, Value: workload.Value(framework.ToJSON(value))})
	}
	switch r.precondition {
	case workload.CurrentVersion:
		metadata("resourceVersion", fmt.Sprint(revision))
	case workload.StaleVersion:
		metadata("resourceVersion", "1")
	case workload.WrongUID:
		metadata("uid", "another")
	}

	if r.mediaType == framework.JSONPatch {
		return jsonPatch(fields...)
	}
	body := document{}
	if r.isApply() || r.mediaType == framework.JSON {
		body = document{"apiVersion": apiVersion, "kind": kindName, "metadata": document{"name": r.target.Name}}
	}
	for _, field := range fields {
		set(body, field)
	}
	return framework.ToJSON(body)
}

// jsonPatch returns a JSON patch that adds the fields.
func jsonPatch(fields ...workload.Field) string {
	type operation struct {
		Op    string          `json:"op"`
		Path  string          `json:"path"`
		Value json.RawMessage `json:"value"`
	}
	patch := []operation{}
	for _, field := range fields {
		patch = append(patch, operation{Op: "add", Path: "/" + path.Join(field.Path...), Value: json.RawMessage(field.Value)})
	}
	return framework.ToJSON(patch)
}

// onMainResource returns the request that does on the main resource what r does on /scale. It allows for
// the exceptions in docs/server.md. before is the stored object.
func (r request) onMainResource(before state, crd definition) request {
	if r.mediaType == framework.JSON && r.count == workload.Unset {
		r.count = "0"
	}
	// A patch of the main resource takes another UID for an attempt to change it, and not for a precondition.
	if r.precondition == workload.WrongUID {
		r.precondition = workload.StaleVersion
	}
	r.subresource = ""
	if !r.isApply() {
		r.mediaType = framework.MergePatch
	} else if crd.Atomic && r.count != workload.Unset {
		// An apply replaces an atomic struct as a whole, so it has to repeat the struct's other fields.
		for _, name := range []string{"mode", "zone"} {
			sibling := workload.Path{"spec", "pool", name}
			if value := lookup(before.object, sibling); value != workload.Unset {
				r.fields = append(slices.Clip(r.fields), workload.Field{Path: sibling, Value: value})
			}
		}
	}
	return r
}
