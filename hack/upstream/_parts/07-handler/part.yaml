copy:
- from: &package staging/src/k8s.io/apiserver/pkg/endpoints/handlers/scale
  to: *package
  files: [doc.go, options.go, update.go, storage.go, parentupdate.go, convert.go, patch.go, body.go, explicitzero.go, metrics.go,
    fixtures_test.go, update_test.go, patch_test.go, body_test.go]
