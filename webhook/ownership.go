package webhook

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"

	structuralschema "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/crlift/crlift/patches"
)

// moveOwnership returns the managedFields in which whoever owned the source of a
// move owns its destination, or nil if that changes nothing. The owner's next
// apply of an old manifest then replaces the value, and one without the field removes it.
func moveOwnership(schema *structuralschema.Structural, write patches.Write, result patches.Result) ([]any, error) {
	transfers := make([]transfer, 0, len(result.Moves))
	for _, move := range result.Moves {
		if t, ok := newTransfer(schema, move, write.Object, result.Object); ok {
			transfers = append(transfers, t)
		}
	}
	var entries []any
	changed := false
	for _, item := range managedFields(write.Object) {
		entry, _ := item.(map[string]any)
		owned, err := decodeFields(entry["fieldsV1"])
		if err != nil {
			return nil, fmt.Errorf("reading the managedFields of %v: %w", entry["manager"], err)
		}
		moved := owned
		for _, t := range transfers {
			moved = t.apply(moved)
		}
		if !moved.Equals(owned) {
			changed = true
			entry = maps.Clone(entry)
			if entry["fieldsV1"], err = encodeFields(moved); err != nil {
				return nil, err
			}
		}
		entries = append(entries, entry)
	}
	if !changed {
		return nil, nil
	}
	// The API server overlooks new times in a write that changes nothing, but not
	// the new order that they give the entries.
	if stored := managedFields(write.Stored); sameButForTimes(stored, entries) && reflect.DeepEqual(write.Stored["spec"], result.Object["spec"]) {
		return stored, nil
	}
	return entries, nil
}

func managedFields(object map[string]any) []any {
	value, _, _ := unstructured.NestedFieldNoCopy(object, "metadata", "managedFields")
	entries, _ := value.([]any)
	return entries
}

func decodeFields(content any) (*fieldpath.Set, error) {
	fields := fieldpath.NewSet()
	data, err := json.Marshal(content)
	if err != nil || content == nil {
		return fields, err
	}
	return fields, fields.FromJSON(bytes.NewReader(data))
}

func encodeFields(fields *fieldpath.Set) (map[string]any, error) {
	data, err := fields.ToJSON()
	if err != nil {
		return nil, err
	}
	var content map[string]any
	return content, json.Unmarshal(data, &content)
}

func sameButForTimes(a, b []any) bool {
	timeless := func(item any) map[string]any {
		entry, _ := item.(map[string]any)
		entry = maps.Clone(entry)
		delete(entry, "time")
		return entry
	}
	return len(a) == len(b) && !slices.ContainsFunc(a, func(x any) bool {
		return !slices.ContainsFunc(b, func(y any) bool { return reflect.DeepEqual(timeless(x), timeless(y)) })
	})
}
