package e2e

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	autoscalingv1 "k8s.io/api/autoscaling/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/crlift/crlift/internal/api/v1alpha1"
	"github.com/crlift/crlift/internal/kube/testenv"
	"github.com/crlift/crlift/patches"
	"github.com/crlift/crlift/test/harness"
)

func TestConversionGuardsWrites(t *testing.T) {
	t.Parallel()
	f := converted(t, stable)
	f.applyAs("owner", alpha, "w", `{size: 3, legacy: kept, mode: fast, env: {A: {value: a}}}`)
	f.expectSpec(stable, "w", `{scale: {replicas: 3}, mode: Fast, env: [{name: A, value: a}]}`)

	// The storage version's limits hold for every version and subresource.
	expectError(t, f.patchAs(beta, "w", `{spec: {size: 10001}}`), "denied", "spec.scale.replicas")
	expectError(t, f.patchAs(beta, "w", `{spec: {listeners: [{name: a, idleSeconds: 9223372036854775807}]}}`), "denied", "overflow")
	merge := func(text string) client.Patch { return client.RawPatch(types.MergePatchType, []byte(text)) }
	expectError(t, f.client.Status().Patch(t.Context(), f.read(beta, "w"), merge(`{"status":{"phase":"longer than twenty letters"}}`)), "denied", "status.state")
	scale := func(replicas int) error {
		body := &unstructured.Unstructured{}
		body.SetGroupVersionKind(autoscalingv1.SchemeGroupVersion.WithKind("Scale"))
		return f.client.SubResource("scale").Patch(t.Context(), f.read(alpha, "w"), merge(fmt.Sprintf(`{"spec":{"replicas":%d}}`, replicas)), client.WithSubResourceBody(body))
	}
	expectError(t, scale(10001), "denied", "spec.scale.replicas")
	must(t, scale(4))

	// The annotation is not the user's, in any version.
	for _, version := range []string{stable, beta} {
		must(t, f.patchAs(version, "w", `{metadata: {annotations: {crlift.dev/preserved: forged}}}`))
		f.expectWarning("the change to it is ignored")
		must(t, f.patchAs(version, "w", `{metadata: {annotations: null}}`))
	}
	const whole = `{size: 4, legacy: kept, mode: fast, env: {A: {value: a}}}`
	f.expectSpec(alpha, "w", whole)
	for _, entry := range f.read(stable, "w").GetManagedFields() {
		expectEqual(t, entry.Manager+" owns the annotation", strings.Contains(string(entry.FieldsV1.GetRawBytes()), "preserved"), false)
	}

	backup := f.read(stable, "w")
	backup.Object["metadata"] = map[string]any{"namespace": "default", "name": "restored", "annotations": backup.Object["metadata"].(map[string]any)["annotations"]}
	must(t, f.client.Create(t.Context(), backup))
	f.expectSpec(alpha, "restored", whole)

	if replica.Metric("crlift_converted_objects_total", fmt.Sprintf("conversion=%q", f.name), `outcome="preserved"`) == 0 {
		t.Error("no conversion was counted")
	}
}

func TestConversionIsCheckedAndProtected(t *testing.T) {
	t.Parallel()
	f := unconverted(t, stable)
	expectError(t, f.apply("test", f.conversionYAML("/spec/size", "/spec/sise")), "fails its check", "/spec/sise")
	expectError(t, f.apply("test", f.conversionYAML("keyedBy", "keyBy")), "keyBy")
	cluster.Apply(t, strings.ReplaceAll(`
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: GROUP}
rules: [{apiGroups: [crlift.dev], resources: [conversions], verbs: [create]}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: GROUP}
roleRef: {kind: ClusterRole, name: GROUP}
subjects: [{kind: User, name: GROUP}]`, "GROUP", f.group))
	writer := f.clientFor(rest.ImpersonationConfig{UserName: f.group})
	testenv.Eventually(t, func() error {
		if err := writer.Create(t.Context(), f.parse(f.conversionYAML()), client.DryRunAll); err == nil || !strings.Contains(err.Error(), "may not: update customresourcedefinitions") {
			return errors.Join(errors.New("the writer was not reviewed"), err)
		}
		return nil
	})
	fresh := f.parse(f.conversionYAML())
	must(t, f.client.Create(t.Context(), fresh, client.DryRunAll))
	observed, _, _ := unstructured.NestedInt64(fresh.Object, "status", "observedGeneration")
	expectEqual(t, "observedGeneration of a new Conversion", observed, -1)
	f.convert()

	expectError(t, f.client.Delete(t.Context(), fresh), "depends on this Conversion", "every request for v1alpha1 or v1beta1 would fail")
	expectError(t, f.client.Patch(t.Context(), fresh, client.RawPatch(types.MergePatchType, []byte(`{"spec":{"steps":null}}`))), "needs steps")
	expectError(t, errors.New(f.crlift("status", f.name)), "Conversion "+f.name+": Ready", "Without crlift, every request")

	// A CRD that gains a version first goes on serving the others.
	f.applyAs("owner", stable, "w", `{scale: {replicas: 2}}`)
	cluster.Apply(t, f.crdYAML(stable, true)+"  - {name: v2, served: false, storage: false, schema: {openAPIV3Schema: {type: object}}}\n")
	awaitConversion(t, f.name, v1alpha1.ReasonCheckFailed)
	f.applyAs("other", beta, "w", `{note: new}`)
	f.expectSpec(beta, "w", `{size: 2, note: new}`)

	f.kubectl("", "annotate", "conversion", f.name, v1alpha1.AllowDeleteAnnotation+"=true")
	must(t, f.client.Delete(t.Context(), fresh))
	f.expectWarning("would fail")
}

