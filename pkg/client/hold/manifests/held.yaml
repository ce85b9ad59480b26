# The policies that enforce the ledger on a stock server, for one set of kinds. truescale's server does the same in Go.
apiVersion: v1
kind: List
items:
- apiVersion: admissionregistration.k8s.io/v1
  kind: MutatingAdmissionPolicy
  metadata:
    name: &name truescale-held-{{.Name}}
    annotations:
      kubernetes.io/description: Keeps the replica count of a held workload, and notes what the write asked for.
  spec:
    failurePolicy: Fail
    reinvocationPolicy: IfNeeded
    matchConstraints:
      resourceRules: {{.Rules "" "CREATE" "UPDATE"}}
    matchConditions:
    - name: may-be-held
      expression: >-
        oldObject == null || {{.MayChangeCount}} || [object, oldObject].exists(o,
        ['truescale/before-hold', 'truescale/asked-replicas', 'truescale/held'].exists(key, o.metadata.?annotations[?key].hasValue()))
    variables:
    {{- template "entry" .}}
    {{- template "write" .}}
    {{- template "admitted"}}
    - name: keeps
      expression: (oldObject == null || variables.to != variables.from) && variables.to != variables.admitted
    - name: oldAsk
      expression: oldObject.metadata.?annotations[?'truescale/asked-replicas'].orValue('')
    # A write that may or may not have left the count out must not scale the workload down when it is resumed.
    - name: leavesOut
      expression: >-
        variables.to == variables.from ? variables.omitted && size(variables.oldOwners) > 0 : variables.omitted ||
        variables.to == variables.byDefault && !variables.clientSide && !variables.newOwners.exists(e, e.operation == 'Apply')
    # The policy runs again on its own result. It then finds its warning, unless this is a dry run.
    - name: mayHaveRun
      expression: request.dryRun || object.metadata.?selfLink.hasValue()
    - name: appliesHeldCount
      expression: >-
        variables.newOwners.exists(e, e.manager == variables.manager && e.operation == 'Apply') &&
        !variables.newEntries.exists(e, e.manager == variables.manager && e.operation == 'Update')
    - name: ask
      expression: >-
        oldObject != null && !variables.exact ? variables.oldAsk :
        oldObject == null ? (!variables.keeps || !variables.exact ? object.metadata.?annotations[?'truescale/asked-replicas'].orValue('') :
          'created ' + (variables.to == null ? 'omitted' : string(variables.to))) :
        variables.leavesOut ? (variables.oldAsk.endsWith('omitted') ? variables.oldAsk : (variables.oldAsk + ' omitted').trim()) :
        variables.keeps ? string(variables.to) :
        variables.mayHaveRun ? object.metadata.?annotations[?'truescale/asked-replicas'].orValue(variables.oldAsk) :
        variables.appliesHeldCount && !variables.oldAsk.startsWith('created') ? '' : variables.oldAsk
    - name: annotations
      expression: >-
        {'truescale/asked-replicas': string(variables.ask), 'truescale/before-hold':
        string((oldObject == null ? object : oldObject).metadata.?annotations[?'truescale/before-hold'].orValue('')), 'truescale/held':
        string(oldObject == null ? variables.message : oldObject.metadata.?annotations[?'truescale/held'].orValue(''))}
    - name: wrongAnnotations
      expression: variables.annotations.filter(k, object.metadata.?annotations[?k].orValue('') != variables.annotations[k])
    mutations:
    # The reconciler changes the count without taking it from its owners.
    - patchType: JSONPatch
      jsonPatch:
        expression: >-
          size(variables.entry) == 0 ? [] :
          {{isReconciler}} ? (variables.to == variables.from ? [] :
            [JSONPatch{op: 'add', path: '/metadata/managedFields', value: variables.oldEntries.map(e, {{template "managedFieldsEntry"}})}]) :
          (variables.keeps ? {{.SetCount "variables.admitted"}} + {{template "warn" "variables.message"}} : []) +
          (has(object.metadata.annotations) ? [] : [JSONPatch{op: 'add', path: '/metadata/annotations', value: dyn({})}]) +
          variables.wrongAnnotations.map(k, JSONPatch{op: variables.annotations[k] == '' ? 'remove' : 'add',
            path: '/metadata/annotations/' + jsonpatch.escapeKey(k), value: variables.annotations[k]})

- apiVersion: admissionregistration.k8s.io/v1
  kind: MutatingAdmissionPolicyBinding
  metadata: &binding
    name: *name
    labels: {truescale/stock-only: holds}
  spec:
    policyName: *name
    matchResources: &where
      {{if .Cluster}}{}{{else}}namespaceSelector: {matchLabels: {truescale/holds: "true"}}{{end}}

- apiVersion: admissionregistration.k8s.io/v1
  kind: ValidatingAdmissionPolicy
  metadata:
    name: *name
    annotations:
      kubernetes.io/description: Refuses to scale a held workload.
  spec:
    failurePolicy: Fail
    matchConstraints:
      resourceRules: {{.Scalable.Rules "/scale" "UPDATE"}}
    variables:
    {{- template "scale" .}}
    validations:
    - expression: >-
        size(variables.entry) == 0 || variables.to == variables.admitted || variables.to == variables.from
      reason: Forbidden
      messageExpression: string(variables.message)

- apiVersion: admissionregistration.k8s.io/v1
  kind: ValidatingAdmissionPolicyBinding
  metadata: *binding
  spec: {policyName: *name, validationActions: [Deny], matchResources: *where}
{{if eq .Name "builtin"}}
# A stock server cannot mutate the Scale of a custom resource, so there the policy above refuses such a write.
- apiVersion: admissionregistration.k8s.io/v1
  kind: MutatingAdmissionPolicy
  metadata:
    name: truescale-bounded-builtin
    annotations:
      kubernetes.io/description: Gives a write to /scale the nearest count within the bounds of a hold.
  spec:
    failurePolicy: Fail
    reinvocationPolicy: IfNeeded
    matchConstraints:
      resourceRules: {{.Scalable.Rules "/scale" "UPDATE"}}
    variables:
    {{- template "scale" .}}
    mutations:
    - patchType: JSONPatch
      jsonPatch:
        expression: >-
          size(variables.entry) == 0 || variables.exact || variables.to == variables.from || variables.to == variables.admitted ? [] :
          [JSONPatch{op: 'add', path: '/spec/replicas', value: variables.admitted}]

- apiVersion: admissionregistration.k8s.io/v1
  kind: MutatingAdmissionPolicyBinding
  metadata: {<<: *binding, name: truescale-bounded-builtin}
  spec: {policyName: truescale-bounded-builtin, matchResources: *where}
{{end}}
