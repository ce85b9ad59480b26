# The rights that pkg/client/reservation needs, and no more.
#
# Both roles go to the group "claim-reservers". Put your service account in its
# place, and repeat the RoleBinding for each namespace that holds claims.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: claim-reserver
rules:
  - apiGroups: [resource.k8s.io]
    resources: [resourceclaims]
    verbs: [get]
  - apiGroups: [resource.k8s.io]
    resources: [resourceclaims/status]
    verbs: [patch]
---
# A RoleBinding, because it decides whose claims can be reserved. It lands in the
# namespace that you give kubectl.
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: claim-reserver
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: claim-reserver
subjects:
  - apiGroup: rbac.authorization.k8s.io
    kind: Group
    name: claim-reservers
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: claim-binder
rules:
  - apiGroups: [resource.k8s.io]
    resources: [resourceclaims/binding]
    verbs: [patch]
---
# A ClusterRoleBinding, because the server checks resourceclaims/binding with no
# namespace and no name. It allows nothing by itself.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: claim-binder
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: claim-binder
subjects:
  - apiGroup: rbac.authorization.k8s.io
    kind: Group
    name: claim-reservers
