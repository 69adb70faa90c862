// Package tree addresses, compares and copies decoded JSON: maps, slices,
// strings, booleans, nil, int64 and float64.
package tree

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/go-openapi/jsonpointer"
)

// Every is the step of a pattern that stands for each list item or map value.
const Every = "*"

// Pointer is an RFC 6901 pointer with its steps unescaped.
type Pointer []string

// Parse reads a pointer such as /spec/ports/0.
func Parse(text string) (Pointer, error) {
	if text == "" {
		return Pointer{}, nil
	}
	if text[0] != '/' {
		return nil, fmt.Errorf("%q does not start with a slash", text)
	}
	if strings.Count(text, "~") != strings.Count(text, "~0")+strings.Count(text, "~1") {
		return nil, fmt.Errorf("%q has a ~ that is neither ~0 (a tilde) nor ~1 (a slash)", text)
	}
	steps := strings.Split(text[1:], "/")
	for i, step := range steps {
		steps[i] = jsonpointer.Unescape(step)
	}
	return steps, nil
}

func (p Pointer) String() string {
	var text strings.Builder
	for _, step := range p {
		text.WriteByte('/')
		text.WriteString(jsonpointer.Escape(step))
	}
	return text.String()
}

// Join returns a new pointer that continues with steps.
func (p Pointer) Join(steps ...string) Pointer { return slices.Concat(p, steps) }

// Split returns the parent and the last step of a pointer that is not empty.
func (p Pointer) Split() (Pointer, string) { return p[:len(p)-1], p[len(p)-1] }

// Contains reports whether q is p or lies under it.
func (p Pointer) Contains(q Pointer) bool { return len(p) <= len(q) && slices.Equal(p, q[:len(p)]) }

// Covers is Contains for patterns.
func (p Pointer) Covers(q Pointer) bool { return len(p) <= len(q) && p.Overlaps(q) }

// Overlaps reports whether one of two patterns can lie under the other.
func (p Pointer) Overlaps(q Pointer) bool {
	for i := range min(len(p), len(q)) {
		if p[i] != q[i] && p[i] != Every && q[i] != Every {
			return false
		}
	}
	return true
}

// Index reads a step as a list index, which has no sign and no leading zero.
func Index(step string) (int, bool) {
	if step == "" || step[0] < '0' || step[0] > '9' || step[0] == '0' && len(step) > 1 {
		return 0, false
	}
	index, err := strconv.Atoi(step)
	return index, err == nil
}

// IsIndex reports whether a step can be a list index.
func IsIndex(step string) bool {
	_, ok := Index(step)
	return ok
}

// Get returns the value at p.
func Get(value any, p Pointer) (any, bool) {
	for _, step := range p {
		var ok bool
		if value, ok = child(value, step); !ok {
			return nil, false
		}
	}
	return value, true
}

func child(value any, step string) (any, bool) {
	switch v := value.(type) {
	case map[string]any:
		item, ok := v[step]
		return item, ok
	case []any:
		if index, ok := Index(step); ok && index < len(v) {
			return v[index], true
		}
	}
	return nil, false
}

// Expand returns the pointers in value that a pattern matches, in document order.
func Expand(value any, pattern Pointer) []Pointer {
	var matches []Pointer
	// Most items of a long list do not match, so an index is spelt out only for one that does.
	var descend func(value any, depth int)
	through := func(item any, depth int, step func() string) {
		found := len(matches)
		descend(item, depth+1)
		for _, match := range matches[found:] {
			match[depth] = step()
		}
	}
	descend = func(value any, depth int) {
		if depth == len(pattern) {
			matches = append(matches, slices.Clone(pattern))
		} else if pattern[depth] != Every {
			if item, ok := child(value, pattern[depth]); ok {
				descend(item, depth+1)
			}
		} else if items, isList := value.([]any); isList {
			for i, item := range items {
				through(item, depth, func() string { return strconv.Itoa(i) })
			}
		} else {
			for _, key := range Keys(value) {
				through(Field(value, key), depth, func() string { return key })
			}
		}
	}
	descend(value, 0)
	return matches
}

func children(value any) []string {
	if fields, ok := value.(map[string]any); ok {
		return slices.Sorted(maps.Keys(fields))
	}
	items, _ := value.([]any)
	steps := make([]string, len(items))
	for i := range steps {
		steps[i] = strconv.Itoa(i)
	}
	return steps
}
