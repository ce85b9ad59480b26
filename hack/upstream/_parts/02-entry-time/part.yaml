edit:
  staging/src/k8s.io/apimachinery/pkg/util/managedfields/scalehandler.go:
  - name: the loop that adds the entries of the Scale to the parent
    at: [func ScaleHandler.ToParent, range scaleFields]
    after: |

      // The entry of a writer through the subresource has the time of that writer's last change.
      for _, entry := range scaleEntries {
        if entry.Subresource != "scale" {
          continue
        }
        manager, err := internal.BuildManagerIdentifier(&entry)
        if err != nil {
          return nil, err
        }
        t[manager] = entry.Time
      }

  # This test pins the fault. Entries are sorted by time, so the entry of /scale came first for lack of one.
  staging/src/k8s.io/apiextensions-apiserver/test/integration/subresources_test.go:
  - name: the expected place of the entry of /scale
    at: [func TestApplyScaleSubresource, assign scaleEntry, expr 1]
    replace: "2"
  - name: the expected place of the creator's entry
    at: [func TestApplyScaleSubresource, assign restEntry, expr 2]
    replace: "1"
