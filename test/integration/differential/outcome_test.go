package differential

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/json"

	"github.com/truescale/truescale/internal/conformance/workload"
	"github.com/truescale/truescale/test/integration/framework"
)

// outcome is all that came of one request on one server.
type outcome struct {
	code     int
	warnings []string
	// replyCount is the replica count in the body of a successful reply, and reply is the rest of the body.
	replyCount workload.Value
	reply      string
	// status is the body of a refusal.
	status metav1.Status

	state state
	wrote bool

	// reviews are the admission calls about the resource or subresource that the request was for.
	// parentReviews are those about the main resource during a request to /scale.
	reviews, parentReviews []review
	conversions            int
	// searched is true if the conversions began with our server's search for the replica count.
	searched bool
}

func newOutcome(r request, reply framework.Reply, stored []byte, wrote bool, v *visit) (o outcome, err error) {
	v.mu.Lock()
	defer v.mu.Unlock()
	o = outcome{code: reply.Code, warnings: reply.Header.Values("Warning"), reply: mask(reply.Body), wrote: wrote, conversions: len(v.converted)}
	o.searched = v.crd.needsCountSearch() && len(v.converted) >= len(countSearch) && slices.Equal(v.converted[:len(countSearch)], countSearch)
	for _, seen := range v.reviews {
		if r.isToScale() && seen.Kind != "Scale" {
			o.parentReviews = append(o.parentReviews, seen)
		} else {
			o.reviews = append(o.reviews, seen)
		}
	}
	if o.state, err = parseState(stored, v.crd); err != nil {
		return o, err
	}
	if !o.ok() {
		// A 404 for a path that does not exist is plain text, and has no status.
		if json.Unmarshal([]byte(o.reply), &o.status) == nil && len(o.conflicts()) > 0 {
			// The server lists the causes of a conflict in random order.
			slices.SortFunc(o.status.Details.Causes, func(a, b metav1.StatusCause) int { return cmp.Compare(a.String(), b.String()) })
			o.reply = framework.ToJSON(o.status)
		} else if lines := strings.Split(o.status.Message, "\n"); len(lines) > 1 {
			// So it does the fields that do not fit the schema.
			slices.Sort(lines[1:])
			o.status.Message = strings.Join(lines, "\n")
			o.reply = framework.ToJSON(o.status)
		}
		return o, nil
	}

	var body document
	if err := json.Unmarshal([]byte(o.reply), &body); err != nil {
		return o, err
	}
	if r.isToScale() {
		o.replyCount = cmp.Or(take(body, "spec", "replicas"), "0")
	} else {
		o.replyCount = take(body, r.target.Kind.CountPath()...)
	}
	o.reply = framework.ToJSON(body)
	return o, nil
}

func (o outcome) ok() bool { return o.code < http.StatusMultipleChoices }

func (o outcome) says(text string) bool { return strings.Contains(o.status.Message, text) }

// conflicts returns the causes of a refused apply, without the subresource of the other field manager.
func (o outcome) conflicts() (conflicts []string) {
	if o.status.Details == nil {
		return nil
	}
	for _, cause := range o.status.Details.Causes {
		if cause.Type == metav1.CauseTypeFieldManagerConflict {
			conflicts = append(conflicts, strings.Replace(cause.Message, ` with subresource "scale"`, "", 1)+": "+cause.Field)
		}
	}
	slices.Sort(conflicts)
	return conflicts
}

// aspect is one respect in which two outcomes are compared.
type aspect string

const (
	statusCode      aspect = "status code"
	replyBody       aspect = "reply"
	replyCount      aspect = "replica count in the reply"
	warnings        aspect = "warnings"
	storedCount     aspect = "stored replica count"
	otherFields     aspect = "other stored fields"
	generation      aspect = "generation"
	owners          aspect = "managedFields"
	times           aspect = "times in managedFields"
	wroteToEtcd     aspect = "wrote to etcd"
	admission       aspect = "admission calls"
	parentAdmission aspect = "admission calls about the main resource"
	conversions     aspect = "conversion calls"
)

// facts returns the outcome in every aspect.
func (o outcome) facts() map[aspect]string {
	return map[aspect]string{
		statusCode:      fmt.Sprint(o.code),
		replyBody:       strings.TrimSpace(o.reply),
		replyCount:      o.replyCount.String(),
		warnings:        fmt.Sprint(o.warnings),
		storedCount:     o.state.count.String(),
		otherFields:     o.state.rest,
		generation:      o.state.generation.String(),
		owners:          describeEntries(o.state.entries, ownedFields),
		times:           describeEntries(o.state.entries, entryTime),
		wroteToEtcd:     fmt.Sprint(o.wrote),
		admission:       fmt.Sprintf("%+v", o.reviews),
		parentAdmission: fmt.Sprintf("%+v", o.parentReviews),
		conversions:     fmt.Sprint(o.conversions),
	}
}

func same(a aspect, one, other outcome) bool { return one.facts()[a] == other.facts()[a] }
