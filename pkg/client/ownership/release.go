package ownership

import (
	"context"
	"errors"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/truescale/truescale/pkg/client/replicacount"
	"github.com/truescale/truescale/pkg/client/scaling"
)

// ReleaseOptions configure [Client.Release]. The zero value gives the count back to the manifest.
type ReleaseOptions struct {
	// Managers are the field managers whose claims are removed. At least one of them must own the count.
	//
	// If Managers is empty, every claim but the deployer's is removed, and it is no error if there is none.
	Managers []string
	// ToDeployer makes the deployer the owner of a count that would have none, so that a forecast takes a change
	// of the count for the deployer's own. A manifest without the count then resets it on a stock server.
	//
	// It is implied where [replicacount.AutoscalerWinsLabel] applies, because on a stock server the label takes a
	// count without an owner for a scaler's.
	ToDeployer bool
	DryRun     scaling.DryRun
}

// ReleaseResult says what [Client.Release] did.
type ReleaseResult struct {
	// Before describes the workload as it was read.
	Before scaling.Ownership
	// Released lists the field managers that lost a claim, sorted.
	Released []string
	// Heir is the deployer's field manager, if it was made the owner.
	Heir string
	// NotOwners lists those of [ReleaseOptions.Managers] that had no claim.
	NotOwners []string
	// Untracked is true if the claims were all that managedFields held. The server does not track owners
	// of such an object until the next server-side apply.
	Untracked bool
}

// Release removes the replica count from managedFields entries, so that a server-side apply can set it
// without a conflict. The count, the other fields of those entries, and all other entries stay as they are.
//
// All claims are removed in one write, or none is. It is an error if a field manager owns the count as
// part of an atomic struct in which it has set other fields too.
func (c *Client) Release(ctx context.Context, w *scaling.Workload, opts ReleaseOptions) (ReleaseResult, error) {
	return readAndChange(ctx, w, func(o scaling.Ownership) (ReleaseResult, error) {
		result := ReleaseResult{Before: o}
		claims, err := selectClaims(o, opts.Managers)
		if err != nil {
			return result, err
		}
		result.Released = managersOf(claims)
		result.NotOwners = slices.DeleteFunc(slices.Clone(opts.Managers), func(name string) bool {
			return slices.Contains(result.Released, name)
		})
		entries, err := withoutClaims(o, claims)
		if err != nil {
			return result, err
		}
		if len(claims) == len(o.Owners) && o.Replicas != scaling.Unknown {
			// A label that cannot be read is no reason to fail.
			if labelled, _ := c.labelled(ctx, nil, o.Object); labelled || opts.ToDeployer {
				if result.Heir, err = giveToDeployer(o, entries, claims); err != nil {
					return result, err
				}
			}
			if result.Heir == "" && opts.ToDeployer {
				return result, errors.New("no other field manager deploys it, so there is none to give the count to")
			}
		}
		if len(claims) == 0 && result.Heir == "" {
			return result, nil
		}
		if result.Untracked = len(entries) == 0; result.Untracked {
			// The server reads an empty list as "no change", and one empty entry as "no entries".
			entries = []metav1.ManagedFieldsEntry{{}}
		}
		if opts.DryRun == scaling.DryRunClient {
			return result, nil
		}
		patch := metadataPatch{ResourceVersion: o.Object.GetResourceVersion(), ManagedFields: entries}
		stored, err := patch.send(ctx, w, metav1.PatchOptions{DryRun: opts.DryRun.Option()})
		if err != nil {
			return result, err
		}
		// A server that cannot process the new entries keeps the old ones, and still answers 200.
		after, err := w.OwnershipOf(ctx, stored)
		if err == nil && after.Object == stored {
			if i := slices.IndexFunc(after.Owners, func(owner replicacount.Owner) bool { return indexOf(claims, owner.Entry) >= 0 }); i >= 0 {
				err = fmt.Errorf("the server kept the claim of %q; check its conversion and admission webhooks", after.Owners[i].Entry.Manager)
			}
		}
		return result, err
	})
}

// selectClaims returns the owners that are to lose the count.
func selectClaims(o scaling.Ownership, managers []string) ([]replicacount.Owner, error) {
	if len(managers) == 0 {
		deployers := recognize(o)
		return slices.DeleteFunc(slices.Clone(o.Owners), func(owner replicacount.Owner) bool {
			return slices.ContainsFunc(deployers, func(d deployer) bool { return !d.guessed && d.wrote(owner.Entry) })
		}), nil
	}
	claims := slices.DeleteFunc(slices.Clone(o.Owners), func(owner replicacount.Owner) bool {
		return !slices.Contains(managers, owner.Entry.Manager)
	})
	verb := "does"
	if len(managers) > 1 {
		verb = "do"
	}
	switch {
	case !o.Tracked:
		return nil, errors.New("it has no managedFields, so there is no claim to release")
	case len(o.Owners) == 0:
		return nil, fmt.Errorf("%s %s not own the count; nobody does", quote(managers), verb)
	case len(claims) == 0:
		return nil, fmt.Errorf("%s %s not own the count; it is owned by %s", quote(managers), verb, quote(managersOf(o.Owners)))
	}
	return claims, nil
}
