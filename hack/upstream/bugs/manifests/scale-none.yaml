apiVersion: autoscaling/v1
kind: Scale
metadata: {name: web}
