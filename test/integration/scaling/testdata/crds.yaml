# Widgets report all that a workload can, keep their count in an unusual field, and have an older version
# without /scale.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: widgets.example.com}
spec:
  group: example.com
  scope: Namespaced
  names: {kind: Widget, plural: widgets, shortNames: [wg]}
  versions:
  - name: v1
    served: true
    storage: true
    subresources:
      status: {}
      scale: {specReplicasPath: .spec.size, statusReplicasPath: .status.size, labelSelectorPath: .status.selector}
    schema: &widget
      openAPIV3Schema:
        type: object
        properties:
          spec:
            type: object
            properties:
              size: {type: integer}
              shards: {type: integer}
              colour: {type: string}
          status:
            type: object
            properties:
              size: {type: integer}
              readyReplicas: {type: integer}
              observedGeneration: {type: integer}
              selector: {type: string}
              conditions: {type: array, items: {type: object, x-kubernetes-preserve-unknown-fields: true}}
  - name: v1beta1
    served: true
    storage: false
    schema: *widget
---
# Gadgets report a count and a selector at most.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: gadgets.example.com}
spec:
  group: example.com
  scope: Namespaced
  names: {kind: Gadget, plural: gadgets}
  versions:
  - name: v1
    served: true
    storage: true
    subresources:
      status: {}
      scale: {specReplicasPath: .spec.replicas, statusReplicasPath: .status.replicas, labelSelectorPath: .status.selector}
    schema:
      openAPIV3Schema:
        type: object
        properties:
          spec:
            type: object
            properties:
              replicas: {type: integer}
              colour: {type: string}
          status:
            type: object
            properties:
              replicas: {type: integer}
              selector: {type: string}
---
# Crates keep their count in an atomic struct.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: crates.example.com}
spec:
  group: example.com
  scope: Namespaced
  names: {kind: Crate, plural: crates}
  versions:
  - name: v1
    served: true
    storage: true
    subresources:
      scale: {specReplicasPath: .spec.pool.count, statusReplicasPath: .status.count}
    schema:
      openAPIV3Schema:
        type: object
        properties:
          spec:
            type: object
            properties:
              colour: {type: string}
              pool:
                type: object
                x-kubernetes-map-type: atomic
                properties:
                  count: {type: integer}
                  zone: {type: string}
---
# Rollouts are shaped like those of Argo Rollouts: their observedGeneration is a string.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: rollouts.shapes.example.com}
spec:
  group: shapes.example.com
  scope: Namespaced
  names: {kind: Rollout, plural: rollouts}
  versions:
  - name: v1
    served: true
    storage: true
    subresources:
      status: {}
      scale: {specReplicasPath: .spec.replicas, statusReplicasPath: .status.HPAReplicas, labelSelectorPath: .status.selector}
    schema:
      openAPIV3Schema:
        type: object
        properties:
          spec:
            type: object
            properties:
              replicas: {type: integer}
              revisionHistoryLimit: {type: integer}
              colour: {type: string}
          status:
            type: object
            properties:
              HPAReplicas: {type: integer}
              replicas: {type: integer}
              availableReplicas: {type: integer}
              observedGeneration: {type: string}
              selector: {type: string}
---
# Monitors are shaped like the Prometheus operator's resource: /scale counts shards, and the status counts pods.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: monitors.shapes.example.com}
spec:
  group: shapes.example.com
  scope: Namespaced
  names: {kind: Monitor, plural: monitors}
  versions:
  - name: v1
    served: true
    storage: true
    subresources:
      status: {}
      scale: {specReplicasPath: .spec.shards, statusReplicasPath: .status.shards, labelSelectorPath: .status.selector}
    schema:
      openAPIV3Schema:
        type: object
        properties:
          spec:
            type: object
            properties:
              shards: {type: integer}
              replicas: {type: integer}
              colour: {type: string}
          status:
            type: object
            properties:
              shards: {type: integer}
              replicas: {type: integer}
              availableReplicas: {type: integer}
              selector: {type: string}
