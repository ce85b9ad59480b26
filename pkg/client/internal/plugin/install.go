package plugin

import (
	"context"
	"errors"
	"fmt"
	"path"
	"regexp"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/truescale/truescale/pkg/client/hold"
	"github.com/truescale/truescale/pkg/client/scaling"
)

type installOptions struct {
	*session
	format format
	image  string
}

func newInstallCommand(s *session) *cobra.Command {
	o := &installOptions{session: s}
	cmd := &cobra.Command{
		Use:   "install",
		Short: "Set a cluster up for holds, and for the label " + hold.AutoscalerWinsLabel,
		Long: `Apply the ReplicaHold resource, the admission policies and two aggregated ClusterRoles, and wait until
the policies are in force. It needs Kubernetes 1.36 or later, or the feature gate
MutatingAdmissionPolicy. Run it again to repair or upgrade an installation.

Nothing runs in the cluster, unless --image adds the controller. A stock API server needs that for the
holds of users who are no cluster administrators, and for ReplicaHolds that are applied as manifests.`,
		Example: `  kubectl replicas install
  kubectl replicas install --image registry.example.com/kubectl-replicas:TAG
  kubectl replicas install -o yaml > truescale-holds.yaml`,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE:              runE(o),
	}
	o.format.choice.addFlag(cmd, "output", "o", "Print the objects in this format, and change nothing.", "json", "yaml")
	cmd.Flags().StringVar(&o.image, "image", "", "Also run the controller, from this image of the plugin, in the namespace truescale-system.")
	return cmd
}

// imageName matches the characters of a reference to an image. What they mean is for the container runtime to say.
var imageName = regexp.MustCompile(`^\w[\w./:@\[\]-]*$`)

func noArguments(cmd *cobra.Command, args []string) error {
	if len(args) > 0 {
		return usagef("%s takes no arguments: got %q", cmd.Name(), args[0])
	}
	return nil
}

func (o *installOptions) Complete(cmd *cobra.Command, args []string) error {
	if cmd.Flags().Changed("image") && !imageName.MatchString(o.image) {
		return usagef("--image must name an image, such as registry.example.com/kubectl-replicas:TAG: got %q", o.image)
	}
	return noArguments(cmd, args)
}

func (o *installOptions) Validate() error { return nil }

func (o *installOptions) Run(ctx context.Context) error {
	if o.format.structured() {
		return o.print(ctx)
	}
	if err := o.connect(); err != nil {
		return err
	}
	if err := o.holds.Install(ctx, hold.WithController(o.image)); err != nil {
		return err
	}
	o.printf("holds and the label %s are installed and in force", hold.AutoscalerWinsLabel)
	if o.image != "" {
		o.notef("To wait for the controller, run: kubectl rollout status deployment/truescale-holds -n truescale-system")
	}
	reports, err := o.holds.Survey(ctx, metav1.NamespaceAll)
	for _, r := range reports {
		if r.Problem != "" {
			o.warnf("in the namespace %s, %s", r.Namespace, notInForce(r))
		}
	}
	return err
}

// print also works with no cluster to ask, as when a repository is prepared for a future one.
func (o *installOptions) print(ctx context.Context) error {
	var objects []unstructured.Unstructured
	err := o.connect()
	if err == nil {
		objects, err = o.holds.Manifests(ctx, hold.WithController(o.image))
	}
	if ctx.Err() != nil || is[*hold.UnsupportedError](err) {
		return err
	}
	if err != nil {
		o.warnf("printing the objects for Kubernetes 1.36 or later, because the cluster could not be asked: %v", err)
		objects = hold.DefaultManifests(hold.WithController(o.image))
	}
	if o.format.value == "json" {
		list := &unstructured.UnstructuredList{Items: objects}
		list.SetAPIVersion("v1")
		list.SetKind("List")
		return printDocument(o.console, o.format, list)
	}
	for _, object := range objects {
		o.printf("---")
		if err := printDocument(o.console, o.format, &object); err != nil {
			return err
		}
	}
	return nil
}

type uninstallOptions struct {
	*session
	uninstall hold.UninstallOptions
}

func newUninstallCommand(s *session) *cobra.Command {
	o := &uninstallOptions{session: s}
	cmd := &cobra.Command{
		Use:   "uninstall",
		Short: "Remove what install has applied",
		Long: `Remove the ReplicaHold resource, the admission policies, the ClusterRoles and the controller. While holds
exist, nothing is removed without --force.`,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE:              runE(o),
	}
	cmd.Flags().BoolVar(&o.uninstall.Force, "force", false, "Lift all holds first, whoever placed them, and restore their workloads.")
	return cmd
}

func (o *uninstallOptions) Complete(cmd *cobra.Command, args []string) error {
	return noArguments(cmd, args)
}

func (o *uninstallOptions) Validate() error { return nil }

func (o *uninstallOptions) Run(ctx context.Context) error {
	if err := o.connect(); err != nil {
		return err
	}
	o.uninstall.Restored = func(ref scaling.Ref, replicas *int32) {
		count := "its count unset"
		if replicas != nil {
			count = fmt.Sprint(*replicas, " replicas")
		}
		o.printf("%s resumed with %s", path.Join(ref.Namespace, ref.Resource.GroupResource().String(), ref.Name), count)
	}
	err := o.holds.Uninstall(ctx, o.uninstall)
	if inUse, ok := errors.AsType[*hold.InUseError](err); ok {
		return fmt.Errorf(`%w; resume their workloads, or pass --force to resume them all`, inUse)
	}
	if err != nil {
		return err
	}
	o.printf("holds and the label %s are uninstalled", hold.AutoscalerWinsLabel)
	return nil
}
