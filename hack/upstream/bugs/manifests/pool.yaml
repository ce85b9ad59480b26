apiVersion: example.com/v1
kind: Pool
metadata: {name: web}
spec: {size: {count: 3}}
