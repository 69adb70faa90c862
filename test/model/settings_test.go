package model

import (
	"fmt"
	"path"
	"strings"
)

// catalogue holds the settings that an operator can have, each with the changes
// that it goes through. A history picks some, and the versions that make the changes.
var catalogue = []setting{
	{name: "timeout", shape: scalar, changes: []change{multiply}},
	{name: "size", shape: scalar, changes: []change{rename}},
	{name: "labels", shape: dictionary, changes: []change{rename}},
	{name: "zones", shape: setList, changes: []change{prefix}},
	{name: "listeners", shape: mapList, changes: []change{multiply}},
	{name: "routes", shape: atomicList, changes: []change{multiply}},
	{name: "wait", shape: scalar, changes: []change{rename, multiply}},
	{name: "delay", shape: scalar, changes: []change{multiply, rename}},
	{name: "retries", shape: scalar, changes: []change{multiply, multiply}},
	{name: "workers", shape: scalar, changes: []change{rename, nest}},
	{name: "grace", shape: scalar, changes: []change{convert, multiply}},
	{name: "budget", shape: scalar, changes: []change{moveOnce}},
	{name: "quotas", shape: dictionary, changes: []change{nest, multiply}},
	{name: "regions", shape: setList, changes: []change{rename, prefix}},
	{name: "ports", shape: mapList, changes: []change{rename, renameInItems}},
	{name: "probes", shape: mapList, changes: []change{convertInItems}},
	{name: "hosts", shape: atomicList, changes: []change{renameInItems, rename}},
	{name: "links", shape: mapList, changes: []change{convertInItems, rename}},
	{name: "paths", shape: atomicList, changes: []change{convertInItems, multiply}},
	{name: "sinks", shape: atomicList, changes: []change{appendItem}},
	{name: "interval", shape: scalar, changes: []change{multiply}, fallback: 150},
	{name: "depth", shape: scalar, changes: []change{newDefault}, fallback: 150},
	{name: "tier", shape: scalar, changes: []change{rename}, fallback: 77, injected: true},
	{name: "replicas", shape: scalar, changes: []change{multiply}, scaled: true},
	{name: "shards", shape: scalar, changes: []change{renameByTable, multiply}},
	{name: "peers", shape: mapList, changes: []change{renameInItemsByTable}},
	{name: "spans", shape: scalar, changes: []change{renameOption}, start: "storeOptions/es.spans"},
	{name: "batch", shape: scalar, changes: []change{renameKey}, start: "queueOptions/batch_size"},
	{name: "config", shape: scalar, changes: []change{multiplyWithin, renameWithin}, encoding: inDocument},
	{name: "class", shape: scalar, changes: []change{rename}, start: annotation + "class", encoding: asText},
	{name: "team", shape: scalar, changes: []change{renameToLabel, rename}, encoding: asText},
}

// A change is a kind of entry.
type change struct {
	// computes: the entry cannot be undone without the earlier value.
	// everyWrite: the field that it retires stays an alias.
	computes, everyWrite bool
	// next gives the form after the entry; fresh is a field name that is not in use.
	next func(f form, fresh string) form
	// entry is the body of the entry, in YAML.
	entry func(s shape, from, to form) string
}

