# Stops the namespace "dev" at 19:00 on each working day, until 07:00 on the next one. Each hold ends by itself, so
# nothing has to run in the morning. It needs "kubectl replicas install", and on a stock server its --image.
#
# The CronJob is in a namespace of its own, because a hold suspends the CronJobs of the namespace that it stops.
apiVersion: v1
kind: Namespace
metadata: {name: off-hours}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: off-hours, namespace: off-hours}
---
apiVersion: batch/v1
kind: CronJob
metadata: {name: off-hours, namespace: off-hours}
spec:
  schedule: 0 19 * * 1-5
  timeZone: Europe/Berlin
  # A run that comes much later would stop the namespace during working hours.
  startingDeadlineSeconds: 3600
  concurrencyPolicy: Replace
  jobTemplate:
    spec:
      activeDeadlineSeconds: 3600
      template:
        spec:
          serviceAccountName: off-hours
          restartPolicy: OnFailure
          securityContext: {runAsNonRoot: true, runAsUser: 65532, seccompProfile: {type: RuntimeDefault}}
          containers:
          - name: hold
            # The plugin's image, from "make image".
            image: registry.example.com/kubectl-replicas:TAG
            command: [kubectl-replicas]
            args: [hold, --all, --namespace=dev, --replicas=0, --reason=off hours, "--until=Mon-Fri 07:00 Europe/Berlin"]
            securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
---
# A hold covers only the kinds that its author may patch and scale. Add your scalable custom resources.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: off-hours, namespace: dev}
rules:
- {apiGroups: [holds.truescale], resources: [replicaholds], verbs: [get, list, watch, create, update]}
- {apiGroups: [apps], resources: [deployments, statefulsets, replicasets], verbs: [get, list, patch]}
- {apiGroups: [apps], resources: [deployments/scale, statefulsets/scale, replicasets/scale], verbs: [get, patch]}
- {apiGroups: [""], resources: [replicationcontrollers], verbs: [get, list, patch]}
- {apiGroups: [""], resources: [replicationcontrollers/scale], verbs: [get, patch]}
- {apiGroups: [batch], resources: [cronjobs], verbs: [get, list, patch]}
# With these, the command can say what it does not stop.
- {apiGroups: [batch], resources: [jobs], verbs: [list]}
- {apiGroups: [apps], resources: [daemonsets], verbs: [list]}
- {apiGroups: [""], resources: [pods], verbs: [list]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: off-hours, namespace: dev}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: off-hours}
subjects:
- {kind: ServiceAccount, name: off-hours, namespace: off-hours}
