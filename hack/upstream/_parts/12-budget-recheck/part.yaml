edit:
  pkg/controller/disruption/disruption.go:
  - name: the place where a budget's pods are counted
    at: [func DisruptionController.trySync, assign expectedCount]
    before: |+
      dc.recheckScales(logger, pdb, pods)

