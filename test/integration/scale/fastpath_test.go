package scale

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/truescale/truescale/internal/conformance/scenario"
	"github.com/truescale/truescale/test/integration/framework"
)

// The fast path changes no answer, so this test stops a write in a webhook and looks at the server's
// stacks. It is not parallel, because the write of another test would show there too.
func TestWritesTakeTheFastPathIfItsGateIsOn(t *testing.T) {
	for server, gateIsOn := range map[*framework.Lazy]bool{ours: true, guarded: false} {
		for _, kind := range oneOfEach {
			t.Run(fmt.Sprintf("%s, ScaleFastPath=%t", kind.Name, gateIsOn), func(t *testing.T) {
				s := newSite(t, server).subject(kind)
				s.play(scenario.Accepted(deploy(3)))
				arrived, release := s.holdFirstWrite()
				write := s.inBackground(s.Context(), s.put("ops", "4"))
				<-arrived

				stacks := s.expect(ok, framework.Get("/debug/pprof/goroutine?debug=1")).Body
				assert.Equal(t, gateIsOn, strings.Contains(stacks, "/scale/fastpath."), "the write is in the package fastpath")
				release()
				assert.Equal(t, ok, <-write)
			})
		}
	}
}
