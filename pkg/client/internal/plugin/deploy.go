package plugin

import (
	"fmt"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/cli-runtime/pkg/resource"

	"github.com/truescale/truescale/pkg/client/ownership"
)

// deploy is what the command line says about the next deploy.
type deploy struct {
	method        choice
	manager       string
	force         bool
	previousFiles []string

	// objects names all that the manifests of -f or -k hold, whether or not it can be scaled.
	objects sets.Set[objectName]
	// previous holds the manifests of --previous. Their namespace may be empty.
	previous map[objectName]*unstructured.Unstructured
}

type objectName struct {
	kind            schema.GroupKind
	namespace, name string
}

func (d *deploy) addDeployerFlag(cmd *cobra.Command) {
	d.method.addFlag(cmd, "deployer", "", "How the workloads are deployed. By default that is recognized from each workload.",
		string(ownership.ClientSideApply), string(ownership.ServerSideApply), string(ownership.Replace),
		string(ownership.ClientSideHelm), string(ownership.ServerSideHelm))
}

func (d *deploy) addFlags(cmd *cobra.Command) {
	d.addDeployerFlag(cmd)
	flags := cmd.Flags()
	flags.StringVar(&d.manager, "field-manager", "", "With --deployer, the deploy's field manager. The default is the one that last deployed that way.")
	flags.BoolVar(&d.force, "force-conflicts", false, "The deploy is a server-side apply with --force-conflicts.")
	flags.StringSliceVar(&d.previousFiles, "previous", nil, "The manifests of the deployed Helm release, if you may not read its Secret.")
}

func (d *deploy) deployer() ownership.Deployer {
	return ownership.Deployer{Method: ownership.Method(d.method.value), FieldManager: d.manager, ForceConflicts: d.force}
}

func (d *deploy) readPrevious() error {
	if len(d.previousFiles) == 0 {
		return nil
	}
	infos, err := resource.NewLocalBuilder().Unstructured().
		FilenameParam(false, &resource.FilenameOptions{Filenames: d.previousFiles, Recursive: true}).Flatten().Do().Infos()
	if err != nil {
		return fmt.Errorf("reading --previous: %w", oneLineError{err})
	}
	d.previous = map[objectName]*unstructured.Unstructured{}
	for _, info := range infos {
		if object, ok := info.Object.(*unstructured.Unstructured); ok {
			d.previous[objectName{object.GroupVersionKind().GroupKind(), object.GetNamespace(), object.GetName()}] = object
		}
	}
	return nil
}

// previousOf returns nil if --previous does not have the workload.
func (d *deploy) previousOf(t *target) *unstructured.Unstructured {
	name := objectName{t.GroupVersionKind().GroupKind(), t.Ref().Namespace, t.Ref().Name}
	if d.previous[name] == nil {
		name.namespace = ""
	}
	return d.previous[name]
}
