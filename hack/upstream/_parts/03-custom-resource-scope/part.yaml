edit:
  staging/src/k8s.io/apiextensions-apiserver/pkg/apiserver/customresource_handler.go:
  - name: the kind of a custom resource's scale scope
    at: [func crdHandler.getOrCreateServingInfoFor, assign scaleScope.Kind]
    after: |
      // This scope handles Scales, which the custom resource's own creater and convertors do not know.
      scaleScope.HubGroupVersion = scaleScope.Kind.GroupVersion()
      scaleScope.Creater = scaleConverter.Scheme()
      scaleScope.Typer = scaleConverter.Scheme()
      scaleScope.Defaulter = scaleConverter.Scheme()
      scaleScope.Convertor = scaleConverter.Scheme()
      scaleScope.UnsafeConvertor = runtime.UnsafeObjectConvertor(scaleConverter.Scheme())
