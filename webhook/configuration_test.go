package webhook_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/cel-go/cel"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/version"
	"k8s.io/apimachinery/pkg/util/yaml"
	celconfig "k8s.io/apiserver/pkg/apis/cel"
	"k8s.io/apiserver/pkg/cel/environment"

	"github.com/crlift/crlift/patches"
	"github.com/crlift/crlift/schemas"
	"github.com/crlift/crlift/webhook"
)

const conditionCRD = `{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: widgets.example.com},
  spec: {group: example.com, names: {kind: Widget, plural: widgets}, scope: Cluster, versions: [{name: v1, served: true, storage: true,
  schema: {openAPIV3Schema: {type: object, properties: {spec: {type: object, x-kubernetes-preserve-unknown-fields: true, properties: {
    list: {type: array, items: {type: object, x-kubernetes-preserve-unknown-fields: true}},
    map: {type: object, additionalProperties: {type: object, x-kubernetes-preserve-unknown-fields: true}}}}}}}}]}}`

const renameOld = `rename: {from: /spec/old, to: /spec/new}`

// A condition tells whether the mutating webhook is called, and what that costs.
type condition func(object, stored map[string]any) (bool, uint64)

// newCondition compiles for the oldest Kubernetes that crlift supports, with the API server's own costs.
func newCondition(t *testing.T, setVersion string, entries ...string) condition {
	t.Helper()
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	crds, err := schemas.LoadCRDs([]byte(conditionCRD))
	check(err)
	set, err := patches.Load(fmt.Appendf(nil, `{apiVersion: crlift.dev/v1alpha1, kind: PatchSet, metadata: {name: widgets.example.com},
		spec: {version: %s, patches: [{semverRange: "<2.0.0", %s}]}}`, setVersion, strings.Join(entries, `}, {semverRange: "<2.0.0", `)), patches.Options{}, crds...)
	check(err)
	env, err := environment.MustBaseEnvSet(version.MajorMinor(1, 29)).NewExpressionsEnv().
		Extend(cel.Variable("object", cel.DynType), cel.Variable("oldObject", cel.DynType))
	check(err)
	ast, issues := env.Compile(webhook.Hook{Set: set}.MutatingWebhook(admissionv1.WebhookClientConfig{}).MatchConditions[0].Expression)
	check(issues.Err())
	program, err := env.Program(ast)
	check(err)
	return func(object, stored map[string]any) (bool, uint64) {
		t.Helper()
		variables := map[string]any{"object": object, "oldObject": stored}
		if stored == nil {
			variables["oldObject"] = nil
		}
		result, details, err := program.Eval(variables)
		check(err)
		return result.Value().(bool), *details.ActualCost()
	}
}

// current returns an object at 2.0.0 with pairs of further annotations. An empty value removes one.
func current(spec any, pairs ...string) map[string]any {
	if text, ok := spec.(string); ok {
		var fields map[string]any
		if err := yaml.Unmarshal([]byte("{"+text+"}"), &fields); err != nil {
			panic(err)
		}
		spec = fields
	}
	annotations := map[string]any{patches.VersionAnnotation: "2.0.0"}
	for pair := range slices.Chunk(pairs, 2) {
		if annotations[pair[0]] = pair[1]; pair[1] == "" {
			delete(annotations, pair[0])
		}
	}
	return map[string]any{"metadata": map[string]any{"annotations": annotations}, "spec": spec}
}

func deleting(object map[string]any) map[string]any {
	object["metadata"].(map[string]any)["deletionTimestamp"] = "2026-01-01T00:00:00Z"
	return object
}

