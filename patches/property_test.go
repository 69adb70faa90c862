package patches

import (
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	"pgregory.net/rapid"
	"sigs.k8s.io/controller-runtime/pkg/envtest"

	"github.com/crlift/crlift/internal/data/tree"
	"github.com/crlift/crlift/internal/kube/testenv"
	"github.com/crlift/crlift/patches/internal/expr"
	"github.com/crlift/crlift/schemas"
)

func TestMain(m *testing.M) {
	// Flags on the command line are parsed later, and override these.
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "400", "rapid.nofailfile": "true", "rapid.shrinktime": "5s"} {
		if err := flag.Set(name, value); err != nil {
			panic(err)
		}
	}
	os.Exit(m.Run())
}

// fieldValues holds values for each field: valid ones first, as many as it says, then invalid ones.
var fieldValues = []struct {
	name   string
	valid  int
	values []string
}{
	{"timeout", 3, []string{`5`, `10`, `null`, `0`, `"5"`}},
	{"retries", 2, []string{`3`, `60`, `101`, `1.5`}},
	{"min", 2, []string{`1`, `9007199254740993`}},
	{"max", 2, []string{`2`, `9007199254740992`}},
	{"ratio", 2, []string{`2`, `0.5`, `true`}},
	{"mode", 2, []string{`fast`, `safe`, `odd`}},
	{"note", 2, []string{`text`, `null`}},
	{"id", 2, []string{`a`, `b`}},
	{"size", 2, []string{`1`, `3`}},
	{"scale", 3, []string{`{}`, `{replicas: 3}`, `{limit: 2}`, `{count: 1}`}},
	{"auth", 2, []string{`{type: oidc}`, `{type: legacy, issuer: x}`, `{}`}},
	{"tags", 2, []string{`[]`, `[a, b]`, `[null]`}},
	{"ports", 2, []string{`{"80": {name: a}}`, `{a: {}, b: {name: b, label: c}}`}},
	{"listeners", 3, []string{`[{name: a, idleSeconds: 1}]`, `[{name: b}, {name: a, idleMs: 5, tls: false}]`, `[]`, `[{name: a}, {name: a}]`}},
	{"extra", 2, []string{`{a: [null, {b: 1}]}`, `{}`}},
}

func drawSpec(t *rapid.T, onlyValid bool) string {
	var fields []string
	for _, f := range fieldValues {
		values := f.values
		if onlyValid || rapid.IntRange(0, 9).Draw(t, "valid") < 9 {
			values = values[:f.valid]
		}
		if rapid.Bool().Draw(t, "has "+f.name) && (f.name != "min" || !onlyValid) {
			fields = append(fields, f.name+": "+rapid.SampledFrom(values).Draw(t, f.name))
		}
	}
	return strings.Join(fields, ", ")
}

func drawEntries(t *rapid.T) string {
	entry := rapid.Custom(func(t *rapid.T) string {
		f := fieldValues[rapid.IntRange(0, len(fieldValues)-1).Draw(t, "field")]
		other := fieldValues[rapid.IntRange(0, len(fieldValues)-1).Draw(t, "other")]
		operation := func(format string, args ...any) string {
			return `{semverRange: "<2.0.0", when: has(object.spec.` + f.name + `), jsonPatch: [` + fmt.Sprintf(format, args...) + `]}`
		}
		return rapid.SampledFrom([]string{
			operation(`{op: add, path: /spec/%s, valueFrom: '%s'}`, other.name, celLiteral(rapid.SampledFrom(other.values).Draw(t, "value"))),
			operation(`{op: remove, path: /spec/%s}`, f.name),
			operation(`{op: move, from: /spec/%s, path: /spec/%s}`, f.name, other.name),
			`{semverRange: "<2.0.0", forEach: /spec/ports/*, rename: {from: /name, to: /label, ifBothSet: KeepOld}}`,
			strings.Replace(doubleRetries, "name: retries, ", "", 1),
			strings.Replace(renameSize, "name: size, ", "", 1),
			strings.Replace(idleToMs, "name: idle, ", "", 1),
		}).Draw(t, "entry")
	})
	return `patches: [` + strings.Join(rapid.SliceOfN(entry, 1, 4).Draw(t, "entries"), ", ") + `]`
}

