package dropin

import (
	"fmt"
	"net/http"
	"testing"

	"k8s.io/client-go/rest"

	"github.com/truescale/truescale/internal/conformance/workload"
	"github.com/truescale/truescale/test/integration/framework"
)

type login = func(*server) (*rest.Config, error)

func byCertificate(name string) login {
	return func(s *server) (*rest.Config, error) { return s.User(name) }
}

// byToken is anonymous if the token is empty.
func byToken(token string) login {
	return func(s *server) (*rest.Config, error) {
		config := rest.AnonymousClientConfig(s.Config)
		config.BearerToken = token
		return config, nil
	}
}

func byImpersonation(name string) login {
	return func(s *server) (*rest.Config, error) {
		config := rest.CopyConfig(s.Config)
		config.Impersonate.UserName = name
		return config, nil
	}
}

// grant gives a user one rule, as YAML, and waits until both servers allow the call.
func (p *pair) grant(t *testing.T, user, rule string, allowed framework.Call) {
	t.Helper()
	const rbac = "/apis/rbac.authorization.k8s.io/v1/"
	name := unique(user)
	p.create(t, rbac+"clusterroles", fmt.Sprintf("metadata: {name: %s}\nrules: [%s]", name, rule))
	p.create(t, rbac+"clusterrolebindings", fmt.Sprintf(
		"metadata: {name: %[1]s}\nroleRef: {kind: ClusterRole, name: %[1]s}\nsubjects: [{kind: User, name: %s}]", name, user))
	p.as(t, byCertificate(user)).await(t, http.StatusOK, allowed)
}

func TestAuthenticationAndRBAC(t *testing.T) {
	const ok, unknown, denied = http.StatusOK, http.StatusUnauthorized, http.StatusForbidden
	p := full(t)
	p.forEachKind(t, []workload.Kind{workload.Deployment, workload.Plain, workload.Global}, func(t *testing.T, target framework.Target) {
		get := framework.Get(target.ScalePath())
		put := target.Scale("hpa", framework.JSON, "5").With(dryRun)
		patch := target.Scale("hpa", framework.MergePatch, "5").With(dryRun)
		rule := func(verbs, subresource string) string {
			return fmt.Sprintf("{apiGroups: [%q], resources: [%s], resourceNames: [%s], verbs: [%s]}",
				target.Kind.Group, target.Kind.Resource+subresource, target.Name, verbs)
		}
		p.grant(t, "reader", rule("get", "/scale"), get)
		p.grant(t, "updater", rule("update", "/scale"), put)
		p.grant(t, "token-user", rule("patch", "/scale"), patch)
		p.grant(t, "parent-only", rule("get, update, patch", ""), framework.Get(target.Path()))

		for _, user := range []struct {
			name            string
			login           login
			get, put, patch int
		}{
			{"anonymous", byToken(""), denied, denied, denied},
			{"a wrong token", byToken("wrong"), unknown, unknown, unknown},
			{"a token, patch alone", byToken("test-token"), denied, denied, ok},
			{"no rights", byCertificate("nobody"), denied, denied, denied},
			{"get alone", byCertificate("reader"), ok, denied, denied},
			{"update alone", byCertificate("updater"), denied, ok, denied},
			{"rights on the parent alone", byCertificate("parent-only"), denied, denied, denied},
			{"impersonated", byImpersonation("reader"), ok, denied, denied},
		} {
			t.Run(user.name, func(t *testing.T) {
				view := p.as(t, user.login)
				view.agreeOn(t, user.get, get)
				view.agreeOn(t, user.put, put)
				view.agreeOn(t, user.patch, patch)
			})
		}
	})
}
