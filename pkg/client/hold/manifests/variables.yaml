{{/* Variables that the policies of held.yaml and labelled.yaml share. Their data is a kindSet. */}}

{{define "key"}}request.resource.resource + (request.resource.group == '' ? '' : '.' + request.resource.group){{end}}

{{/*
entry is the line of the ledger that limits the workload, without its key: the limit, the hold, the holder and the
reason. It is empty if there is none. This follows Ledger.Covering.
*/}}
{{define "entry"}}
    - name: ledger
      expression: >-
        {{.Ledger}}
    - name: lines
      expression: >-
        [request.?name.orValue(''), '*'].map(name, variables.ledger.split('\n' + {{template "key"}} + '/' + name + '\t', 2))
        .map(parts, size(parts) == 2 ? parts[1].split('\n', 2)[0].split('\t') : [])
    - name: entry
      expression: >-
        size(variables.lines[0]) > 0 ? (variables.lines[0][0] == 'free' ? [] : variables.lines[0]) :
        size(variables.lines[1]) > 0 && request.resource.resource == 'replicasets' && request.resource.group == 'apps' &&
        dyn(object).metadata.?ownerReferences.orValue([]).exists(r, r.?controller.orValue(false) &&
        (variables.lines[1][0] != '0' || r.apiVersion == 'apps/v1' && r.kind == 'Deployment')) ? [] : variables.lines[1]
    - name: bounds
      expression: variables.entry[0].split('-')
    - name: exact
      expression: size(variables.bounds) == 1
    - name: low
      expression: int(variables.bounds[0])
    - name: high
      expression: "variables.exact ? variables.low : variables.bounds[1] == '' ? 2147483647 : int(variables.bounds[1])"
    - name: message
      expression: >-
        (request.resource.group == 'batch' ? 'the schedule is held suspended' : 'the replica count is held ' +
        (variables.exact ? 'at ' + variables.bounds[0] : variables.bounds[1] == '' ? 'at ' + variables.bounds[0] + ' or more' :
        'between ' + variables.bounds[0] + ' and ' + variables.bounds[1])) + (variables.entry[2] == '' ? '' : ' by ' + variables.entry[2]) +
        ' (see "kubectl replicas holds -n ' + {{if .Cluster}}'kube-system'{{else}}request.namespace{{end}} + '")' +
        (variables.entry[3] == '' ? '' : '; reason: ' + variables.entry[3])
{{- end}}

{{/* admitted is the count to store for a write that changes it from one count to another. This follows Limit.Admit. */}}
{{define "admitted"}}
    - name: admitted
      expression: >-
        variables.to == null ? (!variables.exact && variables.low == 0 ? dyn(null) : variables.from != null ? dyn(variables.from) : dyn(variables.low)) :
        variables.to >= variables.low && variables.to <= variables.high ? dyn(variables.to) :
        variables.exact && variables.from != null ? dyn(variables.from) :
        variables.to < variables.low ? dyn(variables.low) :
        variables.from != null && variables.from > variables.high ? dyn([int(variables.from), int(variables.to)].min()) : dyn(variables.high)
{{- end}}

{{/* The same for a write to /scale. */}}
{{define "scale"}}
    {{- template "entry" .}}
    - name: from
      expression: dyn(oldObject.?spec.?replicas.orValue(0))
    - name: to
      expression: dyn(object.?spec.?replicas.orValue(0))
    {{- template "admitted"}}
{{- end}}

{{/* The count and its owners, before the write and after it. An unset count is null. */}}
{{define "write"}}
    - name: layout
      expression: >-
        {{.Layout}}
    - name: from
      expression: >-
        oldObject == null ? dyn(null) : {{.Count "oldObject"}}
    - name: to
      expression: >-
        {{.Count "object"}}
    - name: byDefault
      expression: >-
        {{.Default}}
    - name: oldEntries
      expression: dyn(oldObject).metadata.?managedFields.orValue([])
    - name: newEntries
      expression: dyn(object).metadata.?managedFields.orValue([])
    - name: oldOwners
      expression: >-
        variables.oldEntries.filter(e, {{.Owns "e"}})
    - name: newOwners
      expression: >-
        variables.newEntries.filter(e, {{.Owns "e"}})
    - name: manager
      expression: request.options.?fieldManager.orValue('')
    # The count has its default by now. Only an apply, and kubectl's copy of the manifest, show where that came from.
    - name: clientSide
      expression: variables.newOwners.exists(e, e.manager == 'kubectl-client-side-apply')
    - name: omitted
      expression: >-
        variables.to == null || size(variables.newEntries) > 0 && size(variables.newOwners) == 0 ||
        variables.clientSide && variables.to == variables.byDefault && !object.metadata
        .?annotations[?'kubectl.kubernetes.io/last-applied-configuration'].orValue('').contains({{.JSONKey}} + string(variables.to))
{{- end}}

{{/* A managedFields entry, e, in a form that a JSONPatch takes. */}}
{{define "managedFieldsEntry" -}}
{'manager': dyn(e.?manager.orValue('')), 'operation': dyn(string(e.operation)), 'apiVersion': dyn(e.apiVersion), 'subresource': dyn(e.?subresource.orValue('')), 'fieldsType': dyn('FieldsV1'), 'fieldsV1': dyn(e.fieldsV1), ?'time': e.?time.optMap(t, dyn(t))}
{{- end}}

{{/*
A mutating policy cannot warn, and a validating one cannot see what the writer asked for. So the warning travels from
one to the other in selfLink, which the server clears before it stores an object. A dry run would show it.
*/}}
{{define "warn"}}(request.dryRun ? [] : [JSONPatch{op: 'add', path: '/metadata/selfLink', value: {{.}} }]){{end}}
