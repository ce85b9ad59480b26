// Package stock holds the seams: the places where truescale reaches into kube-apiserver by way of something
// that Kubernetes does not promise. The features use this package instead, so it is nearly all that a new
// minor release of Kubernetes touches.
//
//   - command.go, run.go, version.go and imports.go stand in for the stock command.
//   - server.go builds the stock server, and has the points at which a feature attaches to it.
//   - storage.go gives access to the storage that the server builds for each resource.
//   - workloads.go, scope.go and apps.go are about built-in kinds.
//   - crdstorage.go, crdprobe.go and crdscope.go are about the handler of custom resources.
//   - plugins.go, scaleschema.go, validators.go and bindings.go are about admission.
//   - update.go is about the handlers of updates and patches.
//   - clients.go recognises a controller of Kubernetes.
//
// # Every seam
//
// The list includes the few seams of other packages. If one moves, the build or its test fails. A name before a colon
// is a package in test/integration.
//
//   - managedfields/internal can be imported from beneath managedfields, and its FieldManager takes any Manager.
//     Used in scalefieldmanager. Tested by the compiler.
//   - A FieldManager edits only the entries that own a changed field, sorts the entries, and merges those beyond ten
//     Update entries.
//     Used in scale/fastpath. Tested by TestTheFastPathStoresTheSameBytes, in that package.
//   - The stock command's flags can be bound again, and its start-up is what ours does.
//     Used in command.go, run.go. Tested by dropin: TestHelpAddsOnlyOurGates, TestBadCommandLinesFailAlike,
//     TestSlowMetrics.
//   - The aggregator's next delegate is the server of built-in kinds, whose route filters and not-found handler run
//     after routing.
//     Used in server.go. Tested by conformance: TestScenariosSweep; dropin: TestAPIServiceShadowsAGroup,
//     TestOddRequestsSweep.
//   - Every request passes through the aggregator's handler chain.
//     Used in server.go. Tested by scale: TestAnOverrideIsReportedSweep.
//   - The update and patch handlers pass their request scope to admission, and name a field manager after the
//     User-Agent header.
//     Used in update.go. Tested by scale: TestNoFormOfWriteTakesAScalersCountByLeavingItOutSweep; controllers:
//     TestHelmSwitchesAutoscalingOnWithNoDip.
//   - An attempt of an update can be repeated, and admission gets the very object that it started from. A dry run
//     reads that object with Get.
//     Used in update.go. Tested by scale: TestTheLabelKeepsAScalersCountThroughEveryFormOfWriteSweep.
//   - A registry's storage comes from the Decorator of its options, and can be shared.
//     Used in storage.go. Tested by dropin: TestScaleWritesAreEncryptedAtRest, TestWatchCacheOffSweep.
//   - Our request scope is built as stock's is.
//     Used in scope.go. Tested by dropin: TestReplyFormatsSweep, TestWhatWebhooksReceive, TestAuditEvents.
//   - The CRD handler builds its storage before it answers create on /scale with 405, and records nothing.
//     Used in crdprobe.go. Tested by scale: TestAskingStockLeavesNoTrace.
//   - The CRD handler passes its request scope to admission, and that scope's table convertor is the resource's
//     store.
//     Used in crdscope.go. Tested by scale: TestAskingStockLeavesNoTrace,
//     TestScaleWorksWhileItsDefinitionIsBeingDeleted.
//   - The CRD handler builds a new storage when the CRD changes, and calls the old one's DestroyFunc. Its informer
//     is never ahead of the watch cache.
//     Used in crdstorage.go. Tested by scale: TestScaleFollowsItsDefinition,
//     TestAWriteOutlivesTheStorageThatItStartedOn.
//   - The update and patch handlers call Update a second time only for an object that is too large.
//     Used in handlers/scale. Tested by scale: TestSlowEntriesStayOnAnObjectAtTheSizeLimit.
//   - A JSON patch is applied to the Scale as the scope's serializer encodes it.
//     Used in handlers/scale. Tested by conformance: TestScenariosSweep//^10.
//   - Declarative validation skips a pod template that has not changed.
//     Used in scale/fastpath. Tested by dropin: TestRealWritesSweep; conformance: TestHistoriesSweep.
//   - A custom resource's strategy drops the errors of a field that has not changed.
//     Used in scale/fastpath. Tested by TestSkippingSiblingsChangesNoVerdict, in that package.
//   - Storage calls the update function again only after a lost race, or after an error on a cached object.
//     Used in storage/turns. Tested by scale: TestSimultaneousReservationsAreExactSweep,
//     TestSimultaneousWritesToScaleAllSucceedSweep.
//   - A request's context tracks the time that it spends in admission webhooks.
//     Used in storage/turns. Tested by scale: TestWritersBehindASlowWebhookGetStocksAnswersSweep.
//   - Admission decorators see each plugin by name.
//     Used in validators.go. Tested by scale: TestAPolicyOnTheParentJudgesScaleSweep.
//   - The policy plugins read bindings from the shared informers, and skip one that names no policy.
//     Used in bindings.go. Tested by holds: TestAClientSideDeployDuringAHold,
//     TestAManifestActsAtOnceAndItsDeletionRestores.
//   - metadata.selfLink gets from mutating to validating admission, and is not stored.
//     Used in pkg/client/hold/manifests. Tested by holds: TestTheLabelOnBothServers,
//     TestAScalerWinsInALabelledNamespaceSweep.
//   - The mutating policy plugin reads schemas through the client that it is given.
//     Used in scaleschema.go. Tested by scale: TestAnApplyConfigurationPolicyMutatesAScale.
//   - The apps group can be hidden from its provider, and added through AdditionalStorageProvidersForTests.
//     Used in apps.go. Tested by controllers: TestDiscoveryAndOpenAPIOfferOnlyGet; dropin: TestDiscovery.
//   - The writes to a pod's resize and ephemeralcontainers can be served behind stock's routes, and resize changes
//     the fields that stock's dropNonResizeUpdates keeps.
//     Used in subresource.go, podsubresources. Tested by dropin: TestAPodSubresourceOwnsNothingThatItIgnores,
//     TestPodSubresourcesAnswerAsOnStock.
//   - The disruption controller reads any owner's /scale, and recomputes a budget whose status was written.
//     Used in daemonsetscale. Tested by controllers: TestBudgetsAllowExactlyTheRightEvictions.
//   - The User-Agent of the disruption controller ends in its name.
//     Used in clients.go. Tested by controllers: TestBudgetRefusesWhileACustomResourceHasNoCountAtAll.
package stock
