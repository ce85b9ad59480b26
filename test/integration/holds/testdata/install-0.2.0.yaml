# The output of "kubectl replicas install -o yaml" of truescale 0.2.0.
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  annotations:
    kubernetes.io/description: Only a user who may scale and patch a workload may
      write a ReplicaHold on it.
  name: truescale-hold-guard
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
    - apiGroups:
      - holds.truescale
      apiVersions:
      - '*'
      operations:
      - CREATE
      - UPDATE
      - DELETE
      resources:
      - replicaholds
  validations:
  - expression: (request.operation == 'DELETE' && has(namespaceObject.metadata.deletionTimestamp))
      || ['', 'scale'].all(subresource, authorizer.group(variables.group).resource(variables.workload.resource).subresource(subresource)
      .namespace(variables.scope).name(variables.workload.name).check('patch').allowed())
    messageExpression: '''to hold or resume '' + variables.resource + ''/'' + variables.workload.name
      + '' you need permission to patch both it and its scale subresource'''
    reason: Forbidden
  - expression: request.operation != 'CREATE' || object.metadata.name == variables.name
      || size(variables.name) > 253
    messageExpression: '''a hold on this workload must be named '' + variables.name'
  - expression: request.operation != 'CREATE' || !variables.clusterScoped || request.namespace
      == 'kube-system'
    message: a hold on a cluster-scoped workload must be in the namespace kube-system
  variables:
  - expression: '(object != null ? object : oldObject).spec.workload'
    name: workload
  - expression: variables.workload.?group.orValue('')
    name: group
  - expression: 'variables.workload.resource + (variables.group == '''' ? '''' : ''.''
      + variables.group)'
    name: resource
  - expression: variables.workload.name + '.' + variables.resource
    name: name
  - expression: variables.workload.?clusterScoped.orValue(false)
    name: clusterScoped
  - expression: 'variables.clusterScoped || variables.group == ''holds.truescale''
      ? '''' : request.namespace'
    name: scope
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: truescale-hold-guard
spec:
  policyName: truescale-hold-guard
  validationActions:
  - Deny
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingAdmissionPolicy
metadata:
  annotations:
    kubernetes.io/description: Records in a ReplicaHold which user last set its replica
      count or its reason.
  name: truescale-hold-author
