package cluster

import (
	"errors"
	"strings"
	"testing"

	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// installation is what the scenarios of TestHelm share. Each can also run alone.
type installation struct {
	cluster
	// version is the folder of the example whose set is in effect.
	version   string
	converted bool
}

func TestHelm(t *testing.T) {
	h := &installation{cluster: newCluster(t), version: "v1"}
	h.helm("install", "crlift-crds", chart("crlift-crds"), "--create-namespace")
	h.helm(h.chartArgs("install", "v1", "patches.yaml", "--wait", timeout)...)
	h.awaitSet("1.0.0")
	h.replicas()

	for _, scenario := range []struct {
		name string
		run  func()
	}{
		{"install", h.writing(func() { h.expectNoErrorLogged() })},
		{"bad-file", h.writing(h.badFile)},
		{"upgrade", h.writing(h.upgrade)},
		{"conversion", h.writing(h.convert)},
		{"rolling-restart", h.writing(h.restart)},
		{"eviction", h.writing(h.evict)},
		{"deleted-leader", h.writing(h.deleteLeader)},
		{"self-phase", h.writing(h.upgradeItself)},
		{"reinstall", h.reinstall},
	} {
		interrupted := false
		t.Run(scenario.name, func(t *testing.T) {
			h.T, interrupted = t, true
			scenario.run()
			interrupted = false
		})
		if h.T = t; interrupted {
			t.Fatal("the other scenarios cannot start from here")
		}
	}
}

// writing wraps a scenario in a writer for each API version that is served.
func (h *installation) writing(scenario func()) func() {
	return func() {
		h.whileWriting("v1", func() {
			if h.converted {
				h.whileWriting("v2", scenario)
			} else {
				scenario()
			}
		})
	}
}

// chartArgs are those of helm install or upgrade for a patch file of the example.
func (h *installation) chartArgs(verb, version, file string, more ...string) []string {
	// The set must name its API version before the CRD gains another.
	patches := h.save(file, h.read(example(version+"/"+file), "\nspec:\n", "\nspec:\n  targetAPIVersion: v1\n"))
	rights := h.save("rbac-values.yaml", h.crlift("manifests", "--helm-values", "--patches", example(version+"/patches.yaml")))
	return append([]string{
		verb, "crlift", chart("crlift"), "--values", rights,
		"--set", "image.repository=" + imageRepository, "--set", "image.tag=" + imageTag,
		"--set-file", "patches.file=" + patches, "--set-file", "patches.crd=" + example(version+"/crd.yaml"),
	}, more...)
}

func (h *installation) badFile() {
	h.replacing(0, func([]string) {
		h.helm(h.chartArgs("upgrade", "v2", "bad-patches.yaml")...)
		h.eventually(func() error {
			for _, pod := range h.pods(system, servePods) {
				for _, check := range pod.Status.InitContainerStatuses {
					if crash := check.LastTerminationState.Terminated; crash != nil && strings.Contains(crash.Message, "/spec/timeuot is not a field") {
						return nil
					}
				}
			}
			return errors.New("no pod has crashed with the finding")
		})
		h.awaitSet("1.0.0")
		h.helm("rollback", "crlift")
	})
}

func (h *installation) upgrade() {
	operator := func(command string) string { return h.read("testdata/operator.yaml", "$COMMAND", command) }
	h.apply(operator("operator-v1"))
	h.expectReconciled("1.0.0")

	h.replacing(2, func([]string) {
		h.applyCRD(h.read(example("v2/crd.yaml")))
		h.helm(h.chartArgs("upgrade", "v2", "patches.yaml", "--wait", timeout)...)
	})
	h.awaitSet("2.0.0")
	h.version = "v2"
	h.expectVersion2()

	h.apply(operator("operator-v2"))
	h.expectReconciled("2.0.0")
	h.kubectl("delete", "-n", "widgets", "deployment/widget-operator")
}

// conversionStanza is the one that docs/conversion.md has authors ship.
const conversionStanza = `
  conversion:
    strategy: Webhook
    webhook:
      conversionReviewVersions: [v1]
      clientConfig:
        service: {namespace: crlift-system, name: crlift-webhook, path: /convert/widgets.example.com}
`

func (h *installation) convert() {
	if h.version == "v1" {
		h.upgrade()
	}
	conversion := example("v2/two-apis/conversion.yaml")
	h.apply(h.crlift("manifests", "--rbac", "--patches", conversion))
	h.applyCRD(h.read(example("v2/two-apis/crd.yaml")) + conversionStanza)
	h.kubectl("apply", "-f", conversion)
	h.kubectl("wait", "conversion/"+set, "--for=condition=Ready", timeout)
	h.expectConverted()
	h.converted = true

	h.whileWriting("v2", func() {
		// Only the annotation can hold the zone in v1, which is the storage version.
		h.kubectl("patch", "-n", "widgets", "widgets.v2.example.com/reports", "--type=merge", "-p", `{"spec": {"zone": "east"}}`)
		h.kubectl("patch", "-n", "widgets", widgets+"/reports", "--type=merge", "-p", `{"spec": {"timeout": 601}}`)
		h.expect(`{"timeoutSeconds":601,"zone":"east"}`, "widgets.v2.example.com/reports", "{.spec}")
	})
}

func (h *installation) expectConverted() {
	h.Helper()
	h.expect(`2.0.0 {"ports":[{"idleMs":30000,"name":"web"},{"name":"admin"}],"replicas":3,"timeoutSeconds":20}`, "widgets.v2.example.com/shop", stampAndSpec)
}

func (h *installation) restart() {
	h.replacing(2, func([]string) { h.kubectl("rollout", "restart", "-n", system, "deployment/crlift") })
}

func (h *installation) evict() {
	evict := func(pod string) error {
		return clients.CoreV1().Pods(system).EvictV1(h.Context(), &policyv1.Eviction{ObjectMeta: metav1.ObjectMeta{Namespace: system, Name: pod}})
	}
	h.replacing(1, func(pods []string) {
		// The budget's status lags behind the pods.
		h.eventually(func() error { return evict(pods[0]) })
		if err := evict(pods[1]); !apierrors.HasStatusCause(err, policyv1.DisruptionBudgetCause) {
			h.Errorf("the budget did not keep the last replica: %v", err)
		}
	})
}

func (h *installation) deleteLeader() {
	h.replacing(1, func(pods []string) { h.kubectl("delete", "-n", system, "pod", h.leader("crlift", pods), timeout) })
	h.leader("crlift", h.replicas())

	// Only a working leader reports on a new generation.
	h.kubectl("patch", "patchset/"+set, "--type=merge", "-p", `{"spec": {"onDowngrade": "Restore"}}`)
	h.kubectl("wait", "patchset/"+set, "--for=condition=Ready", timeout)
}

// reinstall has no writer while crlift is away, since nothing stamps an object then.
func (h *installation) reinstall() {
	version := h.kubectl("get", "patchset/"+set, "-o=jsonpath={.spec.version}")
	h.helm("uninstall", "crlift", "--wait", timeout)
	h.expectUninstalled("meanwhile")

	h.helm(h.chartArgs("install", h.version, "patches.yaml", "--wait", timeout)...)
	// It counts as written for the version in effect, so 150 is no old default.
	h.expect(version+` {"timeout":150}`, widgets+"/meanwhile", stampAndSpec)
	if h.converted {
		// The CRD must learn of the new CA.
		h.expectConverted()
	}
	h.writing(func() { h.awaitSet(version) })()
}
