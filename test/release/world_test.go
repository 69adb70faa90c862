package release_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/crlift/crlift/internal/api/v1alpha1"
	"github.com/crlift/crlift/internal/kube/testenv"
	"github.com/crlift/crlift/internal/release"
)

// world is a test's own namespace, folder and chart repositories. In any text
// that it takes, $NS is the namespace, and $HTTP and $OCI are the repositories.
type world struct {
	*testing.T
	*repositories
	ns, dir    string
	kubeconfig string
}

var worlds atomic.Int32

// newWorld makes a namespace whose account "upgrader" may do anything.
func newWorld(t *testing.T) *world {
	w := newWorldWithoutRights(t)
	w.apply(`
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: $NS}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: cluster-admin}
subjects: [{kind: ServiceAccount, namespace: $NS, name: upgrader}]`)
	return w
}

func newWorldWithoutRights(t *testing.T) *world {
	w := &world{T: t, repositories: startRepositories(t), ns: fmt.Sprintf("test%d", worlds.Add(1)), dir: t.TempDir(), kubeconfig: cluster.Kubeconfig}
	w.apply(`{apiVersion: v1, kind: Namespace, metadata: {name: $NS}}`)
	w.apply(`{apiVersion: v1, kind: ServiceAccount, metadata: {name: upgrader, namespace: $NS}}`)
	return w
}

func (w *world) expand(text string) string {
	return strings.NewReplacer("$NS", w.ns, "$HTTP", w.http.URL, "$OCI", w.ociURL()).Replace(text)
}

// stream joins documents; the first marker keeps flow style from passing for JSON.
func stream(documents ...string) string { return "---\n" + strings.Join(documents, "\n---\n") + "\n" }

func (w *world) apply(documents ...string) {
	w.Helper()
	cluster.Apply(w, w.expand(stream(documents...)))
}

// write puts manifests in a file, next to that of the Release.
func (w *world) write(name string, documents ...string) {
	w.Helper()
	path := filepath.Join(w.dir, name)
	must(w.T, errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(w.expand(stream(documents...))), 0o600)))
}

func releaseOf(version, spec string) string {
	return fmt.Sprintf("apiVersion: crlift.dev/v1alpha1\nkind: Release\nmetadata: {name: app, namespace: $NS}\nspec:\n  version: %s\n  serviceAccountName: upgrader%s",
		version, strings.ReplaceAll("\n"+spec, "\n", "\n  "))
}

// phasesOf returns a spec with one phase for each file, and one step in each.
func phasesOf(files ...string) string {
	spec := "phases:"
	for _, file := range files {
		spec += fmt.Sprintf("\n- {name: %[1]s, steps: [{name: %[1]s, manifests: {path: %[1]s}}]}", file)
	}
	return spec
}

func (w *world) contains(text string, parts ...string) {
	w.Helper()
	for _, part := range parts {
		if !strings.Contains(text, w.expand(part)) {
			w.Errorf("missing %q in: %s", w.expand(part), text)
		}
	}
}

func (w *world) release() *v1alpha1.Release {
	w.Helper()
	rel := &v1alpha1.Release{}
	must(w.T, client.IgnoreNotFound(cluster.Client.Get(w.Context(), w.key("app"), rel)))
	return rel
}

// await waits until the Ready condition of the current spec says text.
func (w *world) await(text string) {
	w.Helper()
	testenv.Eventually(w, func() error {
		ready := release.CurrentReady(w.release())
		if ready != nil && strings.Contains(ready.Message, w.expand(text)) {
			return nil
		}
		return fmt.Errorf("the Ready condition is %+v, want %q in it", ready, text)
	})
}

func (w *world) wantPhases(want string) {
	w.Helper()
	var states []string
	for _, phase := range w.release().Status.Phases {
		states = append(states, phase.Name+"="+string(phase.State))
	}
	if got := strings.Join(states, " "); got != want {
		w.Errorf("the phases are %s, want %s", got, want)
	}
}

