package apply

import (
	"slices"

	"github.com/fluxcd/pkg/ssa"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/crlift/crlift/internal/api/v1alpha1"
)

// The annotations by which Helm knows its objects.
const (
	HelmNameAnnotation      = "meta.helm.sh/release-name"
	HelmNamespaceAnnotation = "meta.helm.sh/release-namespace"
)

// HelmReleaseOf names the Helm release that owns obj. The name is empty if none does.
func HelmReleaseOf(obj metav1.Object) client.ObjectKey {
	annotations := obj.GetAnnotations()
	return client.ObjectKey{Namespace: annotations[HelmNamespaceAnnotation], Name: annotations[HelmNameAnnotation]}
}

// MarkOf names the Release that obj is marked for, or is "".
func MarkOf(obj metav1.Object) string { return obj.GetAnnotations()[v1alpha1.ReleaseAnnotation] }

// Installed reports whether kubectl, Helm or a Release has written live from a manifest.
func Installed(live *unstructured.Unstructured) bool {
	return slices.ContainsFunc(live.GetManagedFields(), func(entry metav1.ManagedFieldsEntry) bool { return byInstaller(live, entry) })
}

// byInstaller tells the writers of whole manifests from controllers and from edits by hand.
func byInstaller(live *unstructured.Unstructured, entry metav1.ManagedFieldsEntry) bool {
	switch entry.Manager {
	case "kubectl", "kubectl-client-side-apply", "kubectl-last-applied", ChartManager, ManifestManager:
		return entry.Subresource == ""
	case "kubectl-create", "kubectl-replace":
		// This is also how people store their own passwords and settings.
		return !isCore(live, "Secret") && !isCore(live, "ConfigMap")
	}
	return false
}

func isCore(obj *unstructured.Unstructured, kind string) bool {
	return obj.GetAPIVersion() == "v1" && obj.GetKind() == kind
}

// predecessors returns the entries whose fields become the manager's, so that the apply
// removes those that obj lacks: every installer's if the object changes hands, and
// else those of our own patches.
func (a Applier) predecessors(obj, live *unstructured.Unstructured) []metav1.ManagedFieldsEntry {
	changesHands := a.changesHands(obj, live)
	return slices.DeleteFunc(live.GetManagedFields(), func(entry metav1.ManagedFieldsEntry) bool {
		ownPatch := entry.Operation == metav1.ManagedFieldsOperationUpdate && entry.Manager == ManifestManager
		return a.applied(entry) || !byInstaller(live, entry) || !changesHands && !ownPatch
	})
}

func (a Applier) changesHands(obj, live *unstructured.Unstructured) bool {
	return !a.Shared && (MarkOf(obj) != MarkOf(live) || HelmReleaseOf(obj) != HelmReleaseOf(live))
}

func (a Applier) applied(entry metav1.ManagedFieldsEntry) bool {
	return entry.Operation == metav1.ManagedFieldsOperationApply && entry.Manager == a.Manager
}

// takeOver returns the JSON patch that gives the manager its predecessors' fields, or nil.
func (a Applier) takeOver(obj, live *unstructured.Unstructured) ([]any, error) {
	var managers []ssa.FieldManager
	for _, entry := range a.predecessors(obj, live) {
		managers = append(managers, ssa.FieldManager{Name: entry.Manager, ExactMatch: true, OperationType: entry.Operation})
	}
	replace, err := ssa.PatchReplaceFieldsManagers(live, managers, a.Manager)
	if len(replace) == 0 {
		return nil, err
	}
	// Unlike a failed test, another resourceVersion is a conflict, which callers retry.
	return []any{replace[0], map[string]any{"op": "replace", "path": "/metadata/resourceVersion", "value": live.GetResourceVersion()}}, nil
}

// switchStrategy returns the merge patch with which a workload leaves RollingUpdate, or nil.
// Nobody owns the default rollingUpdate, so an apply would keep it beside a type that forbids it.
func switchStrategy(obj, live *unstructured.Unstructured) map[string]any {
	field := strategyField(obj)
	wanted, _, _ := unstructured.NestedString(obj.Object, "spec", field, "type")
	present, _, _ := unstructured.NestedString(live.Object, "spec", field, "type")
	if obj.GroupVersionKind().Group != "apps" || present != "RollingUpdate" || wanted == "" || wanted == present {
		return nil
	}
	return map[string]any{"spec": map[string]any{field: map[string]any{"type": wanted, "rollingUpdate": nil}}}
}

func strategyField(workload *unstructured.Unstructured) string {
	if workload.GetKind() == "Deployment" {
		return "strategy"
	}
	return "updateStrategy"
}
