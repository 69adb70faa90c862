package webhook

import (
	"maps"
	"reflect"
	"slices"
	"strings"
	"unicode"

	"github.com/go-openapi/jsonpointer"
	"gomodules.xyz/jsonpatch/v2"
)

// changes appends the operations that turn one JSON object into another; an audit
// log shows them. A list that differs is replaced whole. controller-runtime's own
// diff would parse both objects again, and round large integers.
func changes(ops []jsonpatch.Operation, pointer string, before, after map[string]any) []jsonpatch.Operation {
	for _, key := range slices.Sorted(maps.Keys(after)) {
		old, had := before[key]
		oldFields, wasObject := old.(map[string]any)
		fields, isObject := after[key].(map[string]any)
		if wasObject && isObject {
			ops = changes(ops, pointer+"/"+jsonpointer.Escape(key), oldFields, fields)
		} else if !had || !reflect.DeepEqual(old, after[key]) {
			ops = append(ops, set(pointer+"/"+jsonpointer.Escape(key), after[key]))
		}
	}
	for key := range before {
		if _, kept := after[key]; !kept {
			ops = append(ops, jsonpatch.Operation{Operation: "remove", Path: pointer + "/" + jsonpointer.Escape(key)})
		}
	}
	return ops
}

func set(pointer string, value any) jsonpatch.Operation {
	return jsonpatch.Operation{Operation: "add", Path: pointer, Value: value}
}

// oneLine keeps a warning deliverable: it travels in a header, and the API
// server drops one that holds a control character.
func oneLine(text string) string {
	return strings.Join(strings.FieldsFunc(text, unicode.IsControl), " ")
}
