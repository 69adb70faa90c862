package admit

import (
	"fmt"
	"slices"

	"github.com/crlift/crlift/internal/data/fields"
	"github.com/crlift/crlift/internal/data/tree"
	"github.com/crlift/crlift/patches/internal/edit"
	"github.com/crlift/crlift/patches/internal/engine"
	"github.com/crlift/crlift/patches/internal/undo"
)

// A translation makes an edit in an old form to an object that has passed the entries already.
//
// The object is taken back to the old form, and migrated twice: as it is, and
// with the edit. Only the difference is carried over, so no stored value passes
// an entry again, also where its old form is unknown.
type translation struct {
	entries []*engine.Entry
	// from is what expressions see as from.
	from string
	// source has the sent values.
	source map[string]any
	sent   *fields.Set
	// removed returns what the edit removes, given the old form and the moves that led back to it.
	removed func(past map[string]any, back fields.Moves) *fields.Set
}

// A translated edit is an object and how it came about.
type translated struct {
	object map[string]any
	// named holds what the edit has set or removed, in the new form.
	named *fields.Set
	moves fields.Moves
	// consumed is what the entries have taken out of the old form.
	consumed *fields.Set
}

// translate merges the edit into keep. before is keep with what the write has removed in the new form.
func (a *admission) translate(t translation, before, keep map[string]any) (translated, error) {
	s := a.set
	past, edited, removed := a.rewind(t, before, keep, false)
	base, take := s.NewRun(tree.CopyObject(past), t.from), s.NewRun(tree.CopyObject(edited), t.from)
	base.Defaulted, take.Defaulted = a.unsentDefaults(t, past, nil), a.unsentDefaults(t, edited, t.sent)
	isSent := func(p tree.Pointer) bool { return fields.At(edited, s.Root, p).Within(t.sent) != nil }
	type output struct{ at, input tree.Pointer }
	var outputs []output
	for _, e := range t.entries {
		baseErr, mark := base.Apply(e), take.Doc.Mark()
		// An entry that fails on both has stumbled over a value that has no old form.
		if err := take.Apply(e); err != nil && (baseErr == nil || a.reads(e, take.Doc, edited, t.sent)) {
			return translated{}, err
		}
		for _, c := range take.Doc.Journal(mark) {
			for _, input := range e.InputsOf(c.Path) {
				if len(c.Added) > 0 && !c.InList && !tree.IsAbsent(tree.At(edited, input)) && isSent(input) {
					outputs = append(outputs, output{c.Path, input})
				}
			}
		}
	}
	// What is made from a sent value is sent too, if nothing else remains of that value.
	var made []tree.Pointer
	for _, o := range outputs {
		if _, isMap := tree.At(take.Doc.Root, o.at).(map[string]any); !isMap && tree.IsAbsent(tree.At(take.Doc.Root, o.input)) && !tree.IsAbsent(tree.At(take.Doc.Root, o.at)) {
			made = append(made, o.at)
		}
	}
	result := translated{moves: take.Doc.MovesFrom(edited)}
	result.named = fields.Union(result.moves.Image(t.sent), fields.At(take.Doc.Root, s.Root, made...), base.Doc.MovesFrom(past).Image(removed))
	only := func(object map[string]any) map[string]any { return s.Scope.Only(s.Defaulted(object)) }
	_, result.consumed = fields.Diff(only(edited), only(take.Doc.Root), s.Root)
	merged, unsure := fields.Merge(only(base.Doc.Root), only(keep), only(take.Doc.Root), s.Root, result.named)
	if unsure != nil {
		return translated{}, denial{fmt.Errorf("the write is in an old form and would change %s, which has been edited since; update the manifest with crlift migrate", unsure)}
	}
	result.object = s.Scope.With(keep, merged)

	a.noteMoves(take.Doc, isSent)
	for _, e := range take.Acted {
		if !e.EveryWrite || !slices.Contains(base.Acted, e) || s.hasRetired(edited, e, a.stamp.version, isSent) {
			a.note(e)
		}
	}
	return result, nil
}

