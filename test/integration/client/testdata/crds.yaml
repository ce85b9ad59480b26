# Widgets have one field of each shape that merges differently, in two versions. Only v1 can be scaled.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: widgets.client.example.com
spec:
  group: client.example.com
  scope: Namespaced
  names: {plural: widgets, singular: widget, kind: Widget}
  versions:
    - name: v1
      served: true
      storage: true
      subresources:
        status: {}
        scale: {specReplicasPath: .spec.size, statusReplicasPath: .status.count}
      schema: &schema
        openAPIV3Schema:
          type: object
          properties:
            spec:
              type: object
              properties:
                size: {type: integer, format: int64}
                enabled: {type: boolean}
                note: {type: string}
                tier: {type: string, default: basic}
                args: {type: array, items: {type: string}}
                tags: {type: array, items: {type: string}, x-kubernetes-list-type: set}
                limits: {type: object, additionalProperties: {type: integer}}
                config: {type: object, x-kubernetes-preserve-unknown-fields: true}
                tuning:
                  type: object
                  properties:
                    low: {type: integer}
                    high: {type: integer}
                ports:
                  type: array
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys: [name]
                  items:
                    type: object
                    required: [name]
                    properties:
                      name: {type: string}
                      port: {type: integer}
                      protocol: {type: string, default: TCP}
            status:
              type: object
              properties:
                phase: {type: string}
                count: {type: integer}
                conditions:
                  type: array
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys: [type]
                  items:
                    type: object
                    required: [type, status]
                    properties:
                      type: {type: string}
                      status: {type: string}
                      reason: {type: string}
                      message: {type: string}
                      observedGeneration: {type: integer}
                      lastTransitionTime: {type: string}
    - name: v2
      served: true
      storage: false
      subresources: {status: {}}
      schema: *schema
---
# Gadgets have no namespace and no schema, so their conditions are one atomic list.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: gadgets.client.example.com
spec:
  group: client.example.com
  scope: Cluster
  names: {plural: gadgets, singular: gadget, kind: Gadget}
  versions:
    - name: v1
      served: true
      storage: true
      subresources: {status: {}}
      schema:
        openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}
---
# Crates keep their replica count in an atomic struct.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: crates.client.example.com
spec:
  group: client.example.com
  scope: Namespaced
  names: {plural: crates, singular: crate, kind: Crate}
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
                note: {type: string}
                pool:
                  type: object
                  x-kubernetes-map-type: atomic
                  properties:
                    count: {type: integer}
                    zone: {type: string}
---
# As much of KEDA's autoscaler as names a target.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: scaledobjects.keda.sh
spec:
  group: keda.sh
  scope: Namespaced
  names: {plural: scaledobjects, singular: scaledobject, kind: ScaledObject}
  versions:
    - name: v1alpha1
      served: true
      storage: true
      schema:
        openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}