func (w *world) key(name string) client.ObjectKey {
	return client.ObjectKey{Namespace: w.ns, Name: name}
}

// find returns an object, named like "apps/v1 Deployment agent", or nil.
func (w *world) find(name string) *unstructured.Unstructured {
	w.Helper()
	words, obj := strings.Fields(w.expand(name)), &unstructured.Unstructured{}
	obj.SetAPIVersion(words[0])
	obj.SetKind(words[1])
	err := cluster.Client.Get(w.Context(), w.key(words[2]), obj)
	if apierrors.IsNotFound(err) || meta.IsNoMatchError(err) {
		return nil
	}
	must(w.T, err)
	return obj
}

func (w *world) get(name string) *unstructured.Unstructured {
	w.Helper()
	obj := w.find(name)
	if obj == nil {
		w.Fatalf("%s does not exist", name)
	}
	return obj
}

func (w *world) wantAbsent(names ...string) {
	w.Helper()
	for _, name := range names {
		if w.find(name) != nil {
			w.Errorf("%s exists", name)
		}
	}
}

// want compares a field of an object, at a path like "spec.replicas", with YAML.
func (w *world) want(name, path, value string) {
	w.Helper()
	if err := w.differs(name, path, value); err != nil {
		w.Error(err)
	}
}

func (w *world) wantSoon(name, path, value string) {
	w.Helper()
	testenv.Eventually(w, func() error { return w.differs(name, path, value) })
}

func (w *world) differs(name, path, value string) error {
	w.Helper()
	field, _, _ := unstructured.NestedFieldNoCopy(w.get(name).Object, strings.Split(path, ".")...)
	var wanted any
	must(w.T, yaml.Unmarshal([]byte(w.expand(value)), &wanted))
	if got, want := toYAML(field), toYAML(wanted); got != want {
		return fmt.Errorf("%s has %s:\n%swant:\n%s", name, path, got, want)
	}
	return nil
}

func toYAML(value any) string {
	text, _ := yaml.Marshal(value)
	return string(text)
}

func mergePatch(text string) client.Patch {
	data, _ := yaml.YAMLToJSON([]byte(text))
	return client.RawPatch(types.MergePatchType, data)
}

func (w *world) patch(name, patch string) {
	w.Helper()
	must(w.T, cluster.Client.Patch(w.Context(), w.get(name), mergePatch(w.expand(patch))))
}

func (w *world) setStatus(name, status string) {
	w.Helper()
	must(w.T, cluster.Client.Status().Patch(w.Context(), w.get(name), mergePatch("status: "+status)))
}

// rollOut plays the kubelet for a Deployment.
func (w *world) rollOut(key client.ObjectKey) {
	w.Helper()
	d := &appsv1.Deployment{}
	must(w.T, cluster.Client.Get(w.Context(), key, d))
	n := *d.Spec.Replicas
	d.Status = appsv1.DeploymentStatus{ObservedGeneration: d.Generation, Replicas: n, UpdatedReplicas: n, ReadyReplicas: n, AvailableReplicas: n,
		Conditions: []appsv1.DeploymentCondition{{Type: appsv1.DeploymentAvailable, Status: corev1.ConditionTrue}}}
	must(w.T, cluster.Client.Status().Update(w.Context(), d))
}

// awaitAndRollOut rolls out a Deployment once the Release waits for it.
func (w *world) awaitAndRollOut(name string) {
	w.Helper()
	w.await("waiting for Deployment $NS/" + name)
	w.rollOut(w.key(name))
}

func (w *world) awaitObject(name string) {
	w.Helper()
	testenv.Eventually(w, func() error {
		if w.find(name) == nil {
			return errors.New(name + " does not exist")
		}
		return nil
	})
}

// applySoon is apply for a write that a webhook refuses until it has seen an earlier one.
func (w *world) applySoon(document string) {
	w.Helper()
	testenv.Eventually(w, func() error { return cluster.TryApply(w.Context(), w.expand(stream(document))) })
}
