package plugin

import (
	"math"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	cmdutil "k8s.io/kubectl/pkg/cmd/util"
	"k8s.io/kubectl/pkg/util/completion"

	"github.com/truescale/truescale/pkg/client/unstable/terminal"
)

// A completion that fails offers nothing, because a shell has no place to show an error.

const (
	anyNumber = math.MaxInt
	// completionTimeout keeps a slow server from freezing the shell.
	completionTimeout = 5 * time.Second
)

// completeWorkloads completes up to limit arguments, as TYPE/NAME or as the names after a TYPE.
func (s *session) completeWorkloads(limit int) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
		s.limitRequests()
		if len(args) >= limit || s.connect() != nil {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		resources, _ := s.scalableResources(anyScope)
		if len(resources) == 0 {
			// kubectl's helper would take that for every type.
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		var types []string
		for _, r := range resources {
			types = append(types, r.GroupResource().String())
		}
		offers, directive := completion.SpecifiedResourceTypeAndNameCompletionFunc(cmdutil.NewFactory(s.flags), types)(cmd, args, typed)
		// The helper starts the form TYPE NAME, which a command with a fixed number of workloads does not take.
		if limit != anyNumber && len(args) == 0 && !strings.Contains(typed, "/") {
			for i := range offers {
				offers[i] += "/"
			}
			directive |= cobra.ShellCompDirectiveNoSpace
		}
		return matching(offers, typed), directive
	}
}

// completeManagers offers the field managers that own the replica count of the workload that is already on
// the command line.
func (s *session) completeManagers(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
	s.limitRequests()
	var offers []string
	if targets, _ := s.resolve(cmd.Context(), selection{}, args, visitNone); len(targets) > 0 {
		current, _ := targets[0].Ownership(cmd.Context())
		for _, owner := range current.Owners {
			offers = append(offers, owner.Entry.Manager)
		}
	}
	slices.Sort(offers)
	return matching(slices.Compact(offers), typed), cobra.ShellCompDirectiveNoFileComp
}

func (s *session) completeConnectionFlags(root *cobra.Command) {
	register := func(flag string, offers func(typed string) []string) {
		cobra.CheckErr(root.RegisterFlagCompletionFunc(flag, func(_ *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
			s.limitRequests()
			completion.SetFactoryForCompletion(cmdutil.NewFactory(s.flags))
			return matching(offers(typed), typed), cobra.ShellCompDirectiveNoFileComp
		}))
	}
	register("namespace", func(typed string) []string {
		if s.connect() != nil {
			return nil
		}
		return completion.CompGetResource(cmdutil.NewFactory(s.flags), "namespace", typed)
	})
	register("context", completion.ListContextsInConfig)
	register("cluster", completion.ListClustersInConfig)
	register("user", completion.ListUsersInConfig)
}

func (s *session) limitRequests() {
	if *s.flags.Timeout == "0" {
		*s.flags.Timeout = completionTimeout.String()
	}
}

// matching keeps the offers that continue what was typed, and that are safe to show.
func matching(offers []string, typed string) []string {
	return slices.DeleteFunc(offers, func(offer string) bool { return !strings.HasPrefix(offer, typed) || terminal.Escape(offer) != offer })
}
