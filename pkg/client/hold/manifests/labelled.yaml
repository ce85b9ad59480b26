# The policy for the label truescale/autoscaler-wins on a stock server, for one set of kinds, and the one that passes
# warnings on. They follow replicacount.Decide as far as a policy can see.
apiVersion: v1
kind: List
items:
- apiVersion: admissionregistration.k8s.io/v1
  kind: MutatingAdmissionPolicy
  metadata:
    name: &name truescale-labelled-{{.Name}}
    annotations:
      kubernetes.io/description: >-
        Under the label truescale/autoscaler-wins=true, a deploy leaves a replica count that a scaler owns alone.
  spec:
    failurePolicy: Fail
    reinvocationPolicy: Never
    matchConstraints:
      resourceRules: {{.Scalable.Rules "" "UPDATE"}}
    matchConditions:
    - name: may-change-the-count
      expression: >-
        {{.MayChangeCount}}
    variables:
    {{- template "write" .}}
    {{- template "entry" .}}
    # The bindings match if either the workload or its namespace has the label. The workload's "false" beats that.
    - name: optsOut
      expression: >-
        [object, oldObject].map(o, o.metadata.?labels[?'truescale/autoscaler-wins'].orValue(''))
        .filter(value, value in ['true', 'false'])[?0].orValue('') == 'false'
    - name: isHeld
      expression: >-
        request.?namespace.orValue('') == '' ? oldObject.metadata.?annotations[?'truescale/before-hold'].hasValue() :
        size(variables.entry) > 0 && variables.exact
    - name: atomic
      expression: >-
        {{.Atomic}}
    - name: deployers
      expression: >-
        {{deployTools}} + (variables.oldEntries + variables.newEntries)
        .filter(e, !has(e.subresource) && (variables.atomic || !({{.OwnsNoOtherSpec "e"}}))).map(e, string(e.?manager.orValue('')))
    - name: writer
      expression: "size(variables.newOwners) > 0 ? variables.newOwners[0].?manager.orValue('') : variables.manager"
    - name: writerIsScaler
      expression: size(variables.newOwners) > 0 && !(variables.writer in variables.deployers)
    - name: scalers
      expression: >-
        variables.oldOwners.filter(e, has(e.subresource) ? e.subresource == 'scale' :
        e.?manager.orValue('') != variables.writer && !(e.?manager.orValue('') in variables.deployers))
    # A stock server records no owner when /scale writes 0, a count that had no owner, or one in an atomic struct.
    - name: isScaled
      expression: size(variables.scalers) > 0 || (size(variables.oldOwners) == 0 || variables.atomic) && variables.from != variables.byDefault
    # A rollout depends on the parent's say over its ReplicaSets, and on that of any built-in parent.
    - name: followsParent
      expression: >-
        oldObject.metadata.?ownerReferences.orValue([]).exists(r, r.?controller.orValue(false) &&
        (request.resource.resource in ['replicasets', 'replicationcontrollers'] || r.apiVersion == 'apps/v1' ||
        r.apiVersion.split('/')[0] + '/' + r.kind in {{.Parents}})) &&
        (request.resource.resource == 'replicasets' || !variables.scalers.exists(e, e.?manager.orValue('') == 'kube-controller-manager'))
    - name: scalerWins
      expression: variables.isScaled && !variables.writerIsScaler && !variables.followsParent
    - name: keeps
      expression: >-
        variables.from != null && variables.to != variables.from && !variables.optsOut && !variables.isHeld &&
        (variables.scalerWins || variables.omitted && variables.to != null && variables.to < variables.from)
    - name: warning
      expression: >-
        'the replica count stays at ' + string(variables.from) + (!variables.scalerWins ? ', because the write leaves it out' :
        ', because ' + (size(variables.scalers) > 0 ? strings.quote(variables.scalers[0].?manager.orValue('')) : 'a scaler') +
        (size(variables.scalers) > 0 ? ' has set it' : ' may have set it')) +
        ' and the label truescale/autoscaler-wins applies'
    # The policy runs after managedFields were updated. So it puts the scalers' entries back, and takes the count
    # out of the writer's. An entry that had nothing else goes.
    - name: others
      expression: >-
        variables.newEntries.filter(e, !variables.scalers.exists(s, s.?manager == e.?manager && s.operation == e.operation &&
        s.?subresource == e.?subresource && s.apiVersion == e.apiVersion) &&
        (variables.atomic || !({{.Owns "e"}} && size(e.fieldsV1) == 1 && {{.OwnsNoOtherSpec "e"}})))
    mutations:
    - patchType: JSONPatch
      jsonPatch:
        expression: >-
          !variables.keeps ? [] : {{.SetCount "variables.from"}} + {{template "warn" "variables.warning"}} +
          [JSONPatch{op: 'add', path: '/metadata/managedFields', value: (variables.others + variables.scalers).map(e, {{template "managedFieldsEntry"}})}] +
          variables.others.transformList(i, e, !variables.atomic && {{.Owns "e"}}, JSONPatch{op: 'remove',
            path: '/metadata/managedFields/' + string(i) + '/fieldsV1' + ({{.OwnsNoOtherSpec "e"}} ? '/f:spec' : {{.FieldPointer}})})

- apiVersion: admissionregistration.k8s.io/v1
  kind: MutatingAdmissionPolicyBinding
  metadata:
    name: *name
    labels: &stock-only {truescale/stock-only: label}
  spec:
    policyName: *name
    matchResources:
      namespaceSelector: &labelled {matchLabels: {truescale/autoscaler-wins: "true"}}
      resourceRules: [{apiGroups: ["*"], apiVersions: ["*"], resources: ["*"], operations: [UPDATE], scope: Namespaced}]

- apiVersion: admissionregistration.k8s.io/v1
  kind: MutatingAdmissionPolicyBinding
  metadata: {name: truescale-labelled-{{.Name}}-workload, labels: *stock-only}
  spec:
    policyName: *name
    matchResources: {objectSelector: *labelled}

- apiVersion: admissionregistration.k8s.io/v1
  kind: ValidatingAdmissionPolicy
  metadata:
    name: &kept truescale-kept-{{.Name}}
    annotations:
      kubernetes.io/description: Tells a writer that a hold or the label has kept the replica count. It refuses nothing.
  spec:
    failurePolicy: Ignore
    matchConstraints:
      resourceRules: {{.Rules "" "CREATE" "UPDATE"}}
    matchConditions:
    # The server clears selfLink early if an apply creates the object.
    - name: was-kept
      expression: >-
        object.metadata.?selfLink.orValue('').startsWith('the ') ||
        oldObject == null && !has(object.metadata.ownerReferences) &&
        object.metadata.?annotations[?'truescale/asked-replicas'].orValue('').startsWith('created')
    validations:
    - expression: "false"
      messageExpression: string(object.metadata.?selfLink.orValue(object.metadata.?annotations[?'truescale/held'].orValue('')))

- apiVersion: admissionregistration.k8s.io/v1
  kind: ValidatingAdmissionPolicyBinding
  metadata: {name: *kept, labels: {truescale/stock-only: holds}}
  spec: {policyName: *kept, validationActions: [Warn]}
