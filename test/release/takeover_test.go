package release_test

import (
	"encoding/base64"
	"encoding/pem"
	"strings"
	"testing"
)

func (w *world) kubectl(manifest string, args ...string) {
	w.Helper()
	if out, err := cluster.Kubectl(w.expand(stream(manifest)), append(args, "-n", w.ns, "-f", "-")...); err != nil {
		w.Fatalf("kubectl %v: %v\n%s", args, err, out)
	}
}

func podTemplate(name, containers string) string {
	return "apiVersion: v1\nkind: PodTemplate\nmetadata: {name: " + name + "}\ntemplate: {spec: {containers: [" + containers + "] } }"
}

// chartPhases returns a spec with a phase for each chart.
func chartPhases(version string, names ...string) (phases string) {
	for _, name := range names {
		phases += "\n- {name: " + name + ", steps: [{name: chart, chart: {repository: $HTTP, name: " + name + ", version: " + version + "}}]}"
	}
	return phases
}

func TestAFirstReleaseTakesOverWhatIsThere(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	const before = "{name: main, image: a, livenessProbe: {tcpSocket: {port: 1} } }, {name: sidecar, image: b}"
	const after = "{name: main, image: a, livenessProbe: {httpGet: {port: 1} } }"
	w.kubectl(podTemplate("client", before), "apply")
	w.kubectl(podTemplate("server", before), "apply", "--server-side")
	w.kubectl(podTemplate("charted", before), "apply")
	w.kubectl(podTemplate("patched", before), "apply")
	w.helmInstall("three", w.publish("three", "0.9.0", files{"templates/all.yaml": configMap("three", "")}), nil, false)
	w.publish("three", "1.0.0", files{"templates/all.yaml": podTemplate("patched", after)})
	w.helmInstall("old", w.publish("old", "1.0.0", files{"templates/all.yaml": podTemplate("helm", before)}), nil, false)
	w.kubectl(configMap("settings", "mine: kept"), "create")

	w.write("all", podTemplate("client", after), podTemplate("server", after), podTemplate("helm", after), configMap("settings", "new: added"))
	w.publish("app", "1.0.0", files{"templates/all.yaml": podTemplate("charted", after)})
	w.upgrade("1.0.0", "preflight: Fail\n"+phasesOf("all")+chartPhases("1.0.0", "app", "three")).succeeds()
	for _, name := range []string{"client", "charted"} {
		w.awaitEvent("FieldsRemoved", "PodTemplate $NS/"+name+": the takeover removed /template/spec/containers/0/livenessProbe/tcpSocket, /template/spec/containers/1")
	}
	for _, name := range []string{"client", "server", "helm", "charted", "patched"} {
		if got := toYAML(w.get("v1 PodTemplate " + name).Object["template"]); strings.Contains(got, "sidecar") || strings.Contains(got, "tcpSocket") {
			t.Errorf("%s keeps what the new manifest lacks:\n%s", name, got)
		}
	}
	w.want("v1 ConfigMap settings", "data", "{mine: kept, new: added}")

	w.kubectl(configMap("private", "mine: kept"), "create")
	w.helmInstall("rival", w.publish("rival", "1.0.0", files{"templates/all.yaml": configMap("rivals", "")}), nil, true)
	for name, refusal := range map[string]string{"private": "neither kubectl apply, Helm nor a Release made it", "rivals": "belongs to the Helm release $NS/rival"} {
		w.publish("app", "2.0.0", files{"templates/all.yaml": configMap(name, "")})
		w.upgrade("2.0.0", "phases:"+chartPhases("2.0.0", "app")).fails(refusal)
	}
	w.wantHistory("app", "deployed")
}

func TestObjectsMoveBetweenStepsAndCharts(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	crd := gadgets(version("v1", "properties: {}"))
	w.write("plain", configMap("to-chart", "old: x"), configMap("stays", ""))
	w.publish("first", "1.0.0", files{"crds/crd.yaml": crd, "templates/all.yaml": stream(configMap("to-later", "old: x"), configMap("to-plain", "old: x"))})
	w.publish("second", "1.0.0", files{"templates/all.yaml": configMap("to-earlier", "old: x")})
	spec := func(version string) string {
		return "phases:" + chartPhases(version, "first", "second") + strings.TrimPrefix(phasesOf("plain"), "phases:")
	}
	w.upgrade("1.0.0", spec("1.0.0")).succeeds()
	uids := map[string]string{}
	for _, name := range []string{"to-chart", "to-later", "to-plain", "to-earlier"} {
		uids["v1 ConfigMap "+name] = string(w.get("v1 ConfigMap " + name).GetUID())
	}

	w.write("plain", configMap("to-plain", "new: x"), configMap("stays", ""))
	w.publish("first", "2.0.0", files{"templates/all.yaml": stream(crd, configMap("to-chart", "new: x"), configMap("to-earlier", "new: x"))})
	w.publish("second", "2.0.0", files{"templates/all.yaml": configMap("to-later", "new: x")})
	w.upgrade("2.0.0", "preflight: Fail\n"+spec("2.0.0")).succeeds()
	for name, uid := range uids {
		w.want(name, "metadata.uid", uid)
		w.want(name, "data", "{new: x}")
	}
	w.wantHistory("first", "superseded deployed")
}