// rewind returns before in the old form, keep in the old form with the edit made, and what the edit removes.
// With exact, it is the form that the record has, even where that is outdated.
func (a *admission) rewind(t translation, before, keep map[string]any, exact bool) (past, edited map[string]any, removed *fields.Set) {
	s := a.set
	spelt := a.spelling(t)
	back := func(object map[string]any) *edit.Document {
		u := undo.Undoer{Doc: edit.New(s.Defaulted(object), s.Root), Root: s.Root, Pristine: true}
		for _, e := range slices.Backward(t.entries) {
			mark, stuck := u.Doc.Mark(), len(u.Stuck)
			parts := a.record.PartsOf(e)
			if parts == nil {
				parts = []undo.Part{undo.RulesOf(e)}
			}
			for _, part := range slices.Backward(append(parts, spelt[e]...)) {
				u.Undo(part, true)
			}
			// Such an entry is made to meet its own result, which is better than an outdated one.
			if e.EveryWrite && e.InPlace() && len(u.Stuck) > stuck && !exact {
				u.Doc.Rewind(mark)
			}
		}
		return u.Doc
	}
	doc := back(before)
	removed = t.removed(doc.Root, doc.MovesFrom(s.Defaulted(before)))
	if past = doc.Root; !s.Scope.Equal(before, keep) {
		doc = back(keep)
	}
	rest := fields.Remove(doc.Root, s.Root, removed)
	edited = fields.Overlay(fields.Remove(rest, s.Root, a.superseded(t, rest)), t.source, s.Root, t.sent)
	return s.Defaulted(past), s.Defaulted(edited), removed
}

// superseded returns the retired fields of past that the edit sets under their new names.
func (a *admission) superseded(t translation, past map[string]any) *fields.Set {
	s := a.set
	var found []*fields.Set
	// A name that an earlier entry frees has its old meaning in the edit.
	var freed []tree.Pointer
	for _, e := range t.entries {
		if e.EveryWrite && a.sendsOutput(t, e, freed) {
			if r := s.NewRun(tree.CopyObject(past), t.from); r.Apply(e) == nil {
				found = append(found, r.Doc.MovesFrom(past).Sources(t.sent))
			}
		}
		for _, u := range e.Retired() {
			freed = append(freed, u.Path)
		}
	}
	return fields.Union(found...)
}

// sendsOutput reports whether the edit sets a field that the entry writes, other than the freed ones.
func (a *admission) sendsOutput(t translation, e *engine.Entry, freed []tree.Pointer) bool {
	return slices.ContainsFunc(e.Uses, func(u engine.Use) bool {
		return u.Role.Writes() && !slices.ContainsFunc(freed, u.Path.Overlaps) &&
			fields.At(t.source, a.set.Root, tree.Expand(t.source, u.Path)...).Within(t.sent) != nil
	})
}

// spelling returns rules that lead back to the keys which the edit has, for the entries that find their keys in an object.
func (a *admission) spelling(t translation) map[*engine.Entry][]undo.Part {
	if !slices.ContainsFunc(t.entries, (*engine.Entry).FindsKeys) {
		return nil
	}
	r, parts := a.set.NewRun(tree.CopyObject(t.source), t.from), map[*engine.Entry][]undo.Part{}
	for _, e := range t.entries {
		if e.FindsKeys() {
			parts[e] = []undo.Part{undo.Part{}.WithRenamings(e, r.Renamings(e))}
		}
		// Only the keys matter here.
		_ = r.Apply(e)
	}
	return parts
}

