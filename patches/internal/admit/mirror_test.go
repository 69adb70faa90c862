package admit

import (
	"math/rand/v2"
	"testing"

	"github.com/crlift/crlift/internal/data/tree"
	"github.com/crlift/crlift/patches/internal/edit"
	"github.com/crlift/crlift/patches/internal/engine"
	"github.com/crlift/crlift/schemas"
)

func TestAMirrorEqualsAFreshCopy(t *testing.T) {
	crds, err := schemas.LoadCRDs([]byte(`{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: ws.example.com},
  spec: {group: example.com, names: {kind: W, plural: ws}, scope: Cluster, versions: [{name: v1, served: true, storage: true,
  schema: {openAPIV3Schema: {type: object, properties: {spec: {type: object, default: {}, properties: {
    a: {type: object, default: {}, properties: {a: {type: integer, default: 7}, b: {type: object, properties: {a: {type: integer, default: 8}}}}},
    b: {type: array, items: {type: object, properties: {a: {type: integer, default: 9}}}}}}}}}}]}}`))
	if err != nil {
		t.Fatal(err)
	}
	version, err := crds[0].Version("v1")
	if err != nil {
		t.Fatal(err)
	}
	s := &Set{Set: &engine.Set{Schema: version, Scope: engine.Spec.Including(tree.Pointer{"metadata", "labels", "a"})}}
	random := rand.New(rand.NewPCG(1, 1))
	place := func() tree.Pointer {
		p := []tree.Pointer{{"spec"}, {"spec"}, {"spec"}, {"metadata", "labels", "a"}, {"metadata", "labels", "b"}}[random.IntN(5)]
		for n := random.IntN(4); n > 0 && p[0] == "spec"; n-- {
			p = p.Join([]string{"a", "b", "0"}[random.IntN(3)])
		}
		return p
	}
	values := []any{nil, int64(1), map[string]any{}, map[string]any{"b": map[string]any{}}, []any{map[string]any{}, map[string]any{"a": int64(2)}}}
	for range 300 {
		doc := edit.New(map[string]any{}, version.Structural())
		m := newMirror(doc, doc.Root, s.writable)
		for range 20 {
			before := tree.CopyObject(m.content)
			// An edit that fails may have changed something too.
			for range 1 + random.IntN(3) {
				if random.IntN(4) == 0 {
					doc.Delete(place())
				} else {
					_ = doc.Set(place(), tree.Copy(values[random.IntN(len(values))]))
				}
			}
			places, _ := m.catchUp()
			for _, p := range places {
				tree.Put(before, p, tree.At(m.content, p))
			}
			if want := s.writable(doc.Root); !tree.Equal(m.content, want) || !tree.Equal(before, want) {
				t.Fatalf("the mirror has %v, and renewed %v; want %v", m.content, places, want)
			}
		}
	}
}
