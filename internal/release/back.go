package release

import (
	"cmp"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/crlift/crlift/internal/api/v1alpha1"
	"github.com/crlift/crlift/internal/data/versions"
)

// RollingBackFrom returns the version that a Release gives up for the last one that succeeded, or "".
func RollingBackFrom(rel *v1alpha1.Release) string {
	switch status := rel.Status; {
	case rel.Spec.Version != status.Version:
		return ""
	case versions.Lower(status.Version, status.TargetVersion):
		return status.TargetVersion
	}
	return rel.Status.RollingBackFrom
}

// CheckVersion refuses a version that goes down, other than back. The CRD's rule cannot order two pre-releases.
func CheckVersion(rel *v1alpha1.Release) error {
	if wanted, last := rel.Spec.Version, rel.Status.TargetVersion; versions.Lower(wanted, last) && RollingBackFrom(rel) == "" {
		return fmt.Errorf("the version cannot go down from %s to %s", last, wanted)
	}
	return nil
}

// RestoringSpec returns the spec with which a PatchSet takes its objects back to a version at once.
// old is that version's set and live the cluster's. Either may be nil.
func RestoringSpec(live, old *unstructured.Unstructured, version string) map[string]any {
	spec := map[string]any{"unstamped": map[string]any{"version": version}}
	if source := cmp.Or(old, live); source != nil {
		spec, _, _ = unstructured.NestedMap(source.Object, "spec")
	}
	restoring := map[string]any{"onDowngrade": "Restore"}
	for field, value := range spec {
		ofNewVersion := old == nil && slices.Contains([]string{"minVersion", "patches", "examples", "droppedFields", "objectsToBeRemoved", "pruneAfter"}, field)
		// The gate would wait for the old operator, which comes after.
		if !ofNewVersion && field != "migrateAfter" && field != "onDowngrade" {
			restoring[field] = value
		}
	}
	restoring["version"] = version
	return restoring
}

// AllowsRestore reports whether a PatchSet may take objects back to its version.
func AllowsRestore(set *unstructured.Unstructured) bool {
	policy, _, _ := unstructured.NestedString(set.Object, "spec", "onDowngrade")
	return policy == "Restore"
}

// Restoring reports whether a PatchSet may be taking objects back, with no gate to wait for.
func Restoring(set *unstructured.Unstructured) bool {
	_, gated, _ := unstructured.NestedFieldNoCopy(set.Object, "spec", "migrateAfter")
	return AllowsRestore(set) && !gated
}

// Stuck reports whether a PatchSet has swept all objects but those that need a person.
func Stuck(set *unstructured.Unstructured) bool {
	migrated := conditionOf(set, v1alpha1.ConditionMigrated)
	return migrated.generation == set.GetGeneration() && (migrated.reason == v1alpha1.ReasonObjectsFailed || migrated.reason == v1alpha1.ReasonObjectsPaused)
}

// Predates reports whether obj was there before the version that is being taken back began.
func Predates(obj metav1.Object, rel *v1alpha1.Release, progress v1alpha1.Progress) bool {
	began := progress.UpgradeStartedAt
	// An earlier crlift recorded no time, but the Release then ceased to be Ready.
	if ready := meta.FindStatusCondition(rel.Status.Conditions, v1alpha1.ConditionReady); began == nil && ready != nil {
		began = &ready.LastTransitionTime
	}
	return progress.RollingBackFrom != "" && new(obj.GetCreationTimestamp()).Before(began)
}

// Abandoned returns the Helm releases that the version which is being taken back has changed.
func Abandoned(progress v1alpha1.Progress) (helm []client.ObjectKey) {
	if progress.RollingBackFrom != "" {
		for _, previous := range progress.PreviousRevisions {
			helm = append(helm, client.ObjectKey{Namespace: previous.Namespace, Name: previous.ReleaseName})
		}
	}
	return helm
}
