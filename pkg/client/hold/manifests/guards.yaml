# The policies that decide who may write a ReplicaHold and a ledger. They act on every server.
apiVersion: v1
kind: List
items:
- apiVersion: admissionregistration.k8s.io/v1
  kind: ValidatingAdmissionPolicy
  metadata:
    name: truescale-hold-needs-controller
    annotations:
      kubernetes.io/description: >-
        Refuses a change of a ReplicaHold that nothing would act on. The controller switches it off while it runs.
  spec:
    failurePolicy: Fail
    matchConstraints: &holds
      resourceRules:
      - {apiGroups: [holds.truescale], apiVersions: ["*"], resources: [replicaholds], operations: [CREATE, UPDATE, DELETE]}
    validations:
    # The plugin reconciles what it writes, if its user may. A deletion has no field manager, so there it is known
    # by its precondition, which neither kubectl nor a GitOps tool sends.
    - expression: >-
        request.operation == 'UPDATE' && object.spec == oldObject.spec ||
        request.operation == 'DELETE' && has(namespaceObject.metadata.deletionTimestamp) ||
        request.operation == 'DELETE' && request.options.?preconditions.?resourceVersion.hasValue() && {{mayReconcile}} ||
        request.operation != 'DELETE' && {{isReconciler}}
      reason: Forbidden
      message: >-
        nothing would act on this change, because this cluster runs no controller for holds; an administrator can add
        it with "kubectl replicas install --image IMAGE", or use "kubectl replicas hold" and "resume", which need none
    - expression: request.operation == 'DELETE' || !has(object.spec.until) || oldObject != null && object.spec.until == oldObject.spec.?until.orValue('')
      reason: Forbidden
      message: >-
        nothing would end this hold, because this cluster runs no controller for holds; an administrator can add it
        with "kubectl replicas install --image IMAGE"

- apiVersion: admissionregistration.k8s.io/v1
  kind: ValidatingAdmissionPolicyBinding
  metadata:
    name: truescale-hold-needs-controller
    labels: {truescale/stock-only: holds}
  spec: {policyName: truescale-hold-needs-controller, validationActions: [Deny]}

- apiVersion: admissionregistration.k8s.io/v1
  kind: ValidatingAdmissionPolicy
  metadata:
    name: truescale-hold-guard
    annotations:
      kubernetes.io/description: Only a user who may scale and patch a workload may write a ReplicaHold on it.
  spec:
    failurePolicy: Fail
    matchConstraints: *holds
    variables:
    # A hold on all workloads takes the permissions for every Deployment. The reconciler checks those for other resources.
    - name: workload
      expression: >-
        dyn(object != null ? object : oldObject).spec.?workload.orValue(dyn({'group': 'apps', 'resource': 'deployments', 'name': ''}))
    - name: group
      expression: variables.workload.?group.orValue('')
    - name: key
      expression: "variables.workload.resource + (variables.group == '' ? '' : '.' + variables.group) + '/' + (variables.workload.name == '' ? '*' : variables.workload.name)"
    - name: clusterScoped
      expression: variables.workload.?clusterScoped.orValue(false)
    - name: ledger
      expression: "namespaceObject.metadata.?annotations[?(variables.clusterScoped ? 'truescale/cluster-holds' : 'truescale/holds')].orValue('')"
    validations:
    # The namespace controller has neither permission, and must be able to empty a namespace. Nor need the
    # reconciler have them, to end a hold whose time has come.
    - expression: >-
        request.operation == 'DELETE' && (has(namespaceObject.metadata.deletionTimestamp) ||
        has(oldObject.spec.until) && {{mayReconcile}}) ||
        (variables.key.startsWith('cronjobs.batch/') ? [''] : ['', 'scale']).all(subresource,
        authorizer.group(variables.group).resource(variables.workload.resource).subresource(subresource)
        .namespace(variables.clusterScoped ? '' : request.namespace).name(variables.workload.name).check('patch').allowed())
      reason: Forbidden
      messageExpression: "'to hold or resume ' + variables.key + ' you need permission to patch both it and its scale subresource'"
    - expression: request.operation != 'CREATE' || !variables.clusterScoped || request.namespace == 'kube-system'
      message: a hold on a cluster-scoped workload must be in the namespace kube-system
    - expression: >-
        request.operation != 'CREATE' || size(variables.ledger.split('\n')) <= {{maxEntries}} ||
        variables.ledger.contains('\n' + variables.key + '\t')
      reason: Forbidden
      message: {{maxEntries}} workloads are held in this namespace, which is the limit

