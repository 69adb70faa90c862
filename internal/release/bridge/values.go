package bridge

import (
	"bytes"
	"slices"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/utils/ptr"
)

// widenValues loosens the constraints of one node. One that cannot be compared,
// such as a pattern or a rule, stays only where both schemas have it.
func widenValues(s, old *props) {
	s.Nullable = s.Nullable || old.Nullable
	widenEnum(s, old)

	s.Minimum, s.ExclusiveMinimum = looserBound(s.Minimum, old.Minimum, s.ExclusiveMinimum, old.ExclusiveMinimum, -1)
	s.Maximum, s.ExclusiveMaximum = looserBound(s.Maximum, old.Maximum, s.ExclusiveMaximum, old.ExclusiveMaximum, +1)
	s.MinLength, s.MaxLength = lower(s.MinLength, old.MinLength), higher(s.MaxLength, old.MaxLength)
	s.MinItems, s.MaxItems = lower(s.MinItems, old.MinItems), higher(s.MaxItems, old.MaxItems)
	s.MinProperties, s.MaxProperties = lower(s.MinProperties, old.MinProperties), higher(s.MaxProperties, old.MaxProperties)

	keepShared(&s.Pattern, old.Pattern)
	keepShared(&s.MultipleOf, old.MultipleOf)
	keepShared(&s.AllOf, old.AllOf)
	keepShared(&s.OneOf, old.OneOf)
	keepShared(&s.Not, old.Not)
	// The widest formats, and the anyOf of an int-or-string, only restate the type.
	if s.Format != "int64" && s.Format != "double" {
		keepShared(&s.Format, old.Format)
	}
	if !s.XIntOrString || !equality.Semantic.DeepEqual(s.AnyOf, []props{{Type: "integer"}, {Type: "string"}}) {
		keepShared(&s.AnyOf, old.AnyOf)
	}
	s.XValidations = slices.DeleteFunc(s.XValidations, func(rule apiextensionsv1.ValidationRule) bool {
		return !slices.ContainsFunc(old.XValidations, func(was apiextensionsv1.ValidationRule) bool { return was.Rule == rule.Rule })
	})
}

func widenEnum(s, old *props) {
	if len(s.Enum) == 0 || len(old.Enum) == 0 {
		s.Enum = nil
		return
	}
	for _, was := range old.Enum {
		if !slices.ContainsFunc(s.Enum, func(now apiextensionsv1.JSON) bool { return bytes.Equal(now.Raw, was.Raw) }) {
			s.Enum = append(s.Enum, was)
		}
	}
}

func keepShared[T any](keyword *T, old T) {
	if !equality.Semantic.DeepEqual(*keyword, old) {
		var none T
		*keyword = none
	}
}

// looserBound returns the bound that lies further in direction.
func looserBound(now, old *float64, nowExclusive, oldExclusive bool, direction float64) (*float64, bool) {
	switch {
	case now == nil:
		return nil, nowExclusive
	case old == nil:
		return nil, false
	case *now == *old:
		return now, nowExclusive && oldExclusive
	case (*now-*old)*direction > 0:
		return now, nowExclusive
	}
	return old, oldExclusive
}

func lower(now, old *int64) *int64 {
	if ptr.Deref(now, 0) <= ptr.Deref(old, 0) {
		return now
	}
	return old
}

func higher(now, old *int64) *int64 {
	if now == nil || old != nil && *now >= *old {
		return now
	}
	return old
}
