package release_test

import (
	"cmp"
	"strings"
	"testing"

	"github.com/crlift/crlift/internal/release"
)

// Each Release runs after its plan, with the default spec.preflight, so that it shows whether the plan was right.
func TestWhatAPlanBlocksAndWhatItOnlyWarnsOf(t *testing.T) {
	t.Parallel()
	const size, crd = "properties: {size: {type: integer}}", "gadgets.$NS.example.com"
	notStored := strings.Replace(version("v1", size), "storage: true", "storage: false", 1)
	// The cluster's CRD has neither v2 nor its field.
	conversionTo := func(field string) func(*world) string {
		return func(w *world) string {
			w.write("crds", gadgets(notStored, version("v2", "properties: {replicas: {type: integer}}"))+
				"\n  conversion: {strategy: Webhook, webhook: {conversionReviewVersions: [v1], clientConfig: {url: '"+w.oci.URL+"/convert/"+crd+"'}}}")
			w.write("rules", "{apiVersion: crlift.dev/v1alpha1, kind: Conversion, metadata: {name: "+crd+
				"}, spec: {steps: [{from: v1, to: v2, fields: [{from: /spec/size, to: /spec/"+field+"}]}]}}")
			return phasesOf("crds", "rules")
		}
	}
	chartInNewNamespace := func(w *world) string {
		w.write("namesake", configMap("$NS-new", ""))
		w.publish("app", "2.0.0", files{"templates/all.yaml": configMap("settings", "")})
		return phasesOf("namesake") + "\n- {name: app, steps: [{name: app, chart: {repository: $HTTP, name: app, version: 2.0.0, namespace: $NS-new}}]}"
	}
	onNamespaces := func(verbs string) string {
		return rule("", "secrets, configmaps", "'*'") + ", " + rule("", "namespaces", verbs)
	}
	for name, c := range map[string]struct {
		rights   string
		prepare  func(*world) (spec string)
		blocked  bool
		planned  string
		planOnly bool
		failure  string
		// spec is that of the stored Gadget afterwards, if it changes.
		spec string
	}{
		"a Conversion for the new CRD": {prepare: conversionTo("replicas"), planned: "create Conversion " + crd, planOnly: true},
		"a Conversion with a misspelt field": {
			prepare: conversionTo("misspelt"), blocked: true, planned: "Conversion " + crd + " fails its check", planOnly: true,
		},
		"a namespace that the account may create": {
			rights: onNamespaces("get, create, patch"), prepare: chartInNewNamespace, planned: "create Namespace $NS-new",
		},
		"a namespace that the account may not create": {
			rights: onNamespaces("get, patch"), prepare: chartInNewNamespace,
			blocked: true, planned: "may not create namespaces", failure: `namespaces "$NS-new" is forbidden`,
		},
		"a namespace that the account may not apply": {
			rights: onNamespaces("get, create"), prepare: chartInNewNamespace,
			blocked: true, planned: "may not patch namespaces", failure: cannot("patch", "namespaces"),
		},
		"a wait for an unknown kind": {
			prepare: func(*world) string {
				return "phases: [{name: wait, steps: [{name: wait, timeout: 2s, wait: {apiVersion: $NS.example.com/v1, kind: Unknown}}]}]"
			},
			planned: "Warning: phase wait, step wait: neither the cluster nor an earlier step defines the kind Unknown.$NS.example.com", failure: "Unknown",
		},
		"a stored version that is not served": {
			prepare: func(w *world) string {
				w.apply(gadgets(strings.Replace(notStored, "served: true", "served: false", 1), version("v2", size)))
				w.write("crds", gadgets(version("v2", size)))
				return phasesOf("crds")
			},
			planned: "Warning: phase crds, step crds: objects of " + crd + " may be stored at version v1, which is not served",
		},
		"a suspended Release": {
			prepare: func(w *world) string {
				w.write("all", configMap("settings", ""))
				return "suspend: true\n" + phasesOf("all")
			},
			planned: "Warning: nothing happens until spec.suspend is unset", planOnly: true,
		},
		"a manifest that only adds to a chart's object": {
			prepare: func(w *world) string {
				w.publish("app", "2.0.0", files{"templates/all.yaml": podTemplate("charted", "{name: main, image: a}")})
				w.write("addition", "{apiVersion: v1, kind: PodTemplate, metadata: {name: charted, labels: {added: x}}}")
				return "phases:" + chartPhases("2.0.0", "app") + strings.TrimPrefix(phasesOf("addition"), "phases:")
			},
			planned: "Warning: phase addition, step addition: PodTemplate $NS/charted",
		},
		"a type change that an earlier PatchSet cures": {
			prepare: func(w *world) string {
				w.write("patches", gadgetPatches("2.0.0", `patches: [{semverRange: "<2.0.0", when: has(object.spec.size), jsonPatch: [{op: remove, path: /spec/size}]}]`))
				w.write("crds", gadgets(version("v1", "properties: {size: {type: object}}")))
				return phasesOf("patches", "crds")
			},
			planned: "Warning: phase crds, step crds: CRD " + crd + " cannot be bridged", spec: "{}",
		},
		"a bridge without a step or a record": {
			prepare: func(w *world) string {
				w.write("crds", replicated)
				w.upgrade("2.0.0", phasesOf("crds")).fails("the bridge stays")
				w.patch(gadgetCRD, "metadata: {annotations: {crlift.dev/bridge: null}}")
				w.write("rest", configMap("rest", ""))
				return phasesOf("rest")
			},
			blocked: true, planned: "Blocker: CRD " + crd + ": it is a bridge that no step has any more",
			failure: "after the last phase: CRD " + crd + ": it is a bridge that no step has any more",
		},
		"a conflict of names, which it cannot foresee": {
			prepare: func(w *world) string {
				w.write("crds", strings.NewReplacer("plural: gadgets", "plural: gizmos, shortNames: [gadget]", "gadgets", "gizmos", "Gadget", "Gizmo").Replace(sized))
				return phasesOf("crds")
			},
			planned: "0 blockers, 0 warnings", failure: `"gadget" is already in use`,
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWorldWithoutRights(t)
			w.grantEverywhere(cmp.Or(c.rights, rule("*", "'*'", "'*'")))
			w.apply(sized)
			w.applySoon(gadget("v1", "one", "{size: 3}"))
			spec, code := c.prepare(w), 0
			if c.blocked {
				code = 1
			}
			w.contains(w.plan("2.0.0", spec, code), c.planned)
			switch {
			case c.planOnly:
			case c.failure != "":
				w.upgrade("2.0.0", spec).fails(c.failure)
			default:
				w.upgrade("2.0.0", spec).succeeds()
			}
			w.want("$NS.example.com/"+release.ReadableVersion(w.get(gadgetCRD))+" Gadget one", "spec", cmp.Or(c.spec, "{size: 3}"))
		})
	}
}