func TestRetiredFieldsCallTheWebhook(t *testing.T) {
	for _, tc := range []struct {
		entries, calls, quiet []string
	}{
		{[]string{`rename: {from: /spec/scale/limit, to: /spec/max}`}, []string{`scale: {limit: 0}`}, []string{``, `scale: {}`, `scale: 3`, `scale: [1]`, `max: 1`}},
		{[]string{`forEach: /spec/map/*, rename: {from: /name, to: /label}`}, []string{`map: {a: {}, b: {name: x}}`}, []string{`map: {name: {}}`, `map: []`}},
		{[]string{`forEach: /spec/a-b/*, rename: {from: /old, to: /new}`}, []string{`a-b: [1, {old: 1}]`, `a-b: {k: {old: 1}}`}, []string{`a-b: [null]`, `a-b: old`}},
		{[]string{`forEach: /spec/list/*, rename: {from: /a, to: /b}`, `forEach: /spec/list/*/in/*, rename: {from: /c, to: /d}`, renameOld},
			[]string{`list: [{}, {a: 1}]`, `list: [{in: [{d: 1}, {c: 1}]}]`, `old: 1`}, []string{`list: [{b: 1, c: 1, in: [{a: 1}]}, {in: 1}, 2]`}},
		{[]string{`everyWrite: true, forEach: /spec/list/*, when: has(self.seconds) && self.tls, jsonPatch: [{op: move, from: /seconds, path: /ms}]`},
			[]string{`list: [{name: a}, {name: b, seconds: 1}]`}, []string{`list: [{name: a, ms: 1}]`}},
		{[]string{`everyWrite: true, jsonPatch: [{op: remove, path: /spec/min}, {op: remove, path: /spec/max}], jsonPatchApplyOptions: {allowMissingPathOnRemove: true}`},
			[]string{`min: 1`, `max: 1`}, []string{`size: 1`}},
		{[]string{`everyWrite: true, jsonPatch: [{op: test, path: /spec/mode, value: a}, {op: replace, path: /spec/mode, value: b}]`}, []string{`size: 1`}, []string{``}},
		{[]string{`jsonPatch: [{op: move, from: /spec/old, path: /spec/new}]`}, nil, []string{`old: 1`}},
	} {
		called := newCondition(t, "2.0.0", tc.entries...)
		for want, specs := range map[bool][]string{true: tc.calls, false: tc.quiet} {
			for _, spec := range specs {
				if got, _ := called(current(spec), current(``)); got != want {
					t.Errorf("%s on {%s}: called is %t", tc.entries, spec, got)
				}
			}
		}
	}
}

func TestWritesThatCallTheWebhook(t *testing.T) {
	const stamp, undo, applied = patches.VersionAnnotation, patches.UndoAnnotation, corev1.LastAppliedConfigAnnotation
	const withOld, without = `{"spec":{"old":1,"x":{"old":1}}}`, `{"spec":{"x":{"old":1}}}`
	// The limit counts bytes, and each of these characters has two.
	full := strings.Repeat("é", 125<<10)
	called := newCondition(t, "2.0.0+b", renameOld, `forEach: /spec/list/*, rename: {from: /a, to: /b}`, `rename: {from: "/spec/<a>", to: /spec/b}`)
	for name, tc := range map[string]struct {
		object, stored map[string]any
		want           bool
	}{
		"a create":             {current(``), nil, true},
		"an edit":              {current(`new: 1`, "a", "b"), current(``), false},
		"other build metadata": {current(``, stamp, "2.0.0+a.1"), current(``, stamp, "2.0.0+c"), false},
		"bad build metadata":   {current(``, stamp, "2.0.0+a..b"), current(``), true},
		"a pre-release":        {current(``, stamp, "2.0.0-rc.1+b"), current(``), true},
		"a lookalike":          {current(``, stamp, "2x0.0"), current(``), true},
		"an object behind":     {current(``), current(``, stamp, "1.0.0"), true},

		"a retired field leaves the manifest":      {current(``, applied, without), current(``, applied, withOld), true},
		"one whose name JSON escapes":              {current(``, applied, `{}`), current(``, applied, `{"\u003ca\u003e":1}`), true},
		"another field leaves the manifest":        {current(``, applied, `{"old":1}`), current(``, applied, `{"old":1,"bold":1}`), false},
		"a field of a list leaves the manifest":    {current(``, applied, `{"list":[{}]}`), current(``, applied, `{"list":[{"a":1}]}`), false},
		"the manifest is dropped":                  {current(``), current(``, applied, withOld), false},
		"a manifest too long to search changes":    {current(``, applied, full+full+"a"), current(``, applied, full+full), true},
		"a manifest too long to search is as ever": {current(`new: 1`, applied, full+full), current(``, applied, full+full), false},

		"a manifest with an old stamp changes":    {current(`new: 1`, applied, `{"crlift.dev/version":"1.0.0"}`), current(``), true},
		"a manifest with the set's stamp changes": {current(`new: 1`, applied, `{"crlift.dev/version":"2.0.0+b"}`), current(``), false},

		"annotations crowd the record":      {current(``, undo, "{}", "a", full), current(``, undo, "{}"), true},
		"annotations leave room":            {current(``, undo, "{}", "a", full[:200<<10]), current(``, undo, "{}"), false},
		"crowded annotations stay the same": {current(`new: 1`, undo, "{}", "a", full), current(``, undo, "{}", "a", full), false},
		"there is no record to crowd":       {current(``, "a", full), current(``), false},

		"deleting: metadata only":        {current(`old: 1`, stamp, "1.0.0", "a", "b"), deleting(current(`old: 1`, stamp, "1.0.0", undo, "{}")), false},
		"deleting: an edit":              {current(`new: 1`, stamp, "1.0.0"), deleting(current(``, stamp, "1.0.0")), false},
		"deleting: a retired field":      {current(`old: 1`), deleting(current(``)), true},
		"deleting: another stamp":        {current(``, stamp, "1.0.0"), deleting(current(``)), true},
		"deleting: the stamp is dropped": {current(``, stamp, ""), deleting(current(``)), true},
		"deleting: a shorter manifest":   {current(``, applied, without), deleting(current(``, applied, withOld)), true},
		"deleting: never stamped":        {current(`old: 1`, stamp, ""), deleting(current(``, stamp, "")), false},
		"deleting: a first stamp":        {current(``), deleting(current(``, stamp, "")), true},
	} {
		if got, _ := called(tc.object, tc.stored); got != tc.want {
			t.Errorf("%s: called is %t", name, got)
		}
	}
}

