package patches

import (
	"slices"

	"github.com/crlift/crlift/patches/internal/shape"
	"github.com/crlift/crlift/patches/internal/tree"
)

// A choice is a field that an entry looks at, and the values worth trying there.
type choice struct {
	path    tree.Pointer
	values  []any
	guessed bool
}

// choices lists what the entry needs to find in an object, parents first and tests last.
func (b *builder) choices(e *entry) []choice {
	var choices, tests []choice
	var written []tree.Pointer
	for i, u := range e.uses {
		path := u.path
		if u.role == roleWrite && (e.rename != nil || len(path) > len(e.forEach)) {
			path, _ = path.Split()
		}
		made := slices.ContainsFunc(written, func(w tree.Pointer) bool { return w.Covers(path) }) && u.at.path[len(u.at.path)-1] != "valueFrom"
		if u.role.writes() {
			written = append(written, u.path)
		}
		known := slices.IndexFunc(choices, func(c choice) bool { return slices.Equal(c.path, path) })
		op := slices.IndexFunc(e.operations, func(op operation) bool { return op.at.path.Holds(u.at.path) })
		switch {
		case made, len(path) == 0, len(path) == 1 && path[0] == "spec", !b.exists(path):
		case u.role == roleWrite && b.isNew(path):
		case u.role == roleGuard && op >= 0 && e.operations[op].valueFrom == nil:
			tests = append(tests, choice{path: path, values: []any{e.operations[op].Value}})
		case known < 0:
			choices = append(choices, b.choose(e, i, path))
		}
	}
	slices.SortStableFunc(choices, func(a, b choice) int { return len(a.path) - len(b.path) })
	choices = slices.DeleteFunc(choices, func(c choice) bool {
		return slices.ContainsFunc(tests, func(test choice) bool { return test.path.Holds(c.path) })
	})
	return append(choices, tests...)
}

// choose lists values for the path of the entry's use i.
func (b *builder) choose(e *entry, i int, path tree.Pointer) choice {
	u, schemas := e.uses[i], b.schemasAt(path)
	c := choice{path: path, guessed: len(schemas) == 0}
	hasChildren := u.role == roleWrite || slices.ContainsFunc(e.uses, func(other use) bool { return len(other.path) > len(path) && path.Holds(other.path) })
	var candidates []any
	for _, literal := range u.literals {
		candidates = append(candidates, around(literal)...)
	}
	if u.role == roleTake || u.role == roleRead {
		// A value that suits the destination shows that the entry can work.
		if next := slices.IndexFunc(e.uses[i:], func(later use) bool { return later.role.writes() }); next >= 0 {
			suitable := b.samples(shape.At(b.set.root, e.uses[i+next].path))
			candidates = append(candidates, suitable[:min(len(suitable), 1)]...)
		}
	}
	candidates = slices.DeleteFunc(candidates, func(value any) bool {
		// An enum may have lost the very string that the entry looks for.
		text, isText := value.(string)
		return len(schemas) > 0 && !slices.ContainsFunc(schemas, func(s shape.Schema) bool {
			return disallows(s, value) == "" || isText && s.Type == "string" && slices.Contains(u.literals, any(text))
		})
	})
	for _, s := range schemas {
		candidates = append(candidates, b.samples(s)...)
	}
	switch {
	case hasChildren:
		candidates, c.guessed = []any{container{}}, false
	case c.guessed:
		candidates = append(candidates, "example", int64(1), true, map[string]any{}, []any{"example"})
	}
	for _, value := range candidates {
		if !slices.ContainsFunc(c.values, func(other any) bool { return tree.Equal(other, value) }) {
			c.values = append(c.values, value)
		}
	}
	if u.role != roleGuard && !c.guessed && len(u.literals) == 0 {
		c.values = c.values[:min(len(c.values), 3)]
	}
	if u.role == roleGuard && b.isOptional(path) {
		c.values = append(c.values, nil)
	}
	return c
}

// around returns a literal and values on either side of it.
func around(literal any) []any {
	switch v := literal.(type) {
	case int64:
		return []any{v, v + 1, v - 1}
	case float64:
		return []any{v, v + 1, v - 1}
	case bool:
		return []any{v, !v}
	}
	return []any{literal}
}
