package owners

import (
	"path"
	"slices"
	"strconv"

	"k8s.io/utils/ptr"

	"github.com/crlift/crlift/internal/data/fields"
	"github.com/crlift/crlift/internal/data/shape"
	"github.com/crlift/crlift/internal/data/tree"
	"github.com/crlift/crlift/patches"
	"github.com/crlift/crlift/schemas"
)

// A value is regrouped if it has one owner in one version and an owner for each part in another, as
// where a rule turns an object into an atomic list. The server cannot remove a part of such a value.

// regroupedIn returns the outermost values of object, which is in version own, that other regroups.
func regroupedIn(c *patches.Conversion, object map[string]any, own, other *schemas.Version) *fields.Set {
	var found []tree.Pointer
	var walk func(value any, s shape.Schema, at tree.Pointer, keys []string)
	walk = func(value any, s shape.Schema, at tree.Pointer, keys []string) {
		items, _ := value.([]any)
		for i, item := range items {
			walk(item, shape.Field(s, tree.Every), at.Join(strconv.Itoa(i)), s.XListMapKeys)
		}
		for _, name := range tree.Keys(value) {
			p, inner := at.Join(name), shape.Field(s, name)
			// An item's keys go only with it.
			if inner == nil || slices.Contains(keys, name) || p[0] == "metadata" {
				continue
			}
			text, exists := c.ConvertPath(p.String(), own.GroupVersionKind().Version, other.GroupVersionKind().Version)
			there, err := tree.Parse(text)
			if exists && err == nil && regroups(inner, other.Structural(), there) {
				found = append(found, p)
			} else if !isAtomic(inner) {
				walk(tree.Field(value, name), inner, p, nil)
			}
		}
	}
	walk(object, own.Structural(), nil, nil)
	return fields.At(object, own.Structural(), found...)
}

// regroups reports whether a value of schema s is owned in other parts than its counterpart at p.
func regroups(s, root shape.Schema, p tree.Pointer) bool {
	for depth := range p {
		if isAtomic(shape.At(root, p[:depth])) {
			return true
		}
	}
	return isAtomic(s) != isAtomic(shape.At(root, p))
}

// isAtomic reports whether the values of a schema have one owner as a whole.
func isAtomic(s shape.Schema) bool {
	switch {
	case s == nil, s.Type == "" && !s.XIntOrString:
		return false
	case shape.IsList(s):
		return ptr.Deref(s.XListType, "atomic") == "atomic"
	case shape.IsObject(s):
		return ptr.Deref(s.XMapType, "") == "atomic"
	}
	return true
}

// release returns object, which is in version own, with nothing at omitted but what managers own there through the other versions.
func release(c *patches.Conversion, object map[string]any, own *schemas.Version, omitted *fields.Set, others []string) (map[string]any, error) {
	if omitted == nil {
		return object, nil
	}
	managers, rest := fields.ManagersOf(object), fields.Remove(object, own.Structural(), omitted)
	claimed := rest
	for _, name := range others {
		version, err := c.CRD().Version(name)
		if err != nil {
			return nil, err
		}
		whole, err := c.Convert(object, name)
		if err != nil {
			return nil, err
		}
		part, err := c.Convert(claimed, name)
		if err != nil {
			return nil, err
		}
		theirs := managers.Fields(func(m fields.Manager) bool { return path.Base(m.APIVersion) == name }).Drop(fields.Annotation(patches.PreservedAnnotation))
		claimed = fields.Overlay(part.Object, whole.Object, version.Structural(), fields.Owned(theirs, whole.Object, version.Structural()))
	}
	back, err := c.Convert(claimed, own.GroupVersionKind().Version)
	if err != nil {
		return nil, err
	}
	return fields.Overlay(rest, back.Object, own.Structural(), omitted), nil
}
