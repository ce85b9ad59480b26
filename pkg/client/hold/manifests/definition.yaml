# The ReplicaHold resource.
apiVersion: v1
kind: List
items:
- apiVersion: apiextensions.k8s.io/v1
  kind: CustomResourceDefinition
  metadata: {name: replicaholds.holds.truescale}
  spec:
    group: holds.truescale
    scope: Namespaced
    names: {kind: ReplicaHold, listKind: ReplicaHoldList, plural: replicaholds, singular: replicahold}
    versions:
    - name: v1
      served: true
      storage: true
      subresources: {status: {}}
      selectableFields:
      - jsonPath: .spec.workload.name
      additionalPrinterColumns:
      - {name: Resource, type: string, jsonPath: .spec.workload.resource}
      - {name: Workload, type: string, jsonPath: .spec.workload.name}
      - {name: Replicas, type: integer, jsonPath: .spec.replicas}
      - {name: Previous, type: integer, jsonPath: .status.previousReplicas, priority: 1}
      - {name: Ready, type: string, jsonPath: '.status.conditions[?(@.type=="Ready")].status'}
      - {name: Reason, type: string, jsonPath: .spec.reason}
      - {name: Held By, type: string, jsonPath: .spec.heldBy}
      - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
      schema:
        openAPIV3Schema:
          description: >-
            A ReplicaHold pins the replica count of one workload until it is deleted, which restores the count.
            If the workload does not exist, it will be created with that count. If it has several holds, the
            lowest count wins.
          type: object
          required: [spec]
          properties:
            spec:
              type: object
              required: [workload, replicas]
              properties:
                workload:
                  description: The workload that is held. It cannot be changed.
                  type: object
                  required: [resource, name]
                  x-kubernetes-validations:
                  - {rule: self == oldSelf, message: the workload of a hold cannot be changed}
                  properties:
                    group:
                      description: The API group, such as apps. Leave it out for the core group.
                      type: string
                      maxLength: 253
                      pattern: ^[a-z0-9.-]*$
                    resource:
                      description: The resource, such as deployments.
                      type: string
                      maxLength: 63
                      pattern: ^[a-z0-9-]+$
                    name:
                      description: The name of the workload, which is in the namespace of the hold.
                      type: string
                      maxLength: 253
                      pattern: ^[a-z0-9.-]+$
                    clusterScoped:
                      description: Whether the workload has no namespace. Its hold is then in kube-system.
                      type: boolean
                replicas: &count
                  description: The replica count at which the workload is held.
                  type: integer
                  format: int32
                  minimum: 0
                  maximum: 2147483647
                previousReplicas:
                  <<: *count
                  description: >-
                    The replica count that the workload gets when its last hold is deleted. It defaults to what
                    the last deploy asked for, or else to the count before the hold.
                deleteVolumeClaims:
                  description: >-
                    Allows the hold to scale a StatefulSet whose persistentVolumeClaimRetentionPolicy has
                    whenScaled set to Delete, which deletes its PersistentVolumeClaims.
                  type: boolean
                replicasPath: &path
                  description: Deprecated, and ignored. The path comes from the workload's CRD.
                  type: string
                  maxLength: 512
                  pattern: ^\.spec(\.[^./~]+){1,5}$
                replicasPathByVersion:
                  description: Deprecated, and ignored. The paths come from the workload's CRD.
                  type: object
                  maxProperties: 64
                  additionalProperties: *path
                reason:
                  description: One line of text, which is shown to whoever writes the workload.
                  type: string
                  maxLength: 512
                  pattern: ^[^\p{Cc}\x{2028}-\x{202E}\x{2066}-\x{2069}]*$
                heldBy:
                  description: The user who last changed the spec. The server fills it in.
                  type: string
            status:
              type: object
              # Without this, a GitOps health check would pass before the reconciler has seen the hold.
              default: {observedGeneration: -1}
              properties:
                observedGeneration:
                  description: The generation of the spec that the conditions are about.
                  type: integer
                  format: int64
                previousReplicas:
                  <<: *count
                  description: The replica count before the workload was held. It is absent if the count was unset.
                conditions:
                  description: >-
                    Ready is true while the hold is in force. Stalled is present if the hold, or a part of it,
                    cannot act until something is changed.
                  type: array
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys: [type]
                  items:
                    type: object
                    required: [type, status, reason, lastTransitionTime]
                    properties:
                      type: {type: string}
                      status: {type: string, enum: ["True", "False", Unknown]}
                      reason: {type: string}
                      message: {type: string}
                      observedGeneration: {type: integer, format: int64}
                      lastTransitionTime: {type: string, format: date-time}
