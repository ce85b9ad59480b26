package conformance

import (
	"bytes"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"strings"

	"k8s.io/apimachinery/pkg/types"
)

// A tamper sits in front of the real server, and gives it one fault.
type tamper func(next http.RoundTripper, request *http.Request) (*http.Response, error)

type tampering struct {
	tamper tamper
	next   http.RoundTripper
}

func (t tampering) RoundTrip(request *http.Request) (*http.Response, error) {
	return t.tamper(t.next, request.Clone(request.Context()))
}

func (t tamper) wrap(next http.RoundTripper) http.RoundTripper { return tampering{t, next} }

func writesScale(request *http.Request) bool {
	return request.Method != http.MethodGet && strings.HasSuffix(request.URL.Path, "/scale")
}

// editQuery changes the options of every write to /scale.
func editQuery(edit func(url.Values)) tamper {
	return func(next http.RoundTripper, request *http.Request) (*http.Response, error) {
		if writesScale(request) {
			query := request.URL.Query()
			edit(query)
			request.URL.RawQuery = query.Encode()
		}
		return next.RoundTrip(request)
	}
}

// editReplies rewrites the replies to the requests that match.
func editReplies(match func(*http.Request) bool, pattern, replacement string) tamper {
	expression := regexp.MustCompile(pattern)
	return func(next http.RoundTripper, request *http.Request) (*http.Response, error) {
		response, err := next.RoundTrip(request)
		if err != nil || !match(request) {
			return response, err
		}
		defer response.Body.Close()
		body, err := io.ReadAll(response.Body)
		response.Body = io.NopCloser(bytes.NewReader(expression.ReplaceAll(body, []byte(replacement))))
		return response, err
	}
}

func reads(request *http.Request) bool { return request.Method == http.MethodGet }

// patchParent sends merge patches to the parent after every accepted write to
// /scale, in the name of its writer.
func patchParent(patches ...string) tamper {
	return func(next http.RoundTripper, request *http.Request) (*http.Response, error) {
		response, err := next.RoundTrip(request)
		if err != nil || !writesScale(request) || response.StatusCode != http.StatusOK {
			return response, err
		}
		parent := *request.URL
		parent.Path = strings.TrimSuffix(parent.Path, "/scale")
		parent.RawQuery = url.Values{"fieldManager": request.URL.Query()["fieldManager"]}.Encode()
		for _, patch := range patches {
			extra, err := http.NewRequestWithContext(request.Context(), http.MethodPatch, parent.String(), strings.NewReader(patch))
			if err != nil {
				return nil, err
			}
			extra.Header = request.Header.Clone()
			extra.Header.Set("Content-Type", string(types.MergePatchType))
			reply, err := next.RoundTrip(extra)
			if err != nil {
				return nil, err
			}
			reply.Body.Close()
		}
		return response, nil
	}
}