// reads reports whether an entry is about to use one of the values that were at sent in start.
func (a *admission) reads(e *engine.Entry, doc *edit.Document, start map[string]any, sent *fields.Set) bool {
	root := a.set.Root
	sent = doc.MovesFrom(start).Image(sent)
	return e.Func != nil || slices.ContainsFunc(e.Uses, func(u engine.Use) bool {
		return (u.Role != engine.RoleLoop || len(e.Uses) == 1) && fields.At(doc.Root, root, tree.Expand(doc.Root, u.Path)...).Within(sent) != nil
	})
}

// unsentDefaults returns the test for [engine.Run.Defaulted] in a translation.
func (a *admission) unsentDefaults(t translation, object map[string]any, sent *fields.Set) func(tree.Pointer) bool {
	if len(a.written) == 0 && !a.manifest {
		return nil
	}
	r, root := a.request(), a.set.Root
	return func(p tree.Pointer) bool {
		switch {
		case fields.At(object, root, p).Within(sent) == nil || tree.IsAbsent(tree.At(t.source, p)) && fields.InAtomic(object, root, p):
			return true
		case r.method == clientApply && fields.InAtomic(object, root, p):
			return tree.IsAbsent(tree.At(r.manifest, p))
		case r.applies() && !fields.InAtomic(object, root, p):
			return false
		}
		a.warnOfDefault(p)
		return true
	}
}

// revise returns the parts for the object with the edit made, so that the edit can be rolled back too.
// It returns nil if the edit changes nothing in the old form, or an entry fails there.
func (a *admission) revise(t translation, before, keep map[string]any) []undo.Part {
	past, edited, _ := a.rewind(t, before, keep, true)
	if a.manifest || a.set.Scope.Equal(past, edited) {
		return nil
	}
	base, take := a.newRecorder(tree.CopyObject(past), t.from), a.newRecorder(tree.CopyObject(edited), t.from)
	base.Defaulted, take.Defaulted = a.unsentDefaults(t, past, nil), a.unsentDefaults(t, edited, t.sent)
	parts := make([]undo.Part, len(t.entries))
	for i, e := range t.entries {
		unedited, baseErr := base.apply(e)
		unaffected := baseErr == nil && !a.reads(e, take.Doc, edited, t.sent)
		var err error
		if parts[i], err = take.apply(e); err != nil || take.spent > maxRecordedBytes {
			return nil
		}
		// Where the edit makes no difference, the record knows better than a run on values without an old form.
		if recorded := a.record.PartsOf(e); len(recorded) == 1 && unaffected && tree.JSON(unedited) == tree.JSON(parts[i]) {
			parts[i] = recorded[0]
		}
	}
	if take.flush() != nil {
		return nil
	}
	return parts
}

// itemize gives the steps that name no entries a part for each, by running them again.
func (a *admission) itemize(object map[string]any) {
	s, steps := a.set, slices.Clone(a.record.Steps)
	if !slices.ContainsFunc(steps, undo.Step.Opaque) {
		return
	}
	u := undo.Undoer{Doc: edit.New(s.Defaulted(object), s.Root), Root: s.Root, Pristine: true}
	for i := len(steps) - 1; i >= 0 && !steps[i].TooLarge; i-- {
		for _, part := range slices.Backward(steps[i].Parts) {
			u.Undo(part, false)
		}
		from, fromErr := parseStamp("", steps[i].From)
		to, toErr := parseStamp("", steps[i].To)
		if !steps[i].Opaque() || fromErr != nil || toErr != nil {
			continue
		}
		if from.applied, to.applied = steps[i].Applied, a.stamp.applied; i+1 < len(steps) {
			to.applied = steps[i+1].Applied
		}
		// Format 1 did not list the renames that a pre-release had.
		release, _ := to.version.SetPrerelease("")
		for _, e := range s.between(from, stamp{version: &release}) {
			if e.EveryWrite {
				to.applied += "," + e.ID()
			}
		}
		again := &admission{set: s, draft: draft{object: u.Doc.Root, stamp: from}}
		if again.advance(to, nil) == nil {
			steps[i] = again.record.Steps[0]
		}
	}
	a.record.Steps = steps
}
