package webhook

import (
	"reflect"
	"strings"
	"unicode"

	"gomodules.xyz/jsonpatch/v2"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// changes replaces whole the two places that a set writes to. The API server
// pays for each operation, and a textual diff would round large integers.
func changes(before, after map[string]any) []jsonpatch.Operation {
	var ops []jsonpatch.Operation
	for _, path := range [][]string{{"spec"}, {"metadata", "annotations"}} {
		old, had, _ := unstructured.NestedFieldNoCopy(before, path...)
		value, has, _ := unstructured.NestedFieldNoCopy(after, path...)
		pointer := "/" + strings.Join(path, "/")
		switch {
		case had && !has:
			ops = append(ops, jsonpatch.Operation{Operation: "remove", Path: pointer})
		case has && !reflect.DeepEqual(old, value):
			if len(path) > 1 && before["metadata"] == nil {
				ops = append(ops, set("/metadata", map[string]any{}))
			}
			ops = append(ops, set(pointer, value))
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
