apiVersion: audit.k8s.io/v1
kind: Policy
rules:
  - level: RequestResponse
    namespaces: [audited]
  - level: Metadata
    users: ["system:apiserver"]
    verbs: [get]
    omitStages: [RequestReceived]
    resources:
      - group: apiextensions.k8s.io
        resources: [customresourcedefinitions]
