package release

import (
	"encoding/json"
	"maps"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/crlift/crlift/internal/data/tree"
)

// Contains reports whether live has every value that wanted sets, and no further item in a list.
// An empty value sets nothing, since the server drops it or a controller fills it in.
func Contains(live, wanted any) bool {
	switch wanted := wanted.(type) {
	case nil:
		return true
	case map[string]any:
		for name, value := range wanted {
			if !Contains(tree.Field(live, name), value) {
				return false
			}
		}
		return true
	case []any:
		items, _ := live.([]any)
		return len(wanted) == 0 || slices.EqualFunc(items, wanted, Contains)
	}
	return wanted == "" || !tree.IsAbsent(live) && tree.Equal(live, wanted)
}

// OtherVersion reports whether live differs from its manifest in what makes it one version's:
// the fields of a CRD, the version of a PatchSet, or the images of a workload.
func OtherVersion(manifest, live *unstructured.Unstructured) bool {
	switch version := (tree.Pointer{"spec", "version"}); {
	case IsCRD(manifest):
		return Fields(manifest) != Fields(live)
	case IsPatchSet(RefOf(manifest)):
		return tree.At(manifest.Object, version) != tree.At(live.Object, version)
	}
	return !Contains(imagesOf(live), imagesOf(manifest))
}

func imagesOf(workload *unstructured.Unstructured) map[string]any {
	images := map[string]any{}
	for _, list := range []string{"initContainers", "containers"} {
		containers, _ := tree.At(workload.Object, tree.Pointer{"spec", "template", "spec", list}).([]any)
		for _, container := range containers {
			name, _ := tree.Field(container, "name").(string)
			images[name], _ = tree.Field(container, "image").(string)
		}
	}
	return images
}

// Removed returns the pointers to the values outside metadata and status that an object no longer has.
func Removed(before, after *unstructured.Unstructured) []string {
	content := maps.Clone(before.Object)
	delete(content, "metadata")
	delete(content, "status")
	return removed(nil, content, after.Object)
}

func removed(at tree.Pointer, before, after any) (gone []string) {
	if tree.IsAbsent(after) {
		return []string{at.String()}
	}
	for _, step := range tree.Expand(before, tree.Pointer{tree.Every}) {
		value, now := tree.At(before, step), tree.At(after, step)
		// An item with a name may have moved.
		if items, isList := after.([]any); isList {
			if name, named := tree.Field(value, "name").(string); named {
				now = tree.Absent
				if i := slices.IndexFunc(items, func(item any) bool { return tree.Field(item, "name") == name }); i >= 0 {
					now = items[i]
				}
			}
		}
		gone = append(gone, removed(at.Join(step...), value, now)...)
	}
	return gone
}

// FieldsOf returns the tree of fields in an entry of managedFields, which the server has checked.
func FieldsOf(entry metav1.ManagedFieldsEntry) (fields map[string]any) {
	data, _ := json.Marshal(entry.FieldsV1)
	_ = json.Unmarshal(data, &fields)
	return fields
}