spec:
  failurePolicy: Fail
  matchConditions:
  - expression: has(object.spec)
    name: has-a-spec
  matchConstraints:
    resourceRules:
    - apiGroups:
      - holds.truescale
      apiVersions:
      - '*'
      operations:
      - CREATE
      - UPDATE
      resources:
      - replicaholds
  mutations:
  - jsonPatch:
      expression: '[JSONPatch{op: ''add'', path: ''/spec/heldBy'', value: oldObject
        != null && object.spec.?replicas == oldObject.spec.?replicas && object.spec.?reason
        == oldObject.spec.?reason ? oldObject.spec.?heldBy.orValue('''') : request.userInfo.username}]'
    patchType: JSONPatch
  reinvocationPolicy: Never
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingAdmissionPolicyBinding
metadata:
  name: truescale-hold-author
spec:
  policyName: truescale-hold-author
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: replicaholds.holds.truescale
spec:
  group: holds.truescale
  names:
    kind: ReplicaHold
    listKind: ReplicaHoldList
    plural: replicaholds
    singular: replicahold
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.workload.resource
      name: Resource
      type: string
    - jsonPath: .spec.workload.name
      name: Workload
      type: string
    - jsonPath: .spec.replicas
      name: Replicas
      type: integer
    - jsonPath: .spec.previousReplicas
      name: Previous
      priority: 1
      type: integer
    - jsonPath: .spec.reason
      name: Reason
      type: string
    - jsonPath: .spec.heldBy
      name: Held By
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1
    schema:
      openAPIV3Schema:
        description: A ReplicaHold pins the replica count of one workload, from the
          workload's next write on. If the workload does not exist, it will be created
          with that count. The name of a hold is NAME.RESOURCE.GROUP, such as web.deployments.apps.
        properties:
          spec:
            properties:
              heldBy:
                description: The user who last set the replica count or the reason.
                  The server fills it in.
                type: string
              previousReplicas:
                description: The replica count before the hold, which "kubectl replicas
                  resume" restores.
                format: int32
                maximum: 2147483647
                minimum: 0
                type: integer
              reason:
                description: One line of text, which is shown to whoever writes the
                  workload.
                maxLength: 512
                pattern: ^[^\p{Cc}\x{2028}-\x{202E}\x{2066}-\x{2069}]*$
                type: string
              replicas:
                description: The replica count at which the workload is held.
                format: int32
                maximum: 2147483647
                minimum: 0
                type: integer
              replicasPath:
                description: The field that holds the replica count. It defaults to
                  .spec.replicas.
                maxLength: 512
                pattern: ^\.spec(\.[^./~]+){1,5}$
                type: string
              replicasPathByVersion:
                additionalProperties:
                  description: The field that holds the replica count. It defaults
                    to .spec.replicas.
                  maxLength: 512
                  pattern: ^\.spec(\.[^./~]+){1,5}$
                  type: string
                description: The API versions of the workload that keep the replica
                  count in another field.
                maxProperties: 64
                type: object
              workload:
                description: The workload that is held. It cannot be changed.
                properties:
                  clusterScoped:
                    description: Whether the workload has no namespace. Its hold is
                      then in kube-system.
                    type: boolean
                  group:
                    description: The API group, such as apps. Leave it out for the
                      core group.
                    maxLength: 253
                    pattern: ^[a-z0-9.-]*$
                    type: string
                  name:
                    description: The name of the workload, which is in the namespace
                      of the hold.
                    maxLength: 253
                    pattern: ^[a-z0-9.-]+$
                    type: string
                  resource:
                    description: The resource, such as deployments.
                    maxLength: 63
                    pattern: ^[a-z0-9-]+$
                    type: string
                required:
                - resource
                - name
                type: object
                x-kubernetes-validations:
                - message: the workload of a hold cannot be changed
                  rule: self == oldSelf
            required:
            - workload
            - replicas
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingAdmissionPolicy
metadata:
  annotations:
    kubernetes.io/description: Gives a workload the replica count of its ReplicaHold,
      whatever a write says.
  name: truescale-hold
spec:
  failurePolicy: Ignore
  matchConditions:
  - expression: params.spec.workload.name == request.name && params.spec.workload.resource
      == request.resource.resource && params.spec.workload.?group.orValue('') == request.resource.group
      && params.spec.workload.?clusterScoped.orValue(false) == (request.?namespace.orValue('')
      == '')
    name: is-held
  matchConstraints:
    excludeResourceRules:
    - apiGroups:
      - ""
      apiVersions:
      - '*'
      operations:
      - '*'
      resources:
      - bindings
      - configmaps
      - endpoints
      - events
      - limitranges
      - namespaces
      - nodes
      - persistentvolumeclaims
      - persistentvolumes
      - pods
      - podtemplates
      - resourcequotas
      - secrets
      - serviceaccounts
      - services
    - apiGroups:
      - apps
      apiVersions:
      - '*'
      operations:
      - '*'
      resources:
      - controllerrevisions
      - daemonsets
    - apiGroups:
      - admissionregistration.k8s.io
      - apiextensions.k8s.io
      - apiregistration.k8s.io
      - autoscaling
      - batch
      - certificates.k8s.io
      - coordination.k8s.io
      - discovery.k8s.io
      - events.k8s.io
      - flowcontrol.apiserver.k8s.io
      - networking.k8s.io
      - node.k8s.io
      - policy
      - rbac.authorization.k8s.io
      - resource.k8s.io
      - scheduling.k8s.io
      - storage.k8s.io
      apiVersions:
      - '*'
      operations:
      - '*'
      resources:
      - '*'
    resourceRules:
    - apiGroups:
      - '*'
      apiVersions:
      - '*'
      operations:
      - CREATE
      - UPDATE
      resources:
      - '*'
  mutations:
  - jsonPatch:
      expression: '[1, 2, 3, 4, 5, 6] .filter(i, variables.count != null && i < size(variables.path)
        && (i == size(variables.path) - 1 || variables.found[0][i] == null)) .map(i,
        JSONPatch{ op: ''add'', path: [0, 1, 2, 3, 4, 5, 6].filter(j, j <= i).map(j,
        string(variables.path[j])).join(''/''), value: i == size(variables.path) -
        1 ? dyn(variables.count) : dyn({})})'
    patchType: JSONPatch
  - jsonPatch:
      expression: 'request.dryRun && object.metadata.?annotations[?''truescale/probe''].hasValue()
        ? [JSONPatch{op: ''add'', path: ''/metadata/annotations/truescale~1probe'',
        value: params.metadata.resourceVersion}] : []'
    patchType: JSONPatch
  paramKind:
    apiVersion: holds.truescale/v1
    kind: ReplicaHold
  reinvocationPolicy: IfNeeded
  variables:
  - expression: params.spec.?replicasPathByVersion[?request.resource.version] .orValue(params.spec.?replicasPath.orValue('.spec.replicas')).split('.')
    name: path
  - expression: params.spec.replicas
    name: count
  - expression: '[variables.path + ['''', '''', '''', '''']].map(p, [dyn(object),
      dyn(oldObject)].map(o, [ dyn(optional.of(o)), dyn(o[?p[1]]), dyn(o[?p[1]][?p[2]]),
      dyn(o[?p[1]][?p[2]][?p[3]]), dyn(o[?p[1]][?p[2]][?p[3]][?p[4]]), dyn(o[?p[1]][?p[2]][?p[3]][?p[4]][?p[5]]),
      dyn(o[?p[1]][?p[2]][?p[3]][?p[4]][?p[5]][?p[6]])].map(value, value.orValue(dyn(null)))))[0]'
    name: found
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingAdmissionPolicyBinding
metadata:
  name: truescale-hold
spec:
  matchResources:
    resourceRules:
    - apiGroups:
      - '*'
      apiVersions:
      - '*'
      operations:
      - CREATE
      - UPDATE
      resources:
      - '*'
      scope: Namespaced
  paramRef:
    parameterNotFoundAction: Allow
    selector: {}
  policyName: truescale-hold
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingAdmissionPolicyBinding
metadata:
  name: truescale-hold-cluster
spec:
  matchResources:
    resourceRules:
    - apiGroups:
      - '*'
      apiVersions:
      - '*'
      operations:
      - CREATE
      - UPDATE
      resources:
      - '*'
      scope: Cluster
  paramRef:
    namespace: kube-system
    parameterNotFoundAction: Allow
    selector: {}
  policyName: truescale-hold
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  annotations:
    kubernetes.io/description: Refuses to scale a workload that has a ReplicaHold,
      and warns whoever else writes it.
  name: truescale-hold
spec:
  failurePolicy: Ignore
  matchConditions:
  - expression: params.spec.workload.name == request.name && params.spec.workload.resource
      == request.resource.resource && params.spec.workload.?group.orValue('') == request.resource.group
      && params.spec.workload.?clusterScoped.orValue(false) == (request.?namespace.orValue('')
      == '')
    name: is-held
  matchConstraints:
    excludeResourceRules:
    - apiGroups:
      - ""
      apiVersions:
      - '*'
      operations:
      - '*'
      resources:
      - bindings
      - configmaps
      - endpoints
      - events
      - limitranges
      - namespaces
      - nodes
      - persistentvolumeclaims
      - persistentvolumes
      - pods
      - podtemplates
      - resourcequotas
      - secrets
      - serviceaccounts
      - services
    - apiGroups:
      - apps
      apiVersions:
      - '*'
      operations:
      - '*'
      resources:
      - controllerrevisions
      - daemonsets
    - apiGroups:
      - admissionregistration.k8s.io
      - apiextensions.k8s.io
      - apiregistration.k8s.io
      - autoscaling
      - batch
      - certificates.k8s.io
      - coordination.k8s.io
      - discovery.k8s.io
      - events.k8s.io
      - flowcontrol.apiserver.k8s.io
      - networking.k8s.io
      - node.k8s.io
      - policy
      - rbac.authorization.k8s.io
      - resource.k8s.io
      - scheduling.k8s.io
      - storage.k8s.io
      apiVersions:
      - '*'
      operations:
      - '*'
      resources:
      - '*'
    resourceRules:
    - apiGroups:
      - '*'
      apiVersions:
      - '*'
      operations:
      - CREATE
      - UPDATE
      resources:
      - '*'
    - apiGroups:
      - '*'
      apiVersions:
      - '*'
      operations:
      - UPDATE
      resources:
      - '*/scale'
  paramKind:
    apiVersion: holds.truescale/v1
    kind: ReplicaHold
  validations:
  - expression: request.?subResource.orValue('') == 'scale' && object.?spec.?replicas.orValue(0)
      == params.spec.replicas
    message: a ReplicaHold pins the replica count of this workload; see "kubectl get
      replicaholds"
    messageExpression: '''the replica count is held at '' + string(params.spec.replicas)
      + '' by '' + params.spec.?heldBy.orValue(''an unknown user'') + '' until "kubectl
      replicas resume '' + request.resource.resource + (request.resource.group ==
      '''' ? '''' : ''.'' + request.resource.group) + ''/'' + request.name + (request.?namespace.orValue('''')
      == '''' ? '''' : '' -n '' + request.namespace) + ''"'' + (params.spec.?reason.orValue('''')
      == '''' ? '''' : ''; reason: '' + params.spec.reason)'
    reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: truescale-hold-scale
spec:
  matchResources:
    resourceRules:
    - apiGroups:
      - '*'
      apiVersions:
      - '*'
      operations:
      - UPDATE
      resources:
      - '*/scale'
      scope: Namespaced
  paramRef:
    parameterNotFoundAction: Allow
    selector: {}
  policyName: truescale-hold
  validationActions:
  - Deny
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: truescale-hold-scale-cluster
spec:
  matchResources:
    resourceRules:
    - apiGroups:
      - '*'
      apiVersions:
      - '*'
      operations:
      - UPDATE
      resources:
      - '*/scale'
      scope: Cluster
  paramRef:
    namespace: kube-system
    parameterNotFoundAction: Allow
    selector: {}
  policyName: truescale-hold
  validationActions:
  - Deny
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: truescale-hold-warning-cluster
spec:
  matchResources:
    resourceRules:
    - apiGroups:
      - '*'
      apiVersions:
      - '*'
      operations:
      - CREATE
      - UPDATE
      resources:
      - '*'
      scope: Cluster
  paramRef:
    namespace: kube-system
    parameterNotFoundAction: Allow
    selector: {}
  policyName: truescale-hold
  validationActions:
  - Warn
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: truescale-hold-warning
spec:
  matchResources:
    resourceRules:
    - apiGroups:
      - '*'
      apiVersions:
      - '*'
      operations:
      - CREATE
      - UPDATE
      resources:
      - '*'
      scope: Namespaced
  paramRef:
    parameterNotFoundAction: Allow
    selector: {}
  policyName: truescale-hold
  validationActions:
  - Warn
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingAdmissionPolicy
metadata:
  annotations:
    kubernetes.io/description: In a namespace with the label truescale/autoscaler-wins=true,
      only /scale changes the replica count of a workload that a HorizontalPodAutoscaler
      targets.
  name: truescale-autoscaler-wins
spec:
  failurePolicy: Ignore
  matchConditions:
  - expression: 'params.spec.scaleTargetRef.name == request.name && params.spec.scaleTargetRef.kind
      in [request.kind.kind, request.kind.kind.lowerAscii()] && params.spec.scaleTargetRef.?apiVersion.orValue('''').find(''^.*/'')
      == (request.kind.group == '''' ? '''' : request.kind.group + ''/'') && (request.kind.group
      in ['''', ''apps''] ? object.spec.replicas != oldObject.spec.replicas : object.?spec
      != oldObject.?spec)'
    name: is-autoscaled-and-may-change
  matchConstraints:
    excludeResourceRules:
    - apiGroups:
      - ""
      apiVersions:
      - '*'
      operations:
      - '*'
      resources:
      - bindings
      - configmaps
      - endpoints
      - events
      - limitranges
      - namespaces
      - nodes
      - persistentvolumeclaims
      - persistentvolumes
      - pods
      - podtemplates
      - resourcequotas
      - secrets
      - serviceaccounts
      - services
    - apiGroups:
      - apps
      apiVersions:
      - '*'
      operations:
      - '*'
      resources:
      - controllerrevisions
      - daemonsets
    - apiGroups:
      - admissionregistration.k8s.io
      - apiextensions.k8s.io
      - apiregistration.k8s.io
      - autoscaling
      - batch
      - certificates.k8s.io
      - coordination.k8s.io
      - discovery.k8s.io
      - events.k8s.io
      - flowcontrol.apiserver.k8s.io
      - networking.k8s.io
      - node.k8s.io
      - policy
      - rbac.authorization.k8s.io
      - resource.k8s.io
      - scheduling.k8s.io
      - storage.k8s.io
      apiVersions:
      - '*'
      operations:
      - '*'
      resources:
      - '*'
    resourceRules:
    - apiGroups:
      - '*'
      apiVersions:
      - '*'
      operations:
      - UPDATE
      resources:
      - '*'
  mutations:
  - jsonPatch:
      expression: '[1, 2, 3, 4, 5, 6] .filter(i, variables.count != null && i < size(variables.path)
        && (i == size(variables.path) - 1 || variables.found[0][i] == null)) .map(i,
        JSONPatch{ op: ''add'', path: [0, 1, 2, 3, 4, 5, 6].filter(j, j <= i).map(j,
        string(variables.path[j])).join(''/''), value: i == size(variables.path) -
        1 ? dyn(variables.count) : dyn({})})'
    patchType: JSONPatch
  paramKind:
    apiVersion: autoscaling/v2
    kind: HorizontalPodAutoscaler
  reinvocationPolicy: Never
  variables:
  - expression: '{}'
    name: customPaths
  - expression: dyn(variables.customPaths)[?(request.resource.group + '/' + request.resource.version
      + '/' + request.resource.resource)] .orValue('.spec.replicas').split('.')
    name: path
  - expression: '[variables.path + ['''', '''', '''', '''']].map(p, [dyn(object),
      dyn(oldObject)].map(o, [ dyn(optional.of(o)), dyn(o[?p[1]]), dyn(o[?p[1]][?p[2]]),
      dyn(o[?p[1]][?p[2]][?p[3]]), dyn(o[?p[1]][?p[2]][?p[3]][?p[4]]), dyn(o[?p[1]][?p[2]][?p[3]][?p[4]][?p[5]]),
      dyn(o[?p[1]][?p[2]][?p[3]][?p[4]][?p[5]][?p[6]])].map(value, value.orValue(dyn(null)))))[0]'
    name: found
  - expression: variables.found[1][size(variables.path) - 1]
    name: count
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingAdmissionPolicyBinding
metadata:
  name: truescale-autoscaler-wins
