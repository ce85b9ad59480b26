package resetguard

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"strings"
	"sync/atomic"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	cbor "k8s.io/apimachinery/pkg/runtime/serializer/cbor/direct"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/yaml"
	"k8s.io/apiserver/pkg/endpoints/responsewriter"
	"k8s.io/apiserver/pkg/warning"
)

// apply is what the guard knows of one apply request.
type apply struct {
	// warning is that of the latest attempt. An attempt may start from a stale copy, or be refused
	// later on, so the warning is sent only with a successful response.
	warning atomic.Pointer[string]

	// These are set for the main resource only.
	lookup    Lookup
	patchType types.PatchType
	body      bytes.Buffer
}

type applyKey struct{}

// applyFrom returns nil if the request is not a watched apply.
func applyFrom(ctx context.Context) *apply {
	a, _ := ctx.Value(applyKey{}).(*apply)
	return a
}

// WatchScale prepares a request to a scale subresource for the guard.
func WatchScale(w http.ResponseWriter, req *http.Request) (http.ResponseWriter, *http.Request) {
	return WatchMain(w, req, nil)
}

// WatchMain prepares a request to a main resource for the guard. It returns all but an apply as it is.
func WatchMain(w http.ResponseWriter, req *http.Request, lookup Lookup) (http.ResponseWriter, *http.Request) {
	mediaType, _, _ := strings.Cut(req.Header.Get("Content-Type"), ";")
	patchType := types.PatchType(mediaType)
	if patchType != types.ApplyYAMLPatchType && patchType != types.ApplyCBORPatchType {
		return w, req
	}

	a := &apply{lookup: lookup, patchType: patchType}
	req = req.WithContext(context.WithValue(req.Context(), applyKey{}, a))
	if lookup != nil {
		req.Body = struct {
			io.Reader
			io.Closer
		}{io.TeeReader(req.Body, &a.body), req.Body}
	}
	send := func() {
		if text := a.warning.Load(); text != nil && *text != "" {
			warning.AddWarning(req.Context(), "", *text)
		}
	}
	return responsewriter.WrapForHTTP1Or2(&successWriter{ResponseWriter: w, onSuccess: send}), req
}

// warn replaces the request's warning; "" withdraws it.
func (a *apply) warn(text string) {
	if a != nil {
		a.warning.Store(&text)
	}
}

// states reports whether the apply configuration gives a value for the field at path.
func (a *apply) states(path []string) (bool, error) {
	var configuration map[string]any
	var err error
	switch body := a.body.Bytes(); {
	case a.patchType == types.ApplyCBORPatchType:
		err = cbor.Unmarshal(body, &configuration)
	case json.Valid(body): // what kubectl and client-go send, and far cheaper to read as such
		err = json.Unmarshal(body, &configuration)
	default:
		err = yaml.Unmarshal(body, &configuration)
	}
	if err != nil {
		return false, err
	}
	value, _, err := unstructured.NestedFieldNoCopy(configuration, path...)
	return value != nil, err
}

// successWriter calls onSuccess while headers can still be added to a 200 response.
type successWriter struct {
	http.ResponseWriter
	onSuccess func()
}

func (w *successWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }

func (w *successWriter) WriteHeader(code int) {
	if code == http.StatusOK {
		w.onSuccess()
	}
	w.ResponseWriter.WriteHeader(code)
}
