package bridge

import (
	"cmp"
	"encoding/json"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/crlift/crlift/patches"
	"github.com/crlift/crlift/schemas"
)

func TestATypeChangeIsJudgedByTheStoredValues(t *testing.T) {
	const (
		open    = "{type: object, x-kubernetes-preserve-unknown-fields: true"
		strs    = "{type: array, x-kubernetes-list-type: set, items: {type: string}}"
		things  = "{type: array, x-kubernetes-list-type: map, x-kubernetes-list-map-keys: [name], items: {type: object, required: [name], properties: {name: {type: string}}}}"
		untyped = "cannot read"
	)
	field := func(schema string) string { return "{type: object, properties: {f: " + schema + "}}" }
	for name, test := range map[string]struct {
		part, live, final string
		stored            []string
		// want is "" for no bridge, "bridged", or what is in the way of the bridge or the final CRD.
		want string
	}{
		"unused":           {"spec", field("{type: object}"), field("{type: string}"), []string{"{}"}, ""},
		"empty list":       {"spec", field(strs), field(things), []string{"{f: []}"}, "bridged"},
		"held":             {"spec", field(strs), field(things), []string{"{}", "{f: [a, b]}", "{f: [c]}"}, "/spec/f/* changes from string to object, and is set in g1, g2;"},
		"unused status":    {"status", field(strs), field(things), nil, "bridged"},
		"held status":      {"status", field(strs), field(things), []string{"{f: [a]}"}, "g0 (cannot read /status/f/0, which is not of type object)"},
		"rewritten status": {"status", field(strs), field(things), []string{"{f: [{name: a}]}"}, "bridged"},
		"status to string": {"status", field("{type: integer}"), field("{type: string}"), []string{"{f: 1}"}, untyped},
		"status gets keys": {"status", field("{type: array, items: {type: object}}"), field(things), []string{"{f: [{}]}"}, "lacks the list's key name"},
		"declared, fits":   {"spec", open + "}", open + ", properties: {f: {type: string}}}", []string{"{f: a}"}, ""},
		"declared, misfit": {"spec", open + "}", open + ", properties: {f: {type: string}}}", []string{"{f: true}"}, "must be of type string"},
	} {
		t.Run(name, func(t *testing.T) {
			crd := func(schema string) *unstructured.Unstructured {
				return crdWith("versions: [" + strings.Replace(versionWith("name: v1, served: true, storage: true", schema), "spec:", test.part+":", 1) + "]")
			}
			for i := range test.stored {
				test.stored[i] = test.part + ": " + test.stored[i]
			}
			live, final, stored, got := crd(test.live), crd(test.final), holding(test.stored...), ""
			if bridge, err := Between(live, final, stored); err != nil {
				got = err.Error()
			} else if bridge != nil {
				checkBridge(t, live, final, bridge)
				got = "bridged"
				for _, harm := range must(Incompatible(live, bridge, final, stored)) {
					if got = harm.String(); harm.InStatus != (test.part == "status") {
						t.Errorf("%s: InStatus is %t", harm, harm.InStatus)
					}
				}
			}
			if !strings.Contains(got, test.want) || test.want == "" && got != "" {
				t.Errorf("got %q, want %q", got, test.want)
			}
		})
	}
}

func TestAHarmNamesEachFaultAndNotTheRulesThatItHides(t *testing.T) {
	const fields = "properties: {a: {type: string}, b: {type: string}}"
	live := crdOf("{type: object, " + fields + "}")
	final := crdOf("{type: object, required: [a, b], x-kubernetes-validations: [{rule: self.a != self.b}], " + fields + "}")
	stored := holding("spec: {}")
	got := Describe(must(Incompatible(live, must(Between(live, final, stored)), final, stored)))
	if want := "1 object: g0 (refuses spec.a: Required value, spec.b: Required value)"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestABridgeKeepsWhatItDoesNotWiden(t *testing.T) {
	live := crdWith("preserveUnknownFields: true, versions: [{name: v1, served: true, storage: true}]")
	final := crdWith("preserveUnknownFields: false, versions: [" + versionWith("name: v1, served: true, storage: true", "{type: object}") + "]")
	spec := must(Between(live, final, holding())).Object["spec"].(map[string]any)
	if spec["preserveUnknownFields"] != false || spec["conversion"] != nil {
		t.Errorf("the bridge has %v", spec)
	}
}

func TestASetIsCheckedAgainstTheEndsOfABridge(t *testing.T) {
	const target = "{type: object, required: [name], properties: {name: {type: string}}}"
	live := crdOf("{type: object, properties: {target: " + target + "}}")
	final := crdOf("{type: object, properties: {targets: {type: array, items: " + target + "}}}")
	bridge := must(Between(live, final, holding()))
	if err := Mark(bridge, live, final); err != nil {
		t.Fatal(err)
	}
	definition := must(decode(bridge))
	check := func(value string) (*patches.Set, patches.Findings) {
		return Check([]byte(`{apiVersion: crlift.dev/v1alpha1, kind: PatchSet, metadata: {name: gadgets.example.com}, spec: {version: 2.0.0,
  droppedFields: [/spec/target], patches: [{semverRange: "<2.0.0", when: has(object.spec.target), jsonPatch: [
    {op: add, path: /spec/targets, valueFrom: `+string(must(json.Marshal(value)))+`}, {op: remove, path: /spec/target}]}]}}`),
			must(schemas.NewCRD(definition)), EndsOf(definition))
	}
	if set, findings := check("[object.spec.target]"); findings.HasErrors() || set.CheckDroppedFields(set.Schema()) != nil {
		t.Errorf("want a set that runs under the bridge: %v", findings)
	}
	if _, findings := check("[1]"); !findings.HasErrors() {
		t.Error("a faulty set passes")
	}

	again := cmp.Or(must(Between(bridge, final, holding())), final)
	if err := Mark(again, bridge, final); err != nil || again.GetAnnotations()[Annotation] != definition.Annotations[Annotation] {
		t.Errorf("a retry forgets the old CRD: %v", err)
	}
	if definition.Spec.Versions[0].Served = false; EndsOf(definition) != nil {
		t.Error("the record outlives an edit of the CRD")
	}
}

func TestAWebhookOutlivesAManifestUnlessAnInstallerHasSetIt(t *testing.T) {
	final := crdOf("{type: object}")
	for manager, drops := range map[string]bool{
		"kubectl-client-side-apply": true, "helm": true, "crlift-release": true,
		"kubectl-edit": false, "helm-controller": false, "before-first-apply": false, "operator": false,
	} {
		live := final.DeepCopy()
		live.Object["spec"].(map[string]any)["conversion"] = map[string]any{"strategy": "Webhook"}
		live.Object["metadata"].(map[string]any)["managedFields"] = []any{map[string]any{"manager": manager, "fieldsV1": map[string]any{
			"f:spec": map[string]any{"f:conversion": map[string]any{"f:strategy": map[string]any{}}},
		}}}
		if got := DropsWebhook(live, final); got != drops {
			t.Errorf("the webhook of %s is dropped: %t, want %t", manager, got, drops)
		}
	}
}
