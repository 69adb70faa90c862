package e2e

import (
	"fmt"
	"strings"
	"testing"

	"sigs.k8s.io/controller-runtime/pkg/client"
)

func TestAnApplyRemovesWhatOtherManagersCannotSee(t *testing.T) {
	t.Parallel()
	f := converted(t, stable)
	f.applyAs("old", alpha, "w", `{size: 1}`)
	f.applyAs("new", stable, "w", `{extra: shared, ports: [{name: web, secret: omitted}]}`)
	f.applyAs("other", stable, "w", `{extra: shared}`)
	f.applyAs("new", stable, "w", `{ports: [{name: web}]}`)
	f.expectSpec(stable, "w", `{scale: {replicas: 1}, extra: shared, ports: [{name: web}]}`)

	for _, status := range []string{`{state: up, detail: omitted}`, `{state: up}`} {
		manifest := f.parse(strings.Replace(f.manifest(stable, "w", status), "spec:", "status:", 1))
		must(t, f.client.Status().Apply(t.Context(), client.ApplyConfigurationFromUnstructured(manifest), client.FieldOwner("operator")))
	}
	expectEqual(t, "the status", f.read(stable, "w").Object["status"], any(map[string]any{"state": "up"}))
}

func TestAnApplyThatEmptiesAnObjectLeavesOtherManagersValues(t *testing.T) {
	t.Parallel()
	f := converted(t, stable)
	for i, c := range []struct{ first, spec, second string }{
		{beta, `{size: 1}`, beta},
		{beta, `{size: 1}`, stable},
		{stable, `{scale: {replicas: 1}}`, beta},
		{stable, `{scale: {replicas: 1}, timeout: 1}`, stable},
	} {
		// The server visits the managers' versions in a random order.
		for try := range 3 {
			name := fmt.Sprintf("w%d-%d", i, try)
			f.applyAs("a", c.first, name, c.spec)
			f.applyAs("b", alpha, name, `{legacy: kept}`)
			f.applyAs("a", c.second, name, `{}`)
			f.expectSpec(alpha, name, `{legacy: kept}`)
			f.applyAs("b", alpha, name, `{size: 2}`)
			f.expectSpec(alpha, name, `{size: 2}`)
		}
	}
}

func TestAnApplyThatEmptiesAnObjectInAListItem(t *testing.T) {
	t.Parallel()
	f := converted(t, stable)
	for i, rest := range []string{`{ports: [{name: web}]}`, `{ports: [{name: web, tls: {}}]}`, `{extra: x}`} {
		name := fmt.Sprint("w", i)
		f.applyAs("new", stable, name, `{ports: [{name: web, tls: {cert: omitted}}]}`)
		f.applyAs("old", beta, name, `{listeners: [{name: web, tls: {ca: kept}}]}`)
		f.applyAs("new", stable, name, rest)
		f.expectSpec(beta, name, `{listeners: [{name: web, tls: {ca: kept}}]}`)
	}
}

func TestAnApplyRemovesAPartOfWhatAnotherVersionOwnsWhole(t *testing.T) {
	t.Parallel()
	for _, storage := range []string{alpha, stable} {
		t.Run(storage, func(t *testing.T) {
			t.Parallel()
			f := converted(t, storage)
			f.applyAs("a", beta, "field", `{gates: {kept: true}}`)
			f.applyAs("b", beta, "field", `{gates: {omitted: true}, count: 1}`)
			f.applyAs("c", stable, "field", `{extra: x}`)
			f.applyAs("b", beta, "field", `{count: 1}`)
			f.expectSpec(stable, "field", `{gates: [kept], count: 1, extra: x}`)

			f.applyAs("a", alpha, "list", `{gates: {shared: true, hidden: false}}`)
			f.applyAs("b", stable, "list", `{gates: [shared], count: 1}`)
			must(t, f.client.Apply(t.Context(), client.ApplyConfigurationFromUnstructured(f.parse(f.manifest(stable, "list", `{gates: [omitted, shared], count: 1}`))), client.FieldOwner("b"), client.ForceOwnership))
			f.applyAs("b", stable, "list", `{count: 1}`)
			f.expectSpec(alpha, "list", `{gates: {shared: true, hidden: false}, count: 1}`)

			// The owner of the list still asks for the gate.
			f.applyAs("a", stable, "owned", `{gates: [shared]}`)
			f.applyAs("b", beta, "owned", `{gates: {shared: true}, count: 1}`)
			f.applyAs("b", beta, "owned", `{count: 1}`)
			f.expectSpec(stable, "owned", `{gates: [shared], count: 1}`)
		})
	}
}

func TestAnItemWithoutKeysKeepsItsPreservedValues(t *testing.T) {
	t.Parallel()
	f := converted(t, stable)
	f.applyAs("owner", beta, "w", `{routes: [{path: a, weight: 1}, {path: b, weight: 2}]}`)
	must(t, f.patchAs(stable, "w", `{spec: {routes: [{path: b}, {path: a}]}}`))
	must(t, f.patchAs(stable, "w", `{spec: {routes: [{path: c}, {path: a}]}}`))
	must(t, f.patchAs(stable, "w", `{spec: {routes: [{path: a, host: h}, {path: c}]}}`))
	expectError(t, f.patchAs(stable, "w", `{spec: {routes: [{path: d}]}}`), "denied", "/spec/routes/1 of v1beta1 has weight")
	f.expectSpec(beta, "w", `{routes: [{path: a, host: h, weight: 1}, {path: c, weight: 2}]}`)
}
