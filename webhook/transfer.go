package webhook

import (
	"slices"
	"strconv"
	"strings"

	"github.com/go-openapi/jsonpointer"
	structuralschema "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"
	"sigs.k8s.io/structured-merge-diff/v6/value"

	"github.com/crlift/crlift/patches"
)

// place is what managedFields can name of a JSON pointer.
type place struct {
	path   fieldpath.Path
	schema *structuralschema.Structural // nil where the CRD preserves unknown fields
	// inside says that the pointer goes on into an atomic value, which has one owner as a whole.
	inside bool
	exists bool
}

// transfer is a move in the terms of managedFields.
type transfer struct {
	from, to place
	// release only takes the source away.
	release bool
}

func newTransfer(schema *structuralschema.Structural, move patches.Move, before, after map[string]any) (transfer, bool) {
	from, fromKnown := locate(schema, move.From, before)
	to, toKnown := locate(schema, move.To, after)
	if !fromKnown || !toKnown {
		return transfer{}, false
	}
	// To own an atomic value that holds more than what was moved is to delete the rest at the next apply.
	earlier, _ := locate(schema, move.To, before)
	return transfer{from: from, to: to, release: to.inside && earlier.exists}, true
}

// apply returns what a manager that owned fields owns after the move.
func (t transfer) apply(fields *fieldpath.Set) *fieldpath.Set {
	result := fieldpath.NewSet()
	fields.Iterate(func(path fieldpath.Path) {
		n := len(t.from.path)
		source := len(path) >= n && path[:n].Equals(t.from.path)
		if !source || t.from.inside {
			result.Insert(path)
		}
		if source && !t.release {
			result.Insert(t.destination(path[n:]))
		}
	})
	return result
}

// destination keeps as much of a path below the source as the destination's schema can name.
func (t transfer) destination(below fieldpath.Path) fieldpath.Path {
	path, schema := slices.Clone(t.to.path), t.to.schema
	for _, element := range below {
		switch {
		case element.FieldName != nil && granularMap(schema):
			schema = property(schema, *element.FieldName)
		case element.Key != nil && listType(schema) == "map", element.Value != nil && listType(schema) == "set":
			schema = schema.Items
		default:
			return path
		}
		path = append(path, element)
	}
	return path
}

// locate fails if the pointer names an item that object lacks, since its key is then unknown.
func locate(schema *structuralschema.Structural, pointer string, object map[string]any) (place, bool) {
	p := place{schema: schema, exists: true}
	var node any = object
	for _, token := range strings.Split(pointer, "/")[1:] {
		items, isList := node.([]any)
		switch {
		case listType(p.schema) == "map":
			i, err := strconv.Atoi(token)
			if err != nil || i < 0 || i >= len(items) {
				return place{}, false
			}
			node = items[i]
			p.path, p.schema = append(p.path, itemKey(p.schema, node)), p.schema.Items
		case !isList && granularMap(p.schema):
			name := jsonpointer.Unescape(token)
			fields, _ := node.(map[string]any)
			node, p.exists = fields[name]
			p.path, p.schema = append(p.path, fieldpath.FieldNameElement(name)), property(p.schema, name)
		default:
			p.inside = true
			return p, true
		}
	}
	return p, true
}

func itemKey(list *structuralschema.Structural, item any) fieldpath.PathElement {
	fields, _ := item.(map[string]any)
	var key value.FieldList
	for _, name := range list.XListMapKeys {
		key = append(key, value.Field{Name: name, Value: value.NewValueInterface(fields[name])})
	}
	key.Sort()
	return fieldpath.PathElement{Key: &key}
}

func granularMap(schema *structuralschema.Structural) bool {
	return schema == nil || (schema.Type == "object" || schema.Type == "") && ptr.Deref(schema.XMapType, "") != "atomic"
}

func listType(schema *structuralschema.Structural) string {
	if schema == nil {
		return ""
	}
	return ptr.Deref(schema.XListType, "")
}

func property(schema *structuralschema.Structural, name string) *structuralschema.Structural {
	if schema == nil {
		return nil
	}
	if declared, ok := schema.Properties[name]; ok {
		return &declared
	}
	if schema.AdditionalProperties != nil {
		return schema.AdditionalProperties.Structural
	}
	return nil
}
