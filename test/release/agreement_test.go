package release_test

import (
	"encoding/json"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/crlift/crlift/internal/api/v1alpha1"
	"github.com/crlift/crlift/internal/patchset/plan"
	"github.com/crlift/crlift/internal/release"
	"github.com/crlift/crlift/internal/release/apply"
	"github.com/crlift/crlift/internal/release/preflight"
)

// contentOf returns what a plan's diff is about.
func (w *world) contentOf(ref v1alpha1.ObjectReference) map[string]any {
	w.Helper()
	mapping, err := cluster.Client.RESTMapper().RESTMapping(schema.GroupKind{Group: ref.Group, Kind: ref.Kind})
	must(w.T, err)
	obj := &unstructured.Unstructured{}
	obj.SetGroupVersionKind(mapping.GroupVersionKind)
	must(w.T, cluster.Client.Get(w.Context(), client.ObjectKey{Namespace: ref.Namespace, Name: ref.Name}, obj))
	obj = apply.WithoutServerFields(obj)
	delete(obj.Object, "status")
	unstructured.RemoveNestedField(obj.Object, "metadata", "annotations", corev1.LastAppliedConfigAnnotation)
	if len(obj.GetAnnotations()) == 0 {
		obj.SetAnnotations(nil)
	}
	return obj.Object
}

// upgradeAsPlanned runs a Release, and wants each object but the CRDs to change exactly as its plan has said.
func (w *world) upgradeAsPlanned(version, spec string) (text string) {
	w.Helper()
	var report preflight.Report
	must(w.T, json.Unmarshal([]byte(w.plan(version, spec, 0, "-o", "json")), &report))
	before, planned := map[v1alpha1.ObjectReference]map[string]any{}, map[v1alpha1.ObjectReference][]plan.Edit{}
	for _, step := range report.Steps {
		for _, change := range step.Changes {
			if (change.Action == preflight.Update || change.Action == preflight.Unchanged) && change.Object.Kind != release.CRDKind.Kind {
				before[change.Object], planned[change.Object] = w.contentOf(change.Object), change.Edits
			}
		}
	}
	w.upgrade(version, spec).succeeds()
	for ref, edits := range planned {
		if got, want := toYAML(plan.Edits("", before[ref], w.contentOf(ref))), toYAML(edits); got != want {
			w.Errorf("%s has changed by\n%sand the plan had\n%s", release.Describe(ref), got, want)
		}
	}
	return report.Text()
}

func TestAPlanShowsWhatATakeoverRemoves(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	const before = `{name: main, image: a, args: [old], env: [{name: A, value: a}, {name: B, value: b}], ports: [{containerPort: 1, name: one}, {containerPort: 2}],
  livenessProbe: {tcpSocket: {port: 1} } }, {name: sidecar, image: b}`
	const after = "{name: main, image: a, env: [{name: C, value: c}, {name: B, value: b}], ports: [{containerPort: 1}], livenessProbe: {httpGet: {port: 1} } }"
	service := func(selector, ports string) string {
		return "apiVersion: v1\nkind: Service\nmetadata: {name: web}\nspec: {selector: {" + selector + "}, ports: [" + ports + "]}"
	}
	crd := func(more string) string {
		return gadgets(version("v1", "properties: {size: {type: integer}, mode: {type: string, default: fast}"+more+"}"))
	}
	w.kubectl(podTemplate("client", before), "apply")
	w.kubectl(podTemplate("server", before), "apply", "--server-side")
	w.kubectl(podTemplate("created", before), "create")
	w.kubectl(podTemplate("charted", before), "apply")
	w.apply(inNamespace(podTemplate("client", "{name: injected, image: c}")))
	w.kubectl(service("a: x, b: x", "{name: tcp, port: 53}, {name: udp, port: 53, protocol: UDP}, {name: old, port: 1}"), "apply")
	w.kubectl(configMap("settings", "mine: lost, both: kept"), "apply")
	w.apply(inNamespace(configMap("settings", "both: kept, edited: kept")))
	w.kubectl(strings.Replace(crd(""), "metadata: {", "metadata: {labels: {old: x}, ", 1), "apply")
	w.applySoon(gadget("v1", "served", "{}"))
	w.kubectl(gadget("v1", "one", "{size: 3}"), "apply")
	w.helmInstall("old", w.publish("old", "1.0.0", files{"templates/all.yaml": podTemplate("helm", before)}), nil, false)
	for name, helm4 := range map[string]bool{"three": false, "four": true} {
		w.helmInstall(name, w.publish(name, "1.0.0", files{"templates/all.yaml": podTemplate(name, before)}), nil, helm4)
	}

	w.write("all", podTemplate("client", after), podTemplate("server", after), podTemplate("created", after), podTemplate("helm", after),
		service("a: x", "{name: tcp, port: 53}, {name: udp, port: 53, protocol: UDP}"), configMap("settings", "new: added"),
		crd(", replicas: {type: integer}"), gadget("v1", "one", "{replicas: 3}"))
	// Only a server-side apply refuses a repeated key.
	const repeats = "{name: main, image: a, env: [{name: A, value: a}, {name: A, value: b}]}"
	w.publish("three", "2.0.0", files{"templates/all.yaml": stream(podTemplate("three", after), podTemplate("repeats", repeats))})
	w.publish("four", "2.0.0", files{"templates/all.yaml": stream(podTemplate("four", after), podTemplate("charted", after))})
	text := w.upgradeAsPlanned("2.0.0", "preflight: Fail\n"+phasesOf("all")+chartPhases("2.0.0", "three", "four"))
	w.contains(text, `- /data/mine: "lost"`, "- /spec/size: 3", "- /metadata/labels:", "0 to delete, 0 unchanged. 0 blockers, 0 warnings")
	if strings.Contains(text, "/spec/conversion") || strings.Contains(text, "/spec/names") {
		t.Errorf("the CRD's defaults show as changes:\n%s", text)
	}
	w.want("v1 ConfigMap settings", "data", "{both: kept, edited: kept, new: added}")
}

