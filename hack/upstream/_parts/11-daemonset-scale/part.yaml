edit:
  pkg/registry/apps/rest/storage_apps.go:
  - name: the imports of the apps group
    at: [import k8s.io/kubernetes/pkg/apis/apps]
    after: |
      "k8s.io/kubernetes/pkg/features"
      utilfeature "k8s.io/apiserver/pkg/util/feature"
  - name: the last subresource of DaemonSets
    at: [func StorageProvider.v1Storage, from daemonSetStatusStorage]
    after: |
      if utilfeature.DefaultFeatureGate.Enabled(features.DaemonSetScale) {
        storage[resource+"/scale"] = daemonsetstore.NewScaleREST(daemonSetStorage)
      }

  pkg/features/kube_features.go:
  - name: the names of the gates
    at: [var DRAWorkloadResourceClaims]
    after: |

      // Serves a read-only daemonsets/scale, so that a PodDisruptionBudget with maxUnavailable or a
      // percentage can cover the pods of a DaemonSet.
      DaemonSetScale featuregate.Feature = "DaemonSetScale"
  - name: the stages of the gates
    at: [var defaultVersionedKubernetesFeatureGates, key DRAWorkloadResourceClaims]
    after: |

      DaemonSetScale: {
        {Version: version.MustParse("MINOR"), Default: false, PreRelease: featuregate.Alpha},
      },
  - name: the dependencies of the gates
    at: [var defaultKubernetesFeatureGateDependencies, key DRAWorkloadResourceClaims]
    after: |

      DaemonSetScale: {},

  # This test turns every gate on, and needs a sample of each kind that has a scale subresource.
  test/integration/apiserver/apiserver_test.go:
  - name: the samples of the scalable kinds
    at: [func TestGetScaleSubresourceAsTableForAllBuiltins, key "replicasets.apps/v1"]
    before: |
      "daemonsets.apps/v1": &apps.DaemonSet{
        ObjectMeta: metav1.ObjectMeta{Name: "agent"},
        Spec: apps.DaemonSetSpec{
          Selector: &metav1.LabelSelector{MatchLabels: map[string]string{"app": "agent"}},
          Template: v1.PodTemplateSpec{
            ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{"app": "agent"}},
            Spec: v1.PodSpec{Containers: []v1.Container{{Name: "agent", Image: "agent"}}},
          },
        },
      },
  - name: the place where a sample's Scale is read
    at: [func TestGetScaleSubresourceAsTableForAllBuiltins, assign res]
    before: |
      if resourceName == "daemonsets" {
        // A DaemonSet has no Scale until it has a status.
        status := []byte(`{"status": {"observedGeneration": 1}}`)
        if _, err := clientset.AppsV1().DaemonSets(testNamespace).Patch(ctx, metaAccessor.GetName(), types.MergePatchType, status, metav1.PatchOptions{}, "status"); err != nil {
          t.Fatalf("failed to set the status: %v", err)
        }
      }
