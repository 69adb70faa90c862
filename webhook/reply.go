package webhook

import (
	"maps"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/go-openapi/jsonpointer"
	"gomodules.xyz/jsonpatch/v2"

	"github.com/crlift/crlift/internal/data/tree"
)

// maxListChanges is how many operations a list may take. Beyond that it is replaced whole.
const maxListChanges = 4

// changes returns the operations that turn one JSON object into another; an audit log shows
// them. controller-runtime's own diff would parse both objects again, and round large integers.
func changes(pointer string, before, after map[string]any) (ops []jsonpatch.Operation) {
	for _, key := range slices.Sorted(maps.Keys(after)) {
		old := tree.Field(before, key)
		if tree.Equal(old, after[key]) {
			continue
		}
		at := pointer + "/" + jsonpointer.Escape(key)
		if inner, ok := changesInside(at, old, after[key]); ok {
			ops = append(ops, inner...)
		} else {
			ops = append(ops, set(at, after[key]))
		}
	}
	for key := range before {
		if _, kept := after[key]; !kept {
			ops = append(ops, jsonpatch.Operation{Operation: "remove", Path: pointer + "/" + jsonpointer.Escape(key)})
		}
	}
	return ops
}

// changesInside edits an object, or a few fields in a list of objects. It reports false for a value that is set whole.
func changesInside(pointer string, before, after any) (ops []jsonpatch.Operation, ok bool) {
	if fields, isObject := after.(map[string]any); isObject {
		old, wasObject := before.(map[string]any)
		if wasObject {
			ops = changes(pointer, old, fields)
		}
		return ops, wasObject
	}
	old, _ := before.([]any)
	items, _ := after.([]any)
	if len(items) == 0 || len(items) != len(old) {
		return nil, false
	}
	for i := range items {
		inner, ok := changesInside(pointer+"/"+strconv.Itoa(i), old[i], items[i])
		if ops = append(ops, inner...); !ok || len(ops) > maxListChanges {
			return nil, false
		}
	}
	return ops, true
}

func set(pointer string, value any) jsonpatch.Operation {
	return jsonpatch.Operation{Operation: "add", Path: pointer, Value: value}
}

// oneLine keeps a warning deliverable: it travels in a header, and the API
// server drops one that holds a control character.
func oneLine(text string) string {
	return strings.Join(strings.FieldsFunc(text, unicode.IsControl), " ")
}
