copy:
- from: &deployment hack/upstream/_parts/08-built-in-kinds/files/pkg/registry/apps/deployment/storage
  to: pkg/registry/apps/replicaset/storage
  files: [scale.go]
  rename: {Deployment: ReplicaSet}
- from: *deployment
  to: pkg/registry/apps/statefulset/storage
  files: [scale.go]
  rename: {Deployment: StatefulSet}

edit:
  staging/src/k8s.io/apiserver/pkg/endpoints/installer.go:
  - name: the place where a resource's request scope is complete
    at: [func APIInstaller.registerResourceHandlers, range actions]
    before: |+
      scaler, err := a.newScaleWriter(resource, storage, fqKindToRegister)
      if err != nil {
        return nil, nil, fmt.Errorf("failed to describe the scale subresource: %w", err)
      }

  - name: the handler of PUT
    at: [func APIInstaller.registerResourceHandlers, call restfulUpdateResource]
    replace: scaler.replace(NODE, reqScope, nil)
  - name: the handler of PATCH
    at: [func APIInstaller.registerResourceHandlers, call restfulPatchResource]
    replace: scaler.replace(NODE, reqScope, supportedTypes)

  staging/src/k8s.io/apiserver/pkg/features/kube_features.go:
  - name: the names of the generic gates
    at: [var SeparateCacheWatchRPC]
    before: |+
      // Makes a write to a scale subresource own and conflict on the replica count
      // exactly as the same write on the main resource does.
      ScaleFieldManager featuregate.Feature = "ScaleFieldManager"

  - name: the stages of the generic gates
    at: [key SeparateCacheWatchRPC]
    before: |+
      ScaleFieldManager: {
        {Version: version.MustParse("MINOR"), Default: false, PreRelease: featuregate.Alpha},
      },

  pkg/features/kube_features.go:
  - name: the stages of the generic gates in Kubernetes
    at: [var defaultVersionedKubernetesFeatureGates, key genericfeatures.SeparateCacheWatchRPC]
    before: |+
      genericfeatures.ScaleFieldManager: {
        {Version: version.MustParse("MINOR"), Default: false, PreRelease: featuregate.Alpha},
      },

  - name: the dependencies of the generic gates
    at: [var defaultKubernetesFeatureGateDependencies, key genericfeatures.SeparateCacheWatchRPC]
    before: |+
      genericfeatures.ScaleFieldManager: {},

