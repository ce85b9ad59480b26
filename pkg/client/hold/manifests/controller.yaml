# The controller, for a stock server. The data is its image.
apiVersion: v1
kind: List
items:
- apiVersion: v1
  kind: Namespace
  metadata: {name: truescale-system, labels: {app.kubernetes.io/name: truescale-holds}}

- apiVersion: v1
  kind: ServiceAccount
  metadata: &controller {name: truescale-holds, namespace: truescale-system}

- apiVersion: rbac.authorization.k8s.io/v1
  kind: ClusterRole
  metadata: {name: truescale-holds-controller}
  rules:
  - {apiGroups: [holds.truescale], resources: [replicaholds], verbs: [list, watch, delete]}
  - {apiGroups: [holds.truescale], resources: [replicaholds/status], verbs: [update]}
  - {apiGroups: [""], resources: [namespaces], verbs: [get, list, watch, patch]}
  - {apiGroups: [""], resources: [events], verbs: [create]}
  - {apiGroups: [apiextensions.k8s.io], resources: [customresourcedefinitions], verbs: [get, list, watch]}
  - {apiGroups: [apps], resources: [deployments, replicasets, statefulsets], verbs: [get, list, patch]}
  - {apiGroups: [apps], resources: [deployments/scale, replicasets/scale, statefulsets/scale], verbs: [patch]}
  - {apiGroups: [""], resources: [replicationcontrollers], verbs: [get, list, patch]}
  - {apiGroups: [batch], resources: [cronjobs], verbs: [get, list, patch]}
  - {apiGroups: [authorization.k8s.io], resources: [subjectaccessreviews], verbs: [create]}
  - {apiGroups: [""], resources: [replicationcontrollers/scale], verbs: [patch]}
  - {apiGroups: [autoscaling], resources: [horizontalpodautoscalers], verbs: [list, watch]}
  - {apiGroups: [keda.sh], resources: [scaledobjects], verbs: [list]}
  - apiGroups: [admissionregistration.k8s.io]
    resources: [mutatingadmissionpolicies, mutatingadmissionpolicybindings, validatingadmissionpolicies, validatingadmissionpolicybindings]
    verbs: [get]
  - apiGroups: [admissionregistration.k8s.io]
    resources: [mutatingadmissionpolicies, validatingadmissionpolicies]
    resourceNames: [truescale-held-custom, truescale-held-cluster, truescale-labelled-custom, truescale-kept-custom, truescale-hold-needs-controller]
    verbs: [create, patch]
  - {apiGroups: [rbac.authorization.k8s.io], resources: [clusterroles], resourceNames: [truescale-holds-controller-kinds], verbs: [patch, escalate]}

# The controller fills in the scalable custom resources. The alternative is to let it read and patch everything.
- apiVersion: rbac.authorization.k8s.io/v1
  kind: ClusterRole
  metadata: {name: truescale-holds-controller-kinds}

- apiVersion: rbac.authorization.k8s.io/v1
  kind: ClusterRoleBinding
  metadata: {name: truescale-holds-controller}
  roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: truescale-holds-controller}
  subjects: &account [{kind: ServiceAccount, name: truescale-holds, namespace: truescale-system}]

- apiVersion: rbac.authorization.k8s.io/v1
  kind: ClusterRoleBinding
  metadata: {name: truescale-holds-controller-kinds}
  roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: truescale-holds-controller-kinds}
  subjects: *account

- apiVersion: rbac.authorization.k8s.io/v1
  kind: Role
  metadata: *controller
  rules:
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [create]}
  - {apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: [truescale-holds], verbs: [get, update]}

- apiVersion: rbac.authorization.k8s.io/v1
  kind: RoleBinding
  metadata: *controller
  roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: truescale-holds}
  subjects: *account

- apiVersion: apps/v1
  kind: Deployment
  metadata: *controller
  spec:
    selector:
      matchLabels: &labels {app.kubernetes.io/name: truescale-holds}
    template:
      metadata: {labels: *labels}
      spec:
        serviceAccountName: truescale-holds
        securityContext: {runAsNonRoot: true, runAsUser: 65532, runAsGroup: 65532, seccompProfile: {type: RuntimeDefault}}
        containers:
        - name: controller
          image: {{json .}}
          command: [kubectl-replicas, controller, "--listen=:8080"]
          ports: [{name: http, containerPort: 8080}]
          livenessProbe: {httpGet: {path: /healthz, port: http}}
          readinessProbe: {httpGet: {path: /readyz, port: http}}
          resources:
            requests: {cpu: 10m, memory: 64Mi}
          securityContext: {allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: {drop: [ALL]}}
