copy:
- from: &package staging/src/k8s.io/apimachinery/pkg/util/managedfields/scalefieldmanager
  to: *package
  files: [doc.go, fieldmanager.go, attempt.go, tracker.go, scale.go, count.go, fixtures_test.go, attempt_test.go]
