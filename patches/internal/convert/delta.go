package convert

import (
	"maps"

	"github.com/crlift/crlift/internal/data/tree"
	"github.com/crlift/crlift/patches/internal/undo"
)

// A delta turns a value's round trip into the value. It has Fields, or Items, or
// else replaces the value as a whole.
type delta struct {
	// Value holds the value, or nothing if there was none.
	Value []any `json:"value,omitempty"`
	// Guard is the digest of what came back in its place, or "" for nothing. Any other result is an edit.
	Guard string `json:"guard,omitempty"`

	Fields map[string]*delta `json:"fields,omitempty"`
	// Create is set for an object or a list whose absence on the way back is no edit.
	Create bool `json:"create,omitempty"`

	Items []item `json:"items,omitempty"`
	// Keys are the fields that make the items' IDs. Without any, those are digests.
	Keys []string `json:"keys,omitempty"`

	// harmless is set if a manifest would mean the same without the value. It is not stored.
	harmless bool
}

// compare returns the delta from back to original, which differ. The guards come from ref.
func compare(original, back, ref any, n *node) *delta {
	switch was := original.(type) {
	case map[string]any:
		now, isObject := back.(map[string]any)
		// Field by field, the values can later share the object with ones that an edit brings.
		if isObject || tree.IsAbsent(back) && len(was) > 0 && n != nil && !n.alone && n.rule == nil {
			refs, _ := ref.(map[string]any)
			return compareFields(was, now, refs, n)
		}
	case []any:
		now, isList := back.([]any)
		if refs, _ := ref.([]any); isList && len(refs) == len(now) {
			return compareItems(was, now, refs, n)
		}
	}
	d := &delta{Guard: guard(ref)}
	if !tree.IsAbsent(original) {
		d.Value, d.harmless = []any{original}, isHarmless(original, back, n)
	}
	return d
}

// guard takes an empty list or map for none, since typed clients drop and add those.
func guard(ref any) string {
	if isEmpty(ref) {
		return ""
	}
	return undo.Digest(ref)
}

func compareFields(original, back, refs map[string]any, n *node) *delta {
	d := &delta{Fields: map[string]*delta{}, Create: len(back) == 0 || n != nil && n.grouping}
	for name, was := range original {
		if now := fieldOf(back, name); !equal(was, now) {
			d.Fields[name] = compare(was, now, fieldOf(refs, name), n.field(name))
		}
	}
	for name, now := range back {
		if _, ok := original[name]; !ok {
			d.Fields[name] = compare(tree.Absent, now, fieldOf(refs, name), n.field(name))
		}
	}
	return d
}

// isHarmless reports whether losing a value loses only its spelling, a default, or an empty parent.
func isHarmless(value, back any, n *node) bool {
	if !tree.IsAbsent(back) {
		return n != nil && n.rule != nil && n.rule.Format
	}
	if n != nil && n.preset != nil {
		defaulted, _ := n.withDefaults(value)
		return equal(defaulted, n.preset)
	}
	switch v := value.(type) {
	case map[string]any:
		for name, field := range v {
			if !isHarmless(field, back, n.field(name)) {
				return false
			}
		}
		// An object that the other version lacks may mean something by being there.
		return n == nil || !n.alone
	case []any:
		return len(v) == 0
	}
	return value == nil || value == "" && n != nil && n.rule != nil
}

// A restorer applies deltas.
type restorer struct {
	// version is the one that they restore, and at the place that they have reached in it.
	version string
	at      tree.Pointer
	strays  []stray
	// outdated is set once an edit has overtaken a part of one.
	outdated bool
}

// restore returns current, which may be absent, with the parts of d whose guards hold in ref.
func (r *restorer) restore(d *delta, current, ref any, n *node) any {
	switch {
	case d.Fields != nil:
		return r.restoreFields(d, current, ref, n)
	case d.Items != nil:
		return r.restoreItems(d, current, ref, n.field(tree.Every))
	case d.Guard != guard(ref):
		r.outdated = true
		return current
	case len(d.Value) == 0:
		return tree.Absent
	}
	return d.Value[0]
}

// restoreAt is restore for a field or an item.
func (r *restorer) restoreAt(step string, d *delta, current, ref any, n *node) any {
	r.at = append(r.at, step)
	restored := r.restore(d, current, ref, n)
	r.at = r.at[:len(r.at)-1]
	return restored
}

func (r *restorer) restoreFields(d *delta, current, ref any, n *node) any {
	fields, isObject := current.(map[string]any)
	refs, _ := ref.(map[string]any)
	if !isObject && (!d.Create || !tree.IsAbsent(current)) {
		r.outdated = true
		return current
	}
	restored := make(map[string]any, len(fields)+len(d.Fields))
	maps.Copy(restored, fields)
	for name, inner := range d.Fields {
		setField(restored, name, r.restoreAt(name, inner, fieldOf(fields, name), fieldOf(refs, name), n.field(name)))
	}
	if !isObject && len(restored) == 0 {
		return current
	}
	return restored
}