func TestDefaultsAndPlaceholdersBlockAndEraseNothing(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	// It has no rules, so it is never called.
	const webhook = `apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: $NS}
webhooks: [{name: a.example.com, admissionReviewVersions: [v1], sideEffects: None, clientConfig: {url: "https://127.0.0.1:1", caBundle: Cg==}}]`
	const configuration = "admissionregistration.k8s.io/v1 ValidatingWebhookConfiguration $NS"
	ship := func(version, strategy string) {
		w.write("all", webhook, deployment("plain", version)+strategy)
		w.publish("app", version, files{"templates/all.yaml": deployment("charted", version) + strategy})
		run := w.upgrade(version, "preflight: Fail\n"+phasesOf("all")+chartPhases(version, "app"))
		w.awaitAndRollOut("plain")
		w.awaitAndRollOut("charted")
		run.succeeds()
	}
	ship("1.0.0", "")
	ca := base64.StdEncoding.EncodeToString(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: w.oci.Certificate().Raw}))
	w.patch(configuration, `webhooks: [{name: a.example.com, admissionReviewVersions: [v1], sideEffects: None, clientConfig: {url: "https://127.0.0.1:1", caBundle: `+ca+`}}]`)
	ship("2.0.0", "\n  strategy: {type: Recreate}")
	w.contains(toYAML(w.get(configuration).Object["webhooks"]), ca)
	w.want("apps/v1 Deployment plain", "spec.strategy", "{type: Recreate}")
	w.want("apps/v1 Deployment charted", "spec.strategy", "{type: Recreate}")
}

func TestRecreateHandlesImmutableFields(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	binding := func(name, role string) string {
		return "apiVersion: rbac.authorization.k8s.io/v1\nkind: RoleBinding\nmetadata: {name: " + name + "}\nroleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: " + role + "}"
	}
	ship := func(version, role, recreate string) *upgrading {
		w.write("all", binding("plain", role))
		w.publish("app", version, files{"templates/all.yaml": binding("charted", role)})
		return w.upgrade(version, `phases: [{name: all, steps: [{name: plain, manifests: {path: all}, recreate: [`+recreate+`]},
  {name: chart, chart: {repository: $HTTP, name: app, version: `+version+`}, recreate: [{kind: RoleBinding, name: charted}]}]}]`)
	}
	ship("1.0.0", "view", "").succeeds()
	ship("2.0.0", "edit", "").fails("list it under the step's recreate")
	ship("2.0.0", "edit", "{kind: PersistentVolumeClaim, name: data}").fails("may hold data")
	ship("2.0.0", "edit", "{kind: RoleBinding, name: plain}").succeeds()
	w.want("rbac.authorization.k8s.io/v1 RoleBinding plain", "roleRef.name", "edit")
	w.want("rbac.authorization.k8s.io/v1 RoleBinding charted", "roleRef.name", "edit")
}

func TestOneReleaseCannotChangeAnothersObject(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.apply(inNamespace(configMap("other", "a: '{apiVersion: v1, kind: ConfigMap, metadata: {name: shared}, data: {a: x, b: x}}'")),
		strings.Replace(releaseOf("1.0.0", "phases: [{name: a, steps: [{name: a, manifests: {configMap: other}}]}]"), "name: app", "name: other", 1))
	w.awaitObject("v1 ConfigMap shared")
	w.wantSoon("crlift.dev/v1alpha1 Release other", "status.version", "1.0.0")
	w.write("all", configMap("shared", "a: x"))
	w.upgrade("1.0.0", phasesOf("all")).fails("ConfigMap $NS/shared belongs to the Release $NS/other")
	w.want("v1 ConfigMap shared", "data", "{a: x, b: x}")

	w.patch("v1 ConfigMap shared", "metadata: {annotations: {crlift.dev/release: $NS/app}}")
	w.upgrade("1.0.0", phasesOf("all")).succeeds()
	w.patch("crlift.dev/v1alpha1 Release other", "metadata: {annotations: {crlift.dev/retry: again}}")
	w.wantSoon("crlift.dev/v1alpha1 Release other", "status.observedRetry", "again")
	w.wantSoon("crlift.dev/v1alpha1 Release other", "status.running", "null")
	w.contains(toYAML(w.get("crlift.dev/v1alpha1 Release other").Object["status"]), "reason: Failed")
	w.want("v1 ConfigMap shared", "data", "{a: x}")
}

func TestADeadWebhookHoldsBackOnlyItsOwnObjects(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.publish("app", "1.0.0", files{"templates/all.yaml": configMap("first", "")})
	w.upgrade("1.0.0", "phases:"+chartPhases("1.0.0", "app")).succeeds()
	down := w.outage()
	w.write("all", limitRange("plain"), podTemplate("mends-plain", "{name: main, image: a}"))
	w.publish("app", "2.0.0", files{"templates/all.yaml": stream(limitRange("charted"), podTemplate("mends-charted", "{name: main, image: a}"))})
	for name, spec := range map[string]string{"plain": phasesOf("all"), "charted": "phases:" + chartPhases("2.0.0", "app")} {
		down.Store(true)
		run := w.upgrade("2.0.0", spec)
		w.awaitObject("v1 PodTemplate mends-" + name)
		down.Store(false)
		run.succeeds()
	}
}
