package framework

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"

	"github.com/truescale/truescale/pkg/testenv"
)

var notInName = regexp.MustCompile(`[^a-z0-9]+`)

// Namespace creates a namespace, named after the test, in which pods can be created at once. It is
// not deleted: the environment is thrown away whole, which costs less.
func Namespace(t testing.TB, env *testenv.Environment) string {
	t.Helper()
	client, err := coreclient.NewForConfig(env.Config)
	require.NoError(t, err)

	prefix := fmt.Sprintf("%.40s-", notInName.ReplaceAllString(strings.ToLower(t.Name()), "-"))
	namespace, err := client.Namespaces().Create(t.Context(),
		&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{GenerateName: prefix}}, metav1.CreateOptions{})
	require.NoError(t, err)

	// Admission refuses pods until this exists. A controller, if one runs, may be first.
	_, err = client.ServiceAccounts(namespace.Name).Create(t.Context(),
		&corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Name: "default"}}, metav1.CreateOptions{})
	if !apierrors.IsAlreadyExists(err) {
		require.NoError(t, err)
	}
	return namespace.Name
}
