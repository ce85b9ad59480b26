package plugin

import (
	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/cli-runtime/pkg/resource"
)

// selection holds kubectl's flags for naming objects.
type selection struct {
	files         resource.FilenameOptions
	selector      string
	all           bool
	allNamespaces bool
	replicasPath  string
}

func (sel *selection) addFlags(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringSliceVarP(&sel.files.Filenames, "filename", "f", nil, "Manifests that name the workloads: files, folders, URLs, or - for stdin. Kinds that cannot be scaled are skipped.")
	flags.BoolVarP(&sel.files.Recursive, "recursive", "R", false, "Read the folders of -f recursively.")
	flags.StringVarP(&sel.files.Kustomize, "kustomize", "k", "", "A kustomization folder that names the workloads.")
	flags.StringVarP(&sel.selector, "selector", "l", "", "Select workloads by label, such as -l app=web.")
	flags.BoolVar(&sel.all, "all", false, "Select every workload of the given types. With no type, select every scalable kind.")
	flags.BoolVarP(&sel.allNamespaces, "all-namespaces", "A", false, "Select in all namespaces.")
	cobra.CheckErr(cmd.MarkFlagFilename("filename", "yaml", "yml", "json"))
	cobra.CheckErr(cmd.MarkFlagDirname("kustomize"))
}

func (sel *selection) addPathFlag(cmd *cobra.Command) {
	cmd.Flags().StringVar(&sel.replicasPath, "replicas-path", "", "Where a custom resource keeps its replica count, such as .spec.size. Only needed if you may not read its CRD and several fields have the same value.")
}

func (sel *selection) fromFiles() bool {
	return len(sel.files.Filenames) > 0 || sel.files.Kustomize != ""
}

// isEveryKind reports whether the command line has --all and no type.
func (sel *selection) isEveryKind(args []string) bool {
	return sel.all && len(args) == 0 && !sel.fromFiles()
}

// validate checks the flags together with the arguments that name workloads.
func (sel *selection) validate(args []string) error {
	if _, err := labels.Parse(sel.selector); err != nil {
		return usagef("invalid selector %q: %v", sel.selector, err)
	}
	named, err := resource.HasNames(args)
	switch {
	case err != nil:
		return usagef("name workloads either as TYPE/NAME... or as TYPE NAME..., but not both ways")
	case sel.fromFiles() && len(args) > 0:
		return usagef("name workloads either with -f or -k, or as arguments, but not both: got %q", args[0])
	case sel.fromFiles(), sel.isEveryKind(args):
	case len(args) == 0:
		return usagef("name a workload as TYPE/NAME, or use -f, --all, or TYPE with -l")
	case named && (sel.selector != "" || sel.all || sel.allNamespaces):
		return usagef("-l, --all and -A select by TYPE alone, and cannot be combined with a name")
	case !named && sel.selector == "" && !sel.all:
		return usagef("%q names no workload; use TYPE/NAME, or add -l or --all", args[0])
	}
	return nil
}
