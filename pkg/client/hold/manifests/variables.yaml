{{/* Variables that the policies of held.yaml and labelled.yaml share. Their data is a kindSet. */}}

{{define "key"}}request.resource.resource + (request.resource.group == '' ? '' : '.' + request.resource.group){{end}}

{{/* entry is the workload's line in the ledger, without its key: the count, the hold, the holder and the reason. */}}
{{define "entry"}}
    - name: fromEntry
      expression: >-
        {{.Ledger}}.split('\n' + {{template "key"}} + '/' + request.?name.orValue('') + '\t', 2)
    - name: entry
      expression: >-
        size(variables.fromEntry) == 2 ? variables.fromEntry[1].split('\n', 2)[0].split('\t') : []
    - name: held
      expression: int(variables.entry[0])
    - name: message
      expression: >-
        'the replica count is held at ' + variables.entry[0] + (variables.entry[2] == '' ? '' : ' by ' + variables.entry[2]) +
        ' (see "kubectl replicas holds -n ' + {{if .Cluster}}'kube-system'{{else}}request.namespace{{end}} + '")' +
        (variables.entry[3] == '' ? '' : '; reason: ' + variables.entry[3])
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
{{define "warn"}}(request.dryRun ? [] : [JSONPatch{op: 'add', path: '/metadata/selfLink', value: variables.message}]){{end}}
