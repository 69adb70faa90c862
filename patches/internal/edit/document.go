// Package edit applies RFC 6902 operations to a decoded object in place, and
// keeps a journal from which it can undo them and trace moved fields. json-patch
// runs each operation, on only the part of the object that it touches.
package edit

import (
	"errors"
	"fmt"
	"slices"

	"github.com/crlift/crlift/internal/data/shape"
	"github.com/crlift/crlift/internal/data/tree"
)

// MaxSize is the limit on an object's JSON.
const MaxSize = 3 << 20

// Errors of operations.
var (
	ErrMissing  = errors.New("does not exist")
	ErrTooLarge = fmt.Errorf("the object exceeds the limit of %d MiB", MaxSize>>20)
)

// Document is an object under edit.
type Document struct {
	Root   map[string]any
	schema shape.Schema

	journal []Change
	// growth counts the bytes that operations have added, less those that they have removed.
	growth int
}

// A Change replaces the value of one field or list item.
type Change struct {
	Path tree.Pointer
	// Removed and Added each have one value or none.
	Removed, Added []any
	InList         bool
	// From is set if the added value came from another field, and Owned if ownership follows it.
	From  tree.Pointer
	Owned bool
	// Into is set if the removed value was merged into another field, which did not have to change.
	Into tree.Pointer

	// derived is set if the value was computed from that at From.
	derived bool
}

// New returns a document that edits root in place. The schema tells which missing parents are lists.
func New(root map[string]any, schema shape.Schema) *Document {
	return &Document{Root: root, schema: schema}
}

// Get returns the value at p.
func (d *Document) Get(p tree.Pointer) (any, bool) { return tree.Get(d.Root, p) }

// Mark is a position in the journal.
type Mark int

// Mark returns the end of the journal, for Rewind.
func (d *Document) Mark() Mark { return Mark(len(d.journal)) }

// Rewind undoes every change since m.
func (d *Document) Rewind(m Mark) {
	for _, c := range slices.Backward(d.journal[m:]) {
		d.splice(c.Path, len(c.Added), c.Removed)
	}
	d.journal = d.journal[:m]
}

// ChangedSince reports whether an operation since m altered a value.
func (d *Document) ChangedSince(m Mark) bool {
	return slices.ContainsFunc(d.journal[m:], func(c Change) bool { return !slices.EqualFunc(c.Removed, c.Added, tree.Equal) })
}

// Journal returns the changes since m, oldest first. The caller must not alter them.
func (d *Document) Journal(m Mark) []Change { return d.journal[m:] }

// Paths returns where the changes since m were made.
func (d *Document) Paths(m Mark) []tree.Pointer {
	paths := make([]tree.Pointer, len(d.journal)-int(m))
	for i, c := range d.journal[m:] {
		paths[i] = c.Path
	}
	return paths
}

// put replaces the values of an excerpt, and records that in the journal.
func (d *Document) put(e excerpt, values ...any) {
	if len(e.values)+len(values) > 0 {
		d.splice(e.path, len(e.values), values)
		d.journal = append(d.journal, Change{Path: e.path, Removed: e.values, Added: values, InList: e.inList})
	}
}

// splice replaces count values at p, whose parent exists, with values.
func (d *Document) splice(p tree.Pointer, count int, values []any) {
	parent, step := p.Split()
	container, _ := d.Get(parent)
	switch c := container.(type) {
	case map[string]any:
		if len(values) == 0 {
			delete(c, step)
		} else {
			c[step] = values[0]
		}
	case []any:
		index, _ := tree.Index(step)
		if c = slices.Replace(c, index, index+count, values...); count != len(values) {
			d.splice(parent, 1, []any{c})
		}
	}
}
