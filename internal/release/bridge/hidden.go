package bridge

import (
	"k8s.io/apiextensions-apiserver/pkg/apihelpers"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Hidden has the objects that are still stored at an earlier version, with values that
// today's storage version does not show. A bridge that retires a version will show them.
type Hidden map[client.ObjectKey]*unstructured.Unstructured

// FindHidden reads the objects at each earlier storage version that is served. bridge may be nil.
func FindHidden(live, bridge, final *unstructured.Unstructured, stored Objects) (Hidden, error) {
	if bridge == nil || !Retires(live, bridge, final) {
		return nil, nil
	}
	// Retires has read both.
	from, _ := convert(live, false)
	between, _ := convert(bridge, false)
	now := storageOf(from)
	if converts(from) || from.Spec.PreserveUnknownFields || equality.Semantic.DeepEqual(now.Schema, storageOf(between).Schema) {
		return nil, nil
	}
	schema, err := compile(from, now.Name)
	if err != nil {
		return nil, err
	}
	hidden := Hidden{}
	for _, name := range servedVersions(from) {
		if name == now.Name || !apihelpers.IsStoredVersion(from, name) {
			continue
		}
		err := stored(name, func(obj *unstructured.Unstructured) error {
			if _, lost := Prune(schema, obj.Object); len(lost) > 0 {
				hidden[client.ObjectKeyFromObject(obj)] = obj.DeepCopy()
			}
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	return hidden, nil
}

// Reveal returns obj with the values that were hidden.
func (h Hidden) Reveal(obj *unstructured.Unstructured) *unstructured.Unstructured {
	whole := h[client.ObjectKeyFromObject(obj)]
	if whole == nil {
		return obj
	}
	whole.SetAPIVersion(obj.GetAPIVersion())
	return whole
}
