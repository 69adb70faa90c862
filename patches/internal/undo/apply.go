package undo

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/crlift/crlift/internal/data/fields"
	"github.com/crlift/crlift/internal/data/shape"
	"github.com/crlift/crlift/internal/data/tree"
	"github.com/crlift/crlift/patches/internal/edit"
	"github.com/crlift/crlift/patches/internal/embedded"
	"github.com/crlift/crlift/patches/internal/engine"
)

// An Undoer takes parts back in one document, the last entry's first.
type Undoer struct {
	Doc  *edit.Document
	Root shape.Schema
	// Pristine restores the recorded values also where users have edited them since.
	Pristine bool

	// Stuck lists the values that have no older form: computed ones that were edited
	// or written later. Like Edited and Pruned, it has their pointers before the first part.
	Stuck []tree.Pointer
	// Edited lists the other values that were changed after the upgrade, and Kept has them for the record.
	Edited []tree.Pointer
	Kept   []Edit
	// Pruned lists the values that the CRD no longer declares, which came from the record.
	Pruned []tree.Pointer
	// Early lists the values that had their new name before the upgrade, and keep it.
	Early []tree.Pointer

	origins *edit.Origin
	// documents has the strings that are parsed, by their pointers.
	documents map[string]*embedded.Document
}

// Undo takes back one part. With dropNew, it removes the stuck values of which nothing is
// recorded, unless the entry converts them in place and may fail without them.
func (u *Undoer) Undo(p Part, dropNew bool) {
	if u.origins = nil; p.Within != nil {
		u.undoWithin(p, dropNew)
		return
	}
	u.restoreMoves(p)
	p.reverse(u.Doc, u.Root)
	u.origins = nil
	l := newLocator(u.Doc.Root, u.Root)
	unknown := u.judgeMatches(p, l)
	actions := u.judgeChanges(p, l)
	if dropNew && (p.derives() || p.Appends != nil) {
		for _, at := range unknown {
			actions = append(actions, action{at: at})
		}
	}
	mark := u.Doc.Mark()
	p.perform(u.Doc, actions)
	if p.Owned {
		u.Doc.Own(mark)
		u.noteEarly(p)
	}
}

func (u *Undoer) noteEarly(p Part) {
	if u.origins = nil; p.Stays == nil {
		return
	}
	for _, r := range p.Rules {
		for _, base := range p.bases(u.Doc.Root, r) {
			from, to := base.Join(r.From.pointer()...), base.Join(r.To.pointer()...)
			if tree.IsAbsent(tree.At(u.Doc.Root, from)) && fields.Explicit(tree.At(u.Doc.Root, to), shape.At(u.Root, to), false) != nil {
				u.note(&u.Early, to)
			}
		}
	}
}

// note adds the pointer that a value had at the start.
func (u *Undoer) note(list *[]tree.Pointer, at tree.Pointer) {
	if u.origins == nil {
		u.origins = u.Doc.Origins()
	}
	if parent, last := at.Split(); last == "-" {
		at = parent
	}
	if from := u.origins.At(at).From; from != nil {
		at = from
	}
	if !slices.ContainsFunc(*list, func(known tree.Pointer) bool { return known.Contains(at) }) {
		*list = append(*list, at)
	}
}

func (u *Undoer) keep(p Part, at tree.Pointer, g guard) {
	if u.note(&u.Edited, at); p.Entry != "" {
		u.Kept = append(u.Kept, Edit{p.Entry, g})
	}
}

// restoreMoves brings back what the CRD has pruned. Without rules, it also takes the moves back.
func (u *Undoer) restoreMoves(p Part) {
	for _, r := range p.Rules {
		if to := p.absolute(r.To); p.Unsaved && !shape.Declares(u.Root, to) {
			u.Stuck = append(u.Stuck, to)
		}
	}
	l := newLocator(u.Doc.Root, u.Root)
	for _, m := range p.Moves {
		from, fromOK := l.resolve(m.From)
		to, ok := l.resolve(m.To)
		switch {
		case !ok || !fromOK:
		case !shape.Declares(u.Root, to):
			if tree.IsAbsent(tree.At(u.Doc.Root, from)) && u.Doc.Set(to, tree.Copy(m.Value)) == nil {
				u.Pruned = append(u.Pruned, to)
			}
			if p.Beside != nil {
				continue
			}
			fallthrough
		case p.Rules == nil:
			moveBack(u.Doc, u.Root, to, from, len(to), m.Owned || p.Owned)
		}
	}
}

// bases returns the matches at which a rule that moves has a value at its destination.
func (p Part) bases(object map[string]any, r rule) []tree.Pointer {
	return slices.DeleteFunc(tree.Expand(object, p.Each.pointer()), func(base tree.Pointer) bool {
		return r.Computed || tree.IsAbsent(tree.At(object, base.Join(r.To.pointer()...)))
	})
}