// celLiteral hides a value from the static check, so that the engine has to judge it.
func celLiteral(text string) string {
	var spell func(value any) string
	spell = func(value any) string {
		var parts []string
		switch v := value.(type) {
		case map[string]any:
			for key, item := range v {
				parts = append(parts, tree.JSON(key)+": "+spell(item))
			}
			return "dyn({" + strings.Join(parts, ", ") + "})"
		case []any:
			for _, item := range v {
				parts = append(parts, spell(item))
			}
			return "dyn([" + strings.Join(parts, ", ") + "])"
		}
		return "dyn(" + tree.JSON(value) + ")"
	}
	return spell(parse("[" + text + "]").([]any)[0])
}

// The server gets the entries' raw output, and must store or refuse it as the engine foretold.
func TestTheEngineAgreesWithTheAPIServer(t *testing.T) {
	cluster := must(testenv.Start(func(env *envtest.Environment) { env.CRDDirectoryPaths = []string{"testdata/widget.yaml"} }))
	t.Cleanup(func() { _ = cluster.Stop() })
	widgets := must(dynamic.NewForConfig(cluster.Config)).Resource(schema.GroupVersionResource{Group: "example.com", Version: "v1", Resource: "widgets"}).Namespace("default")
	ctx, version, outcomes := t.Context(), must(widgetCRD().Version("v1")), map[string]int{}

	rapid.Check(t, func(rt *rapid.T) {
		set, written := loadSet(t, `version: 2.0.0, `+drawEntries(rt)), manifest("1.0.0", drawSpec(rt, false))
		written["metadata"].(map[string]any)["name"] = fmt.Sprint("w", outcomes["all"])
		outcomes["all"]++
		stored, err := widgets.Create(ctx, &unstructured.Unstructured{Object: tree.CopyObject(written)}, metav1.CreateOptions{})
		predicted, _ := set.file.AsRead(written)
		if errs := version.Validate(predicted, nil); (err != nil) != (len(errs) > 0) {
			rt.Fatalf("create: the server says %v, the engine %v", err, errs)
		} else if err != nil {
			outcomes["create refused"]++
			return
		}
		if !tree.Equal(stored.Object["spec"], predicted["spec"]) {
			rt.Fatalf("create:\n%s", specDiff(stored.Object["spec"], predicted["spec"]))
		}

		raw := set.file.NewRun(tree.CopyObject(stored.Object), "1.0.0")
		if raw.ApplyAll(set.file.Entries) != nil {
			return
		}
		result := set.Migrate(stored.Object)
		// Strict, because the engine refuses what the server would prune.
		updated, err := widgets.Update(ctx, &unstructured.Unstructured{Object: raw.Doc.Root}, metav1.UpdateOptions{FieldValidation: metav1.FieldValidationStrict})
		switch {
		case (err != nil) != (result.Err != nil), err != nil && !apierrors.IsInvalid(err) && !apierrors.IsBadRequest(err):
			rt.Fatalf("update: the server says %v, the engine %v", err, result.Err)
		case err != nil:
			outcomes["update refused"]++
		case !tree.Equal(updated.Object["spec"], result.Object["spec"]):
			rt.Fatalf("update:\n%s", specDiff(updated.Object["spec"], result.Object["spec"]))
		default:
			outcomes["stored"]++
		}
	})
	if min(outcomes["create refused"], outcomes["update refused"], outcomes["stored"]) < 10 {
		t.Errorf("too few of one outcome to mean much: %v", outcomes)
	}
}

func TestMigrationsCanBeTakenBackAndRepeated(t *testing.T) {
	older := loadSet(t, `version: 1.0.0, onDowngrade: Restore`)
	rapid.Check(t, func(rt *rapid.T) {
		set, findings := Check(patchSet(`version: 2.0.0, `+drawEntries(rt)), Options{}, widgetCRD())
		if strings.Contains(summary(findings), "error[not-idempotent]") {
			return
		}
		// Entries that fail on some objects still have to be right on the others.
		set.admitter.Invalid = nil
		written := manifest("1.0.0", drawSpec(rt, true))
		stored, _ := set.file.AsRead(written)
		result := admitTwice(rt, set, Write{Object: stored, Stored: stored})
		if result.Err != nil {
			return
		}
		unexpected := func(warning string) bool { return !strings.Contains(warning, "was not set by the upgrade") }
		if restored := older.Migrate(result.Object); !tree.Equal(restored.Object, stored) || slices.ContainsFunc(restored.Warnings, unexpected) {
			rt.Fatalf("rollback: %v %v\n%s", restored.Err, restored.Warnings, specDiff(stored, restored.Object))
		}
		if minimal, _ := set.file.AsRead(set.MigrateManifest(written, "").Manifest); !tree.Equal(minimal["spec"], result.Object["spec"]) {
			rt.Fatalf("manifest:\n%s", specDiff(result.Object["spec"], minimal["spec"]))
		}
		// Any write, with any stamp, settles in one pass; admitTwice checks that.
		for _, old := range []map[string]any{stored, result.Object} {
			other, _ := set.file.AsRead(manifest(rapid.SampledFrom([]string{"", "0.5.0", "1.5.0", "2.0.0"}).Draw(rt, "stamp"), drawSpec(rt, true)))
			admitTwice(rt, set, Write{Object: other, Stored: old})
		}
	})
}

