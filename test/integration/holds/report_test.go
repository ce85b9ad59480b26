package holds

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/rand"
	auditv1 "k8s.io/apiserver/pkg/apis/audit/v1"

	"github.com/truescale/truescale/test/integration/framework"
)

// auditLog is written by truescale's server.
var auditLog = filepath.Join(os.TempDir(), "holds-audit-"+rand.String(10)+".log")

// report is a part of the audit annotation that docs/server.md describes.
type report struct {
	Outcome  string
	From, To int32
}

// wantedReports derives from what the watch saw what truescale's server should have reported.
func (c *cell) wantedReports(o observation) []report {
	first, last := o.versions[0], o.versions[len(o.versions)-1]
	from, to := *first.Spec.Replicas, *last.Spec.Replicas
	switch {
	case o.exit.Code != 0:
		return []report{{Outcome: "blocked", From: from, To: 3}}
	case from == to && strings.Contains(o.exit.Stderr, "Warning: "):
		return []report{{Outcome: "kept", From: from, To: c.asked}}
	case from == to:
		return nil
	case slices.ContainsFunc(framework.Owners(c.T, first), func(owner string) bool { return strings.HasSuffix(owner, "/scale") }):
		return []report{{Outcome: "overridden", From: from, To: to}}
	}
	return []report{{Outcome: "reset", From: from, To: to}}
}

// judgeReport checks the audit annotation, the warning and the Event. The stock server gives none of them.
func (c *cell) judgeReport(o observation) {
	var want []report
	if !c.IsStock {
		want = c.wantedReports(o)
		assert.Equal(c.T, want, c.reportsSince(o.began), "the audit annotations")
	}
	events := func() (messages []string) {
		list, err := c.Typed.CoreV1().Events(c.Namespace).List(c.Ctx, metav1.ListOptions{FieldSelector: "reason=ReplicasOverridden,involvedObject.name=web"})
		require.NoError(c.T, err)
		for _, event := range list.Items {
			messages = append(messages, event.Message)
		}
		return messages
	}
	if len(want) == 0 || want[0].Outcome != "overridden" {
		assert.NotContains(c.T, o.exit.Stderr, "overriding")
		assert.Empty(c.T, events())
		return
	}
	story := fmt.Sprintf("changed the replica count from %d to %d, overriding", want[0].From, want[0].To)
	assert.Contains(c.T, o.exit.Stderr, story, "the warning")
	c.Await("the Event", func() bool { return len(events()) > 0 })
	assert.Contains(c.T, events()[0], story)
}

// reportsSince returns the reports on the cell's writes. The server may log a write just after it has answered,
// so this waits for the first. A dry run does not count, because it is never reported.
func (c *cell) reportsSince(began time.Time) (reports []report) {
	c.Await("the audit event of the deploy", func() (written bool) {
		log, err := os.ReadFile(auditLog)
		require.NoError(c.T, err)
		for line := range bytes.Lines(log) {
			if !bytes.Contains(line, []byte("/"+c.Namespace+"/")) || !bytes.HasSuffix(line, []byte("\n")) {
				continue
			}
			var event auditv1.Event
			require.NoError(c.T, json.Unmarshal(line, &event))
			if event.RequestReceivedTimestamp.Time.Before(began) || strings.Contains(event.RequestURI, "dryRun") {
				continue
			}
			written = true
			if annotation := event.Annotations["truescale/replica-override"]; annotation != "" {
				var r report
				require.NoError(c.T, json.Unmarshal([]byte(annotation), &r))
				reports = append(reports, r)
			}
		}
		return written
	})
	return reports
}
