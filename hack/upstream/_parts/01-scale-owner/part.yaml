edit:
  staging/src/k8s.io/apimachinery/pkg/util/managedfields/scalehandler.go:
  - name: the loop that finds the owners of the count
    at: [func ScaleHandler.ToSubresource, range managed.Fields()]
    after: |

      if len(f) == 0 && h.isParentTracked() {
        // A field manager records no update of an object without entries, and gives all its fields to
        // "before-first-apply". This entry owns nothing, so both the field manager and ToParent drop it.
        return []metav1.ManagedFieldsEntry{{
          Manager: "no-owner",
          Operation: metav1.ManagedFieldsOperationUpdate,
          APIVersion: scaleGroupVersion.String(),
          FieldsType: "FieldsV1",
          FieldsV1: metav1.NewFieldsV1("{}"),
        }}, nil
      }
  - name: the end of ToSubresource
    at: [func ScaleHandler.ToSubresource]
    after: |

      // isParentTracked reports whether the main resource has an entry that ToParent keeps.
      func (h *ScaleHandler) isParentTracked() bool {
        for _, entry := range h.parentEntries {
          if _, known := h.mappings[entry.APIVersion]; known {
            return true
          }
        }
        return false
      }

  staging/src/k8s.io/apimachinery/pkg/util/managedfields/fieldmanager.go:
  - name: the start of the FieldManager of a built-in kind
    at: [func NewDefaultFieldManager, assign f]
    before: &zero |
      typeConverter = withExplicitZeroReplicas(typeConverter, kind)
  - name: the start of the FieldManager of a custom resource
    at: [func NewDefaultCRDFieldManager, assign f]
    before: *zero
