package framework

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"strings"

	dto "github.com/prometheus/client_model/go"
	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
	"k8s.io/client-go/rest"

	"github.com/truescale/truescale/internal/conformance/workload"
)

// Call is one HTTP request, exactly as it is sent.
type Call struct {
	Method string
	// Path may end in a query.
	Path                string
	ContentType, Accept string
	Body                string
}

// Get is a GET of path.
func Get(path string) Call { return Call{Method: http.MethodGet, Path: path} }

// With adds a parameter, such as "dryRun=All", to the query.
func (c Call) With(parameter string) Call {
	separator := "?"
	if strings.Contains(c.Path, "?") {
		separator = "&"
	}
	c.Path += separator + parameter
	return c
}

// Accepting sets the media type that is asked for.
func (c Call) Accepting(mediaType string) Call { c.Accept = mediaType; return c }

// String describes the call in one line, with the start of its body.
func (c Call) String() string {
	return fmt.Sprintf("%s %s (Content-Type %q, Accept %q) %.300q", c.Method, c.Path, c.ContentType, c.Accept, c.Body)
}

// Reply is the response to a Call.
type Reply struct {
	Code   int
	Header http.Header
	Body   string
}

// Caller sends calls to one server as one user. Unlike client-go it never repeats a request, and
// leaves the reply as it is.
type Caller struct {
	host   string
	client *http.Client
}

// NewCaller returns a Caller for the server and the user of config.
func NewCaller(config *rest.Config) (*Caller, error) {
	client, err := rest.HTTPClientFor(config)
	return &Caller{host: config.Host, client: client}, err
}

// Send returns an error only if no whole reply came.
func (c *Caller) Send(ctx context.Context, call Call) (Reply, error) {
	ctx, cancel := context.WithTimeout(ctx, 2*workload.RequestTimeout)
	defer cancel()
	req, err := http.NewRequestWithContext(ctx, call.Method, c.host+call.Path, strings.NewReader(call.Body))
	if err != nil {
		return Reply{}, err
	}
	for name, value := range map[string]string{"Content-Type": call.ContentType, "Accept": call.Accept} {
		if value != "" {
			req.Header.Set(name, value)
		}
	}
	resp, err := c.client.Do(req)
	if err != nil {
		return Reply{}, err
	}
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	return Reply{Code: resp.StatusCode, Header: resp.Header, Body: string(body)}, err
}

// Metrics returns the server's metrics by name.
func (c *Caller) Metrics(ctx context.Context) (map[string]*dto.MetricFamily, error) {
	reply, err := c.Send(ctx, Get("/metrics"))
	if err != nil {
		return nil, err
	}
	if reply.Code != http.StatusOK {
		return nil, fmt.Errorf("GET /metrics: %d %s", reply.Code, reply.Body)
	}
	parser := expfmt.NewTextParser(model.UTF8Validation)
	return parser.TextToMetricFamilies(strings.NewReader(reply.Body))
}
