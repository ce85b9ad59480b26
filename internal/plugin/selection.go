package plugin

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utilerrors "k8s.io/apimachinery/pkg/util/errors"
	"k8s.io/cli-runtime/pkg/resource"

	"github.com/truescale/truescale/pkg/client/scaling"
)

// listChunk is the page size of lists, as in kubectl get.
const listChunk = 500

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
	flags.StringSliceVarP(&sel.files.Filenames, "filename", "f", nil, "Manifests that name the workloads: files, folders, URLs, or - for stdin. Kinds without a count are skipped.")
	flags.BoolVarP(&sel.files.Recursive, "recursive", "R", false, "Read the folders of -f recursively.")
	flags.StringVarP(&sel.files.Kustomize, "kustomize", "k", "", "A kustomization folder that names the workloads.")
	flags.StringVarP(&sel.selector, "selector", "l", "", "Select workloads by label, such as -l app=web.")
	flags.BoolVar(&sel.all, "all", false, "Select every workload of the given types.")
	flags.BoolVarP(&sel.allNamespaces, "all-namespaces", "A", false, "Select in all namespaces.")
	cobra.CheckErr(cmd.MarkFlagFilename("filename", "yaml", "yml", "json"))
	cobra.CheckErr(cmd.MarkFlagDirname("kustomize"))
}

func (sel *selection) addPathFlag(cmd *cobra.Command) {
	cmd.Flags().StringVar(&sel.replicasPath, "replicas-path", "", "Where a custom resource keeps its count, such as .spec.size. Only needed if you may not read its CRD and the object leaves it in doubt.")
}

func (sel *selection) fromFiles() bool {
	return len(sel.files.Filenames) > 0 || sel.files.Kustomize != ""
}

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
	case sel.fromFiles():
	case len(args) == 0:
		return usagef("name a workload as TYPE/NAME, or use -f, or TYPE with -l or --all")
	case named && (sel.selector != "" || sel.all || sel.allNamespaces):
		return usagef("-l, --all and -A select by TYPE alone, and cannot be combined with a name")
	case !named && sel.selector == "" && !sel.all:
		return usagef("%q names no workload; use TYPE/NAME, or add -l or --all", args[0])
	}
	return nil
}

// resolveAll is resolve for a write, which must not start on half of what the user meant.
func (s *session) resolveAll(ctx context.Context, sel selection, args []string) ([]*target, error) {
	targets, err := s.resolve(ctx, sel, args)
	if err != nil {
		return nil, err
	}
	if len(targets) == 0 {
		return nil, s.noneFound(sel)
	}
	return targets, nil
}

func (s *session) noneFound(sel selection) error {
	where := fmt.Sprintf("namespace %q", s.namespace)
	if sel.fromFiles() {
		where = "the manifests"
	} else if sel.allNamespaces {
		where = "any namespace"
	}
	return fmt.Errorf("no scalable workload found in %s", where)
}

// resolve returns the selected workloads, and the failures among the rest. It reads no object that is
// named, so that the right to its /scale is enough.
func (s *session) resolve(ctx context.Context, sel selection, args []string) ([]*target, error) {
	if err := sel.validate(args); err != nil {
		return nil, err
	}
	if err := s.connect(); err != nil {
		return nil, err
	}
	infos, err := resource.NewBuilder(s.flags).Unstructured().ContinueOnError().RequireObject(false).
		NamespaceParam(s.namespace).DefaultNamespace().AllNamespaces(sel.allNamespaces && !sel.fromFiles()).
		FilenameParam(s.namespaceGiven && sel.fromFiles(), &sel.files).LabelSelectorParam(sel.selector).RequestChunksOf(listChunk).
		ResourceTypeOrNameArgs(true, args...).Flatten().Do().Infos()
	targets, errs := s.find(ctx, sel, infos)
	errs = append(builderErrors(err), errs...)

	inOtherNamespace := func(t *target) bool { return t.Ref().Namespace != "" && t.Ref().Namespace != s.namespace }
	qualified := sel.allNamespaces || slices.ContainsFunc(targets, inOtherNamespace)
	for _, t := range targets {
		t.qualified = qualified
	}
	return targets, errs.orNil()
}

// find turns objects into targets. A manifest or a category such as "all" mixes kinds, so there a kind
// without a count is an error only if nothing else was found.
func (s *session) find(ctx context.Context, sel selection, infos []*resource.Info) (targets []*target, errs failures) {
	var skipped failures
	refused := map[schema.GroupVersionResource]bool{}
	seen := map[identity]bool{}
	for _, info := range infos {
		if refused[info.Mapping.Resource] {
			continue
		}
		object, _ := info.Object.(*unstructured.Unstructured)
		w, err := s.scaler.Find(ctx, scaling.Ref{Resource: info.Mapping.Resource, Namespace: info.Namespace, Name: info.Name, ReplicasPath: sel.replicasPath})
		if object != nil && is[*scaling.NotScalableError](err) {
			refused[info.Mapping.Resource] = true
			skipped.add(err)
			continue
		}
		if err != nil && info.Name == "" {
			err = fmt.Errorf("%s: a %s has no metadata.name", info.Source, info.Mapping.GroupVersionKind.Kind)
		}
		if err != nil {
			errs.add(err)
			continue
		}
		t := &target{Workload: w, listed: object}
		if sel.fromFiles() {
			t.manifest, t.listed = object, nil
		}
		if !seen[t.identity()] {
			seen[t.identity()] = true
			targets = append(targets, t)
		}
	}
	if len(targets) == 0 && len(errs) == 0 && len(skipped) > 0 {
		errs.add(skipped[0])
	}
	return targets, errs
}

// builderErrors splits cli-runtime's aggregates, and joins the lines of a message that has several.
func builderErrors(err error) (errs failures) {
	if aggregate, ok := errors.AsType[utilerrors.Aggregate](err); ok {
		for _, part := range aggregate.Errors() {
			errs = append(errs, builderErrors(part)...)
		}
	} else if err != nil && strings.Contains(err.Error(), "\n") {
		errs.add(errors.New(strings.ReplaceAll(err.Error(), "\n", "; ")))
	} else {
		errs.add(err)
	}
	return errs
}
