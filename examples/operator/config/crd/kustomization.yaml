resources:
  - bases/demo.example.com_webapps.yaml
