package patches

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/crlift/crlift/gen"
	"github.com/crlift/crlift/internal/data/tree"
	"github.com/crlift/crlift/patches/internal/convert"
	"github.com/crlift/crlift/schemas"
)

func TestCheckConversion(t *testing.T) {
	if _, findings := CheckConversion([]byte(readText("testdata/gadgets.conversion.yaml")), Options{}, gadgetCRD()); len(findings) > 0 {
		t.Errorf("a good file:\n%v", findings)
	}
	example := func(text string) []byte {
		return gadgetConversion("steps: [{from: v1beta1, to: v1}, {from: v1alpha1, to: v1beta1, fields: [{from: /spec/count, to: /spec/size, up: self / 2}], examples: [{name: x, " + text + "}]}]")
	}
	for _, c := range []struct {
		file []byte
		want string
	}{
		{gadgetConversion("step: []"), `error[unknown-key]: unknown key "step"`},
		{[]byte("kind: PatchSet"), "not a Conversion"},
		{gadgetConversion("steps: [{from: v1alpha1, to: v1}, {from: v1beta1, to: v1}, {from: v1alpha1, to: v1beta1}]"), "error[bad-chain]: v1alpha1 and v1beta1 are linked already"},
		{gadgetConversion("steps: [{from: v1alpha1, to: v1}, {from: v1beta1, to: v1}, {from: v1, to: v2}]"), "warning[wrong-crd]: the CRD has no version v2"},
		{gadgetRules("{from: /spec/sise, to: /spec/scale/cpu}"), "did you mean /spec/size?"},
		{gadgetRules("{from: /metadata/name, to: /spec/zone}"), "a conversion cannot change /metadata/name"},
		{gadgetRules("{from: /spec/legacy, to: /metadata/annotations/crlift.dev~1version}"), "belongs to crlift"},
		{gadgetRules("{from: /spec/routes/0/path, to: /spec/zone}"), "/spec/routes is a list"},
		{gadgetRules("{from: /spec/routes/*/path, to: /spec/zone}"), "differ in their number of * steps"},
		{gadgetRules("{from: /spec/env/*, to: /spec/ports/*/name}"), "is a list, and the other a map"},
		{gadgetRules("{from: /spec/mode, to: /spec/zone}, {from: /spec/legacy, to: /spec/zone}"), "another rule names /spec/zone"},
		{gadgetRules("{from: /spec/routes, to: /spec/routes, up: self}, {from: /spec/routes/*/path, to: /spec/ports/*/name}"), "which another rule computes"},
		{gadgetRules("{from: /spec/mode, to: /spec/mode, up: self, format: yaml}"), "a rule has one way to change a value"},
		{gadgetRules("{from: /spec/mode, to: /spec/mode, format: yaml}"), "format needs a string on one side"},
		{gadgetRules("{from: /spec/env, to: /spec/env, keyedBy: nam}"), "did you mean name?"},
		{gadgetRules("{from: /spec/mode, to: /spec/mode, func: f}"), "error[unknown-func]"},
		{gadgetRules("{from: /spec/mode, to: /spec/mode, up: self +}"), "error[bad-cel]"},
		{gadgetRules("{from: /spec/mode, to: /spec/mode, down: object.spec.legacy}"), "/spec/legacy is not a field of Gadget v1"},
		{gadgetRules("{from: /spec/mode, to: /spec/mode, values: {fast: FAST}}"), `error[invalid-result]: /spec/mode of Gadget v1 cannot be "FAST"`},
		{gadgetRules("{from: /spec/size, to: /spec/zone, up: self + 1}"), "error[entry-fails]: the rule fails on every value of /spec/size"},
		{gadgetRules("{from: /spec/size, to: /spec/scale/cpu, up: 100 / self}"), "warning[may-fail]: the rule fails where /spec/size of v1beta1 is 0"},
		{gadgetRules("{from: /spec/size, to: /spec/scale/replicas, up: self + 101}"), "error[invalid-result]: /spec/size of v1beta1 is never valid in v1"},
		{gadgetRules("{from: /spec/size, to: /spec/scale/replicas, up: self + 1}, {from: /spec/mode, to: /spec/mode, up: optional.none()}"), "warning[invalid-result]: /spec/size of v1beta1 can be invalid in v1"},
		{gadgetRules(""), "\n  /spec/size\n"},
		{example("before: {spec: {count: 4}}, after: {spec: {size: 1}}"), `example "x" gives another result in v1beta1`},
		{example("before: {spec: {count: 4}}, after: {spec: {size: 2}}"), `example "x" gives another result in v1alpha1`},
		{example("before: {count: 4}, after: {}"), "sets count, which v1alpha1 does not declare"},
	} {
		if _, findings := CheckConversion(c.file, Options{}, gadgetCRD()); !strings.Contains(findings.Error(), c.want) {
			t.Errorf("%s\nlacks %q:\n%v", c.file, c.want, findings)
		}
	}
}