// crlift returns what a command prints, and its exit status if that is not 0.
func (f versioned) crlift(args ...string) string {
	binary, err := harness.Binary("crlift")
	must(f, err)
	out, err := exec.Command(binary, append(args, "--kubeconfig", cluster.Kubeconfig)...).CombinedOutput()
	if err != nil {
		return fmt.Sprintf("%s%v", out, err)
	}
	return string(out)
}

func (f versioned) file(name, content string) string {
	path := filepath.Join(f.TempDir(), name)
	must(f, os.WriteFile(path, []byte(content), 0o600))
	return path
}

func TestPlanTriesAConversionOnEveryObject(t *testing.T) {
	t.Parallel()
	f := unconverted(t, alpha)
	f.applyAs("owner", alpha, "fine", `{size: 1}`)
	f.applyAs("owner", alpha, "old", `{legacy: x}`)
	f.applyAs("owner", alpha, "huge", `{listeners: [{name: a, idleSeconds: 9223372036854775807}]}`)
	expectError(t, errors.New(f.crlift("plan", "--patches", f.file("conversion.yaml", f.conversionYAML()))),
		"3 objects read as v1alpha1", "Would fail on 1 object: default/huge", "overflow", "in v1, only crlift.dev/preserved holds /spec/legacy", "exit status 1")
}

func TestAnOldNameConflictsWithAnApplierOfAnotherVersion(t *testing.T) {
	t.Parallel()
	f := converted(t, stable)
	f.set(`version: 2.0.0, targetAPIVersion: v1, patches: [{semverRange: "<2.0.0", rename: {from: /spec/count, to: /spec/scale/replicas}}]`, "True")
	f.applyAs("other", beta, "w", `{mode: Fast}`)
	for _, count := range []string{"2", "3"} {
		f.applyAs("git", stable, "w", `{count: `+count+`}`)
	}
	must(t, f.apply("other", f.manifest(beta, "w", `{mode: Fast, size: 10}`), client.ForceOwnership))
	expectError(t, f.apply("git", f.manifest(stable, "w", `{count: 3}`)), `conflict with "other"`, ".spec.scale.replicas")
	f.expectSpec(beta, "w", `{mode: Fast, size: 10}`)
}