// Each shape grows until it is too long to test, so the dearest object that is tested is among these.
func TestMatchConditionsStayFarBelowTheCostLimit(t *testing.T) {
	list := func(n int, item any) any { return slices.Repeat([]any{item}, n) }
	byKey := func(n int, item any) any {
		items := map[string]any{}
		for i := range n {
			items[fmt.Sprint(i)] = item
		}
		return items
	}
	in := func(name string, value any) any { return map[string]any{name: value} }
	leaf := in("x", in("y", int64(1)))
	for name, tc := range map[string]struct {
		forEach, field string
		renames        int
		grow           func(n int) any
	}{
		"a list":                   {"/spec/list/*", "list", 1, func(n int) any { return list(n, leaf) }},
		"a list with many entries": {"/spec/list/*", "list", 40, func(n int) any { return list(n, leaf) }},
		"a map":                    {"/spec/map/*", "map", 3, func(n int) any { return byKey(n, leaf) }},
		"many short lists":         {"/spec/list/*/in/*", "list", 3, func(n int) any { return list(n, in("in", list(3, leaf))) }},
		"a few long maps":          {"/spec/list/*/in/*", "list", 3, func(n int) any { return list(3, in("in", byKey(n, leaf))) }},
		"three levels":             {"/spec/free/*/*/*", "free", 3, func(n int) any { return byKey(n, byKey(2, byKey(1, leaf))) }},
	} {
		var entries []string
		for i := range tc.renames {
			entries = append(entries, fmt.Sprintf(`forEach: %s, rename: {from: /x/a%d, to: /x/b%[2]d}`, tc.forEach, i))
		}
		called := newCondition(t, "2.0.0", entries...)
		var dearest uint64
		n := 50
		for tooLong := false; !tooLong; n += n / 2 {
			var cost uint64
			object := current(in(tc.field, tc.grow(n)))
			tooLong, cost = called(object, current(``))
			if dearest = max(dearest, cost); tooLong {
				if unchanged, _ := called(object, object); unchanged || n < 100 {
					t.Errorf("%s: too long at %d; called although unchanged: %t", name, n, unchanged)
				}
			}
		}
		if t.Logf("%s: at most %d, below %d items", name, dearest, n*2/3); dearest > celconfig.PerCallLimit/10 {
			t.Errorf("%s costs %d", name, dearest)
		}
	}

	// As many items as etcd holds, and annotations that are almost full.
	spec, manifest := in("list", list(500_000, map[string]any{})), strings.Repeat("x", 240<<10)
	called := newCondition(t, "2.0.0", renameOld, `rename: {from: /spec/a, to: /spec/b}`, `forEach: /spec/list/*, rename: {from: /a, to: /b}`)
	got, cost := called(current(spec, patches.UndoAnnotation, "{}", corev1.LastAppliedConfigAnnotation, manifest+"a"),
		current(spec, patches.UndoAnnotation, "{}", corev1.LastAppliedConfigAnnotation, manifest+"b"))
	if t.Logf("the largest object: %d", cost); got || cost > celconfig.PerCallLimit*2/5 {
		t.Errorf("the largest object costs %d; called is %t", cost, got)
	}
}
