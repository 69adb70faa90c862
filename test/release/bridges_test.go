package release_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/crlift/crlift/internal/kube/testenv"
	"github.com/crlift/crlift/internal/release"
)

const (
	oldSpec = "properties: {size: {type: integer, default: 1}, mode: {type: string, enum: [fast, legacy]}, owner: {type: string}}"
	newSpec = "required: [owner], properties: {replicas: {type: integer}, mode: {type: string, enum: [fast, safe]}, owner: {type: string}}"
)

// wantFinal compares the versions of the cluster's CRD with those of a manifest.
func (w *world) wantFinal(crd string) {
	w.Helper()
	objects, err := release.Objects([]byte(w.expand(crd)))
	must(w.T, err)
	w.want("apiextensions.k8s.io/v1 CustomResourceDefinition "+objects[0].GetName(), "spec.versions", toYAML(objects[0].Object["spec"].(map[string]any)["versions"]))
	w.want(theRelease, "status.bridges", "null")
}

func TestTheBridgeStaysWhileObjectsNeedIt(t *testing.T) {
	t.Parallel()
	for _, place := range []string{"manifests", "crds", "templates"} {
		t.Run(place, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t)
			ship := func(version, crd string) string {
				if place == "manifests" {
					w.write("crds", crd)
					return phasesOf("crds")
				}
				w.publish("app", version, files{place + "/gadgets.yaml": crd, "templates/rest.yaml": configMap("rest", "")})
				return chartPhase("$HTTP", version, "")
			}
			w.upgrade("1.0.0", ship("1.0.0", gadgets(version("v1", oldSpec)))).succeeds()
			w.apply(gadget("v1", "sized", "{size: 3, owner: a}"), gadget("v1", "legacy", "{mode: legacy, owner: a}"), gadget("v1", "unowned", "{}"))

			final := gadgets(version("v1", newSpec))
			spec := ship("2.0.0", final)
			w.upgrade("2.0.0", spec).fails("after the last phase: CRD gadgets.$NS.example.com: the bridge stays", "$NS/sized (erases /spec/size)")
			w.want("$NS.example.com/v1 Gadget sized", "spec.size", "3")
			w.want(theRelease, "status.version", "1.0.0")

			// Both forms can be written, and the old default does not come back.
			w.patch("$NS.example.com/v1 Gadget sized", "spec: {size: null, replicas: 3, mode: safe}")
			w.patch("$NS.example.com/v1 Gadget legacy", "spec: {size: null}")
			w.patch("$NS.example.com/v1 Gadget unowned", "spec: {size: null}")
			w.upgrade("2.0.0", spec).fails("of 2 objects", `$NS/legacy (refuses spec.mode: Unsupported value: "legacy"`, "$NS/unowned (refuses spec.owner: Required value)")

			w.patch("$NS.example.com/v1 Gadget legacy", "spec: {mode: fast}")
			w.patch("$NS.example.com/v1 Gadget unowned", "spec: {owner: b}")
			w.upgrade("2.0.0", spec).succeeds()
			w.wantFinal(final)
			w.want("$NS.example.com/v1 Gadget sized", "spec", "{replicas: 3, mode: safe, owner: a}")
			if place == "templates" {
				w.contains(toYAML(w.get(gadgetCRD).GetAnnotations()), "meta.helm.sh/release-name: app")
			}
		})
	}
}

func TestABridgeInAReleaseOfHelm3(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.helmInstall("app", w.publish("app", "1.0.0", files{"templates/gadgets.yaml": sized}), nil, false)
	w.applySoon(gadget("v1", "one", "{size: 3}"))
	w.publish("app", "2.0.0", files{"templates/gadgets.yaml": replicated, "templates/patches.yaml": gadgetPatches("2.0.0", renameSize)})
	w.upgrade("2.0.0", chartPhase("$HTTP", "2.0.0", "")).succeeds()
	w.wantFinal(replicated)
	w.want("$NS.example.com/v1 Gadget one", "spec", "{replicas: 3}")
}

