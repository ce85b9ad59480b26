package holds

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/client-go/rest"

	"github.com/truescale/truescale/pkg/client/hold"
	"github.com/truescale/truescale/test/integration/framework"
	"github.com/truescale/truescale/test/integration/scaling/fixture"
)

var errKilled = errors.New("the client was killed")

// stores reports whether a request changes the cluster, if it succeeds. A Lease is no step of anybody's work.
func stores(request *http.Request) bool {
	path := request.URL.Path
	return request.Method != http.MethodGet && !request.URL.Query().Has("dryRun") && !strings.HasSuffix(path, "reviews") && !strings.Contains(path, "/leases")
}

// killedAfter returns a client that stores that many writes, and then sends no request at all. To the
// cluster that is the same as a process that was killed there.
func killedAfter(t *testing.T, config *rest.Config, writes int) *hold.Client {
	var stored atomic.Int64
	client, err := hold.NewForConfig(framework.Intercept(config, func(request *http.Request, server http.RoundTripper) (*http.Response, error) {
		if stored.Load() >= int64(writes) {
			return nil, errKilled
		}
		response, err := server.RoundTrip(request)
		if err == nil && stores(request) && response.StatusCode < http.StatusMultipleChoices {
			stored.Add(1)
		}
		return response, err
	}))
	require.NoError(t, err)
	return client
}

func TestHoldAndResumeCanBeKilledAtAnyPoint(t *testing.T) {
	s := stock.scene(t)
	for writes, killed := 1, true; killed; writes++ {
		name := fmt.Sprint("web-", writes)
		s.Apply(manifest(deployment, name, 2))
		s.ScaleAs(deployment, name, "ops", 3)
		w := s.find(deployment, name)

		_, holdErr := killedAfter(t, s.Env.Config, writes).Hold(s.Ctx, w, hold.Options{Replicas: new(int32(0)), Reason: "database restore"})
		s.hold(deployment, name, 0)
		assert.Equal(t, 0, s.count(deployment, name))

		_, resumeErr := killedAfter(t, s.Env.Config, writes).Resume(s.Ctx, w, hold.ResumeOptions{})
		s.resume(deployment, name)
		assert.Equal(t, 3, s.count(deployment, name))
		assert.Empty(t, s.list())
		assert.Equal(t, []string{"ops/scale"}, s.owners(deployment, name))
		s.requireNoTrace(deployment, name)

		if killed = errors.Is(errors.Join(holdErr, resumeErr), errKilled); !killed {
			require.NoError(t, errors.Join(holdErr, resumeErr))
			assert.Greater(t, writes, 5, "each command stores more writes than that")
		}
	}
}

// interruptedAt returns a client that calls other just before its nth request.
func interruptedAt(t *testing.T, config *rest.Config, n int, other func()) *hold.Client {
	client, err := hold.NewForConfig(framework.Intercept(config, func(request *http.Request, server http.RoundTripper) (*http.Response, error) {
		if n--; n == 0 {
			other()
		}
		return server.RoundTrip(request)
	}))
	require.NoError(t, err)
	return client
}

// Each of the two commands lands before each request of the other.
func TestAResumeAndAHoldAtOnceLoseNoCountSweep(t *testing.T) {
	s := stock.scene(t)
	s.Apply(manifest(fixture.Gadget, "web", 3))
	web, weekend := s.find(fixture.Gadget, "web"), hold.Options{Replicas: new(int32(0)), Reason: "weekend"}
	commands := []func(*hold.Client){
		func(c *hold.Client) {
			_, err := c.Hold(s.Ctx, web, weekend)
			require.NoError(t, err)
		},
		func(c *hold.Client) {
			_, err := c.Resume(s.Ctx, web, hold.ResumeOptions{Reason: "database restore"})
			require.NoError(t, err)
		},
	}
	for outer, command := range commands {
		for n, landed := 1, true; landed; n += framework.Sized(4, 1) {
			s.hold(fixture.Gadget, "web", 0)
			landed = false
			command(interruptedAt(t, s.Env.Config, n, func() {
				landed = true
				commands[1-outer](s.holds)
			}))
			if !landed {
				commands[1-outer](s.holds)
			}
			require.Equal(t, 0, s.count(fixture.Gadget, "web"), "command %d, request %d", outer, n)
			require.Error(t, s.scale(fixture.Gadget, "web", 1), "command %d, request %d", outer, n)
			s.resume(fixture.Gadget, "web")
			require.Equal(t, 3, s.count(fixture.Gadget, "web"), "command %d, request %d", outer, n)
		}
	}
}