// reverse moves whatever a rule's destination holds now to its source.
func (p Part) reverse(doc *edit.Document, root shape.Schema) {
	stays := guardSet(p.Stays)
	for _, r := range slices.Backward(p.Rules) {
		from, to, l := r.From.pointer(), r.To.pointer(), newLocator(doc.Root, root)
		bases := slices.DeleteFunc(p.bases(doc.Root, r), func(base tree.Pointer) bool {
			return len(stays) > 0 && stays[tree.JSON(l.guard(base.Join(to...)))]
		})
		for _, base := range bases {
			for _, inner := range p.moved(tree.At(doc.Root, base.Join(to...)), to) {
				moveBack(doc, root, slices.Concat(base, to, inner), slices.Concat(base, from, inner), len(base)+1, p.Owned)
			}
		}
	}
}

// moveBack also removes the parents that held nothing else, up to the one at depth top.
func moveBack(doc *edit.Document, root shape.Schema, at, source tree.Pointer, top int, owned bool) {
	value, again, mark := tree.At(doc.Root, at), tree.At(doc.Root, source), doc.Mark()
	if tree.IsAbsent(value) || doc.Rename(at, source) != nil {
		doc.Rewind(mark)
		return
	}
	if owned {
		doc.Own(mark)
	}
	// An old manifest has set the source again, and it wins.
	if s := shape.At(root, source); !tree.IsAbsent(again) {
		_ = doc.Set(source, tree.Copy(fields.Overlay(value, again, s, fields.Explicit(again, s, false))))
	}
	for n := len(at) - 1; n >= max(top, 2) && at[0] != "metadata"; n-- {
		if content, ok := shape.WithoutDefaults(tree.At(doc.Root, at[:n]), shape.At(root, at[:n])).(map[string]any); ok && len(content) == 0 {
			doc.Delete(at[:n])
		}
	}
}

// judgeMatches looks at the values that the entry could have written and did not. It returns the new ones.
func (u *Undoer) judgeMatches(p Part, l *locator) (unknown []tree.Pointer) {
	left, appended := guardSet(p.Left), p.appendedItems(l)
	for _, at := range p.matches(l) {
		switch g := l.guard(at); {
		case left[tree.JSON(g)]:
		case slices.ContainsFunc(appended, func(item tree.Pointer) bool { return slices.Equal(item, at) }):
			// The user may want it in the old form too, where the next upgrade would append it again.
			if u.note(&u.Stuck, at); u.Pristine {
				unknown = append(unknown, at)
			}
		case !p.Computes:
			u.keep(p, at, g)
		case p.InPlace || !shape.IsDefault(u.Root, l.object, at):
			u.note(&u.Stuck, at)
			if !slices.ContainsFunc(p.Changes, func(c change) bool { return g.At.contains(c.At) }) {
				unknown = append(unknown, at)
			}
		}
	}
	for _, g := range p.Left {
		if at, ok := l.resolve(g.At); ok && tree.IsAbsent(tree.At(l.object, at)) && shape.Declares(u.Root, at) && !p.isMatch(at) {
			if p.derives() && p.Rules == nil {
				u.note(&u.Stuck, at)
			} else if !p.derives() {
				u.keep(p, at, guard{At: g.At})
			}
		}
	}
	for _, at := range p.unknownKeys(l) {
		u.note(&u.Stuck, at)
	}
	for _, g := range p.Inputs {
		if at, ok := l.resolve(g.At); ok && fingerprint(tree.At(l.object, at), shape.At(u.Root, at)) != g.Digest && shape.Declares(u.Root, at) {
			u.note(&u.Stuck, at)
		}
	}
	return unknown
}

// derives reports whether the entry makes one field from another.
func (p Part) derives() bool { return p.Computes && !p.InPlace }

// isMatch reports whether the value at a pointer is a whole match, which the entry cannot bring back.
func (p Part) isMatch(at tree.Pointer) bool { return len(at) == len(p.Each.pointer()) }

// An action takes back a change, or without one removes a value.
type action struct {
	change
	at tree.Pointer
}