func TestAnImpossibleBridgeFailsBeforeAnyChange(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.apply(sized)
	w.applySoon(gadget("v1", "one", "{size: 3}"))
	retyped := gadgets(version("v1", "properties: {size: {type: object}}"))
	w.write("first", configMap("first", ""))
	w.write("crds", retyped)
	w.write("invalid", gadgets(version("v1", "x-kubernetes-validations: [{rule: self.missing > 0}]")))
	w.publish("app", "2.0.0", files{"templates/crd.yaml": retyped})
	const why = "CRD gadgets.$NS.example.com cannot be bridged: in version v1, /spec/size changes from integer to object, and is set in $NS/one"

	w.upgrade("2.0.0", phasesOf("first", "crds")).fails("phase crds, step crds: " + why)
	w.wantPhases("first=Pending crds=Failed")
	w.upgrade("2.0.0", phasesOf("first")+"\n- {name: app, steps: [{name: app, chart: {repository: $HTTP, name: app, version: 2.0.0}}]}").fails(why)
	w.upgrade("2.0.0", phasesOf("first", "invalid")).fails("the server refuses the final CRD", "undefined field 'missing'")
	w.wantAbsent("v1 ConfigMap first")
	w.wantHistory("app", "")
	w.want(gadgetCRD, "metadata.generation", "1")
}

func TestAServedVersionIsRetired(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	const spec = "properties: {size: {type: integer}, colour: {type: string}}"
	w.write("crds", gadgets(version("v1beta1", spec)))
	w.upgrade("1.0.0", phasesOf("crds")).succeeds()
	w.apply(gadget("v1beta1", "one", "{size: 3, colour: red}"))

	final := gadgets(version("v1", spec))
	w.write("crds", final)
	w.write("operator", deployment("operator", "2"))
	run := w.upgrade("2.0.0", phasesOf("crds", "operator"))
	w.await("waiting for Deployment")
	w.apply(gadget("v1beta1", "two", "{size: 4}"))
	w.rollOut(w.key("operator"))
	run.succeeds()

	w.wantFinal(final)
	w.want(gadgetCRD, "status.storedVersions", "[v1]")
	for name, size := range map[string]string{"one": "3", "two": "4"} {
		w.want("$NS.example.com/v1 Gadget "+name, "spec.size", size)
		for _, entry := range w.get("$NS.example.com/v1 Gadget " + name).GetManagedFields() {
			if !strings.HasSuffix(entry.APIVersion, "/v1") {
				t.Errorf("%s: %s still owns fields at %s", name, entry.Manager, entry.APIVersion)
			}
		}
	}
	// The user still owns what they applied, so leaving out a field removes it.
	w.apply(gadget("v1", "one", "{size: 5}"))
	w.want("$NS.example.com/v1 Gadget one", "spec", "{size: 5}")
}

func TestANewStorageVersionDoesNotPruneOldObjects(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.write("crds", gadgets(version("v1beta1", "properties: {size: {type: integer}}")))
	w.upgrade("1.0.0", phasesOf("crds")).succeeds()
	w.apply(gadget("v1beta1", "one", "{size: 3}"))

	w.write("crds", gadgets(version("v1", "properties: {replicas: {type: integer}}")))
	w.upgrade("2.0.0", phasesOf("crds")).fails("$NS/one (erases /spec/size)")
	w.patch("$NS.example.com/v1 Gadget one", "spec: {replicas: 3}")
	w.patch("$NS.example.com/v1beta1 Gadget one", "metadata: {labels: {by: old-operator}}")
	w.want("$NS.example.com/v1 Gadget one", "spec", "{size: 3, replicas: 3}")
}

func gadgetPatches(version, more string) string {
	return "apiVersion: crlift.dev/v1alpha1\nkind: PatchSet\nmetadata: {name: gadgets.$NS.example.com}\n" +
		"spec: {version: " + version + ", unstamped: {version: 1.0.0}, " + more + "}"
}

const renameSize = `droppedFields: [/spec/size], patches: [{name: rename, semverRange: "<2.0.0", rename: {from: /spec/size, to: /spec/replicas}}]`

var (
	sized      = gadgets(version("v1", "properties: {size: {type: integer}}"))
	replicated = gadgets(version("v1", "properties: {replicas: {type: integer}}"))
)

