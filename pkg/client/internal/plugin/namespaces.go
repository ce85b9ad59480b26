package plugin

import (
	"context"
	"fmt"
	"regexp"
	"slices"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	labelselection "k8s.io/apimachinery/pkg/selection"
	"k8s.io/client-go/kubernetes"
)

// namespaceSelector is --namespace-selector of hold and resume. It narrows -A, which it implies.
type namespaceSelector struct {
	// selector is nil if the flag is not given.
	selector labels.Selector
}

func (n *namespaceSelector) String() string { return "" }
func (n *namespaceSelector) Type() string   { return "string" }

// Set refuses an empty value, so that an unset variable in a script cannot select every namespace.
func (n *namespaceSelector) Set(text string) (err error) {
	if n.selector, err = labels.Parse(text); err == nil && n.selector.Empty() {
		return fmt.Errorf("it must not be empty; -A selects every namespace")
	}
	return err
}

func (n *namespaceSelector) addFlag(cmd *cobra.Command) {
	cmd.Flags().Var(n, "namespace-selector", "Select in the namespaces that have these labels, such as env=dev.")
}

func (n *namespaceSelector) complete(cmd *cobra.Command, sel *selection) error {
	if n.selector == nil {
		return nil
	}
	if cmd.Flags().Changed("namespace") || sel.fromFiles() {
		return usagef("--namespace-selector cannot be combined with -n, -f or -k")
	}
	sel.allNamespaces = true
	return nil
}

// list returns the namespaces that the selector matches, or all, other than those that are being deleted.
func (n *namespaceSelector) list(ctx context.Context, client kubernetes.Interface) (names []string, _ error) {
	var opts metav1.ListOptions
	if n.selector != nil {
		opts.LabelSelector = n.selector.String()
	}
	list, err := client.CoreV1().Namespaces().List(ctx, opts)
	if err != nil {
		return nil, fmt.Errorf("listing namespaces: %w", err)
	}
	for _, namespace := range list.Items {
		if namespace.DeletionTimestamp == nil {
			names = append(names, namespace.Name)
		}
	}
	if len(names) == 0 {
		return nil, fmt.Errorf("no namespace has the labels %s", opts.LabelSelector)
	}
	return names, nil
}

// systemNamespace matches the names that Kubernetes, its distributions and its add-ons give their own namespaces.
// The controller of holds is in truescale-system.
var systemNamespace = regexp.MustCompile(`^(kube|openshift|gke)-|-system$`)

// spares reports whether a namespace keeps the cluster or the holds working, and the selector does not name it.
func (n *namespaceSelector) spares(namespace string) bool {
	if !systemNamespace.MatchString(namespace) {
		return false
	}
	if n.selector == nil {
		return true
	}
	requirements, _ := n.selector.Requirements()
	return !slices.ContainsFunc(requirements, func(r labels.Requirement) bool {
		names := []labelselection.Operator{labelselection.Equals, labelselection.DoubleEquals, labelselection.In}
		return r.Key() == corev1.LabelMetadataName && slices.Contains(names, r.Operator()) && r.Values().Has(namespace)
	})
}
