package release_test

import (
	"fmt"
	"strings"
	"testing"
)

const settings = `apiVersion: v1
kind: ConfigMap
metadata: {name: settings}
data: {{ toJson .Values }}`

func chartPhase(repository, version, more string) string {
	return fmt.Sprintf(`phases: [{name: app, steps: [{name: app, chart: {repository: "%s", name: app, version: %s, %s}}]}]`, repository, version, more)
}

func TestAnUpgradeKeepsTheUsersValuesButNotOldDefaults(t *testing.T) {
	t.Parallel()
	for name, helm4 := range map[string]bool{"installed by Helm 3": false, "installed by Helm 4": true} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t)
			old := w.publish("app", "1.0.0", files{
				"values.yaml":          "{image: old, size: old, colour: old, hidden: old}",
				"templates/all.yaml":   settings,
				"templates/stale.yaml": configMap("stale", ""),
				"crds/gadgets.yaml":    gadgets(version("v1", "properties: {size: {type: integer}}")),
			})
			w.helmInstall("app", old, map[string]any{"size": "user", "colour": "user", "hidden": nil}, helm4)
			w.publish("app", "2.0.0", files{
				"values.yaml":           "{image: new, size: new, colour: new, hidden: new}",
				"templates/all.yaml":    settings,
				"templates/gadget.yaml": gadget("v1", "builtin", "{added: 1}"),
				"crds/gadgets.yaml":     gadgets(version("v1", "properties: {size: {type: integer}, added: {type: integer}}")),
			})
			w.upgrade("2.0.0", chartPhase("$HTTP", "2.0.0", "values: {colour: release}")).succeeds()
			w.want("v1 ConfigMap settings", "data", "{image: new, size: user, colour: release}")
			w.want("$NS.example.com/v1 Gadget builtin", "spec.added", "1")
			w.wantAbsent("v1 ConfigMap stale")
			w.wantHistory("app", "superseded deployed")
		})
	}
}

func TestAnInstallFromARegistryWithALogin(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	hook := func(name, event string) string {
		return strings.Replace(job(name, "tool"), "metadata: {", "metadata: {annotations: {helm.sh/hook: "+event+"}, ", 1)
	}
	w.publish("app", "1.0.0", files{
		"templates/before.yaml": hook("before", "pre-install"),
		"templates/server.yaml": deployment("server", "1"),
		"templates/after.yaml":  hook("after", "post-install"),
	})
	spec := chartPhase("$OCI", "1.0.0", "secretName: login")
	w.logIn("wrong")
	w.upgrade("1.0.0", spec).fails("fetching chart app 1.0.0 from $OCI", "401")

	w.logIn("s3cret")
	run := w.upgrade("1.0.0", spec)
	w.await("waiting for Job $NS/before")
	w.wantAbsent("apps/v1 Deployment server")
	w.setStatus("batch/v1 Job before", jobComplete)
	w.await("waiting for Deployment $NS/server")
	w.wantAbsent("batch/v1 Job after")
	w.rollOut(w.key("server"))
	w.await("waiting for Job $NS/after")
	w.setStatus("batch/v1 Job after", jobComplete)
	run.succeeds()
	w.wantHistory("app", "deployed")
}

func TestTheValuesOfAFailedAttemptAreForgotten(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.publish("app", "1.0.0", files{"values.yaml": "good: default", "templates/all.yaml": settings})
	// The repository's server is also a registry, without TLS.
	plain := strings.Replace(w.http.URL, "http", "oci", 1) + "/charts"
	for i, more := range []string{"namespace: $NS-new", "namespace: $NS-new, plainHTTP: true"} {
		version := fmt.Sprintf("1.%d.0", i)
		w.upgrade(version, chartPhase(plain, "1.0.0", more+`, values: {"not a key": bad}`)).fails("not a key")
		w.upgrade(version, chartPhase(plain, "1.0.0", more)).succeeds()
	}
	w.ns += "-new"
	w.want("v1 ConfigMap settings", "data", "{good: default}")
	w.wantHistory("app", "failed superseded failed deployed")
}

func TestTheValuesOfAUsersFailedInstallOutliveFailedAttempts(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	broken := w.publish("app", "1.0.0", files{"templates/all.yaml": configMap("Not_A_Name", "")})
	if w.tryHelmInstall("app", broken, map[string]any{"size": "user"}, true) == nil {
		t.Fatal("the broken chart was installed")
	}
	w.publish("app", "2.0.0", files{"templates/all.yaml": settings})
	w.upgrade("2.0.0", chartPhase("$HTTP", "2.0.0", `values: {"not a key": bad}`)).fails("not a key")
	w.upgrade("2.0.0", chartPhase("$HTTP", "2.0.0", "")).succeeds()
	w.want("v1 ConfigMap settings", "data", "{size: user}")
	w.wantHistory("app", "failed failed deployed")
}

func TestHelmDeletesNothingThatHoldsDataOrHasMoved(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.publish("app", "1.0.0", files{"templates/all.yaml": stream(gadgets(version("v1", "properties: {}")), configMap("moved", ""), configMap("stays", ""))})
	w.upgrade("1.0.0", chartPhase("$HTTP", "1.0.0", "")).succeeds()
	w.apply(gadget("v1", "users", "{}"))

	w.publish("app", "2.0.0", files{"templates/all.yaml": configMap("stays", "")})
	w.write("moved", configMap("moved", ""))
	w.upgrade("2.0.0", phasesOf("moved")+"\n- {name: app, steps: [{name: app, chart: {repository: $HTTP, name: app, version: 2.0.0}}]}").succeeds()
	w.get("$NS.example.com/v1 Gadget users")
	w.get("v1 ConfigMap moved")
	w.contains(w.release().Status.Phases[1].Steps[0].Message, "not deleted since they may hold data: CustomResourceDefinition gadgets.$NS.example.com")
}