- apiVersion: admissionregistration.k8s.io/v1
  kind: ValidatingAdmissionPolicyBinding
  metadata: {name: truescale-hold-guard}
  spec: {policyName: truescale-hold-guard, validationActions: [Deny]}

- apiVersion: admissionregistration.k8s.io/v1
  kind: MutatingAdmissionPolicy
  metadata:
    name: truescale-hold-author
    annotations:
      kubernetes.io/description: Records in a ReplicaHold which user last changed its spec.
  spec:
    failurePolicy: Fail
    reinvocationPolicy: Never
    matchConstraints:
      resourceRules:
      - {apiGroups: [holds.truescale], apiVersions: ["*"], resources: [replicaholds], operations: [CREATE, UPDATE]}
    matchConditions:
    - {name: has-a-spec, expression: has(object.spec)}
    variables:
    - name: unchanged
      expression: >-
        oldObject != null && [dyn(object).spec, dyn(oldObject).spec].all(spec,
        spec.all(field, field in ['heldBy', 'heldByGroups'] || dyn(object).spec[?field] == dyn(oldObject).spec[?field]))
    mutations:
    - patchType: JSONPatch
      jsonPatch:
        expression: >-
          [JSONPatch{op: 'add', path: '/spec/heldBy',
          value: variables.unchanged ? oldObject.spec.?heldBy.orValue('') : request.userInfo.username}] +
          (!has(object.spec.allWorkloads) ? [] : [JSONPatch{op: 'add', path: '/spec/heldByGroups',
          value: (variables.unchanged ? dyn(oldObject).spec.?heldByGroups.orValue([]) : dyn(request.userInfo.?groups.orValue([]))).map(g, string(g))}])

- apiVersion: admissionregistration.k8s.io/v1
  kind: MutatingAdmissionPolicyBinding
  metadata: {name: truescale-hold-author}
  spec: {policyName: truescale-hold-author}

# It undoes the change and does not refuse it, so that "kubectl replace" of a Namespace goes on working.
- apiVersion: admissionregistration.k8s.io/v1
  kind: MutatingAdmissionPolicy
  metadata:
    name: truescale-hold-ledger
    annotations:
      kubernetes.io/description: Only the reconciler of holds can change the list of held workloads on a Namespace.
  spec:
    failurePolicy: Fail
    reinvocationPolicy: IfNeeded
    matchConstraints:
      resourceRules:
      - apiGroups: [""]
        apiVersions: [v1]
        resources: [namespaces, namespaces/status, namespaces/finalize]
        operations: [CREATE, UPDATE]
    matchConditions:
    - name: changes-the-ledger
      expression: >-
        {{define "parts"}}[['annotations', 'truescale/holds'], ['annotations', 'truescale/cluster-holds'], ['labels', 'truescale/holds']]{{end -}}
        {{define "old"}}(oldObject == null ? '' : dyn(oldObject).metadata[?p[0]][?p[1]].orValue('')){{end -}}
        {{define "new"}}dyn(object).metadata[?p[0]][?p[1]].orValue(''){{end -}}
        {{template "parts"}}.exists(p, {{template "new"}} != {{template "old"}}) && !({{isReconciler}})
    mutations:
    - patchType: JSONPatch
      jsonPatch:
        expression: >-
          ['annotations', 'labels'].filter(m, !(m in dyn(object).metadata)).map(m, JSONPatch{op: 'add', path: '/metadata/' + m, value: dyn({})}) +
          {{template "parts"}}.filter(p, {{template "new"}} != {{template "old"}}).map(p, JSONPatch{
          op: {{template "old"}} == '' ? 'remove' : 'add',
          path: '/metadata/' + p[0] + '/' + jsonpatch.escapeKey(p[1]),
          value: {{template "old"}} })

- apiVersion: admissionregistration.k8s.io/v1
  kind: MutatingAdmissionPolicyBinding
  metadata: {name: truescale-hold-ledger}
  spec: {policyName: truescale-hold-ledger}
