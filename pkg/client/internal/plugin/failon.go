package plugin

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/truescale/truescale/pkg/client/ownership"
	"github.com/truescale/truescale/pkg/client/scaling"
)

// failOn is the flag --fail-on of owners. It lists the types of warning that should stop a pipeline.
type failOn []string

// unchecked is the choice for a run that found no workload to check.
const unchecked = "unchecked"

var failOnChoices = []string{string(ownership.Conflict), string(ownership.Overwrite), string(ownership.Reset), string(ownership.Rejected), unchecked}

func (f *failOn) String() string { return strings.Join(*f, ",") }
func (f *failOn) Type() string   { return "strings" }

// Set refuses an empty value too, so that an unset variable in a script cannot switch the check off.
func (f *failOn) Set(value string) error {
	for word := range strings.SplitSeq(value, ",") {
		if word = strings.TrimSpace(word); !slices.Contains(failOnChoices, word) {
			return fmt.Errorf("use any of %s, separated by commas", strings.Join(failOnChoices, ", "))
		}
		*f = append(*f, word)
	}
	return nil
}

func (f *failOn) addFlag(cmd *cobra.Command) {
	cmd.Flags().Var(f, "fail-on", "With -f or -k, exit with code 9 if the deploy would end in any of these: "+strings.Join(failOnChoices, ", ")+
		". A workload that does not exist yet passes. With unchecked, exit with code 1 if none exists.")
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc("fail-on", cobra.FixedCompletions(failOnChoices, cobra.ShellCompDirectiveNoFileComp)))
}

func (f *failOn) active() bool { return len(*f) > 0 }

func (f *failOn) has(choice string) bool { return slices.Contains(*f, choice) }

// remedies says for each doubt what it is, and how to remove it.
var remedies = map[ownership.Doubt]string{
	ownership.UnknownDeployer:    "the workload does not show how it is deployed, so say that with --deployer",
	ownership.UnknownChart:       "that depends on whether the deployed chart sets the count, so give its manifests with --previous",
	ownership.UnknownAutoscalers: "that depends on whether an autoscaler targets it, which takes the right to list horizontalpodautoscalers",
	ownership.UnknownServer:      "this server may keep the count, and a dry run to find out takes the right to patch the workload",
}

// foreseenError says that the deploy of a workload's manifest would have an outcome that --fail-on names.
type foreseenError struct{ error }

// check returns an error for each workload that fails. Those that could not be checked come first, so that
// the exit code of a foreseenError also means that the check was complete.
func (f *failOn) check(reports []*report) error {
	var open, foreseen failures
	for _, r := range reports {
		if r.target.manifest == nil {
			open.add(fmt.Errorf("%s: its manifest cannot be checked", r.target))
			continue
		}
		if len(r.failedHolds) > 0 {
			foreseen.add(&foreseenError{fmt.Errorf("%s: the deploy fails --fail-on, because a hold is not in force", r.target)})
		}
		for _, w := range r.Warnings {
			switch {
			case w.Hypothetical || !f.has(w.Type):
			case slices.ContainsFunc(w.otherwise, func(o ownership.Outcome) bool { return !f.has(string(o)) }):
				var why []string
				for _, doubt := range w.Doubts {
					why = append(why, remedies[doubt])
				}
				open.add(fmt.Errorf("%s: cannot tell whether the deploy passes --fail-on: %s", r.target, strings.Join(why, "; ")))
			default:
				foreseen.add(&foreseenError{fmt.Errorf("%s: the deploy fails --fail-on=%s", r.target, w.Type)})
			}
		}
	}
	return append(open, foreseen...).orNil()
}

// withoutHarmless drops the errors about manifests whose deploy cannot touch a replica count: the kind cannot
// be scaled, or the cluster does not have it yet, as when the same deploy brings its CRD.
func (s *session) withoutHarmless(err error) error {
	var errs failures
	errs.add(err)
	return slices.DeleteFunc(errs, func(err error) bool {
		noMatch, ok := errors.AsType[*meta.NoKindMatchError](err)
		if !ok || !s.lacksKind(noMatch) {
			return is[*scaling.NotScalableError](err)
		}
		s.notef("the cluster does not have the kind %s yet", noMatch.GroupKind)
		return true
	}).orNil()
}

// lacksKind is false if only the manifest's API version is missing. The workload may then exist in another.
func (s *session) lacksKind(noMatch *meta.NoKindMatchError) bool {
	mapper, err := s.flags.ToRESTMapper()
	if err == nil {
		_, err = mapper.RESTMapping(noMatch.GroupKind)
	}
	return meta.IsNoMatchError(err)
}
