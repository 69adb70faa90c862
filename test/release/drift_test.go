package release_test

import (
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/crlift/crlift/internal/kube/testenv"
)

const (
	one = "$NS.example.com/v1 Gadget one"

	// gatePhase ends a spec. It waits until setGate opens it or fails it.
	gatePhase = `
- name: gate
  steps: [{name: gate, wait: {apiVersion: v1, kind: ConfigMap, name: gate}, readyWhen: object.data.state == "open", failedWhen: object.data.state == "failed"}]`
	atGate = "waiting for ConfigMap"
)

func (w *world) setGate(state string) {
	w.Helper()
	w.apply(inNamespace(configMap("gate", "state: "+state)))
}

func (w *world) awaitEvent(reason, text string) {
	w.Helper()
	testenv.Eventually(w, func() error {
		var events corev1.EventList
		must(w.T, cluster.Client.List(w.Context(), &events, client.InNamespace(w.ns), client.MatchingFields{"reason": reason}))
		var all []string
		for _, event := range events.Items {
			all = append(all, event.Message)
		}
		if !strings.Contains(strings.Join(all, "\n"), w.expand(text)) {
			return fmt.Errorf("no Event %s says %q: %q", reason, text, all)
		}
		return nil
	})
}

// replaceCRD applies a CRD that lacks the field replicas, and waits until the server prunes with it.
func (w *world) replaceCRD(crd string) {
	w.Helper()
	w.apply(crd)
	w.wantSoon(one, "spec.replicas", "null")
}

func TestTheOldCRDIsAppliedAgainMidway(t *testing.T) {
	t.Parallel()
	both := gadgets(version("v1", "properties: {size: {type: integer}, replicas: {type: integer}}"))
	for name, final := range map[string]string{"over a bridge": replicated, "over a wider CRD": both} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t)
			w.apply(sized)
			w.applySoon(gadget("v1", "one", "{size: 3}"))
			w.apply(gadget("v1", "two", "{size: 4}"))
			w.write("crds", final)
			w.write("patches", gadgetPatches("2.0.0", strings.TrimPrefix(renameSize, map[string]string{both: "droppedFields: [/spec/size], "}[final])))
			spec := phasesOf("crds", "patches") + gatePhase
			run := w.upgrade("2.0.0", spec)
			w.await(atGate)
			w.replaceCRD(sized)
			w.setStatus("$NS.example.com/v1 Gadget two", "{seen: true}")
			w.setGate("open")
			run.fails("someone else replaced the CRD gadgets.$NS.example.com", "from 1 object: $NS/two;")
			w.wantSoon(one, "spec", "{replicas: 3}")

			w.upgrade("2.0.0", spec).succeeds()
			w.wantFinal(final)

			// Where nothing was written, nothing is lost.
			w.replaceCRD(sized)
			w.upgrade("2.0.0", spec).succeeds()
			w.wantFinal(final)
			w.wantSoon(one, "spec", "{replicas: 3}")
		})
	}
}

func TestTheFinalCRDIsAppliedTooEarly(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.apply(sized)
	w.applySoon(gadget("v1", "one", "{size: 3}"))
	w.write("crds", replicated)
	run := w.upgrade("2.0.0", phasesOf("crds")+gatePhase)
	w.await(atGate)
	w.apply(replicated)
	w.setGate("open")
	run.fails("$NS/one (erases /spec/size)")
	w.want(one, "spec", "{size: 3}")
}

func TestWhatOnlyHasMoreIsDriftToo(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	role := func(verbs string) string {
		return "apiVersion: rbac.authorization.k8s.io/v1\nkind: Role\nmetadata: {name: app}\nrules: [{apiGroups: [apps], resources: [deployments], verbs: [" + verbs + "]}]"
	}
	w.write("crds", sized)
	w.write("role", role("get"))
	run := w.upgrade("2.0.0", phasesOf("crds", "role")+gatePhase)
	w.await(atGate)
	w.apply(strings.Replace(sized, "type: integer", "type: integer, maximum: 5", 1), inNamespace(role("get, delete")))
	w.setGate("open")
	run.succeeds()
	w.wantFinal(sized)
	w.want("rbac.authorization.k8s.io/v1 Role app", "rules", "[{apiGroups: [apps], resources: [deployments], verbs: [get]}]")
}

func TestSomeoneKeepsUndoingAStep(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		patch string
		ends  func(*upgrading)
	}{
		"an image": {"spec: {template: {spec: {containers: [{name: main, image: old}]}}}", func(u *upgrading) {
			u.fails("something keeps undoing it: Deployment $NS/server was replaced")
		}},
		"a label": {"metadata: {labels: {app.kubernetes.io/version: other}}", func(u *upgrading) {
			u.succeeds("is installed; Deployment $NS/server was changed by someone else, and stays so")
		}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t)
			const server = "apps/v1 Deployment server"
			// The step waits each time until the test has undone it.
			w.write("server", deployment("server", "2"))
			spec := `phases: [{name: all, steps: [{name: server, manifests: {path: server}, readyWhen: "object.metadata.labels['app.kubernetes.io/version'] != '2' || object.spec.template.spec.containers[0].image == 'old'"}]}]`
			run := w.upgrade("2.0.0", spec)
			for range 2 {
				w.awaitObject(server)
				testenv.Eventually(w, func() error {
					if now := toYAML(w.get(server).Object); strings.Contains(now, "image: old") || strings.Contains(now, "version: other") {
						return fmt.Errorf("the step has not run again:\n%s", now)
					}
					return nil
				})
				w.patch(server, test.patch)
				generation := w.get(server).GetGeneration()
				w.setStatus(server, fmt.Sprintf(`{observedGeneration: %d, replicas: 1, updatedReplicas: 1, readyReplicas: 1, availableReplicas: 1, conditions: [{type: Available, status: "True"}]}`, generation))
			}
			test.ends(run)
		})
	}
}