spec:
  matchResources:
    excludeResourceRules:
    - apiGroups:
      - holds.truescale
      apiVersions:
      - '*'
      operations:
      - UPDATE
      resources:
      - replicaholds
    namespaceSelector:
      matchLabels:
        truescale/autoscaler-wins: "true"
    resourceRules:
    - apiGroups:
      - '*'
      apiVersions:
      - '*'
      operations:
      - CREATE
      - UPDATE
      resources:
      - '*'
      scope: Namespaced
  paramRef:
    parameterNotFoundAction: Allow
    selector: {}
  policyName: truescale-autoscaler-wins
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingAdmissionPolicyBinding
metadata:
  name: truescale-autoscaler-wins-probe
spec:
  matchResources:
    resourceRules:
    - apiGroups:
      - holds.truescale
      apiVersions:
      - '*'
      operations:
      - UPDATE
      resourceNames:
      - probe.deployments.apps.replicaholds.holds.truescale
      resources:
      - replicaholds
  paramRef:
    namespace: kube-system
    parameterNotFoundAction: Allow
    selector: {}
  policyName: truescale-autoscaler-wins
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingAdmissionPolicy
metadata:
  annotations:
    kubernetes.io/description: Changes nothing. It keeps the API server watching HorizontalPodAutoscalers
      for admission policies. If you delete it, restart the API servers before you
      run "kubectl replicas install" again.
  name: truescale-autoscaler-cache
