package release_test

import (
	"encoding/base64"
	"strings"
	"testing"

	"sigs.k8s.io/controller-runtime/pkg/client"
)

func TestNoCRDIsFinalUntilAllCanBe(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	asGizmo := strings.NewReplacer("gadget", "gizmo", "Gadget", "Gizmo").Replace
	w.apply(sized, asGizmo(sized))
	w.applySoon(asGizmo(gadget("v1", "one", "{size: 3}")))
	w.write("crds", replicated, asGizmo(replicated))
	w.upgrade("2.0.0", phasesOf("crds")).fails("$NS/one (erases /spec/size)")
	w.contains(toYAML(w.get(gadgetCRD).Object["spec"]), "size:")

	w.patch("$NS.example.com/v1 Gizmo one", "spec: {size: null}")
	w.upgrade("2.0.0", phasesOf("crds")).succeeds()
	w.wantFinal(replicated)
	w.want(gadgetCRD, "metadata.annotations", "crlift.dev/release: $NS/app")
}

func TestTheFinalCRDWaitsForTheOperatorToRewriteAStatus(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	withStatus := func(fields string) string {
		return strings.Replace(sized, "x-kubernetes-preserve-unknown-fields: true", "properties: {"+fields+"}", 1)
	}
	w.apply(withStatus("phase: {type: string}"))
	w.applySoon(gadget("v1", "one", "{size: 3}"))
	w.setStatus(one, "{phase: up}")

	final := withStatus("phase: {type: object, properties: {name: {type: string}}}")
	w.write("crds", final)
	run := w.upgrade("2.0.0", phasesOf("crds"))
	w.await("waiting for the operator to rewrite the status of 1 object: $NS/one (cannot read /status/phase")
	w.setStatus(one, "{phase: {name: up}}")
	run.succeeds()
	w.wantFinal(final)
}

func TestASetRunsUnderABridgeAndThenHoldsNothingBack(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	const target = "{type: object, required: [name], properties: {name: {type: string}}}"
	const targets = "targets: {type: array, items: " + target + "}"
	w.apply(gadgets(version("v1", "properties: {target: "+target+"}")))
	w.applySoon(gadget("v1", "one", "{target: {name: a}}"))
	w.write("crds", gadgets(version("v1", "properties: {unused: {type: string}, "+targets+"}")))
	w.write("patches", gadgetPatches("2.0.0", `droppedFields: [/spec/target], patches: [{semverRange: "<2.0.0", when: has(object.spec.target),
  jsonPatch: [{op: add, path: /spec/targets, valueFrom: "[object.spec.target]"}, {op: remove, path: /spec/target}]}]`))
	w.upgrade("2.0.0", "preflight: Fail\n"+phasesOf("crds", "patches")).succeeds()
	w.want("$NS.example.com/v1 Gadget one", "spec", "{targets: [{name: a}]}")

	w.write("crds", gadgets(version("v1", "properties: {"+targets+"}")))
	w.upgrade("3.0.0", "preflight: Fail\n"+phasesOf("crds")).succeeds()
	w.wantAbsent("crlift.dev/v1alpha1 PatchSet gadgets.$NS.example.com")
}

func TestACRDGivesUpAWebhookWithAnInjectedCA(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.write("crds", sized+"\n  conversion: {strategy: Webhook, webhook: {conversionReviewVersions: [v1], clientConfig: {url: 'https://127.0.0.1:1'}}}")
	w.upgrade("1.0.0", phasesOf("crds")).succeeds()
	injection := mergePatch("spec: {conversion: {webhook: {clientConfig: {caBundle: " + base64.StdEncoding.EncodeToString(cluster.Config.CAData) + "}}}}")
	must(t, cluster.Client.Patch(t.Context(), w.get(gadgetCRD), injection, client.FieldOwner("cainjector")))

	w.write("crds", replicated)
	w.upgrade("2.0.0", "preflight: Fail\n"+phasesOf("crds")).succeeds()
	w.want(gadgetCRD, "spec.conversion", "{strategy: None}")
}
