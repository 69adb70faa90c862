package e2e

import (
	"strings"
	"testing"
)

// The set is written for v1. v1beta1 has both names of the map, and v1alpha1 only the old one.
const (
	withSelector = `version: 1.0.0, targetAPIVersion: v1, onDowngrade: Restore`
	withNodes    = `version: 2.0.0, targetAPIVersion: v1, patches: [{semverRange: "<2.0.0", rename: {from: /spec/selector, to: /spec/place/nodes}}]`
)

func TestAManifestOfAnotherAPIVersionRemovesByAnOldName(t *testing.T) {
	t.Parallel()
	f := converted(t, stable)
	f.set(withSelector, "True")
	each := func(spec string, want ...string) {
		t.Helper()
		for _, version := range []string{alpha, beta} {
			for i, serverSide := range []string{"true", "false"} {
				name := version + "-" + serverSide
				apply := func() string {
					f.kubectl(f.manifest(version, name, spec), "apply", "--server-side="+serverSide, "-f", "-")
					return f.read(stable, name).GetResourceVersion()
				}
				expectEqual(t, "the resourceVersion of "+name+" after a second apply", apply(), apply())
				f.expectSpec(stable, name, want[i%len(want)])
			}
		}
	}
	each(`{size: 1, selector: {a: x, b: x, c: x}}`, `{scale: {replicas: 1}, selector: {a: x, b: x, c: x}}`)
	f.set(withNodes, "True")
	each(`{size: 1, selector: {a: x, b: x}}`, `{scale: {replicas: 1}, place: {nodes: {a: x, b: x}}}`)
	each(`{selector: {a: z}, count: 1}`, `{place: {nodes: {a: z}}, count: 1}`)
	f.set(withSelector, "True")
	each(`{selector: {a: z, b: z}, count: 1}`, `{selector: {a: z, b: z}, count: 1}`)
	f.set(withNodes, "True")
	// kubectl's own apply removes no map that the manifest never had.
	each(`{count: 1}`, `{count: 1}`, `{count: 1, place: {}}`)
}

func TestAnOldNameInAnotherAPIVersionLeavesOtherManagersKeys(t *testing.T) {
	t.Parallel()
	f := converted(t, stable)
	f.set(withNodes, "True")
	f.applyAs("old", alpha, "w", `{legacy: kept, selector: {a: x, b: x}}`)
	f.applyAs("new", stable, "w", `{place: {nodes: {c: x}}}`)
	f.applyAs("old", alpha, "w", `{legacy: kept, selector: {a: z}}`)
	f.expectSpec(stable, "w", `{place: {nodes: {a: z, c: x}}}`)
	f.expectSpec(alpha, "w", `{legacy: kept}`)
	expectError(t, f.apply("old", f.manifest(alpha, "w", `{legacy: kept, selector: {c: z}}`)), `conflict with "new"`)
}

func TestKubectlDropsARetiredFieldFromAnItemInAnotherAPIVersion(t *testing.T) {
	t.Parallel()
	f := converted(t, stable)
	f.set(`version: 2.0.0, targetAPIVersion: v1, patches: [{semverRange: "<2.0.0", forEach: /spec/ports/*, rename: {from: /tls/cert, to: /secret}}]`, "True")
	f.kubectl(f.manifest(beta, "w", `{listeners: [{name: a, tls: {cert: x}}, {name: b, tls: {cert: x}}]}`), "apply", "-f", "-")
	f.kubectl(f.manifest(beta, "w", `{listeners: [{name: a, tls: {}}, {name: b, tls: {cert: z}}]}`), "apply", "-f", "-")
	f.expectSpec(stable, "w", `{ports: [{name: a, tls: {}}, {name: b, tls: {}, secret: z}]}`)
	f.kubectl(f.manifest(beta, "w", `{listeners: [{name: a, tls: {}}, {name: b, tls: {}}]}`), "apply", "-f", "-")
	f.expectSpec(stable, "w", `{ports: [{name: a, tls: {}}, {name: b, tls: {}}]}`)
}

func TestAnApplierKeepsAFieldThatMovesAheadOfItsParent(t *testing.T) {
	t.Parallel()
	f := converted(t, stable)
	f.set(withSelector, "True")
	wants := map[string]string{"a": `{place: {nodes: {first: x}}}`, "b": `{place: {nodes: {b: x}}}`}
	for key := range wants {
		f.applyAs("git", stable, key, `{selector: {a: x, b: x}}`)
	}
	f.set(strings.Replace(withNodes, "[", `[{semverRange: "<2.0.0", rename: {from: /spec/selector/a, to: /spec/place/nodes/first}}, `, 1), "True")
	for key, want := range wants {
		f.applyAs("git", stable, key, `{selector: {`+key+`: x}}`)
		f.expectSpec(stable, key, want)
	}
}

func TestAReplaceInAnAPIVersionWithoutTheNewNameRollsBack(t *testing.T) {
	t.Parallel()
	f := converted(t, stable)
	f.set(withSelector, "True")
	stamps := map[string]string{"stamped": "crlift.dev/version: 1.0.0", "unstamped": ""}
	for name := range stamps {
		f.applyAs("new", stable, name, `{extra: kept, selector: {a: x, b: x}}`)
	}
	f.set(withNodes, "True")
	for name, stamp := range stamps {
		f.kubectl(strings.Replace(f.manifest(alpha, name, `{selector: {a: z}}`), "name: ", "annotations: {"+stamp+"}, name: ", 1), "replace", "-f", "-")
		f.expectSpec(stable, name, `{extra: kept, place: {nodes: {a: z}}}`)
	}
	f.set(withSelector, "True")
	for name := range stamps {
		f.expectSpec(stable, name, `{extra: kept, selector: {a: z}}`)
	}
}
