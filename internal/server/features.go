package server

import (
	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/apiserver/pkg/storage/turns"
	"k8s.io/component-base/featuregate"

	"github.com/truescale/truescale/internal/features"
	"github.com/truescale/truescale/internal/server/daemonsetscale"
	"github.com/truescale/truescale/internal/server/holds"
	"github.com/truescale/truescale/internal/server/keeper"
	"github.com/truescale/truescale/internal/server/podsubresources"
	"github.com/truescale/truescale/internal/server/scale"
	"github.com/truescale/truescale/internal/server/scale/builtin"
	"github.com/truescale/truescale/internal/server/scale/crd"
	"github.com/truescale/truescale/internal/server/scale/fastpath"
	"github.com/truescale/truescale/internal/server/stock"
	"github.com/truescale/truescale/pkg/client/hold"
)

type gates = []featuregate.Feature

// featureTable lists the features in the order in which they attach. That order matters in two ways:
//
//   - A feature sees a resource's storage as the rows above it have wrapped it. The endpoints of /scale write
//     through the same storage as the main resource, so they come after every row that wraps it.
//   - An admission plugin goes before those of the rows above it. The keeper must be the first to see an update,
//     so that every other plugin, policy and webhook sees a count that it has kept. No row below it may add a
//     plugin that handles updates.
//
// A row also fills in its part of the /scale endpoints, which only the last row puts to use.
var featureTable = []struct {
	// anyOf are the gates that each turn the feature on.
	anyOf  gates
	attach func(*stock.Server, *scale.Server) error
}{
	{gates{features.DaemonSetScale}, attachDaemonSetScale},
	{gates{features.PodSubresourceOwnership}, attachPodSubresources},
	{gates{features.WriteTurns}, attachTurns},
	{gates{features.ScaleFastPath}, attachFastPath},
	{gates{features.ScaleParentAdmission}, attachParentAdmission},
	{gates{features.ReplicaHolds}, attachHolds},
	{gates{features.ScaleFieldManager, features.ReplicaOverrideReports}, attachKeeper},
	{gates{features.ScaleFieldManager}, attachScaleEndpoints},
}

func attachDaemonSetScale(server *stock.Server, _ *scale.Server) error {
	return daemonsetscale.Attach(server)
}

func attachPodSubresources(server *stock.Server, _ *scale.Server) error {
	podsubresources.Attach(server)
	return nil
}

// attachTurns queues the racing writers of /scale, and those of a ResourceClaim's status, where its consumers
// are reserved.
func attachTurns(server *stock.Server, endpoints *scale.Server) error {
	endpoints.Turns = &turns.Table{}
	server.TapStorage(func(s *stock.Storage) {
		if s.Resource == resourcev1.Resource("resourceclaims") {
			s.Interface = endpoints.Turns.Storage(s.Interface, "status")
		}
	})
	return nil
}

func attachFastPath(_ *stock.Server, endpoints *scale.Server) error {
	endpoints.NewFastPath = fastpath.New
	return nil
}

func attachParentAdmission(server *stock.Server, endpoints *scale.Server) error {
	endpoints.ParentValidators = server.Validators()
	return nil
}

func attachHolds(server *stock.Server, _ *scale.Server) error {
	return holds.Attach(server)
}

// attachKeeper also switches the policies off that do the keeper's work on a stock server, so that there is one judge.
func attachKeeper(server *stock.Server, endpoints *scale.Server) error {
	var replaced []string
	if features.Enabled(features.ScaleFieldManager) {
		replaced = append(replaced, hold.StockOnlyForLabel)
	}
	if features.Enabled(features.ReplicaHolds) {
		replaced = append(replaced, hold.StockOnlyForHolds)
	}
	if err := server.IgnorePolicyBindings(hold.StockOnlyLabel, replaced...); err != nil {
		return err
	}
	endpoints.KeepCount = keeper.KeepsOnScale
	return keeper.Attach(server, keeper.Options{
		Guard:       features.Enabled(features.ScaleFieldManager),
		KeepOmitted: features.Enabled(features.KeepAutoscaledReplicas),
		Holds:       features.Enabled(features.ReplicaHolds),
		Report:      features.Enabled(features.ReplicaOverrideReports),
	})
}

func attachScaleEndpoints(_ *stock.Server, endpoints *scale.Server) error {
	builtin.Attach(endpoints)
	crd.Attach(endpoints)
	return nil
}
