package schemas

import (
	"fmt"
	"reflect"
	"strings"
	"testing"
)

// gadgetCRD returns a CRD whose spec has the given properties.
func gadgetCRD(properties string) string {
	return `{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: gadgets.example.com},
  spec: {group: example.com, names: {kind: Gadget, plural: gadgets}, scope: Cluster, versions: [{name: v1, served: true, storage: true,
  schema: {openAPIV3Schema: {type: object, properties: {spec: {type: object, properties: {` + properties + `}}}}}}]}}`
}

func gadgetVersion(t *testing.T, properties string) *Version {
	t.Helper()
	crds, err := LoadCRDs([]byte(gadgetCRD(properties)))
	if err != nil {
		t.Fatal(err)
	}
	version, err := crds[0].Version("v1")
	if err != nil {
		t.Fatal(err)
	}
	return version
}

func gadget(t *testing.T, spec string) map[string]any {
	t.Helper()
	docs, err := Documents([]byte("{apiVersion: example.com/v1, kind: Gadget, metadata: {name: g}, spec: {" + spec + "}}"))
	if err != nil {
		t.Fatal(err)
	}
	return docs[0].Value.(map[string]any)
}

func TestDefaultReachesEveryKindOfPlace(t *testing.T) {
	version := gadgetVersion(t, `plain: {type: object, properties: {a: {type: integer}}},
  made: {type: object, default: {}, properties: {a: {type: integer, default: 1}}},
  list: {type: array, items: {type: object, properties: {a: {type: integer, default: 2}, b: {type: integer}}}},
  map: {type: object, additionalProperties: {type: integer, default: 3}},
  nulled: {type: integer, default: 4}, nullable: {type: integer, default: 5, nullable: true}`)
	got := gadget(t, `plain: {}, list: [{b: 0}], map: {k: null}, nulled: null, nullable: null`)
	want := gadget(t, `plain: {}, made: {a: 1}, list: [{a: 2, b: 0}], map: {k: 3}, nulled: 4, nullable: null`)
	if version.Default(got); !reflect.DeepEqual(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestLoadCRDs(t *testing.T) {
	crd := gadgetCRD("description: {type: string}")
	for text, want := range map[string]string{
		"kind: Namespace\n---\n" + crd + "\n---\nkind: Service\n": "",
		"{apiVersion: v1, kind: List, items: [" + crd + "]}":      "",
		"kind: Namespace": "holds no CustomResourceDefinition",
		strings.Replace(crd, "k8s.io/v1", "k8s.io/v1beta1", 1):     "only apiextensions.k8s.io/v1",
		strings.Replace(crd, "storage: true", "storage: false", 1): "no version with storage",
		crd + strings.Repeat(" ", maxCRDFile):                      "16 MiB",
	} {
		crds, err := LoadCRDs([]byte(text))
		if want != "" {
			if err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("error %v, want %s", err, want)
			}
			continue
		}
		if err != nil {
			t.Fatal(err)
		}
		version, err := crds[0].Version("v1")
		if err != nil || len(version.Prune(gadget(t, "description: kept"))) > 0 {
			t.Errorf("a field called description is not kept: %v", err)
		}
	}
}

func TestServedVersionsAndConversion(t *testing.T) {
	for conversion, want := range map[string]bool{"": false, "conversion: {strategy: None},": false, "conversion: {strategy: Webhook},": true} {
		crds, err := LoadCRDs([]byte(strings.Replace(gadgetCRD(""), "versions: [", conversion+" versions: [{name: v2, served: true}, {name: v0, served: false}, ", 1)))
		if err != nil {
			t.Fatal(err)
		}
		if served, got := fmt.Sprint(crds[0].ServedVersions()), crds[0].HasConversionWebhook(); served != "[v2 v1]" || got != want {
			t.Errorf("%q: serves %s, has a conversion webhook: %t", conversion, served, got)
		}
	}
}

func TestPruneAndDefault(t *testing.T) {
	version := gadgetVersion(t, `size: {type: integer, default: 1}, note: {type: string}, open: {type: object, x-kubernetes-preserve-unknown-fields: true}`)
	object := gadget(t, `size: null, note: null, typo: 1, open: {a: 1}`)
	pruned := version.Prune(object)
	version.Default(object)
	if want := gadget(t, `size: 1, open: {a: 1}`); !reflect.DeepEqual(object, want) || fmt.Sprint(pruned) != "[spec.typo]" {
		t.Errorf("got %v after pruning %v", object, pruned)
	}
}

func TestValidate(t *testing.T) {
	version := gadgetVersion(t, `size: {type: integer, maximum: 5}, tags: {type: array, items: {type: string}, x-kubernetes-list-type: set},
		id: {type: string, x-kubernetes-validations: [{rule: self == oldSelf, message: immutable}, {rule: "self != 'x'", message: not x}]}`)
	for _, tc := range []struct{ old, spec, want string }{
		{spec: `size: 5, id: a`},
		{spec: `size: 6`, want: "spec.size"},
		{spec: `tags: [a, a]`, want: "Duplicate"},
		{spec: `id: x`, want: "not x"},
		{old: `id: a`, spec: `id: b`, want: "immutable"},
		{old: `size: 6, id: x`, spec: `size: 6, id: x, tags: []`},
		{old: `size: 6`, spec: `size: 7`, want: "spec.size"},
	} {
		var old map[string]any
		if tc.old != "" {
			old = gadget(t, tc.old)
		}
		object := gadget(t, tc.spec)
		errs := version.Validate(object, old)
		if (len(errs) == 0) != (tc.want == "") || !strings.Contains(fmt.Sprint(errs), tc.want) || !reflect.DeepEqual(object, gadget(t, tc.spec)) {
			t.Errorf("%+v: %v, and the object is now %v", tc, errs, object)
		}
	}
}

func TestBreaking(t *testing.T) {
	for _, tc := range []struct{ previous, next, want string }{
		{`a: {type: integer, maximum: 1}`, `a: {type: number, maximum: 2}, b: {type: string}`, ``},
		{`a: {type: string}`, `a: {x-kubernetes-int-or-string: true}`, ``},
		{`a: {type: object, properties: {b: {type: string}}}`, `a: {type: object, x-kubernetes-preserve-unknown-fields: true}`, ``},
		{`a: {type: object}`, `a: {type: object, required: [b], properties: {b: {type: string, default: x}}}`, ``},
		{`a: {type: array, items: {type: object, properties: {b/c: {type: string}}}}`, `a: {type: array, items: {type: object}}`, `dropped /spec/a/*/b~1c`},
		{`a: {type: object, x-kubernetes-preserve-unknown-fields: true}`, `a: {type: object}`, `dropped /spec/a/*`},
		{`a: {type: number}`, `a: {type: integer}`, `retyped /spec/a`},
		{`a: {type: string, enum: [p, q]}`, `a: {type: string, enum: [p, r]}`, `narrowed /spec/a`},
		{`a: {type: integer, minimum: 1}`, `a: {type: integer, minimum: 1, exclusiveMinimum: true}`, `narrowed /spec/a`},
		{`a: {type: string}`, `a: {type: string, maxLength: 3}`, `narrowed /spec/a`},
		{`a: {type: object}`, `a: {type: object, required: [b], properties: {b: {type: string}}}`, `required /spec/a/b`},
	} {
		var got []string
		for _, change := range Breaking(gadgetVersion(t, tc.previous), gadgetVersion(t, tc.next)) {
			got = append(got, fmt.Sprint(change.Kind, " ", change.Path))
		}
		if strings.Join(got, ", ") != tc.want {
			t.Errorf("%s to %s: %q, want %q", tc.previous, tc.next, got, tc.want)
		}
	}
}
