apiVersion: demo.example.com/v1
kind: WebApp
metadata:
  name: shop
spec:
  image: nginx
  replicas: 2
