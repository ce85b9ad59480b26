apiVersion: apps/v1
kind: Deployment
metadata: {name: nowhere}
spec:
  replicas: 0
  selector: {matchLabels: {app: nowhere}}
  template:
    metadata: {labels: {app: nowhere}}
    spec:
      nodeSelector: {no-such-label: "true"}
      containers: [{name: nowhere, image: registry.k8s.io/pause}]
