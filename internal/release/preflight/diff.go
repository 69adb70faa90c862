package preflight

import (
	"encoding/json"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/crlift/crlift/internal/data/tree"
	"github.com/crlift/crlift/internal/patchset/plan"
	"github.com/crlift/crlift/internal/release"
	"github.com/crlift/crlift/internal/release/apply"
	"github.com/crlift/crlift/internal/release/bridge"
)

var hidden = json.RawMessage(`"(hidden)"`)

// compare returns the change from live, which may be nil, to result.
func compare(live, result *unstructured.Unstructured) Change {
	change := Change{Object: release.RefOf(result), Action: Create}
	if live == nil {
		return change
	}
	before, after := content(live), content(result)
	if change.Action = Update; tree.Equal(before, after) {
		change.Action = Unchanged
		return change
	}
	if release.IsCRD(live) {
		was, now := byVersion(before), byVersion(after)
		abridge(was, now)
		abridge(now, was)
	}
	change.Edits = plan.Edits("", before, after)
	if live.GroupVersionKind().GroupKind() == (schema.GroupKind{Kind: "Secret"}) {
		for i, edit := range change.Edits {
			if !strings.HasPrefix(edit.Path, "/metadata/") {
				change.Edits[i].Before, change.Edits[i].After = hide(edit.Before), hide(edit.After)
			}
		}
	}
	return change
}

func hide(value json.RawMessage) json.RawMessage {
	if value == nil {
		return nil
	}
	return hidden
}

// content copies an object without the bookkeeping of the server, kubectl and bridges.
func content(obj *unstructured.Unstructured) map[string]any {
	obj = apply.WithoutServerFields(obj)
	delete(obj.Object, "status")
	unstructured.RemoveNestedField(obj.Object, "metadata", "generation")
	annotations := obj.GetAnnotations()
	delete(annotations, corev1.LastAppliedConfigAnnotation)
	delete(annotations, bridge.Annotation)
	if len(annotations) == 0 {
		annotations = nil
	}
	obj.SetAnnotations(annotations)
	return obj.Object
}

// byVersion keys a CRD's versions by name, and drops the descriptions, whose edits would bury the others.
func byVersion(crd map[string]any) map[string]any {
	spec, _ := crd["spec"].(map[string]any)
	list, _ := spec["versions"].([]any)
	versions := map[string]any{}
	for _, version := range list {
		name, _ := tree.Field(version, "name").(string)
		versions[name] = version
		dropDescriptions(version)
	}
	if spec != nil {
		spec["versions"] = versions
	}
	return versions
}

// abridge leaves out the schema of each version that the other side lacks.
func abridge(versions, other map[string]any) {
	for name, version := range versions {
		if other[name] == nil {
			versions[name] = map[string]any{"served": tree.Field(version, "served") == true, "storage": tree.Field(version, "storage") == true}
		}
	}
}

func dropDescriptions(value any) {
	fields, _ := value.(map[string]any)
	if _, isText := fields["description"].(string); isText {
		delete(fields, "description")
	}
	for _, field := range fields {
		dropDescriptions(field)
	}
}

func isRemoval(edit plan.Edit) bool { return edit.After == nil }
