package undo

import (
	"slices"

	"github.com/crlift/crlift/internal/data/fields"
	"github.com/crlift/crlift/internal/data/shape"
	"github.com/crlift/crlift/internal/data/tree"
)

// A move into a map that has content merges the two. Only what came from the source goes back there.

// besideIn completes Beside with what the destinations had in before. It leaves out what any of the sources had too.
func (p Part) besideIn(before, after map[string]any, root shape.Schema) []pattern {
	beside, moved := slices.Clone(p.Beside), map[pattern]bool{}
	var walk func(source, destination any, at tree.Pointer, s shape.Schema)
	walk = func(source, destination any, at tree.Pointer, s shape.Schema) {
		for _, name := range tree.Keys(source, destination) {
			from, to, inner := tree.Field(source, name), tree.Field(destination, name), at.Join(name)
			if !tree.IsAbsent(from) {
				moved[pattern(inner.String())] = true
				walk(from, to, inner, shape.Field(s, name))
			} else if fields.Explicit(to, shape.Field(s, name), false) != nil {
				beside = append(beside, pattern(inner.String()))
			}
		}
	}
	for _, r := range p.Rules {
		for _, base := range p.bases(after, r) {
			source, to := tree.At(before, base.Join(r.From.pointer()...)), base.Join(r.To.pointer()...)
			if destination := tree.At(before, to); !tree.IsAbsent(source) && (p.Beside != nil || !tree.IsAbsent(destination)) {
				walk(source, destination, r.To.pointer(), shape.At(root, to))
			}
		}
	}
	slices.Sort(beside)
	return slices.DeleteFunc(slices.Compact(beside), func(b pattern) bool { return moved[b] })
}

// moved returns the parts of the value at a rule's destination that go back to its source, relative to that value.
func (p Part) moved(value any, at tree.Pointer) []tree.Pointer {
	holds := func(b pattern) bool {
		inner := b.pointer()
		return at.Contains(inner) && !tree.IsAbsent(tree.At(value, inner[len(at):]))
	}
	if slices.Contains(p.Beside, pattern(at.String())) {
		return nil
	} else if _, isMap := value.(map[string]any); !isMap || !slices.ContainsFunc(p.Beside, holds) {
		return []tree.Pointer{nil}
	}
	var parts []tree.Pointer
	for _, name := range tree.Keys(value) {
		for _, inner := range p.moved(tree.Field(value, name), at.Join(name)) {
			parts = append(parts, tree.Pointer{name}.Join(inner...))
		}
	}
	return parts
}
