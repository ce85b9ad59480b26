package keeper

import (
	"context"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/managedfields/scalefieldmanager"
	scalehandlers "k8s.io/apiserver/pkg/endpoints/handlers/scale"
	apirequest "k8s.io/apiserver/pkg/endpoints/request"
	"k8s.io/apiserver/pkg/endpoints/responsewriter"
	"k8s.io/utils/ptr"

	"github.com/truescale/truescale/internal/server/stock"
)

// request is one update or patch of a main resource, or one apply to /scale.
type request struct {
	*keeper
	resource    schema.GroupVersionResource
	subresource string
	// body is recorded for a main resource only.
	body    body
	options func() metav1.PatchOptions

	// hidden is set while the current attempt works on an object whose owners are hidden.
	hidden *hiddenOwners
	// finding is that of the latest attempt, or nil. It is atomic because an attempt can outlive a request
	// that has timed out.
	finding atomic.Pointer[finding]
}

type requestKey struct{}

// requestFrom returns nil if the request in ctx is not the keeper's concern.
func requestFrom(ctx context.Context) *request {
	r, _ := ctx.Value(requestKey{}).(*request)
	return r
}

func (r *request) manager() string { return r.options().FieldManager }
func (r *request) isForced() bool  { return ptr.Deref(r.options().Force, false) }
func (r *request) isDryRun() bool  { return len(r.options().DryRun) > 0 }

func (r *request) isApply() bool {
	patchType := types.PatchType(r.body.mediaType)
	return patchType == types.ApplyYAMLPatchType || patchType == types.ApplyCBORPatchType
}

// filter puts a request into the context of each write, and reports on it when it is answered.
func (k *keeper) filter(maxBodyBytes int64) func(http.Handler) http.Handler {
	return func(next http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
			r := k.newRequest(req)
			if r == nil {
				next.ServeHTTP(w, req)
				return
			}
			ctx := context.WithValue(req.Context(), requestKey{}, r)
			req = req.WithContext(ctx)
			if r.subresource == "" {
				// The server refuses a longer body, unless it only passes it on to an aggregated API server.
				r.body.recorded, req = scalehandlers.RecordBody(req, maxBodyBytes)
			}
			next.ServeHTTP(responsewriter.WrapForHTTP1Or2(&answerWriter{ResponseWriter: w, before: func(code int) { r.report(ctx, code) }}), req)
		})
	}
}

func (k *keeper) newRequest(req *http.Request) *request {
	info, ok := apirequest.RequestInfoFrom(req.Context())
	if !ok || !info.IsResourceRequest || info.Verb != "update" && info.Verb != "patch" {
		return nil
	}
	mediaType, _, _ := strings.Cut(req.Header.Get("Content-Type"), ";")
	r := &request{
		keeper:      k,
		resource:    schema.GroupVersionResource{Group: info.APIGroup, Version: info.APIVersion, Resource: info.Resource},
		subresource: info.Subresource,
		body:        body{mediaType: strings.ToLower(strings.TrimSpace(mediaType))},
	}
	if r.subresource != "" && (r.subresource != scalefieldmanager.Subresource || !r.isApply()) {
		return nil
	}
	r.options = sync.OnceValue(func() metav1.PatchOptions { return stock.WriteOptionsOf(req) })
	return r
}

// answerWriter calls before while headers can still be added to the response.
type answerWriter struct {
	http.ResponseWriter
	before func(code int)
}

func (w *answerWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }

func (w *answerWriter) WriteHeader(code int) {
	w.before(code)
	w.ResponseWriter.WriteHeader(code)
}