func TestAConversionWithoutSteps(t *testing.T) {
	conversion := must(LoadConversion(gadgetConversion("{}"), Options{}, gadgetCRD()))
	got := must(conversion.Convert(gadget("v1", "spec: {routes: [{path: a}], zone: z}"), "v1beta1"))
	if wantContent(t, got.Object, gadget("v1beta1", "spec: {routes: [{path: a}]}")); conversion.HasSteps() || !slices.Equal(got.Preserved, []string{"/spec/zone"}) {
		t.Errorf("got %+v", got)
	}
}

func TestConvertManifest(t *testing.T) {
	for _, c := range []struct{ from, before, to, after, err string }{
		{from: "v1beta1", before: "spec: {listeners: [{name: a, idleSeconds: 1}], limits: {}}", to: "v1", after: "spec: {ports: [{name: a, idleMs: 1000}]}"},
		{from: "v1beta1", before: "spec: {config: 'a:  1'}", to: "v1", after: "spec: {config: {a: 1}}"},
		{from: "v1", before: "spec: {ports: [{name: a, protocol: TCP}]}", to: "v1beta1", after: "spec: {listeners: [{name: a}]}"},
		{from: "v1", before: "spec: {ports: [{name: a, protocol: UDP}]}", to: "v1beta1", err: `v1beta1 cannot hold /spec/ports/0/protocol ("UDP")`},
		{from: "v1beta1", before: "spec: {config: '['}", to: "v1", err: "/spec/config of v1beta1 cannot be converted"},
		{from: "v1beta1", before: "spec: {sise: 1}", to: "v1", err: "/spec/sise"},
	} {
		switch got := gadgets().ConvertManifest(gadget(c.from, c.before), c.to); {
		case got.Err != nil && c.err != "" && strings.Contains(got.Err.Error(), c.err):
		case got.Err != nil || c.err != "" || !tree.Equal(got.Manifest, gadget(c.to, c.after)):
			t.Errorf("%s gives %s, %v", c.before, tree.JSON(got.Manifest), got.Err)
		}
	}
}

func TestAManifestMayUseEitherOfTwoJoinedFields(t *testing.T) {
	conversion := must(LoadConversion(gadgetRules(`{from: /spec/limits/cpu, to: /spec/scale/cpu, up: self, down: self}, `+
		`{from: /spec/size, to: /spec/scale/cpu, up: 'object.spec.?limits.?cpu.orValue(self)', down: optional.none()}`), Options{}, gadgetCRD()))
	if got := conversion.ConvertManifest(gadget("v1beta1", "spec: {size: 1}"), "v1"); !tree.Equal(got.Manifest, gadget("v1", "spec: {scale: {cpu: 1}}")) {
		t.Errorf("got %s, %v", tree.JSON(got.Manifest), got.Err)
	}
	if got := conversion.ConvertManifest(gadget("v1beta1", "spec: {size: 1, limits: {cpu: 2}}"), "v1"); got.Err == nil {
		t.Errorf("the size was dropped: %s", tree.JSON(got.Manifest))
	}
}

// randomRules returns rules between v1beta1 and v1 that may make no sense at all.
func randomRules(random *rand.Rand) []byte {
	pick := func(items ...string) string { return items[random.IntN(len(items))] }
	var rules []string
	for range random.IntN(6) {
		from := pick("/spec", "/spec/size", "/spec/mode", "/spec/config", "/spec/limits", "/spec/limits/cpu", "/spec/env", "/spec/listeners", "/spec/routes", "/status", "/metadata/annotations/a")
		to := pick("/spec", "/spec/scale", "/spec/scale/cpu", "/spec/zone", "/spec/policy", "/spec/config", "/spec/config/a/b", "/spec/env", "/spec/ports", "/spec/routes", "/metadata/labels/a")
		if random.IntN(3) == 0 {
			from = pick("/spec/env/*", "/spec/listeners/*", "/spec/listeners/*/name", "/spec/listeners/*/note", "/spec/routes/*/path")
			to = pick("/spec/config/*", "/spec/config/*/a", "/spec/env/*/name", "/spec/ports/*", "/spec/ports/*/protocol", "/spec/routes/*/path")
		}
		how := pick("", "", "", ", keyedBy: name", ", format: yaml", ", up: optional.none()", ", down: string(self)", ", up: self + self, down: self",
			", up: self.reverse()", ", down: self + self", ", up: object.spec", ", values: {fast: a, safe: a}")
		rules = append(rules, fmt.Sprintf("{from: '%s', to: '%s'%s}", from, to, how))
	}
	return gadgetRules(strings.Join(rules, ", "))
}

