package apply

import (
	"bytes"
	"cmp"
	"errors"
	"slices"

	jsonpatch "github.com/evanphx/json-patch/v5"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/jsonmergepatch"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/strategicpatch"
	"k8s.io/client-go/kubernetes/scheme"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"
	"sigs.k8s.io/structured-merge-diff/v6/value"

	"github.com/crlift/crlift/internal/data/tree"
)

// Predict returns what a manifest would make of live, before the server's defaults and
// admission. A dry run cannot tell that by itself, since it cannot follow Prepare's writes.
func (a Applier) Predict(live, manifest *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	obj, prepared := WithoutServerFields(manifest), live.DeepCopy()
	keepInjected(obj, prepared)
	if switchStrategy(obj, live) != nil {
		unstructured.RemoveNestedField(prepared.Object, "spec", strategyField(obj), "rollingUpdate")
	}
	if a.ClientSide && !a.changesHands(obj, live) {
		return threeWay(cmp.Or(a.Previous, obj), obj, prepared)
	}
	o, taken := owners{fieldpath.NewSet(), fieldpath.NewSet()}, a.predecessors(obj, live)
	for _, entry := range live.GetManagedFields() {
		fields := fieldpath.NewSet()
		if entry.FieldsV1 != nil {
			if err := fields.FromJSON(bytes.NewReader(entry.FieldsV1.GetRawBytes())); err != nil {
				return nil, err
			}
		}
		if a.applied(entry) || slices.ContainsFunc(taken, func(other metav1.ManagedFieldsEntry) bool {
			return other.Manager == entry.Manager && other.Operation == entry.Operation && other.Subresource == entry.Subresource
		}) {
			o.ours = o.ours.Union(fields)
		} else {
			o.others = o.others.Union(fields)
		}
	}
	return &unstructured.Unstructured{Object: o.mergeMap(prepared.Object, obj.Object)}, nil
}

// threeWay patches as Helm 3 does.
func threeWay(previous, manifest, live *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	was, wanted, present := []byte(tree.JSON(previous.Object)), []byte(tree.JSON(manifest.Object)), []byte(tree.JSON(live.Object))
	var patch, patched []byte
	typed, err := scheme.Scheme.New(manifest.GroupVersionKind())
	if err != nil {
		if patch, err = jsonmergepatch.CreateThreeWayJSONMergePatch(was, wanted, present); err == nil {
			patched, err = jsonpatch.MergePatch(present, patch)
		}
	} else {
		keys, keysErr := strategicpatch.NewPatchMetaFromStruct(typed)
		patch, err = strategicpatch.CreateThreeWayMergePatch(was, wanted, present, keys, true)
		if err = errors.Join(keysErr, err); err == nil {
			patched, err = strategicpatch.StrategicMergePatchUsingLookupPatchMeta(present, patch, keys)
		}
	}
	if err != nil {
		return nil, err
	}
	result := &unstructured.Unstructured{}
	return result, result.UnmarshalJSON(patched)
}

// owners are the managed fields below one value. They stand in for its schema, which the
// server may not have yet: they show which values are atomic, and the keys of each list.
type owners struct {
	// ours are those that the apply removes, unless the manifest has them or others own them too.
	ours, others *fieldpath.Set
}

// merge returns what becomes of the value at a field or an item, or nil if it goes.
func (o owners) merge(at fieldpath.PathElement, live, wanted any) any {
	below := owners{o.ours.WithPrefix(at), o.others.WithPrefix(at)}
	ours, theirs := o.ours.Members.Has(at), o.others.Members.Has(at)
	switch atomic := (ours || theirs) && below.ours.Empty() && below.others.Empty(); {
	case wanted != nil && atomic:
		return wanted
	case wanted == nil && (ours || !below.ours.Empty()) && !theirs && (at.FieldName == nil || below.others.Empty()):
		// Owning a part of it keeps a field, but not an item.
		return nil
	}
	switch live := live.(type) {
	case map[string]any:
		if fields, ok := wanted.(map[string]any); ok || wanted == nil {
			return below.mergeMap(live, fields)
		}
	case []any:
		if items, ok := wanted.([]any); ok || wanted == nil {
			return below.mergeList(live, items)
		}
	}
	if wanted == nil {
		return live
	}
	return wanted
}

func (o owners) mergeMap(live, wanted map[string]any) map[string]any {
	merged := map[string]any{}
	for _, name := range tree.Keys(live, wanted) {
		if field := o.merge(fieldpath.FieldNameElement(name), live[name], wanted[name]); field != nil {
			merged[name] = field
		}
	}
	return merged
}

// mergeList follows the manifest's order, and leaves the items of others in their places.
func (o owners) mergeList(live, wanted []any) []any {
	keys, byItem := sets.New[string](), false
	for path := range o.ours.Union(o.others).All() {
		if byItem = true; path[0].Key != nil {
			for _, key := range *path[0].Key {
				keys.Insert(key.Name)
			}
		}
	}
	if !byItem && wanted != nil {
		return wanted
	}
	items, matched := append([]any{}, wanted...), make([]bool, len(wanted))
	var others []placed
	next := 0
	for _, item := range live {
		at, i := fieldpath.ValueElement(value.NewValueInterface(item)), 0
		if keys.Len() > 0 {
			at = keyOf(item, keys)
		}
		for i < len(wanted) && (matched[i] || !sameItem(item, wanted[i], keys)) {
			i++
		}
		if i < len(wanted) {
			items[i], matched[i], next = o.merge(at, item, wanted[i]), true, max(next, i+1)
		} else if kept := o.merge(at, item, nil); kept != nil {
			others = append(others, placed{next, kept})
		}
	}
	for _, other := range slices.Backward(others) {
		items = slices.Insert(items, other.before, other.item)
	}
	return items
}

// placed is an item that the manifest lacks, and the index of the manifest's item that follows it.
type placed struct {
	before int
	item   any
}

func keyOf(item any, keys sets.Set[string]) fieldpath.PathElement {
	fields, _ := item.(map[string]any)
	var key value.FieldList
	for _, name := range sets.List(keys) {
		if field := fields[name]; field != nil {
			key = append(key, value.Field{Name: name, Value: value.NewValueInterface(field)})
		}
	}
	return fieldpath.PathElement{Key: &key}
}

// sameItem lets the manifest leave a key to its default, such as the protocol of a port.
func sameItem(live, wanted any, keys sets.Set[string]) bool {
	if keys.Len() == 0 {
		return tree.Equal(live, wanted)
	}
	present, _ := live.(map[string]any)
	fields, _ := wanted.(map[string]any)
	return !slices.ContainsFunc(keys.UnsortedList(), func(key string) bool { return fields[key] != nil && !tree.Equal(fields[key], present[key]) })
}
