package apiserver

import (
	"io"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apiserver/pkg/admission"
	"k8s.io/kubernetes/pkg/kubeapiserver/options"
)

func newPlugin(io.Reader) (admission.Interface, error) { return admission.NewHandler(), nil }

func TestPluginsRunInOrderBeforePoliciesAndWebhooks(t *testing.T) {
	stock := options.NewAdmissionOptions().GenericAdmission
	require.NoError(t, addAdmissionPlugins(stock, []AdmissionPlugin{{Name: "First", New: newPlugin}, {Name: "Second", New: newPlugin}}))

	order := stock.RecommendedPluginOrder[slices.Index(stock.RecommendedPluginOrder, "First"):]
	assert.Equal(t, []string{"First", "Second", "MutatingAdmissionPolicy", "MutatingAdmissionWebhook"}, order[:4])
	assert.Empty(t, stock.Validate())
}

func TestABadPluginIsRefused(t *testing.T) {
	for want, plugin := range map[string]AdmissionPlugin{
		`"" needs both a Name and a New function`:     {New: newPlugin},
		`"Mine" needs both a Name and a New function`: {Name: "Mine"},
		`"PodSecurity" is already registered`:         {Name: "PodSecurity", New: newPlugin},
	} {
		assert.ErrorContains(t, addAdmissionPlugins(options.NewAdmissionOptions().GenericAdmission, []AdmissionPlugin{plugin}), want)
	}
}
