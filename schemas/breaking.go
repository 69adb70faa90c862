package schemas

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/go-openapi/jsonpointer"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	structuralschema "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
)

// ChangeKind says how a schema change harms stored objects.
type ChangeKind string

// The kinds of breaking change.
const (
	Dropped  ChangeKind = "dropped"  // the server prunes the field
	Retyped  ChangeKind = "retyped"  // stored values have the wrong type
	Narrowed ChangeKind = "narrowed" // an enum, a bound, a pattern or a format allows less
	Ruled    ChangeKind = "ruled"    // a new CEL rule or list type may reject it
	Required ChangeKind = "required" // newly required, with no default
)

// Change is a difference between two schemas that can lose or invalidate a stored value.
type Change struct {
	Kind ChangeKind
	// Path is a JSON pointer in which * stands for every list item or map value.
	Path   string
	Detail string
}

// Breaking lists the changes from previous to next that affect stored objects,
// in the order of their paths. It does not compare oneOf or anyOf.
func Breaking(previous, next *Version) []Change {
	var changes comparison
	changes.node("", previous.structural, next.structural)
	slices.SortStableFunc(changes, func(a, b Change) int { return strings.Compare(a.Path, b.Path) })
	return changes
}

type comparison []Change

func (c *comparison) add(kind ChangeKind, path, format string, args ...any) {
	*c = append(*c, Change{Kind: kind, Path: path, Detail: fmt.Sprintf(format, args...)})
}

func (c *comparison) node(path string, previous, next *structuralschema.Structural) {
	if !holdsType(next, previous) {
		c.add(Retyped, path, "was %s and is now %s", typeName(previous), typeName(next))
		return
	}
	if previous.Nullable && !next.Nullable {
		c.add(Narrowed, path, "is no longer nullable")
	}
	c.values(path, constraints(previous), constraints(next))
	for _, rule := range next.XValidations {
		// A transition rule restricts changes, not what is stored.
		known := slices.ContainsFunc(previous.XValidations, func(was apiextensionsv1.ValidationRule) bool { return was.Rule == rule.Rule })
		if !known && !strings.Contains(rule.Rule, "oldSelf") {
			c.add(Ruled, path, "must now satisfy %s", strings.Join(strings.Fields(rule.Rule), " "))
		}
	}
	if now := listType(next); now != "atomic" && (now != listType(previous) || !slices.Equal(next.XListMapKeys, previous.XListMapKeys)) {
		c.add(Ruled, path, "must now be free of duplicates, as a list of type %s", now)
	}
	c.fields(path, previous, next)
	if previous.Items != nil && next.Items != nil {
		c.node(path+"/*", previous.Items, next.Items)
	}
}

func (c *comparison) fields(path string, previous, next *structuralschema.Structural) {
	for _, name := range slices.Sorted(maps.Keys(previous.Properties)) {
		at, was := path+"/"+jsonpointer.Escape(name), previous.Properties[name]
		if now, ok := next.Properties[name]; ok {
			c.node(at, &was, &now)
		} else if values := mapValues(next); values != nil {
			c.node(at, &was, values)
		} else if !next.XPreserveUnknownFields && !isMeta(path, name) {
			c.add(Dropped, at, "is no longer declared")
		}
	}
	was, now := mapValues(previous), mapValues(next)
	switch {
	case was != nil && now != nil:
		c.node(path+"/*", was, now)
	case (was != nil || previous.XPreserveUnknownFields) && now == nil && !next.XPreserveUnknownFields && next.Type == "object":
		c.add(Dropped, path+"/*", "is no longer kept unless it is declared")
	}
	for _, name := range constraints(next).Required {
		defaulted := next.Properties[name].Default.Object != nil
		if !defaulted && !slices.Contains(constraints(previous).Required, name) && !isMeta(path, name) {
			c.add(Required, path+"/"+jsonpointer.Escape(name), "is now required and has no default")
		}
	}
}

