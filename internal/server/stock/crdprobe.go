package stock

import (
	"context"
	"net/http"

	"k8s.io/apiserver/pkg/endpoints/request"
	"k8s.io/apiserver/pkg/warning"
)

// ServesScale asks the stock handler whether it serves the /scale that req is for. If it does not, w has
// received stock's own answer.
//
// The question is a copy of the request with the verb "create". The stock handler goes through all its
// checks, builds the storage if need be, and only then refuses the verb with 405: no metric is recorded
// and etcd is not called. The request itself is never passed on, since stock might come to serve it
// between the question and the write.
func (r *CustomResources) ServesScale(w http.ResponseWriter, req *http.Request, info *request.RequestInfo) bool {
	question := *info
	question.Verb = "create"
	ask := func(ctx context.Context, header http.Header, answer http.ResponseWriter) bool {
		probe := req.WithContext(request.WithRequestInfo(ctx, &question))
		probe.Header, probe.Body, probe.ContentLength = header, http.NoBody, 0
		writer := &probeWriter{header: http.Header{}, answer: answer}
		r.handler.ServeHTTP(writer, probe)
		return writer.code == http.StatusMethodNotAllowed
	}

	// A fresh context keeps the 405 out of the audit event. The warning about a deprecated version is
	// wanted, though. A refusal is asked for again, to be negotiated and audited as stock's would be.
	unaudited := warning.WithWarningRecorder(context.Background(), forwardWarnings(func(agent, text string) {
		warning.AddWarning(req.Context(), agent, text)
	}))
	return ask(unaudited, http.Header{}, nil) || ask(req.Context(), req.Header, w)
}

type forwardWarnings func(agent, text string)

func (f forwardWarnings) AddWarning(agent, text string) { f(agent, text) }

// probeWriter swallows a 405, and passes any other response on to answer, if that is set.
type probeWriter struct {
	header http.Header
	code   int
	answer http.ResponseWriter
}

func (p *probeWriter) Header() http.Header { return p.header }

func (p *probeWriter) WriteHeader(code int) {
	p.code = code
	if code == http.StatusMethodNotAllowed {
		p.answer = nil
	}
	if p.answer == nil {
		return
	}
	for name, values := range p.header {
		p.answer.Header()[name] = values
	}
	p.answer.WriteHeader(code)
}

func (p *probeWriter) Write(data []byte) (int, error) {
	if p.code == 0 {
		p.WriteHeader(http.StatusOK)
	}
	if p.answer == nil {
		return len(data), nil
	}
	return p.answer.Write(data)
}
