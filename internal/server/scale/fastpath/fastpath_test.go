package fastpath

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	autoscalingv1 "k8s.io/api/autoscaling/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/managedfields"
	"k8s.io/apimachinery/pkg/util/managedfields/scalefieldmanager"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/utils/ptr"
)

// TestTheFastPathStoresTheSameBytes plays random histories, and makes every write to /scale twice: with
// the reference Parent and through the fast path. The clock is fake, so timestamps are compared too.
func TestTheFastPathStoresTheSameBytes(t *testing.T) {
	for _, path := range []string{"", "spec.replicas", "spec.deep.replicas", "spec.atomic.replicas", "spec.free.a.replicas", "spec.<odd>"} {
		t.Run("count at "+path, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				fast, err := newFastPath(newParent(t, poolSchema, path))
				require.NoError(t, err)
				h := history{t: t, fastPath: fast}
				for seed := range uint64(12) {
					h.play(seed)
				}
				assert.Greater(t, h.light, 40, "too few writes had a light parent to prove anything")
				assert.Greater(t, h.full, 15, "too few writes needed the real parent to prove anything")
			})
		})
	}
}

type history struct {
	*fastPath
	*rand.Rand
	t *testing.T
	// light and full count the writes by the parent that their last attempt was given.
	light, full int
}

func (h *history) play(seed uint64) {
	h.Rand = rand.New(rand.NewPCG(seed, 0))
	live, err := h.whole.Creater.New(h.whole.Kind)
	require.NoError(h.t, err)
	live = h.applyMain(live, h.whole.Kind.Version)
	metadataOf(live).SetUID("uid")
	if h.IntN(4) == 0 {
		for range maxUpdateManagers - 3 + h.IntN(4) {
			live = h.addLabel(live)
		}
	}
	for step := range 25 {
		time.Sleep(time.Duration(h.IntN(2)) * time.Second)
		if h.IntN(3) == 0 {
			live = h.disturb(live)
		} else {
			live = h.scale(live, fmt.Sprintf("seed %d, step %d", seed, step))
		}
	}
}

func (h *history) manager() string {
	return []string{"gitops", "hpa", "kubectl", "ops"}[h.IntN(4)]
}

// spec returns a manifest's spec, more often with a replica count than without.
func (h *history) spec() string {
	fields := fmt.Sprintf("minReadySeconds: %d, template: {metadata: {labels: {k%d: v}}}", 1+h.IntN(2), h.IntN(3))
	if h.IntN(4) == 0 {
		return "{" + fields + "}"
	}
	path := h.whole.Count.Path()[1:]
	return fmt.Sprintf("{%s, %s: %d%s", fields, strings.Join(path, ": {"), h.IntN(3), strings.Repeat("}", len(path)))
}

func (h *history) applyMain(live runtime.Object, version string) runtime.Object {
	kind := h.whole.Kind.GroupKind().WithVersion(version)
	next, err := mainResource(h.t, h.whole, kind).Apply(live, manifest(h.t, kind, h.spec()), h.manager(), true)
	require.NoError(h.t, err)
	return next
}

func (h *history) addLabel(live runtime.Object) runtime.Object {
	next, name := live.DeepCopyObject(), fmt.Sprint("labeller-", h.Int())
	labels := map[string]string{name: "yes"}
	maps.Copy(labels, metadataOf(live).GetLabels())
	metadataOf(next).SetLabels(labels)
	next, err := mainResource(h.t, h.whole, h.whole.Kind).Update(live, next, name)
	require.NoError(h.t, err)
	return next
}

