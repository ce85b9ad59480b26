package conformance

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	authorizationv1 "k8s.io/api/authorization/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/truescale/truescale/internal/conformance"
	"github.com/truescale/truescale/pkg/testenv"
)

var (
	handleNamespaces = rbacv1.PolicyRule{
		Verbs: []string{"get", "create", "delete", "update"}, APIGroups: []string{""}, Resources: []string{"namespaces", "namespaces/finalize"},
	}
	// listAll lets the check see its namespace empty, since no controller runs here.
	listAll = rbacv1.PolicyRule{Verbs: []string{"list"}, APIGroups: []string{"*"}, Resources: []string{"*"}}
)

func write(resources ...string) rbacv1.PolicyRule {
	return rbacv1.PolicyRule{Verbs: []string{"*"}, APIGroups: []string{"apps"}, Resources: resources}
}

// userWith returns the kubeconfig of a user who has these rights.
func userWith(t *testing.T, env *testenv.Environment, rules ...rbacv1.PolicyRule) string {
	t.Helper()
	client, name := kubernetes.NewForConfigOrDie(env.Config), strings.ToLower(t.Name())
	_, err := client.RbacV1().ClusterRoles().Create(t.Context(),
		&rbacv1.ClusterRole{ObjectMeta: metav1.ObjectMeta{Name: name}, Rules: rules}, metav1.CreateOptions{})
	require.NoError(t, err)
	_, err = client.RbacV1().ClusterRoleBindings().Create(t.Context(), &rbacv1.ClusterRoleBinding{
		ObjectMeta: metav1.ObjectMeta{Name: name},
		RoleRef:    rbacv1.RoleRef{Kind: "ClusterRole", Name: name},
		Subjects:   []rbacv1.Subject{{Kind: rbacv1.UserKind, Name: name}},
	}, metav1.CreateOptions{})
	require.NoError(t, err)

	review := &authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{
		User: name, ResourceAttributes: &authorizationv1.ResourceAttributes{Verb: "create", Resource: "namespaces"},
	}}
	require.Eventually(t, func() bool {
		answer, err := client.AuthorizationV1().SubjectAccessReviews().Create(t.Context(), review, metav1.CreateOptions{})
		return err == nil && answer.Status.Allowed
	}, time.Minute, 50*time.Millisecond, "the authorizer does not know the new role")

	return editedKubeconfig(t, env, func(config *clientcmdapi.Config) {
		config.AuthInfos[config.Contexts[config.CurrentContext].AuthInfo].Impersonate = name
	})
}

func TestAMissingRightIsSkippedAndNeverPassed(t *testing.T) {
	t.Parallel()
	env := ours.Get(t)
	kubeconfig := userWith(t, env, handleNamespaces, listAll, write("deployments", "deployments/scale", "replicasets"))
	run := check(t, kubeconfig, "--cluster-scoped --kinds deployment,replicaset,statefulset,cr-plain --rows 3,7,27 --histories 4 -o json")

	assert.Equal(t, 2, run.code, run.stderr)
	report := run.report(t)
	assert.Equal(t, conformance.Skipped, report.Result)
	require.Len(t, report.Scenarios, 3)
	for _, tally := range []conformance.Tally{report.Scenarios[0].Tally, report.Histories.Tally} {
		assert.Equal(t, conformance.Skipped, tally.Result)
		assert.Equal(t, 1, tally.Passed, "the Deployment")
		require.Len(t, tally.Skips, 3)
		for i, resource := range []string{"replicasets/scale", "statefulsets", "customresourcedefinitions"} {
			assert.Contains(t, tally.Skips[i].Reason, `resource "`+resource+`"`)
		}
	}
	for _, row := range report.Scenarios[1:] {
		assert.Equal(t, conformance.Skipped, row.Result, "row %d", row.Row)
		assert.Zero(t, row.Passed+row.Failed, "row %d", row.Row)
	}
	assert.Empty(t, report.Errors)
	assert.Empty(t, belongings(t, env, report.Namespace))
}

func TestNothingIsMadeThatCouldNotBeRemoved(t *testing.T) {
	t.Parallel()
	env := ours.Get(t)
	kubeconfig := userWith(t, env, rbacv1.PolicyRule{Verbs: []string{"get", "create"}, APIGroups: []string{""}, Resources: []string{"namespaces"}})
	run := check(t, kubeconfig, "-o json")

	assert.Equal(t, 2, run.code)
	report := run.report(t)
	assert.Equal(t, conformance.Skipped, report.Result)
	assert.Zero(t, report.Total().Passed)
	require.Len(t, report.Errors, 1)
	assert.Contains(t, report.Errors[0], `cannot delete resource "namespaces"`)

	_, namespace, _ := strings.Cut(report.Errors[0], `namespaces "`)
	namespace, _, _ = strings.Cut(namespace, `"`)
	assert.Empty(t, belongings(t, env, namespace))
}
