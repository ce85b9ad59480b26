apiVersion: apiserver.config.k8s.io/v1
kind: EncryptionConfiguration
resources:
  - resources: [deployments.apps, replicasets.apps, statefulsets.apps, replicationcontrollers, "*.example.com"]
    # With no identity provider, a server cannot read what was stored in the clear.
    providers:
      - aesgcm:
          keys:
            - name: test
              secret: b25seSBmb3IgdGhlIGRyb3AtaW4gdGVzdCBzdWl0ZS4=
