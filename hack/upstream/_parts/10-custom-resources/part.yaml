copy:
- from: internal/server/scale/crd
  to: staging/src/k8s.io/apiextensions-apiserver/pkg/apiserver/crdscale
  files: [definition.go, otherversions.go, parent.go, schema.go]
- from: &handler staging/src/k8s.io/apiserver/pkg/endpoints/handlers/scale
  to: *handler
  files: [custom.go, custom_test.go]

edit:
  staging/src/k8s.io/apiextensions-apiserver/pkg/apiserver/customresource_handler.go:
  - name: the imports of the handler
    at: [import k8s.io/apiextensions-apiserver/pkg/apiserver/conversion]
    after: |
      "k8s.io/apiextensions-apiserver/pkg/apiserver/crdscale"
  - name: what is kept for each CRD
    at: [type crdInfo, field scaleRequestScopes]
    after: |

      // Scale endpoint per version, if the ScaleFieldManager feature gate is on
      scaleEndpoints map[string]*crdscale.Endpoint
  - name: the handlers of the scale subresource
    at: [func crdHandler.serveScale, assign storage]
    after: |

      endpoint := crdInfo.scaleEndpoints[requestInfo.APIVersion]
      if endpoint != nil && (requestInfo.Verb == "update" || requestInfo.Verb == "patch") {
        return endpoint.Update(r.admission, supportedTypes)
      }
  - name: the maps of scopes
    at: [func crdHandler.getOrCreateServingInfoFor, assign scaleScopes]
    after: |
      scaleEndpoints := map[string]*crdscale.Endpoint{}
  - name: the place where a version's scale scope is complete
    at: [func crdHandler.getOrCreateServingInfoFor, "assign scaleScopes[v.Name]"]
    after: |

      if scaleSpec != nil && utilfeature.DefaultFeatureGate.Enabled(features.ScaleFieldManager) {
        internalCRD := &apiextensionsinternal.CustomResourceDefinition{}
        if err := apiextensionsv1.Convert_v1_CustomResourceDefinition_To_apiextensions_CustomResourceDefinition(crd, internalCRD, nil); err != nil {
          return nil, fmt.Errorf("failed converting CRD to internal version: %w", err)
        }
        scaleEndpoints[v.Name], err = crdscale.NewEndpoint(crdscale.Config{
          CRD: internalCRD,
          Store: storages[v.Name].CustomResource.Store,
          MainScope: &reqScope,
          ScaleScope: scaleScope,
          TypeConverter: typeConverter,
        })
        if err != nil {
          return nil, fmt.Errorf("the server could not properly serve the CR scale subresource: %w", err)
        }
      }
  - name: the result for a CRD
    at: [func crdHandler.getOrCreateServingInfoFor, key scaleRequestScopes]
    after: |
      scaleEndpoints: scaleEndpoints,
