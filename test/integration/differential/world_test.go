package differential

import (
	"fmt"
	"net/http"
	"path"
	"slices"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/truescale/truescale/internal/conformance/workload"
	"github.com/truescale/truescale/test/integration/framework"
)

// playWorld plays the world's histories side by side, and changes its CRD between the eras.
func (b *bench) playWorld(t *testing.T, w world) {
	var players []*player
	for i := range historiesPerWorld {
		if number := w.number*historiesPerWorld + i; *onlyHistory < 0 || number == *onlyHistory {
			players = append(players, b.newPlayer(t, w.drawHistory(number)))
		}
	}
	if len(players) == 0 {
		return
	}
	for era := range players[0].steps {
		var crd definition
		if len(w.eras) > 0 {
			crd = w.eras[era]
			b.define(t, w, era)
			b.awaitCountSearch(t, w, era)
		}
		var group sync.WaitGroup
		for _, p := range players {
			group.Go(func() { p.playEra(era, crd) })
		}
		group.Wait()
	}
	for _, p := range players {
		p.finish()
	}
	if len(w.eras) > 0 {
		b.stock.Must(t, framework.Call{Method: http.MethodDelete, Path: crdPath(w.crd(0, b.conversion))})
	}
}

func crdPath(crd *apiextensionsv1.CustomResourceDefinition) string {
	return "/apis/apiextensions.k8s.io/v1/customresourcedefinitions/" + crd.Name
}

// define applies the CRD of an era through our server, and waits until both servers serve it.
func (b *bench) define(t *testing.T, w world, era int) {
	crd := w.crd(era, b.conversion)
	apply := framework.Call{Method: http.MethodPatch, Path: crdPath(crd), ContentType: framework.ApplyYAML, Body: framework.ToJSON(crd)}
	reply := b.ours.Reply(t, apply.With("fieldManager=installer"))
	require.Less(t, reply.Code, http.StatusMultipleChoices, "applying the CRD %+v: %s\n%s", w.eras[era], reply.Body, replay(w.number*historiesPerWorld))

	nothing := framework.Target{Kind: w.kind(era, w.eras[era].served()[0]), Namespace: "default", Name: "nothing"}
	table := framework.Get(path.Dir(nothing.Path())).With("fieldSelector=metadata.name=nothing").Accepting("application/json;as=Table;v=v1;g=meta.k8s.io")
	for _, server := range []*framework.Server{b.stock, b.ours} {
		framework.Eventually(t, func(c *assert.CollectT) { assert.Contains(c, server.Must(c, table), eraColumn(era)) })
	}
}

// countSearch has the replica counts that our server has converted when it searches for the count.
var countSearch = []workload.Value{"1", "2"}

func (d definition) needsCountSearch() bool {
	return d.Webhook && slices.ContainsFunc(d.Versions, func(v version) bool { return v.NoScale })
}

// awaitCountSearch gets a difference out of the way that belongs to no single request. It concerns a version
// with a conversion webhook and no scale subresource. Our server looks for the
// replica count in such a version once, in the background, by converting an object with the counts 1 and 2.
// A request can still meet the search, if a late event of the CRD makes the server build its storage again.
func (b *bench) awaitCountSearch(t *testing.T, w world, era int) {
	crd := w.eras[era]
	if !b.gates.has(scaleFieldManager) || !crd.needsCountSearch() {
		return
	}
	for _, through := range crd.served() {
		if through.NoScale {
			continue
		}
		sample := framework.Target{Kind: w.kind(era, through), Namespace: "default", Name: fmt.Sprint("sample-", w.number)}
		v, stored := &visit{crd: crd}, slot{etcd: b.etcd, key: keyOf(sample)}
		b.webhooks.visits.Store(sample.Name, v)
		require.NoError(t, stored.write(t.Context(), fmt.Appendf(nil, `{"apiVersion":"%s/%s","kind":%q,"metadata":{"name":%q,"uid":"sample"},"spec":{}}`,
			sample.Kind.Group, crd.Storage, sample.Kind.Kind, sample.Name)))
		b.ours.Reply(t, sample.Scale("sample", framework.JSON, "0"))
		framework.Await(t, "the search for the replica count", func() bool { return v.hasConverted("2") })
		require.NoError(t, stored.write(t.Context(), nil))
	}
}
