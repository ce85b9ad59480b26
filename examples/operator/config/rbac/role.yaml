apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: webapp-operator
# With --server-side-apply the operator needs only "patch", and without it only "update".
rules:
  - apiGroups: [demo.example.com]
    resources: [webapps, webapps/status]
    verbs: [get, list, watch, update, patch]
  - apiGroups: [apps]
    resources: [deployments]
    verbs: [get, list, watch, create, update, patch]
  - apiGroups: [""]
    resources: [services]
    verbs: [get, list, watch, create, update, patch]
  # To tell whether an autoscaler is in charge of a Deployment.
  - apiGroups: [autoscaling]
    resources: [horizontalpodautoscalers]
    verbs: [list, watch]
  - apiGroups: [keda.sh]
    resources: [scaledobjects]
    verbs: [list]
