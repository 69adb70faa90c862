package release_test

import (
	"fmt"
	"strings"
	"testing"
)

func TestDefinitionsGoFirst(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.write("all",
		strings.Replace(gadget("v1", "elsewhere", "{}"), "namespace: $NS", "namespace: $NS-more", 1),
		"{apiVersion: v1, kind: List, items: [{apiVersion: $NS.example.com/v1, kind: Gadget, metadata: {name: here}, spec: {size: 9007199254740993}}]}",
		gadgets(version("v1", "properties: {size: {type: integer}}")),
		"{apiVersion: v1, kind: Namespace, metadata: {name: $NS-more, namespace: ignored}}")
	w.upgrade("1.0.0", phasesOf("all")).succeeds()
	w.contains(toYAML(w.get("$NS.example.com/v1 Gadget here").Object["spec"]), "9007199254740993")
	w.contains(toYAML(w.release().Status.Phases[0].Steps[0].Inventory), "name: elsewhere\n  namespace: $NS-more")
}

func TestTooManyObjectsAreRefused(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	name := func(i int) string { return fmt.Sprintf("%0250d", i) }
	var objects []string
	for i := range 3000 {
		objects = append(objects, configMap(`"`+name(i)+`"`, ""))
	}
	w.write("all", objects...)
	w.upgrade("1.0.0", phasesOf("all")).fails("would exceed the limit of 768 KiB")
	w.wantAbsent("v1 ConfigMap " + name(0))

	// Each of these steps would fit by itself.
	w.write("first", objects[:150]...)
	w.write("rest", objects[150:2700]...)
	w.upgrade("1.0.0", phasesOf("first", "rest")).fails("the preflight found 1 blocker: phase rest, step rest: the list of the Release's objects would exceed")
	w.wantAbsent("v1 ConfigMap " + name(0))
}

func TestAJobIsReadyWhenComplete(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	const backup = "batch/v1 Job backup"
	w.write("job", job("backup", "tool:1"))
	run := w.upgrade("1.0.0", phasesOf("job"))
	w.await("waiting for Job $NS/backup: it is not complete")
	failed := w.get(backup).GetUID()
	w.setStatus(backup, jobFailed)
	run.fails("Job $NS/backup failed: BackoffLimitExceeded: too many attempts")

	// A retry replaces the Job that failed, and a new template the one that completed.
	for _, version := range []string{"1", "2"} {
		w.write("job", job("backup", "tool:"+version))
		run = w.upgrade(version+".0.0", phasesOf("job"))
		w.await("waiting for Job $NS/backup: it is not complete")
		w.setStatus(backup, jobComplete)
		run.succeeds()
	}
	completed := w.get(backup).GetUID()
	w.upgrade("3.0.0", phasesOf("job")).succeeds()
	if uid := w.get(backup).GetUID(); uid == failed || uid != completed {
		t.Errorf("the Job is %s; the failed one was %s, and the last to complete %s", uid, failed, completed)
	}
}

func TestExpressionsDriveAnotherController(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	const plan = "$NS.example.com/v1 Gadget plan"
	w.write("os", gadgets(version("v1", "properties: {}")), gadget("v1", "plan", "{}"))
	const spec = `phases:
- name: os
  steps: [{name: os, manifests: {path: os}, readyWhen: object.status.reached == to, failedWhen: object.status.stuck}]`
	run := w.upgrade("2.0.0", spec)
	w.await("waiting for Gadget $NS/plan: readyWhen: no such key: status")
	w.setStatus(plan, "{reached: 1.0.0}")
	w.await("readyWhen is false")
	w.setStatus(plan, "{stuck: true}")
	run.fails("Gadget $NS/plan failed: failedWhen is true")
	w.setStatus(plan, "{stuck: false, reached: 2.0.0}")
	w.upgrade("2.0.0", spec).succeeds()
}

func TestLeftoversAreGuarded(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.write("old", configMap("stale", ""), configMap("moved", ""), configMap("marked", ""), configMap("remade", ""), configMap("shared", ""),
		gadgets(version("v1", "properties: {}")), "{apiVersion: v1, kind: Namespace, metadata: {name: $NS-data}}")
	w.apply(inNamespace(configMap("other", "a: '{apiVersion: v1, kind: ConfigMap, metadata: {name: shared}}'")),
		strings.Replace(releaseOf("1.0.0", "phases: [{name: a, steps: [{name: a, manifests: {configMap: other}}]}]"), "name: app", "name: other", 1))
	w.awaitObject("v1 ConfigMap shared")
	w.upgrade("1.0.0", phasesOf("old")).succeeds()
	w.apply(gadget("v1", "users", "{}"))
	w.patch("v1 ConfigMap marked", `metadata: {annotations: {crlift.dev/keep: "true"}}`)
	must(t, cluster.Client.Delete(t.Context(), w.get("v1 ConfigMap remade")))
	w.apply(inNamespace(configMap("remade", "")))
	moved := w.get("v1 ConfigMap moved").GetUID()

	// Nothing goes while a version fails, and what that version applied is not forgotten.
	w.write("new", configMap("moved", ""), configMap("short-lived", ""))
	w.write("broken", configMap("broken", "")+"\nmisspelt: true")
	w.upgrade("2.0.0", phasesOf("new", "broken")).fails("misspelt")
	w.get("v1 ConfigMap stale")
	w.apply(inNamespace(configMap("broken", "by: user")))

	w.write("new", configMap("moved", ""))
	w.upgrade("2.0.1", phasesOf("new")).succeeds(
		"not deleted, since they may hold data: Namespace $NS-data, CustomResourceDefinition gadgets.$NS.example.com")
	w.wantAbsent("v1 ConfigMap stale", "v1 ConfigMap short-lived")
	for _, name := range []string{"marked", "remade", "shared", "broken"} {
		w.get("v1 ConfigMap " + name)
	}
	w.get("$NS.example.com/v1 Gadget users")
	w.want("v1 Namespace $NS-data", "status.phase", "Active")
	if w.get("v1 ConfigMap moved").GetUID() != moved {
		t.Error("the object that moved to another step was replaced")
	}

	must(t, cluster.Client.Delete(t.Context(), w.get("$NS.example.com/v1 Gadget users")))
	w.patch("v1 Namespace $NS-data", `metadata: {labels: {crlift.dev/keep: "true"}}`)
	w.upgrade("2.0.1", phasesOf("new")).succeeds()
	w.want(theRelease, "status.leftovers", "null")
	w.want("v1 Namespace $NS-data", "status.phase", "Active")
}
