package compatibility

import (
	"encoding/json"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/truescale/truescale/internal/build"
	"github.com/truescale/truescale/internal/conformance/workload"
	"github.com/truescale/truescale/test/integration/framework"
)

// Each archive is a data folder that a release wrote, without its keys, kubeconfig and logs.
const (
	archives      = "testdata/data-folder-*.tar.gz"
	oldestArchive = "testdata/data-folder-v0.1.0.tar.gz"
	// listsFile is in each later archive. It maps the paths of storedLists to what the release answered.
	listsFile = "lists.json"
)

var (
	scaledWorkloads = []framework.Target{inDefault(workload.Deployment, "stored"), inDefault(workload.Plain, "stored")}
	heldWorkloads   = []framework.Target{inDefault(workload.Deployment, "stored-held"), inDefault(workload.Plain, "stored-held")}

	storedLists = []string{
		"/apis/apps/v1/deployments",
		"/apis/" + workload.Plain.APIVersion("") + "/" + workload.Plain.Resource,
		"/apis/holds.truescale/v1/replicaholds",
		"/apis/apiextensions.k8s.io/v1/customresourcedefinitions",
		"/apis/admissionregistration.k8s.io/v1/mutatingadmissionpolicies",
		"/apis/admissionregistration.k8s.io/v1/mutatingadmissionpolicybindings",
		"/apis/admissionregistration.k8s.io/v1/validatingadmissionpolicies",
		"/apis/admissionregistration.k8s.io/v1/validatingadmissionpolicybindings",
	}
)

// archiveDataFolder fills a cluster, and writes the archive of this release.
func archiveDataFolder(t *testing.T) {
	// With this feature on, the server would store the name of this machine in a Lease.
	c, err := up(t, t.TempDir(), "--feature-gates=APIServerIdentity=false,UnknownVersionInteroperabilityProxy=false")
	require.NoError(t, err)
	defer func() { assert.NoError(t, c.stop()) }()

	c.create(t, "/apis/apiextensions.k8s.io/v1/customresourcedefinitions", framework.ToJSON(workload.Plain.Definition()))
	for _, target := range scaledWorkloads {
		c.deploy(t, target.Kind, target.Name, new(int32(3)))
		c.Must(t, target.Scale("ops", framework.JSON, "0"))
	}
	// This shift is interrupted after its first step, so it leaves the rollover annotation behind.
	blue := c.deploy(t, workload.Deployment, "stored-blue", new(int32(4)))
	c.patch(t, blue.Path()+"/status", status(4))
	c.deploy(t, workload.Deployment, "stored-green", new(int32(0)))
	runAndAct(t, c.command(t, build.Plugin, "shift deploy/stored-blue deploy/stored-green --max-unavailable 0"), interrupt(t))
	c.plugin(t, "install")
	for _, target := range heldWorkloads {
		c.deploy(t, target.Kind, target.Name, new(int32(5)))
		c.plugin(t, "hold "+argument(target)+" --replicas 2 --reason restore")
	}

	lists := map[string]json.RawMessage{}
	for _, path := range storedLists {
		lists[path] = json.RawMessage(c.Must(t, framework.Get(path)))
	}
	require.NoError(t, c.stop())
	require.NoError(t, os.WriteFile(filepath.Join(c.dir, listsFile), []byte(framework.ToJSON(lists)), 0o600))
	framework.Succeed(t, exec.Command("tar", "-czf", "testdata/data-folder-"+version(t)+".tar.gz", "-C", c.dir, "truescale-format", "etcd", listsFile))
}

func TestDataFolders(t *testing.T) {
	t.Parallel()
	if *update {
		archiveDataFolder(t)
	}
	paths, err := filepath.Glob(archives)
	require.NoError(t, err)
	for _, archive := range paths {
		t.Run(filepath.Base(archive), func(t *testing.T) {
			t.Parallel()
			var c *reopened
			if archive == oldestArchive {
				c = oldest(t)
			} else {
				c = reopen(t, archive)
				c.checkLists(t)
				c.checkHolds(t)
			}
			c.checkCountsAndOwners(t)
			c.checkShift(t)
			c.checkKeys(t)
		})
	}
}

// checkLists checks that every object is there with the spec that it had.
func (c *reopened) checkLists(t *testing.T) {
	var lists map[string]*unstructured.UnstructuredList
	require.NoError(t, json.Unmarshal([]byte(read(t, filepath.Join(c.dir, listsFile))), &lists))
	require.NotEmpty(t, lists)
	for path, stored := range lists {
		require.NotEmpty(t, stored.Items, path)
		c.Await(t, http.StatusOK, framework.Get(path))
		var served unstructured.UnstructuredList
		require.NoError(t, json.Unmarshal([]byte(c.Must(t, framework.Get(path))), &served))
		specs := map[string]any{}
		for _, object := range served.Items {
			specs[string(object.GetUID())] = object.Object["spec"]
		}
		for _, object := range stored.Items {
			assert.Equal(t, object.Object["spec"], specs[string(object.GetUID())], "%s %s", object.GetKind(), object.GetName())
		}
	}
}

// checkHolds upgrades the installation as a user would. Each hold must then keep its count, and resume at the one from before.
func (c *reopened) checkHolds(t *testing.T) {
	c.plugin(t, "install")
	for _, target := range heldWorkloads {
		var owners struct {
			Items []struct{ Hold map[string]any }
		}
		require.NoError(t, json.Unmarshal([]byte(c.plugin(t, "owners -o json "+argument(target))), &owners))
		require.Len(t, owners.Items, 1)
		assert.Subset(t, owners.Items[0].Hold, map[string]any{"replicas": 2.0, "previousReplicas": 5.0, "reason": "restore"})

		c.Must(t, target.Apply("gitops", image+".1", new(int32(7))).With("force=true"))
		assert.Contains(t, c.Must(t, framework.Get(target.ScalePath())), `"spec":{"replicas":2}`)
		c.plugin(t, "resume "+argument(target))
		assert.Contains(t, c.Must(t, framework.Get(target.ScalePath())), `"spec":{"replicas":5}`)
	}
}

func (c *reopened) checkCountsAndOwners(t *testing.T) {
	for _, target := range scaledWorkloads {
		c.Await(t, http.StatusOK, framework.Get(target.ScalePath()))
		assert.Contains(t, c.Must(t, framework.Get(target.Path())), `"replicas":0`)
		conflict := c.Expect(t, http.StatusConflict, target.Apply("gitops", image, new(int32(3))))
		assert.Contains(t, conflict.Body, `conflict with \"ops\" with subresource \"scale\"`)
		c.Must(t, target.Scale("hpa", framework.JSON, "2"))
	}
}

// checkShift checks that the interrupted shift resumes.
func (c *reopened) checkShift(t *testing.T) {
	var shift struct {
		Resumed  bool
		Replicas int
	}
	require.NoError(t, json.Unmarshal([]byte(c.plugin(t, "shift deploy/stored-blue deploy/stored-green --dry-run=server -o json")), &shift))
	assert.True(t, shift.Resumed)
	assert.Equal(t, 4, shift.Replicas, "the two workloads add up to 5 by now")
}

// checkKeys checks that the keys stay in use, so that kubeconfigs and tokens keep working.
func (c *reopened) checkKeys(t *testing.T) {
	assert.Equal(t, string(c.keys["ca.crt"]), string(c.config.CAData))
	for name, before := range c.keys {
		assert.Equal(t, string(before), read(t, filepath.Join(c.dir, "pki", name)), name)
	}
}