var (
	rename = change{everyWrite: true, entry: renameEntry,
		next: func(f form, fresh string) form { f.path = fresh; return f }}
	nest = change{everyWrite: true, entry: renameEntry,
		next: func(f form, fresh string) form { f.path = fresh + "/value"; return f }}
	moveOnce = change{next: rename.next,
		entry: func(_ shape, from, to form) string {
			return fmt.Sprintf("%s, jsonPatch: [{op: move, from: /spec/%s, path: /spec/%s}]", from.whenSet(), from.path, to.path)
		}}
	multiply = change{computes: true,
		next: func(f form, _ string) form { f.factor *= 10; f.fallback *= 10; return f },
		entry: func(s shape, f, _ form) string {
			switch s {
			case scalar:
				return fmt.Sprintf("%s, jsonPatch: [{op: replace, path: /spec/%s, valueFrom: %s * 10}]", f.whenSet(), f.path, f.cel())
			case dictionary:
				return fmt.Sprintf(`forEach: /spec/%s/*, jsonPatch: [{op: replace, path: "", valueFrom: self * 10}]`, f.path)
			}
			return fmt.Sprintf("forEach: /spec/%s/*, when: has(self.%s), jsonPatch: [{op: replace, path: /%[2]s, valueFrom: self.%[2]s * 10}]", f.path, f.field)
		}}
	convert = change{computes: true, everyWrite: true,
		next: func(f form, fresh string) form { f.path = fresh; f.factor *= 10; return f },
		entry: func(_ shape, from, to form) string {
			return fmt.Sprintf("everyWrite: true, %s, jsonPatch: [{op: add, path: /spec/%s, valueFrom: %s * 10}, {op: remove, path: /spec/%s}]",
				from.whenSet(), to.path, from.cel(), from.path)
		}}
	renameInItems = change{everyWrite: true,
		next: func(f form, fresh string) form { f.field = fresh; return f },
		entry: func(_ shape, from, to form) string {
			return fmt.Sprintf("forEach: /spec/%s/*, rename: {from: /%s, to: /%s}", from.path, from.field, to.field)
		}}
	convertInItems = change{computes: true, everyWrite: true,
		next: func(f form, fresh string) form { f.field = fresh; f.factor *= 10; return f },
		entry: func(_ shape, from, to form) string {
			return fmt.Sprintf("everyWrite: true, forEach: /spec/%s/*, when: has(self.%s), "+
				"jsonPatch: [{op: add, path: /%s, valueFrom: self.%[2]s * 10}, {op: remove, path: /%[2]s}]", from.path, from.field, to.field)
		}}
	renameByTable = change{everyWrite: true, next: rename.next,
		entry: func(_ shape, from, to form) string {
			return fmt.Sprintf("renames: {%s: %s, /spec/free/old: /spec/free/new}", from.pointer(), to.pointer())
		}}
	renameInItemsByTable = change{everyWrite: true, next: renameInItems.next,
		entry: func(_ shape, from, to form) string {
			return fmt.Sprintf("forEach: [/spec/free/items/*, /spec/%s/*], renames: {/%s: /%s}", from.path, from.field, to.field)
		}}
	renameOption = change{everyWrite: true,
		next: func(f form, fresh string) form { f.path += "." + fresh; return f },
		entry: func(_ shape, from, to form) string {
			return fmt.Sprintf("forEach: %s, keySeparator: ., renames: {/%s: /%s}", path.Dir(from.pointer()), path.Base(from.path), path.Base(to.path))
		}}
	renameKey = change{computes: true, everyWrite: true,
		next: func(f form, _ string) form { f.path = strings.ReplaceAll(f.path, "_", "-"); return f },
		entry: func(_ shape, from, _ form) string {
			return fmt.Sprintf(`forEach: %s/*, renameKey: 'key.replace("_", "-")'`, path.Dir(from.pointer()))
		}}
	renameToLabel = change{everyWrite: true, entry: renameEntry,
		next: func(f form, fresh string) form { f.path = label + fresh; return f }}
	multiplyWithin = change{computes: true, next: multiply.next,
		entry: func(_ shape, f, _ form) string {
			return fmt.Sprintf("within: {path: %s, format: json}, when: has(self.%s), jsonPatch: [{op: replace, path: /%[2]s, valueFrom: self.%[2]s * 10}]", f.pointer(), f.field)
		}}
	renameWithin = change{everyWrite: true, next: renameInItems.next,
		entry: func(_ shape, from, to form) string {
			return fmt.Sprintf("within: {path: %s, format: json}, rename: {from: /%s, to: /%s}", from.pointer(), from.field, to.field)
		}}
	prefix = change{computes: true,
		next: func(f form, _ string) form { f.prefix += "eu-"; return f },
		entry: func(_ shape, f, _ form) string {
			return fmt.Sprintf(`forEach: /spec/%s/*, jsonPatch: [{op: replace, path: "", valueFrom: '"eu-" + self'}]`, f.path)
		}}
	appendItem = change{computes: true,
		next: func(f form, _ string) form { f.lastItem = "metrics"; return f },
		entry: func(_ shape, f, to form) string {
			return fmt.Sprintf("%s, jsonPatch: [{op: add, path: /spec/%s/-, value: {name: %s}}]", f.whenSet(), f.path, to.lastItem)
		}}
	newDefault = change{
		next: func(f form, _ string) form { f.fallback = 25; return f },
		entry: func(_ shape, from, to form) string {
			return fmt.Sprintf("jsonPatch: [{op: test, path: /spec/%s, value: %d}, {op: replace, path: /spec/%[1]s, value: %[3]d}]", from.path, from.fallback, to.fallback)
		}}
)

func renameEntry(_ shape, from, to form) string {
	return fmt.Sprintf("rename: {from: %s, to: %s}", from.pointer(), to.pointer())
}

func (f form) cel() string { return "object.spec." + strings.ReplaceAll(f.path, "/", ".") }

func (f form) whenSet() string {
	return fmt.Sprintf("when: 'object.?spec.?%s.hasValue()'", strings.ReplaceAll(f.path, "/", ".?"))
}
