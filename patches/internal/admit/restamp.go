package admit

import (
	"fmt"
	"slices"

	"github.com/crlift/crlift/internal/data/fields"
	"github.com/crlift/crlift/internal/data/tree"
	"github.com/crlift/crlift/internal/data/versions"
	"github.com/crlift/crlift/patches/internal/engine"
	"github.com/crlift/crlift/patches/internal/undo"
)

// raise migrates what the write has not sent, and puts what it has on top.
func (a *admission) raise() error {
	s, r, w, to := a.set, a.request(), a.write, a.claimed
	asWritten := a.draft
	up := func(object map[string]any) (draft, error) {
		a.draft = asWritten
		a.object, a.stamp, a.owners = object, a.storedAt, a.stored
		err := s.CheckMinVersion(a.stamp.version)
		if err == nil {
			err = a.advance(to, nil)
		}
		return a.draft, err
	}
	// The record tells of the stored object. What the write changes counts as edited afterwards.
	stored := a.unsent(w.Stored, r.sent)
	whole, err := up(stored)
	if err == nil {
		err = s.Settle(s.Defaulted(whole.object), stored, w.Stored)
	}
	// An item of a set that is sent is the new item, even if an old one was spelt the same.
	rest, restErr := up(fields.Remove(stored, s.Root, fields.Union(r.removed, a.reset(), r.sent.SetItems())))
	switch {
	case r.method == replace && err == nil:
		a.draft = asWritten
		a.record = whole.record
		return nil
	case err != nil && (restErr != nil || !r.applies()):
		// This is how a stuck object is migrated by hand.
		a.draft = asWritten
		if err := a.sentWhole(err); err != nil {
			return err
		}
		a.warn("the whole object is taken as written for %s, since the stored one was not migrated: %v", to.version, err)
		if a.record.End() == to.version.String() {
			// The write only puts back a stamp that was lowered unseen.
			return nil
		}
		by := undo.Between(s.Scope.Only(s.Defaulted(w.Stored)), s.Scope.Only(s.Defaulted(w.Object)), s.Root)
		a.record = a.record.Append(undo.Step{From: a.storedAt.version.String(), To: to.version.String(), Applied: a.storedAt.applied, Parts: []undo.Part{by}})
		return nil
	case restErr != nil:
		rest = whole
	case err == nil:
		rest.record = whole.record
	}
	a.draft = rest
	if err := a.checkUnmixed(whole.object); err != nil {
		return err
	}
	removed := r.removed
	if r.method == clientApply {
		removed = fields.Union(removed, a.droppedRetired(s.progress(to)))
	}
	a.object = fields.Overlay(fields.Remove(rest.object, s.Root, removed), w.Object, s.Root, r.sent)
	if changed, _ := fields.Diff(s.Scope.Only(w.Object), s.Scope.Only(a.object), s.Root); a.held() != nil && !s.Scope.Equal(s.Defaulted(a.object), s.Defaulted(w.Object)) {
		return fmt.Errorf("%w, and the write leaves values that are written for %s, such as %s; send them too, or keep the stamp", a.held(), a.storedAt.version, changed)
	}
	if err != nil {
		whole = rest
	}
	a.owners, a.formerOwners, a.former = a.written, whole.formerOwners, s.Defaulted(whole.object)
	return nil
}

// sentWhole lets an apply stand for the whole object only if it has sent all of it.
func (a *admission) sentWhole(reason error) error {
	r := a.request()
	if rest := fields.Explicit(a.set.Scope.Only(a.write.Object), a.set.Root, false).Members().Without(r.sent); r.applies() && rest != nil {
		return fmt.Errorf("%w; the manifest lacks %s, so its stamp cannot stand for the whole object", reason, rest)
	}
	return nil
}

// lower takes what the write has sent up to the stamp of the stored object.
func (a *admission) lower(stored map[string]any, to stamp) error {
	s, r, from := a.set, a.request(), a.claimedStamp()
	if err := s.CheckMinVersion(from.version); err != nil {
		return err
	}
	a.stamp = to
	a.itemize(stored)
	passed := a.passed(from, to)
	outdated, err := a.outdatedWithin(passed, from)
	if err != nil {
		return err
	}
	t := translation{entries: slices.Concat(outdated, passed), from: from.version.String(), source: a.write.Object, sent: r.sent}
	before := a.unsent(stored, r.sent)
	t.removed = func(_ map[string]any, back fields.Moves) *fields.Set { return a.removedInOldForm(before, back) }
	keep := before
	if r.method != serverApply {
		keep = fields.Remove(before, s.Root, r.removed)
	}
	if r.method == replace {
		t.sent = a.scope()
	}
	result, err := a.translate(t, before, keep)
	if err != nil {
		return err
	}
	a.object = a.withoutStale(result)
	a.keepAdded(a.added())
	if !s.Scope.Equal(a.object, stored) {
		if err := a.checkUnmixed(a.object); err != nil {
			return err
		}
	}
	var earlier []undo.Part
	if parts := a.revise(t, before, keep); parts != nil {
		a.record, earlier = a.record.Revise(t.entries, parts)
		earlier = slices.DeleteFunc(earlier, func(p undo.Part) bool { return slices.ContainsFunc(outdated, p.Is) })
	}
	if first := append(slices.Clip(a.record.Steps), undo.Step{From: to.version.String()})[0].From; len(earlier) > 0 && versions.Lower(t.from, first) {
		a.record.Steps = slices.Concat([]undo.Step{{From: t.from, To: first, Applied: from.applied, Parts: earlier}}, a.record.Steps)
	}
	a.transferSent(result.moves)
	if r.method == serverApply {
		// An item of a set that was first written in the new form has no old name by which to remove it.
		a.object = fields.Remove(a.object, s.Root, a.gone(a.formerOwners.Find(*r.writer).Fields, a.owners.Fields(nil)).SetItems())
	}
	if from.version.LessThan(to.version) {
		a.warn("the manifest is stamped %s and the object %s; update the manifest with crlift migrate", from.version, to.version)
	}
	a.former = stored
	return nil
}

