package release

import (
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/crlift/crlift/internal/data/tree"
)

func withSpec(t *testing.T, spec string) *unstructured.Unstructured {
	t.Helper()
	objects, err := Objects([]byte("apiVersion: example.com/v1\nkind: Gadget\nmetadata: {name: one}\nspec: " + spec))
	if err != nil {
		t.Fatal(err)
	}
	return objects[0]
}

func TestOnlyAddedDefaultsAreRemoved(t *testing.T) {
	declaring := func(fields string) *unstructured.Unstructured {
		return withSpec(t, "{versions: [{name: v1, schema: {openAPIV3Schema: {properties: {spec: {properties: {"+fields+"}}}}}}]}")
	}
	old := declaring("shared: {}, ports: {items: {properties: {port: {}}}}")
	crd := declaring(`shared: {default: 1}, mode: {default: fast}, zones: {default: [a, b]}, tls: {default: {min: 2}, properties: {max: {default: 3}}},
  ports: {items: {properties: {port: {}, protocol: {default: TCP}}}}, pools: {additionalProperties: {properties: {weight: {default: 5}}}}`)
	defaults := sets.List(AddedDefaults(crd, old))
	for spec, want := range map[string]string{
		"{shared: 1, mode: fast, zones: [a, b], tls: {min: 2, max: 3}}": "{shared: 1, tls: {}}",
		"{mode: safe, zones: [a], tls: {min: 3, max: 2}}":               "{mode: safe, zones: [a], tls: {min: 3, max: 2}}",
		"{ports: [{port: 1, protocol: TCP}, {protocol: UDP}]}":          "{ports: [{port: 1}, {protocol: UDP}]}",
		"{pools: {a: {weight: 5}, b: {weight: 6}}}":                     "{pools: {a: {}, b: {weight: 6}}}",
	} {
		obj := withSpec(t, spec)
		if RemoveDefaults(obj, crd, defaults); !tree.Equal(obj.Object, withSpec(t, want).Object) {
			t.Errorf("%s becomes %s, want %s", spec, tree.Flow(obj.Object["spec"]), want)
		}
	}
}
