package plugin

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/truescale/truescale/test/integration/scaling/fixture"
)

func TestTemplates(t *testing.T) {
	sh := newShell(t)
	sh.Apply(idle("web", 7))
	sh.write("owner.tmpl", "{{range .items}}{{range .owners}}{{.manager}}{{end}}{{end}}")
	for line, want := range map[string]string{
		"owners deploy/web -o jsonpath={.items[0].replicas}":                      "7",
		"owners deploy/web -o jsonpath --template {.items[*].name}{.missing}":     "web",
		"owners deploy/web -o go-template-file=owner.tmpl":                        gitops,
		"set deploy/web 3 --dry-run -o go-template={{range.items}}{{.to}}{{end}}": "3",
	} {
		assert.Equal(t, want, sh.must("replicas "+line).Stdout, line)
	}

	for _, bad := range []string{"jsonpath", "jsonpath={.items", "go-template={{end}}", "go-template-file=absent", "json=x"} {
		assert.Equal(t, 2, sh.try("replicas set deploy/web 3 -o "+bad).Code, bad)
	}
	assert.Equal(t, 7, sh.Get(fixture.Deployment, "web").Count(), "a bad template stops the write")
	failed := sh.try("replicas owners deploy/web -o jsonpath={.missing} --allow-missing-template-keys=false")
	assert.Equal(t, 1, failed.Code)
	assert.Regexp(t, `^error: .*missing is not found\.?\n$`, failed.Stdout+failed.Stderr)
}