// Byte-level fuzzing rarely gets past the format, so this draws well-formed nonsense.
func TestAnyWellFormedSetGetsAVerdict(t *testing.T) {
	steps := rapid.SampledFrom(strings.Fields(`listeners ports tags extra scale auth size count timeout name type hosts limit * 0 2 - -1 ~1`))
	previous := []*schemas.CRD{widgetCRDWith("size: {type: integer}", "size: {type: string}\n              count: {type: array, items: {type: string}}")}
	rapid.Check(t, func(rt *rapid.T) {
		pick := func(label string, choices ...string) string { return rapid.SampledFrom(choices).Draw(rt, label) }
		path := func(prefix string, least int) string {
			return tree.JSON(strings.Join(append([]string{prefix}, rapid.SliceOfN(steps, least, least+2).Draw(rt, "steps")...), "/"))
		}
		cel := func() string {
			field := pick("root", "self", "object.spec", "object") + pick("field", "", ".size", ".?count", ".tags[0]", `.ports["a"]`, ".listeners", ".scale.limit")
			return tree.JSON(fmt.Sprintf(pick("form", "%s", "%s == 1", "%s.all(x, x != '')", "'a' in %s", "[%s, 1]", "%s.orValue(2) > 1", "type(%s) == string"), field))
		}
		var bodies []string
		for range rapid.IntRange(1, 3).Draw(rt, "entries") {
			body, prefix, least := pick("flags", "", "everyWrite: true, ", "jsonPatchApplyOptions: {allowMissingPathOnRemove: true, ensurePathExistsOnAdd: true}, "), "/spec", 1
			if rapid.Bool().Draw(rt, "forEach") {
				body, prefix, least = body+"forEach: "+path("/spec", 0)+", ", "", 0
			}
			body += pick("when", "", "when: "+cel()+", ")
			operation := func() string {
				value := pick("value", "value: 1", "value: null", "value: {}", "value: [a]", "valueFrom: "+cel())
				return "{path: " + path(prefix, least) + ", op: " + pick("op", "remove", "add, "+value, "replace, "+value, "test, "+value, pick("kind", "move", "copy")+", from: "+path(prefix, least)) + "}"
			}
			bodies = append(bodies, body+pick("action", "jsonPatch: ["+operation()+"]", "jsonPatch: ["+operation()+", "+operation()+"]",
				"rename: {from: "+path(prefix, least)+", to: "+path(prefix, least)+"}", "refuse: x"))
		}
		file := patchSet(`version: 2.0.0, ` + pick("dropped", "", "droppedFields: ["+path("/spec", 1)+"], ") + entries(bodies...))
		set, findings := Check(file, Options{PreviousCRDs: previous[:rapid.IntRange(0, 1).Draw(rt, "previous")]}, widgetCRD())
		if set == nil {
			if !findings.HasErrors() {
				rt.Fatal("no set, and no error")
			}
			return
		}
		if _, err := expr.NewCompiler().Condition(expr.Unstamped, strings.ReplaceAll(set.Trigger(), "oldObject", "object")); err != nil {
			rt.Fatalf("the trigger %s: %v", set.Trigger(), err)
		}
		set.admitter.Invalid = nil
		stored := widget("1.0.0", drawSpec(rt, true))
		set.MigrateManifest(stored, "")
		if result := set.Migrate(stored); result.Err != nil && result.Changed {
			rt.Fatalf("a failed migration changed the object: %v", result.Err)
		}
	})
}
