package release

import (
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/crlift/crlift/internal/api/v1alpha1"
	"github.com/crlift/crlift/internal/data/tree"
)

const preserveUnknown = "x-kubernetes-preserve-unknown-fields"

func versionsOf(crd *unstructured.Unstructured) []any {
	versions, _ := tree.At(crd.Object, tree.Pointer{"spec", "versions"}).([]any)
	return versions
}

func schemaOf(version any) any { return tree.At(version, tree.Pointer{"schema", "openAPIV3Schema"}) }

// eachField visits the schema of each field of each version of a CRD, with the field's pattern.
func eachField(crd *unstructured.Unstructured, visit func(version string, at tree.Pointer, schema map[string]any)) {
	var walk func(version string, at tree.Pointer, node any)
	walk = func(version string, at tree.Pointer, node any) {
		schema, ok := node.(map[string]any)
		if !ok {
			return
		}
		visit(version, at, schema)
		properties, _ := schema["properties"].(map[string]any)
		for name, field := range properties {
			// The server keeps a resource's metadata whatever the schema says.
			if name != "metadata" || len(at) > 0 && schema["x-kubernetes-embedded-resource"] != true {
				walk(version, at.Join(name), field)
			}
		}
		walk(version, at.Join(tree.Every), schema["items"])
		walk(version, at.Join(tree.Every), schema["additionalProperties"])
	}
	for _, version := range versionsOf(crd) {
		name, _ := tree.Field(version, "name").(string)
		walk(name, nil, schemaOf(version))
	}
}

// kept lists what decides which values the server keeps under a CRD: its versions and their fields.
func kept(crd *unstructured.Unstructured) sets.Set[string] {
	all := sets.New[string]()
	for _, version := range versionsOf(crd) {
		all.Insert(fmt.Sprint(tree.Field(version, "name"), tree.Field(version, "served") == true, tree.Field(version, "storage") == true))
	}
	eachField(crd, func(version string, at tree.Pointer, schema map[string]any) {
		if all.Insert(version + at.String()); schema[preserveUnknown] == true {
			all.Insert(version + at.Join(preserveUnknown).String())
		}
	})
	return all
}

// Fields is the digest of a CRD's versions and of the fields that they declare.
func Fields(crd *unstructured.Unstructured) string {
	return digest(fmt.Append(nil, sets.List(kept(crd))))
}

// Replaced reports whether someone else has changed the fields of a CRD since a step wrote it.
func Replaced(progress v1alpha1.Progress, live *unstructured.Unstructured) bool {
	return slices.ContainsFunc(progress.CRDs, func(crd v1alpha1.WrittenCRD) bool {
		return crd.Name == live.GetName() && crd.Fields != "" && crd.Fields != Fields(live)
	})
}

// KeepsAll reports whether a CRD has all the versions and fields of another.
func KeepsAll(crd, other *unstructured.Unstructured) bool { return kept(crd).IsSuperset(kept(other)) }

// Unpruned returns a copy of a CRD under which the server shows and keeps every stored value.
func Unpruned(crd *unstructured.Unstructured) *unstructured.Unstructured {
	crd = crd.DeepCopy()
	eachField(crd, func(_ string, _ tree.Pointer, schema map[string]any) {
		if schema["type"] == "object" && schema["additionalProperties"] == nil {
			schema[preserveUnknown] = true
		}
	})
	return crd
}

// CopyDescriptions gives the fields of a CRD the descriptions that they have in another.
func CopyDescriptions(crd, from *unstructured.Unstructured) {
	texts := map[string]any{}
	eachField(from, func(version string, at tree.Pointer, schema map[string]any) {
		texts[version+at.String()] = schema["description"]
	})
	eachField(crd, func(version string, at tree.Pointer, schema map[string]any) {
		if text := texts[version+at.String()]; text != nil {
			schema["description"] = text
		}
	})
}

// ReadableVersion returns a version that a CRD serves, if possible the one that it stores.
func ReadableVersion(crd *unstructured.Unstructured) (name string) {
	for _, version := range versionsOf(crd) {
		if tree.Field(version, "served") == true && (name == "" || tree.Field(version, "storage") == true) {
			name, _ = tree.Field(version, "name").(string)
		}
	}
	return name
}

// WrittenUnder reports whether obj has been written since a CRD got its present versions. etcd
// numbers the writes of both in one sequence. The times cover a CRD that was written again later.
func WrittenUnder(obj, crd metav1.Object) bool {
	if order, err := resourceversion.CompareResourceVersion(obj.GetResourceVersion(), crd.GetResourceVersion()); err != nil || order > 0 {
		return true
	}
	var since *metav1.Time
	for _, entry := range crd.GetManagedFields() {
		if !tree.IsAbsent(tree.At(FieldsOf(entry), tree.Pointer{"f:spec", "f:versions"})) && (since == nil || entry.Time.Before(since)) {
			since = entry.Time
		}
	}
	return slices.ContainsFunc(obj.GetManagedFields(), func(entry metav1.ManagedFieldsEntry) bool { return since.Before(entry.Time) })
}

// AddedDefaults returns a digest of each value that a CRD sets by default in a field which old lacks.
func AddedDefaults(crd, old *unstructured.Unstructured) sets.Set[string] {
	declared, added := sets.New[string](), sets.New[string]()
	eachField(old, func(_ string, at tree.Pointer, _ map[string]any) { declared.Insert(at.String()) })
	eachField(crd, func(_ string, at tree.Pointer, schema map[string]any) {
		if value, set := schema["default"]; set && !declared.Has(at.String()) {
			removeLeaves(tree.Copy(value), schema, at, func(digest string) bool { added.Insert(digest); return false })
		}
	})
	return added
}

// RemoveDefaults takes the values of AddedDefaults out of an object of crd.
func RemoveDefaults(obj, crd *unstructured.Unstructured, defaults []string) {
	for _, version := range versionsOf(crd) {
		if len(defaults) > 0 && tree.Field(version, "name") == obj.GroupVersionKind().Version {
			removeLeaves(obj.Object, schemaOf(version), nil, func(digest string) bool { return slices.Contains(defaults, digest) })
		}
	}
}

// removeLeaves removes the scalars and lists under value that goes picks by the digest
// of their pattern and content. It reports whether value is such a one itself.
func removeLeaves(value, schema any, at tree.Pointer, goes func(digest string) bool) bool {
	if fields, isMap := value.(map[string]any); isMap {
		for name, field := range fields {
			step, below := name, tree.At(schema, tree.Pointer{"properties", name})
			if values, isSchema := tree.Field(schema, "additionalProperties").(map[string]any); isSchema {
				step, below = tree.Every, values
			}
			if removeLeaves(field, below, at.Join(step), goes) {
				delete(fields, name)
			}
		}
		return false
	}
	if goes(digest([]byte(at.String() + " " + tree.JSON(value)))) {
		return true
	}
	items, _ := value.([]any)
	for _, item := range items {
		removeLeaves(item, tree.Field(schema, "items"), at.Join(tree.Every), goes)
	}
	return false
}
