copy:
- from: &package staging/src/k8s.io/apimachinery/pkg/util/managedfields/scalefieldmanager
  to: *package
  files: [parent.go, apply.go, branch.go, otherversions.go, unstructuredcount.go, parent_test.go, otherversions_test.go]