// judgeChanges returns the changes to take back.
func (u *Undoer) judgeChanges(p Part, l *locator) []action {
	// What the entry removed at a match comes back only with what it made of it.
	type match struct {
		restored      []action
		made, removed []tree.Pointer
	}
	var actions []action
	var order []*match
	matches, depth := map[string]*match{}, len(p.Each.pointer())
	for _, c := range p.Changes {
		at, ok := l.resolve(c.At)
		if !ok {
			continue
		}
		key := tree.JSON(c.At[:min(depth, len(c.At))])
		if matches[key] == nil {
			matches[key] = &match{}
			order = append(order, matches[key])
		}
		m, value, s := matches[key], tree.At(l.object, at), shape.At(u.Root, at)
		switch unchanged := fingerprint(value, s) == c.New || digest(value) == c.New; {
		case c.isParent():
		case c.New == "" && unchanged:
			m.restored = append(m.restored, action{c, at})
			continue
		case c.New == "":
			// It is set again, in the old form.
			u.keep(p, at, guard{c.At, fingerprint(value, s)})
			continue
		case !shape.Declares(u.Root, at):
			u.note(&u.Pruned, at)
		case unchanged:
			m.made = append(m.made, at)
		case p.Computes && !tree.IsAbsent(value):
			u.note(&u.Stuck, at)
			m.made = append(m.made, at)
		case at[len(at)-1] == "-" && tree.IsAbsent(tree.At(l.object, at[:len(at)-1])):
			// The whole list is gone, which says nothing against the item in a new one.
			continue
		default:
			switch {
			case p.Computes && (c.Old == nil || p.Entry != "" && (p.derives() || p.Rules != nil)):
				m.removed = append(m.removed, at)
			case p.Computes:
				// Its old form goes with it, and whatever is written there later must be converted.
				u.note(&u.Edited, at)
			default:
				u.keep(p, at, guard{c.At, fingerprint(value, s)})
			}
			if _, last := at.Split(); !u.Pristine || last == "-" {
				continue
			}
		}
		actions = append(actions, action{c, at})
	}
	for _, m := range order {
		// A removal goes back only as the removal of all that the value was made from.
		if len(m.removed) > 0 && (len(m.restored) == 0 || len(m.made) > 0 || p.Entry == "") {
			u.note(&u.Stuck, m.removed[0])
		}
		if len(m.removed) == 0 || u.Pristine {
			actions = append(actions, m.restored...)
		}
	}
	return actions
}

// perform works from the leaves up and from the end of each list, so that no action shifts another.
func (p Part) perform(doc *edit.Document, actions []action) {
	rank := func(a action) int {
		_, last := a.at.Split()
		if index, ok := tree.Index(last); ok {
			return -index - 1
		} else if last == "-" {
			return a.Index + 1
		}
		// A source comes back before what was computed from it goes.
		return -len(a.Old)
	}
	slices.SortStableFunc(actions, func(a, b action) int { return cmp.Or(cmp.Compare(len(b.at), len(a.at)), cmp.Compare(rank(a), rank(b))) })
	for _, a := range actions {
		parent, last := a.at.Split()
		list, inList := tree.At(doc.Root, parent).([]any)
		switch {
		case a.isParent() && len(tree.Keys(tree.At(doc.Root, a.at))) > 0:
		case len(a.Old) == 0:
			doc.Delete(a.at)
		case last == "-" && inList:
			_, _ = doc.Apply(edit.Operation{Op: edit.Add, Path: parent.Join(strconv.Itoa(min(a.Index, len(list)))), Value: a.Old[0]}, edit.Options{})
		case last != "-" && (!tree.IsAbsent(tree.At(doc.Root, parent)) || engine.Writable.IsPart(parent) && parent[0] == "metadata" || p.Entry == "" && len(p.Moves) > 0):
			if doc.Set(a.at, tree.Copy(a.Old[0])) == nil {
				p.derive(doc, a.at)
			}
		}
	}
}

// derive links a restored source to the value that was computed from it.
func (p Part) derive(doc *edit.Document, at tree.Pointer) {
	for _, r := range p.Rules {
		if from := p.absolute(r.From); r.Computed && len(from) == len(at) && from.Covers(at) {
			doc.Derive(at[:len(p.Each.pointer())].Join(r.To.pointer()...))
			return
		}
	}
}

// Spare takes back in doc those changes of the part that overwrote a kept edit.
// before is the document as the entry found it.
func (p Part) Spare(doc *edit.Document, before map[string]any, kept []Edit, root shape.Schema) {
	was, now := newLocator(before, root), newLocator(doc.Root, root)
	var actions []action
	for _, c := range p.Changes {
		overwrote := func(e Edit) bool {
			at, ok := was.resolve(e.At)
			if e.Entry != p.Entry || !ok || fingerprint(tree.At(before, at), shape.At(root, at)) != e.Digest {
				return false
			}
			// An item that is known by its digest has another address once it has changed.
			n := len(c.At) - 1
			return e.At.contains(c.At) || c.At.contains(e.At) ||
				len(c.Old) > 0 && len(at) > n && c.At[:n].contains(e.At) && !tree.IsAbsent(tree.Field(e.At[n], "0")) && tree.Equal(c.Old[0], tree.At(before, at[:n+1]))
		}
		if at, ok := now.resolve(c.At); ok && slices.ContainsFunc(kept, overwrote) {
			actions = append(actions, action{c, at})
		}
	}
	Part{Entry: p.Entry}.perform(doc, actions)
}
