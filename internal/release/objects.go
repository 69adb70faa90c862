package release

import (
	"errors"
	"fmt"
	"path"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/crlift/crlift/internal/api/v1alpha1"
	"github.com/crlift/crlift/internal/kube/prune"
	"github.com/crlift/crlift/schemas"
)

// The kinds that other objects need before they can exist.
var (
	CRDKind       = schema.GroupKind{Group: "apiextensions.k8s.io", Kind: "CustomResourceDefinition"}
	namespaceKind = schema.GroupKind{Kind: "Namespace"}
)

// Objects returns the objects of a YAML or JSON file, with Lists unpacked.
func Objects(file []byte) ([]*unstructured.Unstructured, error) {
	docs, err := schemas.Documents(file)
	if err != nil {
		return nil, err
	}
	var objects []*unstructured.Unstructured
	for _, doc := range docs {
		if objects, err = appendObjects(objects, doc.Value); err != nil {
			return nil, fmt.Errorf("line %d: %w", doc.Line, err)
		}
	}
	return objects, nil
}

func appendObjects(objects []*unstructured.Unstructured, value any) ([]*unstructured.Unstructured, error) {
	content, _ := value.(map[string]any)
	obj := &unstructured.Unstructured{Object: content}
	if obj.GetAPIVersion() == "" || obj.GroupVersionKind().Kind == "" {
		return nil, errors.New("a Kubernetes object needs apiVersion and kind")
	}
	if items, isList := content["items"].([]any); isList && obj.GetName() == "" {
		var err error
		for i, item := range items {
			if objects, err = appendObjects(objects, item); err != nil {
				return nil, fmt.Errorf("item %d: %w", i, err)
			}
		}
		return objects, nil
	}
	if obj.GetName() == "" {
		return nil, fmt.Errorf("the %s needs metadata.name", obj.GetKind())
	}
	// The accessors of Unstructured would silently drop such a map as a whole.
	if _, _, err := unstructured.NestedNullCoercingStringMap(content, "metadata", "annotations"); err != nil {
		return nil, fmt.Errorf("%s: %w", Describe(RefOf(obj)), err)
	}
	return append(objects, obj), nil
}

// RefOf names obj, whose namespace must be what the server would make it.
func RefOf(obj *unstructured.Unstructured) v1alpha1.ObjectReference {
	gvk := obj.GroupVersionKind()
	return v1alpha1.ObjectReference{Group: gvk.Group, Kind: gvk.Kind, Namespace: obj.GetNamespace(), Name: obj.GetName()}
}

// Describe reads like "Deployment widgets/agent".
func Describe(ref v1alpha1.ObjectReference) string {
	return ref.Kind + " " + path.Join(ref.Namespace, ref.Name)
}

// IsCRD reports whether obj is a CustomResourceDefinition.
func IsCRD(obj *unstructured.Unstructured) bool { return obj.GroupVersionKind().GroupKind() == CRDKind }

// IsDefinition reports whether obj is a CRD or a Namespace.
func IsDefinition(obj *unstructured.Unstructured) bool {
	return IsCRD(obj) || obj.GroupVersionKind().GroupKind() == namespaceKind
}

// IsPatchSet reports whether ref names a PatchSet.
func IsPatchSet(ref v1alpha1.ObjectReference) bool {
	return ref.Group == v1alpha1.GroupVersion.Group && ref.Kind == "PatchSet"
}

// Distinct keeps the last of the objects that share a name, as kubectl apply would.
func Distinct(objects []*unstructured.Unstructured) []*unstructured.Unstructured {
	last := map[v1alpha1.ObjectReference]*unstructured.Unstructured{}
	for _, obj := range objects {
		last[RefOf(obj)] = obj
	}
	return slices.DeleteFunc(objects, func(obj *unstructured.Unstructured) bool { return last[RefOf(obj)] != obj })
}

// Mark annotates objects as a Release's.
func Mark(objects []*unstructured.Unstructured, rel *v1alpha1.Release) {
	for _, obj := range objects {
		annotations, _, _ := unstructured.NestedNullCoercingStringMap(obj.Object, "metadata", "annotations")
		obj.SetAnnotations(labels.Merge(annotations, labels.Set{v1alpha1.ReleaseAnnotation: client.ObjectKeyFromObject(rel).String()}))
	}
}

// TargetOf selects an object for pruning.
func TargetOf(ref v1alpha1.ObjectReference) prune.Target {
	return prune.Target{GroupVersionKind: schema.GroupVersionKind{Group: ref.Group, Kind: ref.Kind}, Namespace: ref.Namespace, Name: ref.Name}
}

// RefOfChange names the object that pruning has dealt with.
func RefOfChange(change prune.Change) v1alpha1.ObjectReference {
	return v1alpha1.ObjectReference{Group: change.Object.Group, Kind: change.Object.Kind, Namespace: change.Object.Namespace, Name: change.Object.Name}
}

// CRDRef returns the reference to a CRD.
func CRDRef(name string) v1alpha1.ObjectReference {
	return v1alpha1.ObjectReference{Group: CRDKind.Group, Kind: CRDKind.Kind, Name: name}
}
