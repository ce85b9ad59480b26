apiVersion: autoscaling/v1
kind: Scale
metadata: {name: web}
spec: {replicas: "2"}