func (c *comparison) values(path string, previous, next *structuralschema.ValueValidation) {
	if len(next.Enum) > 0 && len(previous.Enum) == 0 {
		c.add(Narrowed, path, "now allows only %s", listValues(next.Enum))
	} else if len(next.Enum) > 0 {
		lost := slices.DeleteFunc(slices.Clone(previous.Enum), func(was structuralschema.JSON) bool {
			return slices.ContainsFunc(next.Enum, func(now structuralschema.JSON) bool { return reflect.DeepEqual(was, now) })
		})
		if len(lost) > 0 {
			c.add(Narrowed, path, "no longer allows %s", listValues(lost))
		}
	}
	for _, detail := range []string{
		tighter("minimum", previous.Minimum, next.Minimum, +1, next.ExclusiveMinimum && !previous.ExclusiveMinimum),
		tighter("maximum", previous.Maximum, next.Maximum, -1, next.ExclusiveMaximum && !previous.ExclusiveMaximum),
		tighter("minLength", orZero(previous.MinLength), next.MinLength, +1, false),
		tighter("maxLength", previous.MaxLength, next.MaxLength, -1, false),
		tighter("minItems", orZero(previous.MinItems), next.MinItems, +1, false),
		tighter("maxItems", previous.MaxItems, next.MaxItems, -1, false),
		tighter("minProperties", orZero(previous.MinProperties), next.MinProperties, +1, false),
		tighter("maxProperties", previous.MaxProperties, next.MaxProperties, -1, false),
	} {
		if detail != "" {
			c.add(Narrowed, path, "%s", detail)
		}
	}
	if next.Pattern != "" && next.Pattern != previous.Pattern {
		c.add(Narrowed, path, "must now match %s", next.Pattern)
	}
	// A widest format only names what the type already was.
	if widest := []string{"", "int64", "double"}; next.Format != previous.Format && !slices.Contains(widest, next.Format) {
		c.add(Narrowed, path, "must now have the format %s", next.Format)
	}
	if next.MultipleOf != nil && !reflect.DeepEqual(next.MultipleOf, previous.MultipleOf) {
		c.add(Narrowed, path, "must now be a multiple of %v", *next.MultipleOf)
	}
}

// tighter describes a bound that is new, moved in direction, or became exclusive.
func tighter[T int64 | float64](keyword string, previous, next *T, direction int, nowExclusive bool) string {
	switch {
	case next == nil:
		return ""
	case previous == nil:
		return fmt.Sprintf("now has a %s of %v", keyword, *next)
	case cmp.Compare(*next, *previous) == direction:
		return fmt.Sprintf("has its %s changed from %v to %v", keyword, *previous, *next)
	case *next == *previous && nowExclusive:
		return fmt.Sprintf("now excludes its %s of %v", keyword, *next)
	}
	return ""
}

func orZero(bound *int64) *int64 { return cmp.Or(bound, new(int64)) }

// holdsType reports whether next accepts every type that previous did.
func holdsType(next, previous *structuralschema.Structural) bool {
	switch was := typeName(previous); typeName(next) {
	case was, "any":
		return true
	case "number":
		return was == "integer"
	case "int-or-string":
		return was == "integer" || was == "string"
	}
	return false
}

func typeName(s *structuralschema.Structural) string {
	if s.XIntOrString {
		return "int-or-string"
	}
	return cmp.Or(s.Type, "any")
}

func listType(s *structuralschema.Structural) string { return *cmp.Or(s.XListType, new("atomic")) }

func constraints(s *structuralschema.Structural) *structuralschema.ValueValidation {
	return cmp.Or(s.ValueValidation, &structuralschema.ValueValidation{})
}

func mapValues(s *structuralschema.Structural) *structuralschema.Structural {
	if s.AdditionalProperties == nil {
		return nil
	}
	return cmp.Or(s.AdditionalProperties.Structural, &structuralschema.Structural{})
}

// isMeta reports whether the server keeps a field whatever the schema says.
func isMeta(parent, name string) bool {
	return parent == "" && (name == "apiVersion" || name == "kind" || name == "metadata") || parent == "/metadata"
}

func listValues(values []structuralschema.JSON) string {
	texts := make([]string, len(values))
	for i, value := range values {
		encoded, _ := json.Marshal(value.Object)
		texts[i] = string(encoded)
	}
	return strings.Join(texts, ", ")
}
