package admit

import (
	"github.com/crlift/crlift/internal/data/tree"
	"github.com/crlift/crlift/patches/internal/edit"
)

// A mirror is a copy of a document that follows its journal, so that catching up costs only as much as has changed.
type mirror struct {
	content map[string]any
	doc     *edit.Document
	seen    edit.Mark
	// view returns the copy of a document, or of some fields of it.
	view func(map[string]any) map[string]any
}

// newMirror starts from what doc held before its first change.
func newMirror(doc *edit.Document, original map[string]any, view func(map[string]any) map[string]any) *mirror {
	return &mirror{content: view(original), doc: doc, view: view}
}

// catchUp returns the places that it has renewed, and their size.
func (m *mirror) catchUp() (places []tree.Pointer, size int) {
	if m.seen == m.doc.Mark() {
		return nil, 0
	}
	places, m.seen = tree.Enclosing(m.doc.Paths(m.seen), m.content, m.doc.Root), m.doc.Mark()
	excerpt := map[string]any{}
	for _, p := range places {
		tree.Put(excerpt, p, tree.At(m.doc.Root, p))
	}
	excerpt = m.view(excerpt)
	for _, p := range places {
		tree.Put(m.content, p, tree.At(excerpt, p))
	}
	size, _ = tree.Measure(excerpt)
	return places, size
}