// disturb makes a write that is not to /scale.
func (h *history) disturb(live runtime.Object) runtime.Object {
	next := live.DeepCopyObject()
	switch h.IntN(16) {
	case 0:
		setEntries(next, nil)
	case 1:
		metadataOf(next).SetAnnotations(map[string]string{corev1.LastAppliedConfigAnnotation: encode(manifest(h.t, h.whole.Kind, h.spec()))})
	case 2:
		// This is what happens when a CRD moves its count: an entry of /scale holds other fields.
		if entries := entriesOf(next); len(entries) > 0 {
			entries[h.IntN(len(entries))].Subresource = scalefieldmanager.Subresource
			setEntries(next, entries)
		}
	case 3, 4, 5:
		return h.addLabel(live)
	case 6, 7:
		return h.applyMain(live, map[string]string{"apps": "v1beta2", "example.com": "v2"}[h.whole.Kind.Group])
	default:
		return h.applyMain(live, h.whole.Kind.Version)
	}
	return next
}

var scaleKind = &scalefieldmanager.Scale{
	Kind: autoscalingv1.SchemeGroupVersion.WithKind("Scale"), Hub: autoscalingv1.SchemeGroupVersion, Convertor: scheme.Scheme,
	Count: scalefieldmanager.NewTypedCount(func(s *autoscalingv1.Scale) *int32 { return &s.Spec.Replicas }, "spec", "replicas"),
}

// drawWrite returns a description of a write to /scale, and what its request handler does with a FieldManager.
func (h *history) drawWrite() (string, func(*managedfields.FieldManager) (runtime.Object, error)) {
	manager, replicas, force, admitted := h.manager(), h.Int32N(3), h.IntN(2) == 0, h.Int32N(12)
	applied := []string{"{}", "{replicas: %d}", "{replicas: %d}", "{replicas: %d}", "", "", "", ""}[h.IntN(8)]
	applied = strings.ReplaceAll(applied, "%d", fmt.Sprint(replicas))

	return fmt.Sprintf("%s writes %d (apply %q, force %t, admission %d)", manager, replicas, applied, force, admitted),
		func(fieldManager *managedfields.FieldManager) (runtime.Object, error) {
			if applied != "" {
				return fieldManager.Apply(&autoscalingv1.Scale{}, manifest(h.t, scaleKind.Kind, applied), manager, force)
			}
			result := &autoscalingv1.Scale{Spec: autoscalingv1.ScaleSpec{Replicas: replicas}}
			_, err := fieldManager.Update(&autoscalingv1.Scale{}, result, manager)
			if admitted < 3 {
				result.Spec.Replicas = admitted
			}
			return result, err
		}
}

func (h *history) replicas(parent runtime.Object) (int32, error) {
	replicas, err := h.whole.Count.Get(parent)
	return ptr.Deref(replicas, 0), err
}

func (h *history) scale(live runtime.Object, where string) runtime.Object {
	description, handle := h.drawWrite()
	before := encode(live)
	where = fmt.Sprintf("%s: %s on %s", where, description, before)
	try := func(live runtime.Object, tracker scalefieldmanager.Tracker) (runtime.Object, error) {
		attempt := scalefieldmanager.NewAttempt(live, scalefieldmanager.AttemptOptions{Scale: scaleKind, Tracker: tracker, Replicas: h.replicas})
		result, err := handle(scalefieldmanager.NewFieldManager(func() *scalefieldmanager.Attempt { return attempt }))
		if err != nil {
			return nil, err
		}
		return attempt.Finish(result)
	}

	want, wantErr := try(live, h.whole)
	r, wasLight := &request{fastPath: h.fastPath}, false
	got, gotErr := r.run(live, func(shown runtime.Object) (runtime.Object, error) {
		wasLight = shown != live
		return try(shown, r)
	})
	if wasLight {
		h.light++
	} else {
		h.full++
	}

	require.Equal(h.t, before, encode(live), "the live object was mutated: %s", where)
	if wantErr != nil {
		require.EqualError(h.t, gotErr, wantErr.Error(), where)
		return live
	}
	require.NoError(h.t, gotErr, where)
	require.Equal(h.t, encode(want), encode(got), where)
	return got
}
