package e2e

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/crlift/crlift/internal/api/v1alpha1"
	"github.com/crlift/crlift/internal/kube/embedded"
	"github.com/crlift/crlift/patches"
	"github.com/crlift/crlift/test/harness"
)

func TestEmbeddedVersionIsWithdrawnAtItsGate(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	// The candidate has had an entry whose range holds its own version.
	const candidate = `version: 2.0.0-rc.1, patches: [` + double + `]`
	o := f.takeOver(nil, candidate, v1alpha1.ConditionReady)
	o = f.takeOver(o, v2+f.gate("migrateAfter"), v1alpha1.ReasonWaitingForGate)
	f.awaitRetry("2.0.0", "has not taken effect yet")
	f.create("w", "", `{count: 1, size: 2}`)
	f.expect("w", "2.0.0-rc.1", `{count: 1, size: 2}`)
	before := f.get("w")
	expectEqual(t, "applied entries", before.GetAnnotations()[patches.AppliedAnnotation], "double")

	o = f.takeOver(o, candidate, v1alpha1.ConditionReady)
	expectEqual(t, "the object", f.get("w"), before)
	f.takeOver(o, v2, v1alpha1.ConditionReady)
	f.expect("w", "2.0.0", `{count: 1, scale: {replicas: 2}}`)
}

func TestEmbeddedJudgesByTheClustersCRD(t *testing.T) {
	t.Parallel()
	f := bareFixture(t)
	f.installCRD("scale:", "other:")
	o := f.takeOver(nil, v1, v1alpha1.ConditionReady)
	o = f.takeOver(o, v2, v1alpha1.ReasonCheckFailed)
	f.awaitRetry("2.0.0", "has not taken effect yet")
	f.create("w", "", `{size: 3}`)
	f.expect("w", "1.0.0", `{size: 3}`)

	f.installCRD()
	o.Await(v1alpha1.ConditionReady)
	f.expect("w", "2.0.0", `{scale: {replicas: 3}}`)

	// The CRD goes back under the version in effect.
	f.installCRD("scale:", "other:")
	o.Await(v1alpha1.ReasonCheckFailed)
	expectError(t, f.apply("owner", f.widget("late", "", `{size: 3}`)), "denied", "scale")
}

func TestEmbeddedStateFromABackup(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	leftover := `{apiVersion: v1, kind: ConfigMap, metadata: {namespace: default, name: ` + f.group + `}}`
	spec := v2 + `, objectsToBeRemoved: [{semverRange: "<2.0.0", groupVersionKind: {group: "", version: v1, kind: ConfigMap},
		objectKey: {namespace: default, name: ` + f.group + `}}]`
	o := f.takeOver(nil, v1, v1alpha1.ConditionReady)
	f.awaitStamp("1.0.0")
	f.create("old", "", `{count: 1}`)
	backup, key := &corev1.ConfigMap{}, client.ObjectKey{Namespace: harness.Namespace, Name: embedded.ConfigMapName(f.name)}
	must(t, f.client.Get(t.Context(), key, backup))
	o = f.takeOver(o, spec, v1alpha1.ConditionReady)

	o.Stop()
	o.Unroute(f.name)
	f.awaitStamp("")
	// Creation times count in seconds.
	time.Sleep(time.Second)
	f.create("meanwhile", "", `{count: 1}`)
	cluster.Apply(t, leftover)
	backup.ResourceVersion = ""
	must(t, f.client.Update(t.Context(), backup))

	o = f.takeOver(nil, spec+f.gate("migrateAfter"), v1alpha1.ReasonWaitingForGate)
	f.awaitRetry("", "it ends at 1.0.0, and default/old is at 2.0.0")
	f.rollOut("2.0.0", 1)
	o.Await(v1alpha1.ReasonObjectsFailed)
	f.expect("meanwhile", "", `{count: 1}`)
	must(t, f.patch("meanwhile", `{metadata: {annotations: {crlift.dev/version: 2.0.0}}}`))
	o.Await(v1alpha1.ConditionReady)
	f.expect("meanwhile", "2.0.0", `{count: 1}`)
	f.kubectl("", "get", "configmap", "-n", "default", f.group)
}

func TestGateIsTakenOutOfTheFirstSet(t *testing.T) {
	t.Parallel()
	for _, mode := range []string{"serve", "embedded"} {
		t.Run(mode, func(t *testing.T) {
			t.Parallel()
			f := newFixture(t)
			var o *harness.Operator
			deploy := func(spec, reason string) {
				if mode == "serve" {
					f.set(spec, reason)
				} else {
					o = f.takeOver(o, spec, reason)
				}
			}
			f.create("before", "", `{}`)
			deploy(v2+f.gate("migrateAfter"), v1alpha1.ReasonWaitingForGate)
			// Creation times count in seconds.
			time.Sleep(time.Second)
			f.create("during", "", `{count: 1}`)
			deploy(v2, v1alpha1.ConditionReady)
			f.expect("during", "2.0.0", `{count: 2}`)
		})
	}
}
