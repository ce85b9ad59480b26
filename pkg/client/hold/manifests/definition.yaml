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
      - {name: Scope, type: string, jsonPath: .status.scope}
      - {name: Replicas, type: integer, jsonPath: .spec.replicas}
      - {name: Min, type: integer, jsonPath: .spec.minReplicas}
      - {name: Max, type: integer, jsonPath: .spec.maxReplicas}
      - {name: Until, type: string, jsonPath: .spec.until}
      - {name: Previous, type: integer, jsonPath: .status.previousReplicas, priority: 1}
      - {name: Ready, type: string, jsonPath: '.status.conditions[?(@.type=="Ready")].status'}
      - {name: Reason, type: string, jsonPath: .spec.reason}
      - {name: Held By, type: string, jsonPath: .spec.heldBy}
      - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
      schema:
        openAPIV3Schema:
          description: >-
            A ReplicaHold pins or bounds the replica count of one workload, or of all in its namespace, until it
            is deleted. A workload that does not exist will be created with such a count. Among several holds an exact
            count beats bounds, and the lowest count wins. A hold at 0 suspends a CronJob.
          type: object
          required: [spec]
          properties:
            spec:
              type: object
              x-kubernetes-validations:
              - {rule: has(self.workload) != has(self.allWorkloads), message: a hold has either workload or allWorkloads}
              - {rule: has(self.workload) == has(oldSelf.workload), message: the workload of a hold cannot be changed}
              - rule: has(self.replicas) != (has(self.minReplicas) || has(self.maxReplicas))
                message: a hold has either replicas, or minReplicas and maxReplicas or one of them
              - rule: "!has(self.minReplicas) || !has(self.maxReplicas) || self.minReplicas <= self.maxReplicas"
                message: minReplicas must not be above maxReplicas
              properties:
                workload:
                  description: The workload that is held. It cannot be changed.
                  type: object
                  required: [resource, name]
                  x-kubernetes-validations:
                  - {rule: self == oldSelf, message: the workload of a hold cannot be changed}
                  properties:
                    group: &group
                      description: The API group, such as apps. Leave it out for the core group.
                      type: string
                      maxLength: 253
                      pattern: ^[a-z0-9.-]*$
                    resource: &resource
                      description: The resource, such as deployments.
                      type: string
                      maxLength: 63
                      pattern: ^[a-z0-9-]+$
                    name: &name
                      description: The name of the workload, which is in the namespace of the hold.
                      type: string
                      maxLength: 253
                      pattern: ^[a-z0-9.-]+$
                    clusterScoped:
                      description: Whether the workload has no namespace. Its hold is then in kube-system.
                      type: boolean
                allWorkloads:
                  description: >-
                    Holds every workload of the namespace, also those that are created later, as far as the author of
                    the hold may patch and scale their resource. It leaves a Deployment's ReplicaSets to the Deployment.
                  type: object
                  properties:
                    except:
                      description: What is left out. An item with no name leaves out a whole resource.
                      type: array
                      maxItems: 500
                      items:
                        type: object
                        required: [resource]
                        properties: {group: *group, resource: *resource, name: *name}
                until:
                  description: The moment at which the hold is deleted. Without it, the hold does not end by itself.
                  type: string
                  format: date-time
                  pattern: ^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]\d\d:\d\d)$
                replicas: &count
                  description: The replica count at which the workload is held.
                  type: integer
                  format: int32
                  minimum: 0
                  maximum: 2147483647
                minReplicas:
                  <<: *count
                  description: The lowest replica count. When bounds end, the count stays where it is.
                maxReplicas:
                  <<: *count
                  description: The highest replica count.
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
                heldByGroups:
                  description: The groups of that user, for a hold on all workloads. The server fills them in.
                  type: array
                  items: {type: string}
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
                scope:
                  description: What is held, in words.
                  type: string
                resources:
                  description: The resources that a hold on all workloads covers.
                  type: array
                  items: {type: string}
                notHeld:
                  description: The first of the workloads, or whole resources, that a hold on all workloads cannot bring into line.
                  type: array
                  items:
                    type: object
                    properties: {resource: {type: string}, name: {type: string}, message: {type: string}}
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
