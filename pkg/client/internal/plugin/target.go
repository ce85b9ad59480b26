package plugin

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/truescale/truescale/pkg/client/scaling"
)

// target is a workload that the command line selected.
type target struct {
	*scaling.Workload
	// manifest is the object as -f or -k gave it, or nil.
	manifest *unstructured.Unstructured
	// listed is true if the workload came from a list. controller is then its controlling owner, if any.
	listed     bool
	controller *metav1.OwnerReference
	// qualified is true if the selection spans namespaces, so that a name alone is ambiguous.
	qualified bool
}

// String names the target for people.
func (t *target) String() string {
	return t.prefix() + t.Workload.String()
}

func (t *target) prefix() string {
	if namespace := t.Ref().Namespace; t.qualified && namespace != "" {
		return namespace + "/"
	}
	return ""
}

// command spells out a subcommand for the target, ready to paste into a shell.
func (t *target) command(subcommand string, flags ...string) string {
	words := []string{"kubectl", "replicas", subcommand, t.Workload.String()}
	if namespace := t.Ref().Namespace; namespace != "" {
		words = append(words, "-n", namespace)
	}
	words = append(words, flags...)
	for i, word := range words {
		if !plainWord.MatchString(word) {
			words[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		}
	}
	return strings.Join(words, " ")
}

var plainWord = regexp.MustCompile(`^[\w./:@-]+$`)

// explain rewords an error of the client library for the command line. Such errors start with the
// workload's name.
func (t *target) explain(err error) error {
	// A workload that was deleted during a wait has its own message and exit code.
	notFound := apierrors.IsNotFound(err) && !is[*scaling.DeletedError](err)
	switch {
	case err == nil:
		return nil
	case notFound && t.Ref().Namespace != "":
		return fmt.Errorf("%s: not found in namespace %q", t.Workload, t.Ref().Namespace)
	case notFound:
		return fmt.Errorf("%s: not found", t.Workload)
	case is[*scaling.UnknownPathError](err):
		return fmt.Errorf("%s%w; name it with --replicas-path", t.prefix(), err)
	case errors.Is(err, context.Canceled):
		return fmt.Errorf("%s: %w", t, errInterrupted)
	}
	return fmt.Errorf("%s%w", t.prefix(), err)
}

// identity names a workload in JSON and YAML.
type identity struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Namespace  string `json:"namespace,omitempty"`
	Name       string `json:"name"`
}

func (t *target) identity() identity {
	apiVersion, kind := t.GroupVersionKind().ToAPIVersionAndKind()
	return identity{APIVersion: apiVersion, Kind: kind, Namespace: t.Ref().Namespace, Name: t.Ref().Name}
}