func TestAPlanShowsWhatAFinishedReleaseWouldRepeat(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.write("plain", configMap("edited", "a: x"))
	w.write("intact", configMap("intact", "a: x"))
	w.publish("app", "1.0.0", files{"templates/all.yaml": configMap("deleted", "random: '{{ randAlpha 9 }}'")})
	spec := phasesOf("plain", "intact") + chartPhases("1.0.0", "app")
	w.upgrade("1.0.0", spec).succeeds()
	w.contains(w.plan("1.0.0", spec, 0), "step plain: it has run", "step chart: it has run")

	w.patch("v1 ConfigMap edited", "data: {a: z}")
	must(t, cluster.Client.Delete(t.Context(), w.get("v1 ConfigMap deleted")))
	w.contains(w.upgradeAsPlanned("1.0.0", spec), "it runs again, since ConfigMap $NS/edited was changed", `+ /data/a: "x"`,
		"step intact: it has run", "create ConfigMap $NS/deleted")
}

func TestAPlanFollowsACRDThatLosesVersions(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	notStored := strings.NewReplacer("storage: true", "storage: false").Replace
	const size, replicas = "properties: {size: {type: integer}}", "properties: {replicas: {type: integer}}"
	w.apply(gadgets(version("v1alpha1", size)))
	w.applySoon(gadget("v1alpha1", "one", "{size: 3}"))
	// The object stays stored at v1alpha1, and the storage version hides its size.
	w.apply(gadgets(notStored(version("v1alpha1", size)), version("v1beta1", replicas)))

	w.write("crds", gadgets(strings.Replace(notStored(version("v1beta1", replicas)), "served: true", "served: false", 1), version("v1", replicas)))
	w.contains(w.plan("2.0.0", phasesOf("crds"), 1),
		"version v1alpha1 is removed; version v1beta1 is no longer served; the storage version changes from v1beta1 to v1",
		`- /spec/versions/v1alpha1: {"served":true,"storage":false}`, "does not serve version v1alpha1; clients and manifests that use it will fail",
		"the final CRD gadgets.$NS.example.com erases /spec/size\n  $NS/one")

	w.write("patches", gadgetPatches("2.0.0", "targetAPIVersion: v1, "+renameSize))
	w.contains(w.upgradeAsPlanned("2.0.0", "preflight: Fail\n"+phasesOf("crds", "patches")), "+ /spec/replicas: 3")
	w.wantSoon("$NS.example.com/v1 Gadget one", "spec", "{replicas: 3}")
}

func TestThePreflightFindsWhatOnlyFailsLate(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	const fixed = "fixed: {type: string, x-kubernetes-validations: [{rule: self == oldSelf}]}"
	w.apply(gadgets(version("v1", "properties: {size: {type: integer}, mode: {type: string}, "+fixed+"}")))
	w.applySoon(gadget("v1", "one", "{size: 3, mode: old}"))
	w.apply(gadget("v1", "two", "{fixed: a}"), inNamespace(job("failed", "tool:1")))
	w.setStatus("batch/v1 Job failed", jobFailed)

	w.write("all", gadgets(version("v1", "properties: {mode: {type: string, enum: [new]}, "+fixed+"}")),
		gadget("v1", "two", "{fixed: b}"), gadget("v1", "shipped", "{size: 1}"), job("failed", "tool:1"))
	hook := strings.Replace(configMap("hook", "'no key': x"), "metadata: {", "metadata: {annotations: {helm.sh/hook: post-install}, ", 1)
	w.publish("app", "2.0.0", files{"templates/hook.yaml": hook})
	w.contains(w.plan("2.0.0", phasesOf("all")+chartPhases("2.0.0", "app"), 1),
		"erases /spec/size\n  $NS/one", `refuses spec.mode: Unsupported value: "old"`, "Gadget $NS/two changes an immutable field",
		"Gadget $NS/shipped: CRD gadgets.$NS.example.com does not declare spec.size", "Job $NS/failed has failed", `ConfigMap "hook" is invalid`)

	// A CRD that cannot be bridged does not hide its other blockers.
	w.write("all", gadgets(version("v1", "properties: {mode: {type: object}, "+fixed+"}")))
	w.contains(w.plan("2.0.0", phasesOf("all"), 1), "/spec/mode changes from string to object", "erases /spec/size\n  $NS/one")
}

func TestAPlanJudgesWhatAnEarlierAttemptHasLeft(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.apply(sized)
	w.applySoon(gadget("v1", "one", "{size: 3}"))
	w.write("crds", replicated)
	w.upgrade("2.0.0-rc.2", phasesOf("crds")).fails("the bridge stays")

	w.write("rest", configMap("rest", ""))
	w.contains(w.plan("2.0.0-rc.1", phasesOf("rest"), 1), "cannot go down from 2.0.0-rc.2 to 2.0.0-rc.1",
		"no step has CRD gadgets.$NS.example.com any more", "erases /spec/size\n  $NS/one")
}
