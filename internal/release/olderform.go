package release

import (
	"encoding/json"
	"errors"
	"fmt"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/crlift/crlift/internal/data/tree"
	"github.com/crlift/crlift/patches"
	"github.com/crlift/crlift/schemas"
)

// Rewinder works out the older form of objects that were created under a PatchSet, and so have no undo record.
type Rewinder struct {
	newer, older *patches.Set
	// old is the schema from before the set, if that is known.
	old *schemas.Version
}

// NewRewinder returns a Rewinder from a set that is in effect under crd to a lower version. old may be nil.
func NewRewinder(set *unstructured.Unstructured, version string, crd, old *schemas.CRD) (r *Rewinder, err error) {
	load := func(spec map[string]any) (*patches.Set, error) {
		file := map[string]any{"apiVersion": set.GetAPIVersion(), "kind": set.GetKind(), "metadata": map[string]any{"name": set.GetName()}, "spec": spec}
		if target, _, _ := unstructured.NestedString(set.Object, "status", "inEffect", "apiVersion"); target != "" {
			spec["targetAPIVersion"] = target
		}
		return patches.Load([]byte(tree.JSON(file)), patches.Options{}, crd)
	}
	spec, _, _ := unstructured.NestedMap(set.Object, "spec")
	delete(spec, "suspend")
	r = &Rewinder{}
	if r.newer, err = load(spec); err != nil {
		return nil, err
	}
	if r.older, err = load(RestoringSpec(set, nil, version)); err != nil {
		return nil, err
	}
	if old != nil {
		// The old CRD may lack the set's API version.
		r.old, _ = old.Version(r.APIVersion())
	}
	return r, nil
}

// APIVersion is the version of the CRD at which to read the objects.
func (r *Rewinder) APIVersion() string { return r.newer.GroupVersionKind().Version }

// OlderForm returns obj as it would be written for the lower version, with that stamp. It borrows the
// undo record of an object that had none of obj's values, so that all count as written after the upgrade.
func (r *Rewinder) OlderForm(obj *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	if !r.newer.Current(obj) {
		return nil, fmt.Errorf("it was not written for %s", r.newer.Version())
	}
	record, err := r.record(obj)
	if err != nil {
		return nil, err
	}
	recorded := annotated(obj, patches.UndoAnnotation, record)
	restored := r.older.Migrate(recorded.Object)
	if restored.Err != nil {
		return nil, restored.Err
	}
	older := annotated(&unstructured.Unstructured{Object: restored.Object}, patches.UndoAnnotation, "")
	if again := r.newer.Migrate(older.Object); again.Err != nil || !Contains(again.Object["spec"], obj.Object["spec"]) {
		return nil, errors.New("the next upgrade would not give it back")
	}
	return older, nil
}

// record migrates an object with an empty spec or, if the entries need more, with what the old CRD has of obj.
func (r *Rewinder) record(obj *unstructured.Unstructured) (string, error) {
	seed := annotated(annotated(obj, patches.VersionAnnotation, r.older.Version()), patches.AppliedAnnotation, "")
	blank := seed.DeepCopy()
	blank.Object["spec"] = map[string]any{}
	migrated := r.newer.Migrate(blank.Object)
	if migrated.Err != nil && r.old != nil {
		r.old.Prune(seed.Object)
		migrated = r.newer.Migrate(seed.Object)
	}
	if migrated.Err != nil {
		return "", fmt.Errorf("it was created under %s, and its older form cannot be worked out", r.newer.Version())
	}
	return (&unstructured.Unstructured{Object: migrated.Object}).GetAnnotations()[patches.UndoAnnotation], nil
}

// annotated returns a copy of obj with an annotation, or without it if the value is empty.
func annotated(obj *unstructured.Unstructured, key, value string) *unstructured.Unstructured {
	obj = obj.DeepCopy()
	if value == "" {
		unstructured.RemoveNestedField(obj.Object, "metadata", "annotations", key)
	} else {
		_ = unstructured.SetNestedField(obj.Object, value, "metadata", "annotations", key)
	}
	return obj
}

// Migrations returns the version from which each recorded migration of obj started, by the version that it reached.
func Migrations(obj *unstructured.Unstructured) map[string]string {
	var record struct{ Steps []struct{ From, To string } }
	// The rollback reports a record that cannot be read.
	_ = json.Unmarshal([]byte(obj.GetAnnotations()[patches.UndoAnnotation]), &record)
	from := map[string]string{}
	for _, step := range record.Steps {
		from[step.To] = step.From
	}
	return from
}
