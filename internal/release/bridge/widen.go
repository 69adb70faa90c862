package bridge

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/utils/ptr"
)

type props = apiextensionsv1.JSONSchemaProps

// widen changes s until it accepts and keeps every value that old does.
func widen(path string, s, old *props) error {
	switch {
	case typeOf(s) == anyType:
		old = &props{Nullable: old.Nullable, Enum: old.Enum, XValidations: old.XValidations}
	case typeOf(old) == anyType:
		*s = props{Description: s.Description, Default: s.Default, Nullable: s.Nullable || old.Nullable, XPreserveUnknownFields: new(true)}
		return nil
	case !widenType(s, old):
		return fmt.Errorf("%s changes from %s to %s, and a structural schema gives a field one type; "+
			"add a field with a new name and move the value there with a patch", cmp.Or(path, "the object"), typeOf(old), typeOf(s))
	}
	widenValues(s, old)
	switch s.Type {
	case "array":
		return widenList(path, s, old)
	case "object":
		return widenObject(path, s, old)
	}
	return nil
}

const anyType, intOrString = "any", "int-or-string"

func typeOf(s *props) string {
	if s.XIntOrString {
		return intOrString
	}
	return cmp.Or(s.Type, anyType)
}

func widenType(s, old *props) bool {
	within := func(types ...string) bool {
		return slices.Contains(types, typeOf(s)) && slices.Contains(types, typeOf(old))
	}
	switch {
	case typeOf(s) == typeOf(old):
	case within("integer", "number"):
		s.Type, s.Format = "number", ""
	case within("integer", "string", intOrString):
		if !s.XIntOrString {
			s.Type, s.Format, s.XIntOrString = "", "", true
		}
	default:
		return false
	}
	return true
}

func widenList(path string, s, old *props) error {
	// A set or a map refuses duplicates that the old list may hold.
	if ptr.Deref(s.XListType, "atomic") != "atomic" && (!ptr.Equal(s.XListType, old.XListType) || !slices.Equal(s.XListMapKeys, old.XListMapKeys)) {
		s.XListType, s.XListMapKeys = new("atomic"), nil
	}
	if s.Items == nil || s.Items.Schema == nil || old.Items == nil || old.Items.Schema == nil {
		return nil
	}
	items := s.Items.Schema
	required := slices.Clone(items.Required)
	err := widen(path+"/*", items, old.Items.Schema)
	// The server insists that each key of a list be required or have a default.
	for _, key := range s.XListMapKeys {
		if slices.Contains(required, key) && !slices.Contains(items.Required, key) {
			items.Required = append(items.Required, key)
		}
	}
	return err
}

func widenObject(path string, s, old *props) error {
	s.XEmbeddedResource = old.XEmbeddedResource
	s.Required = slices.DeleteFunc(s.Required, func(name string) bool {
		return !slices.Contains(old.Required, name) && s.Properties[name].Default == nil && !isMeta(path, name)
	})
	oldValues, open := valuesOf(old), ptr.Deref(old.XPreserveUnknownFields, false)

	if values := valuesOf(s); values != nil {
		held := slices.Collect(maps.Values(old.Properties))
		if oldValues != nil {
			held = append(held, *oldValues)
		} else if open {
			held = append(held, *anything(values))
		}
		for i := range held {
			if err := widen(path+"/*", values, &held[i]); err != nil {
				return err
			}
		}
		return nil
	}

	for _, name := range slices.Sorted(maps.Keys(s.Properties)) {
		field, was := s.Properties[name], oldValues
		if declared, ok := old.Properties[name]; ok {
			was = &declared
		} else if was == nil && open {
			was = anything(&field)
		}
		if was == nil || isMeta(path, name) {
			continue
		}
		if err := widen(path+"/"+name, &field, was); err != nil {
			return err
		}
		s.Properties[name] = field
	}
	if open || oldValues != nil {
		s.XPreserveUnknownFields = new(true)
	}
	if ptr.Deref(s.XPreserveUnknownFields, false) {
		return nil
	}
	for name, field := range old.Properties {
		if _, declared := s.Properties[name]; !declared && !isMeta(path, name) {
			if s.Properties == nil {
				s.Properties = map[string]props{}
			}
			dropped := field.DeepCopy()
			retire(dropped, nil)
			s.Properties[name] = *dropped
		}
	}
	return nil
}

// retire makes a dropped field removable, as a whole or piece by piece: a default
// would bring it back, and a requirement would hold on to it.
func retire(s *props, listKeys []string) {
	s.Default, s.MinProperties, s.MinItems, s.XValidations = nil, nil, nil, nil
	s.AllOf, s.AnyOf, s.OneOf, s.Not = nil, nil, nil, nil
	s.Required = slices.DeleteFunc(s.Required, func(name string) bool { return !slices.Contains(listKeys, name) })
	for name, field := range s.Properties {
		if !slices.Contains(listKeys, name) {
			retire(&field, nil)
			s.Properties[name] = field
		}
	}
	if s.Items != nil && s.Items.Schema != nil {
		retire(s.Items.Schema, s.XListMapKeys)
	}
	if s.AdditionalProperties != nil && s.AdditionalProperties.Schema != nil {
		retire(s.AdditionalProperties.Schema, nil)
	}
}

// anything stands for an undeclared value, which is assumed to have the type of
// its new declaration. One of another type is found before the final CRD.
func anything(like *props) *props {
	s := &props{Type: like.Type, XIntOrString: like.XIntOrString, XEmbeddedResource: like.XEmbeddedResource}
	if like.Type == "object" {
		s.XPreserveUnknownFields = new(true)
	}
	if like.Items != nil && like.Items.Schema != nil {
		s.Items = &apiextensionsv1.JSONSchemaPropsOrArray{Schema: anything(like.Items.Schema)}
	}
	return s
}

// valuesOf returns the schema of a map's values, or nil for an object with fields.
func valuesOf(s *props) *props {
	switch values := s.AdditionalProperties; {
	case values == nil || values.Schema == nil && !values.Allows:
		return nil
	case values.Schema == nil:
		return &props{}
	default:
		return values.Schema
	}
}

// isMeta reports whether the server keeps a field whatever the schema says.
func isMeta(parent, name string) bool {
	return parent == "" && (name == "apiVersion" || name == "kind" || name == "metadata")
}
