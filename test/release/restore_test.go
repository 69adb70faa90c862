package release_test

import (
	"strings"
	"testing"
	"time"
)

const (
	gadgetSetName = "crlift.dev/v1alpha1 PatchSet gadgets.$NS.example.com"
	tenfold       = `patches: [{name: tenfold, semverRange: "<2.0.0", when: has(object.spec.size), jsonPatch: [{op: replace, path: /spec/size, valueFrom: object.spec.size * 10}]}]`
)

// failAtTwo installs the files old as 1.0.0, adds the Gadget one, and has 2.0.0 fail after the files next.
// It returns the spec of 1.0.0.
func (w *world) failAtTwo(old []string, next ...string) string {
	w.Helper()
	w.write("old", old...)
	w.upgrade("1.0.0", phasesOf("old")).succeeds()
	w.applySoon(gadget("v1", "one", "{size: 3}"))
	time.Sleep(time.Second) // the resolution of a timestamp
	w.setGate("failed")
	var names []string
	for i, file := range next {
		names = append(names, "next"+string(rune('a'+i)))
		w.write(names[i], file)
	}
	w.upgrade("2.0.0", phasesOf(names...)+gatePhase).fails("phase gate")
	return phasesOf("old")
}

func (w *world) wantBack(name, spec string) {
	w.Helper()
	obj := "$NS.example.com/v1 Gadget " + name
	w.wantSoon(obj, "spec", spec)
	if stamp := w.get(obj).GetAnnotations()["crlift.dev/version"]; stamp != "1.0.0" {
		w.Errorf("%s has the stamp %q, want 1.0.0", name, stamp)
	}
}

func TestGoingBackWithoutTheAbandonedPatchSet(t *testing.T) {
	t.Parallel()
	for name, old := range map[string][]string{"to a set": {sized, gadgetSet("1.0.0", "")}, "to no set": {sized}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t)
			first := w.failAtTwo(old, sized, gadgetPatches("2.0.0", tenfold))
			w.want(one, "spec", "{size: 30}")
			must(t, cluster.Client.Delete(t.Context(), w.get(gadgetSetName)))
			w.upgrade("1.0.0", first).succeeds()
			w.wantBack("one", "{size: 3}")
			if len(old) == 1 {
				w.awaitAbsent(gadgetSetName)
			} else {
				w.want(gadgetSetName, "spec", "{version: 1.0.0}")
			}
		})
	}
}

func TestGoingBackWithASetThatNoOldStepHas(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.apply(sized)
	w.applySoon(gadgetPatches("1.0.0", "patches: []"))
	first := w.failAtTwo([]string{sized}, gadgetPatches("2.0.0", tenfold))
	w.want(one, "spec", "{size: 30}")
	w.upgrade("1.0.0", first).succeeds()
	w.wantBack("one", "{size: 3}")
	w.want(gadgetSetName, "spec.version", "1.0.0")
}

func TestGoingBackTakesNewObjectsAlong(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	defaulted := gadgets(version("v1", "properties: {replicas: {type: integer}, note: {type: string}, tuning: {type: object, default: {}, properties: {mode: {type: string, default: fast}}}}"))
	first := w.failAtTwo([]string{sized}, defaulted, gadgetPatches("2.0.0", renameSize), gadget("v1", "shipped", "{replicas: 1, note: new}"))
	w.kubectl(gadget("v1", "new", "{replicas: 5}"), "apply", "--server-side")
	w.kubectl(gadget("v1", "old", "{size: 6}"), "apply")
	w.kubectl(gadget("v1", "tuned", "{replicas: 7, tuning: {mode: safe}}"), "create")
	w.want(one, "spec", "{replicas: 3, tuning: {mode: fast}}")

	// A default is no loss, but a user's value is.
	w.upgrade("1.0.0", first).fails("of 1 object: $NS/tuned (erases /spec/tuning)")
	w.patch("$NS.example.com/v1 Gadget tuned", "spec: {tuning: null}")
	w.upgrade("1.0.0", first).succeeds()
	w.wantFinal(sized)
	for name, size := range map[string]string{"one": "3", "new": "5", "old": "6", "tuned": "7"} {
		w.wantBack(name, "{size: "+size+"}")
	}
	w.wantAbsent("$NS.example.com/v1 Gadget shipped")
	// The field's owner is still its applier.
	w.kubectl(gadget("v1", "new", "{size: 8}"), "apply", "--server-side")
}

func TestGoingBackNamesANewObjectWithoutAnOlderForm(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	first := w.failAtTwo([]string{sized}, gadgetPatches("2.0.0", tenfold))
	w.apply(gadget("v1", "computed", "{size: 25}"), gadget("v1", "plain", "{}"))
	w.upgrade("1.0.0", first).fails("1 object cannot go back", "$NS/computed (", "spec.size, whose present value has no older form")
	w.want("$NS.example.com/v1 Gadget computed", "spec", "{size: 25}")
	w.wantBack("plain", "{}")

	w.patch("$NS.example.com/v1 Gadget computed", "{metadata: {annotations: {crlift.dev/version: 1.0.0}}, spec: {size: 2}}")
	w.upgrade("1.0.0", first).succeeds()
	w.wantBack("one", "{size: 3}")
	w.wantBack("computed", "{size: 2}")
}

func TestGoingBackKeepsAnEditThatTheOldCRDHides(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	first := w.failAtTwo([]string{sized}, replicated, gadgetPatches("2.0.0", renameSize))
	w.patch(one, "spec: {replicas: 9}")
	w.replaceCRD(sized)
	w.upgrade("1.0.0", first).succeeds()
	w.wantFinal(sized)
	w.wantBack("one", "{size: 9}")
}

func TestABridgeThatNoStepHasEnds(t *testing.T) {
	t.Parallel()
	described := func(crd string) string {
		return strings.Replace(crd, "type: integer", "type: integer, description: how many", 1)
	}
	old, final := described(sized), described(replicated)
	for version, want := range map[string]struct{ crd, spec string }{"1.0.0": {old, "{size: 3}"}, "2.0.0": {final, "{replicas: 3}"}} {
		t.Run(version, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t)
			w.kubectl(old, "apply")
			withoutCRD := w.failAtTwo([]string{configMap("app", "")}, final, gadgetPatches("2.0.0", renameSize))
			w.upgrade(version, withoutCRD).succeeds()
			w.wantFinal(want.crd)
			w.want(one, "spec", want.spec)
			if _, marked := w.get(gadgetCRD).GetAnnotations()["crlift.dev/bridge"]; marked {
				t.Error("the CRD is still marked as a bridge")
			}
		})
	}
}

func TestGoingBackKeepsWhatWasCreatedDuringASuspension(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.write("old", configMap("app", ""))
	w.upgrade("1.0.0", phasesOf("old")).succeeds()
	w.patch(theRelease, "spec: {suspend: true}")
	w.await("spec.suspend is set")
	w.kubectl(configMap("users", "mine: kept"), "create")
	time.Sleep(time.Second) // the resolution of a timestamp
	w.write("next", configMap("users", ""))
	w.setGate("failed")
	w.upgrade("2.0.0", phasesOf("next")+gatePhase).fails("phase gate")
	w.upgrade("1.0.0", phasesOf("old")).succeeds()
	w.want("v1 ConfigMap users", "data", "{mine: kept}")
}
