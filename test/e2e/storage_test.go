package e2e

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/crlift/crlift/internal/api/v1alpha1"
	"github.com/crlift/crlift/internal/kube/storage"
	"github.com/crlift/crlift/internal/kube/testenv"
)

func TestAVersionIsRetiredWithItsOwners(t *testing.T) {
	t.Parallel()
	f := converted(t, alpha)
	f.applyAs("owner", alpha, "w", `{size: 3, mode: fast, env: {A: {value: a}, B: {value: b}}, listeners: [{name: web, idleSeconds: 30}, {name: admin}]}`)
	must(t, f.patchAs(alpha, "w", `{metadata: {finalizers: [example.com/x], labels: {a: b}}, spec: {count: 1, env: {B: {value: edited}}}}`))

	f.installVersions(stable, true)
	expectEqual(t, "objects", awaitConversion(t, f.name, "Ready").Status.Storage.Done, 1)
	expectEqual(t, "storedVersions", f.definition().Status.StoredVersions, []string{stable})
	expectEqual(t, "the version of a manager that can still use it", f.read(stable, "w").GetManagedFields()[0].APIVersion, f.group+"/"+alpha)

	f.installVersions(stable, false)
	awaitConversion(t, f.name, "Ready")
	got := map[string]string{}
	for _, entry := range f.read(stable, "w").GetManagedFields() {
		got[entry.Manager+" "+strings.TrimPrefix(entry.APIVersion, f.group)] = strings.NewReplacer(`"`, "", `\`, "", "f:", "", ":{}", "").Replace(string(entry.FieldsV1.GetRawBytes()))
	}
	expectEqual(t, "managedFields", got, map[string]string{
		"owner /v1": `{spec:{env:{k:{name:A}:{.,name,value},k:{name:B}:{.,name}},mode,` +
			`ports:{k:{name:admin}:{.,name},k:{name:web}:{.,idleMs,name}},scale:{replicas}}}`,
		"editor /v1": `{metadata:{finalizers:{.,v:example.com/x},labels:{a}},spec:{count,env:{k:{name:B}:{value}}}}`,
	})

	head, versions, _ := strings.Cut(f.crdYAML(stable, false), "  - name: v1alpha1")
	_, later, _ := strings.Cut(versions, "  - name: v1beta1")
	cluster.Apply(t, head+"  - name: v1beta1"+later)
	awaitConversion(t, f.name, "Ready")
	f.applyAs("owner", stable, "w", `{scale: {replicas: 4}, env: [{name: A}], ports: [{name: web}]}`)
	f.expectSpec(beta, "w", `{size: 4, count: 1, env: [{name: A}], listeners: [{name: web}]}`)
	must(t, f.patchAs(stable, "w", `{metadata: {finalizers: null}}`))
}

func TestReadyIsWithdrawnBeforeAChangedCRDIsChecked(t *testing.T) {
	t.Parallel()
	f := converted(t, stable)
	watcher, err := client.NewWithWatch(cluster.Config, client.Options{Scheme: v1alpha1.NewScheme()})
	must(t, err)
	// A pass that is under way already may report the change first.
	testenv.Eventually(t, func() error {
		before := awaitConversion(t, f.name, "Ready")
		events, err := watcher.Watch(t.Context(), &v1alpha1.ConversionList{}, client.MatchingFields{"metadata.name": f.name},
			&client.ListOptions{Raw: &metav1.ListOptions{ResourceVersion: before.ResourceVersion}})
		must(t, err)
		defer events.Stop()
		f.kubectl("", "patch", "crd", f.name, "--type=merge", "-p", fmt.Sprintf(`{"spec":{"names":{"shortNames":["w%s"]}}}`, before.ResourceVersion))
		next, ok := (<-events.ResultChan()).Object.(*v1alpha1.Conversion)
		for ok && next.Status.Storage.CRDGeneration == before.Status.Storage.CRDGeneration && meta.IsStatusConditionTrue(next.Status.Conditions, v1alpha1.ConditionReady) {
			// This report is of the CRD as it was.
			next, ok = (<-events.ResultChan()).Object.(*v1alpha1.Conversion)
		}
		if !ok || next.Status.Storage.CRDGeneration != before.Status.Storage.CRDGeneration {
			return errors.New("the first report came after the check")
		}
		expectEqual(t, "Ready", meta.IsStatusConditionTrue(next.Status.Conditions, v1alpha1.ConditionReady), false)
		expectEqual(t, "Serving", meta.IsStatusConditionTrue(next.Status.Conditions, v1alpha1.ConditionServing), true)
		return nil
	})
	awaitConversion(t, f.name, "Ready")
}

func TestStorageMigrationSkipsWhatItWouldErase(t *testing.T) {
	t.Parallel()
	f := unconverted(t, alpha)
	f.applyAs("owner", alpha, "fits", `{count: 1}`)
	f.applyAs("owner", alpha, "wider", `{count: 1, legacy: precious}`)
	f.installVersions(stable, false)
	must(t, f.apply("test", "{apiVersion: crlift.dev/v1alpha1, kind: Conversion, metadata: {name: "+f.name+"}}"))
	expectError(t, errors.New(awaitConversion(t, f.name, v1alpha1.ReasonHeld).Status.Conditions[2].Message), "serve v1alpha1")

	f.installVersions(stable, true)
	expectEqual(t, "failures", awaitConversion(t, f.name, v1alpha1.ReasonObjectsFailed).Status.Storage.Failures,
		[]v1alpha1.Report{{Namespace: "default", Name: "wider", Reason: "v1 would erase spec.legacy"}})
	expectEqual(t, "storedVersions", f.definition().Status.StoredVersions, []string{alpha, stable})
	f.expectSpec(alpha, "wider", `{count: 1, legacy: precious}`)

	must(t, f.patchAs(alpha, "wider", `{spec: {legacy: null}}`))
	awaitConversion(t, f.name, "Ready")
	expectEqual(t, "storedVersions", f.definition().Status.StoredVersions, []string{stable})
}

func TestStorageMigrationResumes(t *testing.T) {
	t.Parallel()
	const objects = 120
	f := unconverted(t, alpha)
	for i := range objects {
		must(t, f.client.Create(t.Context(), f.parse(f.manifest(alpha, fmt.Sprintf("w%03d", i), `{count: 1}`))))
	}
	before := f.read(alpha, "w119").GetResourceVersion()
	f.installVersions(stable, true)
	stop := errors.New("stopped")
	m := storage.Migration{Client: f.client, CRD: f.definition(), Report: func(p storage.Progress) error {
		if p.Done > 0 {
			return stop
		}
		return nil
	}}
	progress, err := m.Run(t.Context())
	expectEqual(t, "the run was stopped", errors.Is(err, stop), true)
	expectEqual(t, "the last object", f.read(alpha, "w119").GetResourceVersion(), before)
	expectEqual(t, "storedVersions", f.definition().Status.StoredVersions, []string{alpha, stable})

	m.Resume, m.Report = progress, nil
	progress, err = m.Run(t.Context())
	must(t, err)
	expectEqual(t, "objects", progress.Done, objects)
	expectEqual(t, "the last object is as before", f.read(alpha, "w119").GetResourceVersion() == before, false)
	expectEqual(t, "storedVersions", f.definition().Status.StoredVersions, []string{stable})
}

func TestStorageMigrationWaitsForASuspendedPatchSet(t *testing.T) {
	t.Parallel()
	f := converted(t, alpha)
	f.set(`version: 1.0.0, targetAPIVersion: v1`, "True")
	f.applyAs("owner", alpha, "w", `{count: 1}`)
	f.set(`version: 2.0.0, targetAPIVersion: v1, suspend: true, patches: [`+double+`]`, v1alpha1.ReasonSuspended)
	f.installVersions(stable, true)
	awaitConversion(t, f.name, v1alpha1.ReasonSuspended)
	f.set(`version: 2.0.0, targetAPIVersion: v1, patches: [`+double+`]`, "True")
	awaitConversion(t, f.name, "Ready")
	f.expectSpec(stable, "w", `{count: 2}`)
}
