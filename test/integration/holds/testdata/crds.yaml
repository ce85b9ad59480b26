# Fleets are cluster-scoped. Their count lies deep in the spec, and has a maximum.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: fleets.holds.example.com}
spec:
  group: holds.example.com
  scope: Cluster
  names: {kind: Fleet, plural: fleets}
  versions:
  - name: v1
    served: true
    storage: true
    subresources:
      scale: {specReplicasPath: .spec.a.b.c.d.count, statusReplicasPath: .status.count}
    schema:
      openAPIV3Schema:
        type: object
        properties:
          spec:
            type: object
            x-kubernetes-preserve-unknown-fields: true
            x-kubernetes-validations:
            - {rule: "self.?a.?b.?c.?d.?count.orValue(0) <= 10", message: a fleet has 10 ships at most}
            properties:
              a: {type: object, properties: {b: {type: object, properties: {c: {type: object, properties: {d: {type: object, properties: {count: {type: integer}}}}}}}}}
---
# Pools keep their count in an optional struct, which has a field with a default.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: pools.holds.example.com}
spec:
  group: holds.example.com
  scope: Namespaced
  names: {kind: Pool, plural: pools}
  versions:
  - name: v1
    served: true
    storage: true
    subresources:
      scale: {specReplicasPath: .spec.nodes.count, statusReplicasPath: .status.count}
    schema:
      openAPIV3Schema:
        type: object
        properties:
          spec:
            type: object
            properties:
              colour: {type: string}
              nodes:
                type: object
                properties:
                  count: {type: integer, maximum: 20}
                  zone: {type: string, default: north}
---
# Quorums cannot go to 0.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: quorums.holds.example.com}
spec:
  group: holds.example.com
  scope: Namespaced
  names: {kind: Quorum, plural: quorums, singular: quorum}
  versions:
  - name: v1
    served: true
    storage: true
    subresources:
      scale: {specReplicasPath: .spec.members, statusReplicasPath: .status.members}
    schema:
      openAPIV3Schema:
        type: object
        properties:
          spec:
            type: object
            properties:
              colour: {type: string}
              members: {type: integer, minimum: 1}
