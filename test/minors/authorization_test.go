package minors

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	admissionv1 "k8s.io/api/admission/v1"
	autoscalingv1 "k8s.io/api/autoscaling/v1"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/truescale/truescale/test/integration/framework"
)

// atMostFive is an authorization webhook that allows a write on the condition that it asks for at most 5 replicas.
// The default release has no Go types for conditions.
func atMostFive(w http.ResponseWriter, req *http.Request) {
	var review struct {
		Kind    string
		Spec    json.RawMessage
		Request struct{ AdmissionRequest admissionv1.AdmissionRequest }
	}
	if err := json.NewDecoder(req.Body).Decode(&review); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	w.Header().Set("Content-Type", framework.JSON)
	if review.Kind == "SubjectAccessReview" {
		fmt.Fprintf(w, `{"apiVersion": "authorization.k8s.io/v1", "kind": "SubjectAccessReview", "spec": %s, "status": {
			"conditionalDecision": {"type": "ConditionsMap", "conditionsMap": {"allowConditions": [
				{"id": "example.com/at-most", "type": "example.com/replicas", "condition": "5"}]}}}}`, review.Spec)
		return
	}
	request := review.Request.AdmissionRequest
	var written autoscalingv1.Scale
	decision := `{"type": "NoOpinion", "noOpinion": {"reason": "more than 5 replicas"}}`
	if json.Unmarshal(request.Object.Raw, &written) == nil && written.Kind == "Scale" && written.Spec.Replicas <= 5 {
		decision = `{"type": "Allow", "allow": {}}`
	}
	fmt.Fprintf(w, `{"apiVersion": "authorization.k8s.io/v1alpha1", "kind": "AuthorizationConditionsReview",
		"response": {"uid": %q, "decision": %s}}`, request.UID, decision)
}

// authorizationConfig writes a configuration in which atMostFive authorizes the user "limited".
func authorizationConfig(t *testing.T) string {
	t.Helper()
	url, ca := framework.Webhook(t, http.HandlerFunc(atMostFive))
	dir := t.TempDir()
	kubeconfig, config := filepath.Join(dir, "kubeconfig"), filepath.Join(dir, "authorization.yaml")
	require.NoError(t, clientcmd.WriteToFile(clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{"webhook": {Server: url, CertificateAuthorityData: ca}},
		Contexts:       map[string]*clientcmdapi.Context{"webhook": {Cluster: "webhook"}},
		CurrentContext: "webhook",
	}, kubeconfig))
	require.NoError(t, os.WriteFile(config, fmt.Appendf(nil, `
apiVersion: apiserver.config.k8s.io/v1
kind: AuthorizationConfiguration
authorizers:
- {type: RBAC, name: rbac}
- type: Webhook
  name: conditions
  webhook:
    timeout: 30s
    failurePolicy: Deny
    subjectAccessReviewVersion: v1
    matchConditionSubjectAccessReviewVersion: v1
    matchConditions: [{expression: "request.user == 'limited'"}]
    connectionInfo: {type: KubeConfigFile, kubeConfigFile: %q}
    conditionsReview: {version: v1alpha1}
`, kubeconfig), 0o600))
	return config
}

func TestAWriteToScaleMustMeetTheConditionsOfItsAuthorization(t *testing.T) {
	withGate(t, "ConditionalAuthorization", func(t *testing.T, m minor) {
		for _, gates := range []string{"ScaleFastPath=true", "ScaleFastPath=false", "ScaleParentAdmission=true"} {
			t.Run(gates, func(t *testing.T) {
				server := framework.StartServer(t, m.ours("--feature-gates=ConditionalAuthorization=true,"+gates,
					"--authorization-config="+authorizationConfig(t)))
				config, err := server.User("limited")
				require.NoError(t, err)
				limited, err := framework.NewCaller(config)
				require.NoError(t, err)

				for _, target := range targets("web") {
					for _, mediaType := range mediaTypes(target) {
						server.Must(t, target.Apply("gitops", "web:1", new(int32(7))).With("force=true"))
						before := read(t, server, target)
						for _, unmet := range []framework.Call{
							scale(target, mediaType, "6"),
							scale(target, mediaType, "6").With("dryRun=All"),
							scale(target, mediaType, "7"), // It would change no count.
						} {
							assert.Contains(t, limited.Expect(t, http.StatusForbidden, unmet).Body, "more than 5 replicas")
						}
						assert.Equal(t, before, read(t, server, target))

						limited.Expect(t, http.StatusOK, scale(target, mediaType, "5"))
						assert.Equal(t, 5, count(t, server, target))
					}
				}
			})
		}
	})
}