// withoutStale removes the old fields that a write without a stamp has left, and that this one
// sends anew. A rollback would prefer them. Another manager's value may have a new meaning, and stays.
func (a *admission) withoutStale(t translated) map[string]any {
	s, r := a.set, a.request()
	values := func(object map[string]any) *fields.Set {
		return fields.Explicit(s.Scope.Only(object), s.Root, true).Members()
	}
	others := a.formerOwners.Fields(func(m fields.Manager) bool { return r.applies() && (r.writer == nil || m.Name != r.writer.Name) })
	stale := values(t.object).Within(t.consumed).Within(r.sent).Without(fields.Owned(others, t.object, s.Root).Members())
	if stale == nil {
		return t.object
	}
	emptied := t.consumed.Within(stale).Without(values(t.object).Without(stale))
	return fields.Remove(t.object, s.Root, fields.Union(stale, emptied))
}

// claimedStamp completes an older stamp with the entries that the object had at that version.
func (a *admission) claimedStamp() stamp {
	claimed, r := a.claimed, a.request()
	sentApplied := r.method == replace && claimed.applied != a.storedAt.applied || annotation(r.manifest, AppliedAnnotation) != "" ||
		r.method == serverApply && r.writer.OwnsAnnotation(AppliedAnnotation)
	if claimed.version.Equal(a.set.Version) || sentApplied || claimed.applied != "" && claimed.applied != a.storedAt.applied {
		return claimed
	}
	claimed.applied = ""
	for _, step := range a.record.Steps {
		if step.From == claimed.version.String() {
			claimed.applied = step.Applied
		}
	}
	return claimed
}

// passed returns the entries that the object has passed since it was at from. An
// object that stopped at each version has passed more than one that skipped them.
func (a *admission) passed(from, to stamp) []*engine.Entry {
	low, high := a.set.progress(from), a.set.progress(to)
	return a.set.entries(func(e *engine.Entry) bool {
		return high.reached(e) && (low.owes(e) || !low.reached(e) && a.record.PartsOf(e) != nil)
	})
}

// outdatedWithin returns the entries for the fields that the write sets although its own stamp
// has retired them, inside a value that later entries move. Once it has moved, no entry would find them.
func (a *admission) outdatedWithin(later []*engine.Entry, from stamp) ([]*engine.Entry, error) {
	s, object, at := a.set, a.write.Object, a.set.progress(from)
	moves := func(p tree.Pointer) bool {
		return fields.At(object, s.Root, p).Within(a.request().sent) != nil && slices.ContainsFunc(later, func(e *engine.Entry) bool {
			return slices.ContainsFunc(e.Retired(), func(u engine.Use) bool { return len(u.Path) < len(p) && u.Path.Covers(p) })
		})
	}
	var chains []*engine.Entry
	for _, e := range s.entries(func(e *engine.Entry) bool {
		return e.EveryWrite && at.reached(e) && s.hasRetired(object, e, from.version, moves)
	}) {
		chain := s.aliasOf(object, e, at).chain
		if slices.ContainsFunc(chain, func(e *engine.Entry) bool { return !e.EveryWrite }) {
			// A one-time entry would also meet the values that are written for the stamp.
			return nil, denial{fmt.Errorf("the manifest is stamped %s, in which %s; update it with crlift migrate", from.version, retirementNotice(e))}
		}
		chains = append(chains, chain...)
	}
	return s.entries(func(e *engine.Entry) bool { return slices.Contains(chains, e) }), nil
}

// removedInOldForm returns what the write would have removed before the upgrade, to which back leads from object.
func (a *admission) removedInOldForm(object map[string]any, back fields.Moves) *fields.Set {
	s, r := a.set, a.request()
	switch r.method {
	case serverApply:
		owners := a.takenBack(a.formerOwners, object, back)
		others := owners.Fields(func(m fields.Manager) bool { return !m.Is(*r.writer) })
		return a.gone(owners.Find(*r.writer).Fields, fields.Union(r.writer.Fields, others))
	case clientApply:
		// The last manifest may be in a later form than this one.
		later := fields.Union(r.removed, a.droppedRetired(s.progress(a.stamp)))
		return fields.Union(a.dropped(s.progress(a.claimedStamp())), back.Image(later))
	}
	return back.Image(r.removed)
}

// checkUnmixed denies a patch of some items of an atomic list that also changes the stamp.
func (a *admission) checkUnmixed(converted map[string]any) error {
	r, w := a.request(), a.write
	if mixed := fields.Mixed(w.Stored, w.Object, converted, a.set.Root, r.sent); r.method == update && mixed != nil {
		return fmt.Errorf("the write changes the stamp and some items of %s, so their versions cannot be told apart; change them in two writes", mixed)
	}
	return nil
}
