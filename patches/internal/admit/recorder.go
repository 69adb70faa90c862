package admit

import (
	"slices"

	"github.com/crlift/crlift/internal/data/shape"
	"github.com/crlift/crlift/internal/data/tree"
	"github.com/crlift/crlift/patches/internal/edit"
	"github.com/crlift/crlift/patches/internal/engine"
	"github.com/crlift/crlift/patches/internal/undo"
)

// maxRecordedBytes bounds the copying for one undo record. Each entry that changes a list copies all of it.
const maxRecordedBytes = 64 << 20

// A recorder runs entries, and says how to take each back. Its document is complete after flush.
type recorder struct {
	*engine.Run
	// set and root are nil inside a string.
	set  *Set
	root shape.Schema
	// kept are the edits that the entries must leave as they are, and spared the defaults that they have.
	kept, spared []undo.Edit
	// before and after differ only while an entry is recorded. They are nil if none is.
	before, after *mirror
	spent         int

	inside map[*engine.Inside]*recorder
	// unprinted has the strings whose new text is not known yet.
	unprinted map[*engine.Inside]unprinted
}

type unprinted struct {
	before string
	text   *undo.Text
}

func (a *admission) newRecorder(object map[string]any, from string) *recorder {
	r := &recorder{Run: a.set.NewRun(object, from), set: a.set, root: a.set.Root}
	if !a.manifest {
		r.follow(object, a.set.writable)
	}
	return r
}

// writable returns a copy of what entries may write of an object, with its defaults.
func (s *Set) writable(object map[string]any) map[string]any {
	object = s.Scope.Only(object)
	s.Schema.Default(object)
	return object
}

func (r *recorder) follow(original map[string]any, view func(map[string]any) map[string]any) {
	r.before, r.after = newMirror(r.Doc, original, view), newMirror(r.Doc, original, view)
}

func (r *recorder) catchUp() {
	r.before.catchUp()
	r.after.catchUp()
}

func (r *recorder) apply(e *engine.Entry) (undo.Part, error) {
	if r.NeedsFlush(e) {
		if err := r.flush(); err != nil {
			return undo.Part{}, err
		}
	}
	mark := r.Doc.Mark()
	switch err := r.Stage(e); {
	case err != nil:
		return undo.Part{}, err
	case r.after == nil || r.spent > maxRecordedBytes && r.kept == nil:
		return undo.RulesOf(e), nil
	case e.Within != nil:
		return r.recordWithin(e), nil
	}
	return r.record(e, mark), nil
}

// record returns the part of the entry that has run since mark.
func (r *recorder) record(e *engine.Entry, mark edit.Mark) undo.Part {
	part, before, after := undo.RulesOf(e).WithRenamings(e, r.Renamed), r.before.content, r.after.content
	if r.Doc.Mark() == mark {
		part = part.Unchanged(before, r.root)
	} else {
		places, size := r.after.catchUp()
		r.spent += size
		var inputs []tree.Pointer
		for _, c := range r.Doc.Journal(mark) {
			inputs = append(inputs, slices.DeleteFunc(e.InputsOf(c.Path), func(p tree.Pointer) bool { return len(p) == 0 || r.set != nil && !r.set.Scope.Allows(p) })...)
		}
		part = part.Recorded(before, after, places, r.root).WithInputs(after, inputs, r.root)
	}
	part, spared := part.Sparing(after, r.Spared, r.root)
	r.spared = append(r.spared, spared...)
	// The part is recorded first, so that a spared value counts as an edit again.
	if r.kept != nil {
		part.Spare(r.Doc, before, r.kept, r.root)
	}
	r.catchUp()
	return part
}

// recordWithin gives each string a recorder of its own.
func (r *recorder) recordWithin(e *engine.Entry) undo.Part {
	if r.inside == nil {
		r.inside, r.unprinted = map[*engine.Inside]*recorder{}, map[*engine.Inside]unprinted{}
	}
	part := undo.RulesOf(e)
	for _, in := range r.Entered {
		if r.inside[in] == nil {
			r.inside[in] = &recorder{Run: in.Run, kept: r.kept}
			r.inside[in].follow(in.Document.Parsed, tree.CopyObject)
		}
		var text *undo.Text
		if in.Doc.Mark() != in.Start {
			if r.spent += len(in.Document.Text); r.unprinted[in].text == nil {
				text = &undo.Text{}
				r.unprinted[in] = unprinted{in.Document.Text, text}
			}
		}
		part = part.WithString(r.after.content, r.root, in.At, r.inside[in].record(e.Within.Entry, in.Start), text)
	}
	return part
}

// flush prints the strings that entries have changed, and completes the parts of those entries.
func (r *recorder) flush() error {
	if err := r.Flush(); err != nil {
		return err
	}
	for in, u := range r.unprinted {
		*u.text = undo.TextOf(u.before, in.Document.Text)
	}
	if len(r.unprinted) > 0 {
		r.catchUp()
		clear(r.unprinted)
	}
	return nil
}
