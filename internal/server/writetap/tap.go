// Package writetap shows a feature the HTTP request of each update and patch. Admission plugins and
// storage see only objects that have been merged and defaulted, from which they cannot tell what the
// client sent, or whether the request succeeded in the end. It also has the words in which the features
// tell a client about a change of the replica count.
package writetap

import (
	"context"
	"io"
	"net/http"

	"k8s.io/apiserver/pkg/endpoints/request"
	"k8s.io/apiserver/pkg/endpoints/responsewriter"
	genericapiserver "k8s.io/apiserver/pkg/server"
	"k8s.io/apiserver/pkg/warning"
)

// Watcher is called before a write is handled. It returns the context for the rest of the request, in
// which it may keep the write.
type Watcher func(context.Context, *Write) context.Context

// Attach makes the watchers the innermost filter of a server.
func Attach(config *genericapiserver.Config, watchers ...Watcher) {
	if len(watchers) == 0 {
		return
	}
	buildFilters := config.BuildHandlerChainFunc
	config.BuildHandlerChainFunc = func(handler http.Handler, config *genericapiserver.Config) http.Handler {
		return buildFilters(withWatchers(handler, config.MaxRequestBodyBytes, watchers), config)
	}
}

func withWatchers(handler http.Handler, maxBodyBytes int64, watchers []Watcher) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		ctx := req.Context()
		info, ok := request.RequestInfoFrom(ctx)
		if !ok || !info.IsResourceRequest || info.Verb != "update" && info.Verb != "patch" {
			handler.ServeHTTP(w, req)
			return
		}

		write := newWrite(req, info)
		for _, watch := range watchers {
			ctx = watch(ctx, write)
		}
		if ctx == req.Context() {
			// No watcher has kept the write.
			handler.ServeHTTP(w, req)
			return
		}

		req = req.WithContext(ctx)
		if info.Subresource == "" {
			// The server refuses a longer body, unless it only passes it on to an aggregated API server.
			recorded := io.TeeReader(io.LimitReader(req.Body, maxBodyBytes), &write.body)
			req.Body = struct {
				io.Reader
				io.Closer
			}{io.MultiReader(recorded, req.Body), req.Body}
		}
		sendWarnings := func() {
			for _, pending := range write.warnings {
				if text := pending.text.Load(); text != nil {
					warning.AddWarning(ctx, "", *text)
				}
			}
		}
		handler.ServeHTTP(responsewriter.WrapForHTTP1Or2(&successWriter{ResponseWriter: w, onSuccess: sendWarnings}), req)
	})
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
