apiVersion: v1
kind: Pod
metadata: {name: app}
spec:
  schedulingGates: [{name: example.com/never}]
  containers: [{name: app, image: "a:1"}]