// thin removes some fields, as server-side apply does, and swaps some items.
func thin(value any, random *rand.Rand) {
	switch v := value.(type) {
	case map[string]any:
		for _, name := range tree.Keys(v) {
			if thin(v[name], random); random.IntN(6) == 0 {
				delete(v, name)
			}
		}
	case []any:
		random.Shuffle(len(v), func(i, j int) { v[i], v[j] = v[j], v[i] })
		for _, item := range v {
			thin(item, random)
		}
	}
}

func TestNothingIsLostWhateverTheRules(t *testing.T) {
	versions, loaded := gadgetCRD().Versions(), 0
	var objects []map[string]any
	for seed := range uint64(120) {
		objects = append(objects, must(gen.Random(must(gadgetCRD().Version(versions[seed%3])), seed)))
	}
	for seed := range uint64(400) {
		random, conversion := rand.New(rand.NewPCG(seed, 0)), gadgets()
		if seed%8 != 0 {
			// Even rules that the check refuses must lose nothing.
			file, _ := Options{}.readConversion(randomRules(random), []*schemas.CRD{gadgetCRD()})
			if conversion = (&Conversion{file}); file.Converter == nil {
				continue
			}
		}
		loaded++
		for range 20 {
			object := tree.CopyObject(objects[random.IntN(len(objects))])
			for range 3 {
				thin(object["spec"], random)
				home, _ := conversion.file.Converter.VersionOf(object)
				before, via := tree.CopyObject(object), versions[random.IntN(3)]
				there := must(conversion.Convert(object, via))
				if again := must(conversion.Convert(object, via)); !tree.Equal(there.Object, again.Object) || !tree.Equal(object, before) || len(there.Warnings) > 0 {
					t.Fatalf("seed %d: converting %s is not repeatable: %v", seed, tree.JSON(before), there.Warnings)
				}
				// The server prunes what a conversion returns.
				must(gadgetCRD().Version(via)).Prune(there.Object)
				back := must(conversion.Convert(there.Object, home)).Object
				if !tree.Equal(convert.WithoutAnnotation(back), convert.WithoutAnnotation(object)) {
					t.Fatalf("seed %d: %s\nbefore %s\nthere  %s\nback   %s", seed, tree.JSON(conversion.Object()["spec"]), tree.JSON(object), tree.JSON(there.Object), tree.JSON(back))
				}
				// The next round edits the object in that version.
				object = there.Object
			}
		}
	}
	if loaded < 100 {
		t.Errorf("only %d sets of rules were tried", loaded)
	}
}

func FuzzCheckConversion(f *testing.F) {
	f.Add([]byte(readText("testdata/gadgets.conversion.yaml")))
	for seed := range uint64(10) {
		f.Add(randomRules(rand.New(rand.NewPCG(seed, 1))))
	}
	object := gadget("v1beta1", "spec: {size: 1, config: 'a: 1', env: {a: b}, listeners: [{name: a, note: b}]}")
	f.Fuzz(func(t *testing.T, file []byte) {
		conversion, err := LoadConversion(file, Options{}, gadgetCRD())
		if err != nil {
			if slices.ContainsFunc(err.(Findings), func(f Finding) bool { return f.Line < 1 || f.Fix == "" }) { //nolint:errorlint // documented
				t.Fatalf("a finding lacks its place or its fix:\n%v", err)
			}
			return
		}
		wantContent(t, must(conversion.Convert(must(conversion.Convert(object, "v1")).Object, "v1beta1")).Object, object)
	})
}

func FuzzPreservedAnnotation(f *testing.F) {
	original := gadget("v1", "spec: {zone: z, env: [{name: b, value: x}, {name: c}, {name: a, value: x}], ports: [{name: a, idleMs: 1500}], routes: [{path: a}]}")
	view := must(gadgets().Convert(original, "v1beta1")).Object
	f.Add(preservedIn(view))
	f.Add(preservedIn(must(gadgets().Convert(original, "v1alpha1")).Object))
	f.Add(preservedIn(must(gadgets().Convert(gadget("v1", "spec: {zone: "+strings.Repeat("z", 40_000)+"}"), "v1beta1")).Object))
	f.Add(`{"format":1,"versions":{"v1":{"fields":{"spec":{"fields":{"routes":{"items":[{"id":"x","traits":"AAAAAAAA","at":0,"delta":{"fields":{"extra":{"value":[1]}}}}]}}}}}}}`)
	f.Fuzz(func(t *testing.T, text string) {
		object := annotated(view, text)
		there := must(gadgets().Convert(object, "v1"))
		if there.Object["kind"] != "Gadget" || there.Object["apiVersion"] != "example.com/v1" {
			t.Fatalf("got %s", tree.JSON(there.Object))
		}
		// Whatever the annotation brings to v1, this version's own fields stay.
		if back := must(gadgets().Convert(there.Object, "v1beta1")); !back.Incomplete {
			wantContent(t, back.Object, convert.WithoutAnnotation(view))
		}
		_, _, _ = gadgets().AdmitWrite(object, nil)
		_, _, _ = gadgets().AdmitWrite(view, object)
	})
}