spec:
  failurePolicy: Ignore
  matchConditions:
  - expression: "false"
    name: never
  matchConstraints:
    resourceRules:
    - apiGroups:
      - holds.truescale
      apiVersions:
      - '*'
      operations:
      - UPDATE
      resources:
      - replicaholds
  mutations:
  - jsonPatch:
      expression: '[JSONPatch{op: ''test'', path: ''/kind'', value: ''ReplicaHold''}]'
    patchType: JSONPatch
  paramKind:
    apiVersion: autoscaling/v2
    kind: HorizontalPodAutoscaler
  reinvocationPolicy: Never
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingAdmissionPolicyBinding
metadata:
  annotations:
    kubernetes.io/description: Changes nothing. It keeps the API server watching HorizontalPodAutoscalers
      for admission policies. If you delete it, restart the API servers before you
      run "kubectl replicas install" again.
  name: truescale-autoscaler-cache
spec:
  policyName: truescale-autoscaler-cache
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  labels:
    rbac.authorization.k8s.io/aggregate-to-view: "true"
  name: truescale-holds-view
rules:
- apiGroups:
  - holds.truescale
  resources:
  - replicaholds
  verbs:
  - get
  - list
  - watch
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  labels:
    rbac.authorization.k8s.io/aggregate-to-admin: "true"
    rbac.authorization.k8s.io/aggregate-to-edit: "true"
  name: truescale-holds-edit
rules:
- apiGroups:
  - holds.truescale
  resources:
  - replicaholds
  verbs:
  - get
  - list
  - watch
  - create
  - update
  - patch
  - delete
  - deletecollection