func TestTheFinalCRDWaitsForTheMigrationAcrossRestarts(t *testing.T) {
	w := newWorld(t)
	w.write("crds", sized)
	w.upgrade("1.0.0", phasesOf("crds")).succeeds()
	w.apply(gadget("v1", "one", "{size: 3}"), strings.Replace(gadget("v1", "paused", "{size: 4}"), "metadata: {", `metadata: {annotations: {crlift.dev/paused: "true"}, `, 1))
	w.applySoon(gadgetPatches("1.0.0", ""))

	// Here the operator, not the Release, brings the new set.
	w.write("crds", replicated)
	run := w.upgrade("2.0.0", phasesOf("crds"))
	w.await("after the last phase: waiting for PatchSet gadgets.$NS.example.com: it is still at version 1.0.0")
	controller.crash(t, func() { w.applySoon(gadgetPatches("2.0.0", renameSize)) })
	w.await("not Migrated: ObjectsPaused")
	w.want("$NS.example.com/v1 Gadget paused", "spec", "{size: 4}")
	controller.crash(t, func() {
		w.patch("$NS.example.com/v1 Gadget paused", "metadata: {annotations: {crlift.dev/paused: null}}")
	})

	run.succeeds()
	w.wantFinal(replicated)
	w.want("$NS.example.com/v1 Gadget one", "spec", "{replicas: 3}")
	w.want("$NS.example.com/v1 Gadget paused", "spec", "{replicas: 4}")
}

func TestAMigrationThatNeverComesNamesTheObjects(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.apply(sized, gadget("v1", "one", "{size: 3}"))
	w.applySoon(gadgetPatches("1.0.0", ""))
	w.write("crds", replicated)
	const spec = "phases: [{name: crds, steps: [{name: crds, manifests: {path: crds}, timeout: 5s}]}]"
	// Under load, the step itself may need another attempt.
	testenv.Eventually(t, func() error {
		run := w.upgrade("2.0.0", spec)
		if run.exitCode(); !strings.Contains(run.stderr.String(), "it is still at version 1.0.0") {
			return errors.New(run.stderr.String())
		}
		run.fails("timed out after 5s", "$NS/one (erases /spec/size)")
		return nil
	})
}

func TestOneStepHoldsTheCRDAndItsPatches(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.apply(sized, gadget("v1", "one", "{size: 3}"))
	w.publish("app", "2.0.0", files{"crds/gadgets.yaml": replicated, "templates/patches.yaml": gadgetPatches("2.0.0", renameSize)})
	w.upgrade("2.0.0", chartPhase("$HTTP", "2.0.0", "")).succeeds()
	w.wantFinal(replicated)
	w.want("$NS.example.com/v1 Gadget one", "spec", "{replicas: 3}")
}

func TestNothingIsMigratedWhileTheCRDLacksADroppedField(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.apply(sized, gadget("v1", "one", "{size: 3}"), replicated)
	w.write("patches", gadgetPatches("2.0.0", renameSize))
	w.upgrade("2.0.0", phasesOf("patches"))
	w.await("not Migrated: Held")

	// The value is still in etcd, and a CRD with both fields brings it back.
	w.apply(gadgets(version("v1", "properties: {size: {type: integer}, replicas: {type: integer}}")))
	w.await("version 2.0.0 is installed")
	w.want("$NS.example.com/v1 Gadget one", "spec", "{replicas: 3}")
}

func TestObjectsOutliveTheSchemaThatTheyAreStoredUnder(t *testing.T) {
	t.Parallel()
	const size, colour = "size: {type: integer}", "colour: {type: string}"
	unstored := func(fields string) string {
		return strings.Replace(version("v1beta1", "properties: {"+fields+"}"), "storage: true", "storage: false", 1)
	}
	v1 := version("v1", "properties: {"+colour+"}")
	for name, final := range map[string]string{"narrowed": gadgets(unstored("name: {type: string}"), v1), "dropped": gadgets(v1)} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t)
			w.apply(gadgets(version("v1beta1", "properties: {"+size+", "+colour+"}")),
				gadget("v1beta1", "sized", "{size: 3}"), gadget("v1beta1", "red", "{colour: red}"),
				gadgets(unstored(size+", "+colour), v1))
			w.write("crds", final)
			w.upgrade("2.0.0", phasesOf("crds")).fails("of 1 object: $NS/sized (erases /spec/size)")
			w.patch("$NS.example.com/v1 Gadget sized", "spec: {size: null}")
			w.upgrade("2.0.0", phasesOf("crds")).succeeds()
			w.wantFinal(final)
			w.want(gadgetCRD, "status.storedVersions", "[v1]")
			w.want("$NS.example.com/v1 Gadget red", "spec", "{colour: red}")
		})
	}
}
