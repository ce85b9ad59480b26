edit:
  pkg/registry/core/pod/strategy.go:
  - name: the fields that a resize can change
    at: [var ResizeStrategy, expr fieldpath.NewIncludeMatcherFilter]
    after: |
      fieldpath.MakePrefixMatcherOrDie("spec", "resources"),
      fieldpath.MakePrefixMatcherOrDie("spec", "volumes", fieldpath.MatchAnyPathElement(), "emptyDir", "sizeLimit"),

  pkg/registry/core/pod/storage/storage.go:
  - name: the methods of pods/ephemeralcontainers
    at: [func EphemeralContainersREST.Update]
    after: |

      // GetResetFieldsFilter implements rest.ResetFieldsFilterStrategy.
      func (r *EphemeralContainersREST) GetResetFieldsFilter() map[fieldpath.APIVersion]fieldpath.Filter {
        return registrypod.EphemeralContainersStrategy.GetResetFieldsFilter()
      }
  - name: the methods of pods/resize
    at: [func ResizeREST.Update]
    after: |

      // GetResetFieldsFilter implements rest.ResetFieldsFilterStrategy.
      func (r *ResizeREST) GetResetFieldsFilter() map[fieldpath.APIVersion]fieldpath.Filter {
        return registrypod.ResizeStrategy.GetResetFieldsFilter()
      }
