package e2e

import (
	"fmt"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/crlift/crlift/internal/api/v1alpha1"
	"github.com/crlift/crlift/patches"
)

// The laws have a model in test/model. These are the cases that need another CRD or another size.

// withVersion adds v1beta1, which lacks spec.scale, to the fixture's CRD.
func (f *fixture) withVersion() {
	_, v1, _ := strings.Cut(f.crd(), "  versions:\n")
	older := strings.NewReplacer("name: v1", "name: v1beta1", "storage: true", "storage: false", "scale:", "other:").Replace(v1)
	cluster.Apply(f, f.crd()+older)
}

func TestAMigrationLeavesApplyWorkingBesideAnOlderAPIVersion(t *testing.T) {
	t.Parallel()
	f := bareFixture(t)
	f.withVersion()
	f.create("w", "", `{size: 3}`)
	f.kubectl("", "patch", "widgets.v1beta1."+f.group, "w", "--subresource", "status", "--type", "merge", "-p", `{"status":{"version":"1"}}`)
	f.set(v2+`, targetAPIVersion: v1`, "True")
	for _, spec := range []string{`{size: 4}`, `{scale: {replicas: 4}}`} {
		f.create("w", "", spec)
		f.expect("w", "2.0.0", `{scale: {replicas: 4}}`)
	}

	older := strings.Replace(f.widget("new", "", `{size: 3}`), "/v1\n", "/v1beta1\n", 1)
	_, err := cluster.Kubectl(older, "create", "-f", "-")
	expectError(t, err, "denied", "spec.scale", "v1beta1 does not declare")
}

func TestRepairingAValueOfTheWrongTypeKeepsTheOwners(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.create("w", "", `{count: 1, port: "80"}`)
	f.installCRD("port: {type: string}", "port: {type: integer}")
	f.awaitSchema(`{port: 80}`)
	f.set(`version: 2.0.0, unstamped: {version: 1.0.0}, patches: [{semverRange: "<2.0.0", when: has(object.spec.port),
		jsonPatch: [{op: replace, path: /spec/port, valueFrom: int(object.spec.port)}]}]`, "True")
	expectEqual(t, "owners", f.owners(), map[string]string{"owner": `{"f:count":{},"f:port":{}}`})
	f.create("w", "", `{count: 2, port: 81}`)
}

func TestAnObjectWhoseResultIsTooLargeStaysWritable(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.create("big", "", `{auth: `+strings.Repeat("x", 900_000)+`}`)
	ps := f.set(`version: 2.0.0, unstamped: {version: 1.0.0}, patches: [{semverRange: "<2.0.0", when: has(object.spec.auth),
		jsonPatch: [{op: copy, from: /spec/auth, path: /spec/port}]}]`, v1alpha1.ReasonObjectsFailed)
	expectEqual(t, "the failure", ps.Status.Migration.Failures[0].Name, "big")
	must(t, f.patch("big", `{metadata: {labels: {a: b}}}`))
	f.expectWarning("etcd stores at most")
}

func TestTheUndoRecordGivesWayToAnnotations(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	value := strings.Repeat("x", 60_000)
	f.create("w", "", `{auth: `+value+`}`)
	f.set(`version: 2.0.0, unstamped: {version: 1.0.0}, patches: [{semverRange: "<2.0.0", rename: {from: /spec/auth, to: /spec/port}}]`, "True")
	must(t, f.patch("w", `{metadata: {annotations: {notes: `+strings.Repeat("x", 250_000)+`}}}`))
	if record := f.get("w").GetAnnotations()[patches.UndoAnnotation]; record == "" || len(record) > 1000 {
		t.Errorf("the record has %d bytes", len(record))
	}
	f.set(v1+restore, "True")
	f.expect("w", "1.0.0", `{auth: `+value+`}`)
}

func TestAnApplyThroughAnOldNameConflictsWithAnotherApplier(t *testing.T) {
	f := upgraded(t, `{size: 3}`)
	must(t, f.apply("other", f.widget("w", "", `{size: 3}`)))
	expectError(t, f.apply("other", f.widget("w", "", `{size: 4}`)), `conflict with "owner"`, ".spec.scale.replicas")

	// Drift is corrected.
	must(t, f.patch("w", `{spec: {scale: {replicas: 9}}}`))
	f.create("w", "", `{size: 3}`)
	f.expect("w", "2.0.0", `{scale: {replicas: 3}}`)
	f.expectWarning(`was set by "editor"`)
}

func TestScalingARetiredFieldSetsItsDestination(t *testing.T) {
	t.Parallel()
	f := bareFixture(t)
	f.installCRD("{status: {}}", "{status: {}, scale: {specReplicasPath: .spec.size, statusReplicasPath: .status.replicas}}")
	f.create("w", "", `{size: 3}`)
	f.set(v2, "True")
	patch := client.RawPatch(types.MergePatchType, []byte(`{"spec": {"replicas": 5}}`))
	must(t, f.client.SubResource("scale").Patch(t.Context(), f.get("w"), patch, client.WithSubResourceBody(&unstructured.Unstructured{})))
	must(t, f.patch("w", `{spec: {auth: oidc}}`))
	f.expect("w", "2.0.0", `{scale: {replicas: 5}, auth: oidc}`)
}

func TestARenameOfTheLastLabelLeavesTheLabelsToOthers(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.create("w", "", `{count: 1}`)
	must(t, f.patch("w", `{metadata: {labels: {auth: oidc}}}`))
	f.set(`version: 2.0.0, unstamped: {version: 1.0.0}, patches: [{semverRange: "<2.0.0", rename: {from: /metadata/labels/auth, to: /spec/auth}}]`, "True")
	must(t, f.apply("owner", strings.Replace(f.widget("w", "", `{count: 1}`), "name: w", "name: w, labels: {team: shop}", 1)))
	f.expect("w", "2.0.0", `{count: 1, auth: oidc}`)
}

func TestARepeatedReplaceInTheOldFormStoresNothing(t *testing.T) {
	f := upgraded(t, `{size: 3}`)
	replace := func() string {
		obj := f.parse(f.widget("w", "1.0.0", `{size: 4, count: 1}`))
		obj.SetResourceVersion(f.get("w").GetResourceVersion())
		must(t, f.client.Update(t.Context(), obj, client.FieldOwner("kubectl-replace")))
		return obj.GetResourceVersion()
	}
	first := replace()
	// The times in managedFields are whole seconds.
	time.Sleep(time.Second)
	expectEqual(t, "the resourceVersion", replace(), first)
}

func TestKubectlApplyThatTheSweepOvertakesIsRepeated(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	_, err := cluster.Kubectl(f.widget("w", "1.0.0", `{count: 1}`), "apply", "-f", "-")
	must(t, err)
	f.set(v2, "True")

	// This is kubectl's patch if it has read the object just before the sweep.
	manifest := f.widget("w", "1.0.0", `{count: 5}`)
	sent, err := f.parse(manifest).MarshalJSON()
	must(t, err)
	err = f.patch("w", fmt.Sprintf(`{metadata: {annotations: {%s: %q}}, spec: {count: 5}}`, corev1.LastAppliedConfigAnnotation, sent))
	expectError(t, err, "stamped 1.0.0", "apply it again")
	expectEqual(t, "a conflict", apierrors.IsConflict(err), true)
	f.expect("w", "2.0.0", `{count: 2}`)

	_, err = cluster.Kubectl(manifest, "apply", "-f", "-")
	must(t, err)
	f.expect("w", "2.0.0", `{count: 10}`)
}