func TestPatchSetKeepsItsLawsUnderAConversion(t *testing.T) {
	t.Parallel()
	const (
		first  = `version: 1.0.0, targetAPIVersion: v1, onDowngrade: Restore`
		second = `version: 2.0.0, targetAPIVersion: v1, patches: [` + double + `,
		          {name: suffix, semverRange: "<2.0.0", when: has(object.spec.extra), jsonPatch: [{op: replace, path: /spec/extra, valueFrom: 'object.spec.extra + "!"'}]}]`
	)
	f := converted(t, stable)
	f.set(first, "True")
	for _, name := range []string{"swept", "paused"} {
		f.applyAs("old", alpha, name, `{count: 2, legacy: kept}`)
		f.applyAs("new", stable, name, `{extra: x}`)
	}
	expect := func(name, stamp string, count int, extra string) {
		t.Helper()
		f.expectSpec(stable, name, fmt.Sprintf(`{count: %d, extra: %q}`, count, extra))
		f.expectSpec(alpha, name, fmt.Sprintf(`{count: %d, legacy: kept}`, count))
		expectEqual(t, "the stamp", f.read(beta, name).GetAnnotations()[patches.VersionAnnotation], stamp)
	}
	must(t, f.patchAs(beta, "paused", `{metadata: {annotations: {crlift.dev/paused: "true"}}}`))
	f.set(second, v1alpha1.ReasonObjectsPaused)
	expect("swept", "2.0.0", 4, "x!")
	expect("paused", "1.0.0", 2, "x")

	// This write migrates a field that its own version holds only in the annotation.
	must(t, f.patchAs(alpha, "paused", `{metadata: {annotations: {crlift.dev/paused: null}}}`))
	expect("paused", "2.0.0", 4, "x!")

	// An old manifest keeps its meaning, and repeating it changes nothing.
	stamped := strings.Replace(f.manifest(alpha, "swept", `{count: 3, legacy: kept}`), "name: swept", "name: swept, annotations: {crlift.dev/version: 1.0.0}", 1)
	must(t, f.apply("old", stamped))
	expect("swept", "2.0.0", 6, "x!")
	settled := f.read(stable, "swept").GetResourceVersion()
	must(t, f.apply("old", stamped))
	expectEqual(t, "the resourceVersion", f.read(stable, "swept").GetResourceVersion(), settled)

	replaced := f.read(beta, "paused")
	replaced.SetAnnotations(nil)
	must(t, f.client.Update(t.Context(), replaced))
	expect("paused", "2.0.0", 4, "x!")

	f.set(first, "True")
	expect("paused", "1.0.0", 2, "x")
	f.set(second, "True")
	expect("paused", "2.0.0", 4, "x!")
	expect("swept", "2.0.0", 6, "x!")
}

func TestConversionWhileCrliftIsDown(t *testing.T) {
	f := converted(t, stable)
	f.applyAs("owner", beta, "moved", `{size: 1, note: kept}`)
	must(t, f.client.Create(t.Context(), func() client.Object {
		copied := f.read(stable, "moved")
		copied.Object["metadata"] = map[string]any{"namespace": "default", "name": "native", "annotations": copied.Object["metadata"].(map[string]any)["annotations"]}
		return copied
	}()))
	t.Run("down", func(t *testing.T) {
		alone(t)
		f.expectSpec(stable, "moved", `{scale: {replicas: 1}}`)
		f.applyAs("other", stable, "native", `{extra: x}`)
		f.applyAs("other", stable, "created", `{extra: x}`)
		expectError(t, f.apply("other", f.manifest(stable, "moved", `{extra: x}`)), "conversion webhook")
		expectError(t, f.patchAs(stable, "native", `{metadata: {annotations: null}}`), "failed calling webhook")
		_, err := f.tryRead(beta, "native")
		expectError(t, err, "conversion webhook")
	})
	f.expectSpec(beta, "native", `{size: 1, note: kept}`)
}

func TestServeAppliesAConversionAndKeepsItsCA(t *testing.T) {
	f := unconverted(t, stable)
	t.Run("serve", func(t *testing.T) {
		alone(t)
		r := cluster.Serve(t, append(shortLived, "--patches", f.file("conversion.yaml", f.conversionYAML()), "--crd", f.file("crd.yaml", f.crdYAML(stable, true)))...)
		awaitConversion(t, f.name, "Ready")
		// The API server keeps its connection, so each turn makes a handshake with the CRD's bundle.
		issuer := func() string {
			response, err := trusting(f.definition().Spec.Conversion.Webhook.ClientConfig.CABundle).Get("https://" + r.WebhookAddr)
			must(t, err)
			defer response.Body.Close()
			return string(response.TLS.PeerCertificates[0].AuthorityKeyId)
		}
		first := issuer()
		must(t, f.client.Delete(t.Context(), caSecret()))
		testenv.Eventually(t, func() error {
			if issuer() == first {
				return errors.New("the CA has not changed")
			}
			return nil
		})
		f.applyAs("owner", beta, "w", `{size: 1}`)
		f.expectSpec(stable, "w", `{scale: {replicas: 1}}`)
		// The shared replica must not inherit a CA that is about to expire.
		must(t, r.Stop())
		must(t, f.client.Delete(t.Context(), caSecret()))
	})
}

func TestServeNeedsNoConversionCRD(t *testing.T) {
	f := unconverted(t, stable)
	own := versioned{&fixture{T: t, name: "conversions.crlift.dev", client: f.client}}.definition()
	t.Run("without", func(t *testing.T) {
		alone(t)
		f.kubectl("", "delete", "crd", own.Name)
	})
	newFixture(t).set(v2, "True")
	own.ResourceVersion = ""
	must(t, f.client.Create(t.Context(), own))
	testenv.Eventually(t, func() error { return f.apply("test", f.conversionYAML()) })
	awaitConversion(t, f.name, "Ready")
}
