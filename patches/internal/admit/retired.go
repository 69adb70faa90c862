package admit

import (
	"fmt"
	"slices"

	"github.com/crlift/crlift/internal/data/fields"
	"github.com/crlift/crlift/internal/data/tree"
	"github.com/crlift/crlift/patches/internal/engine"
)

// A source says who has set a retired field.
type source int

const (
	// byClient is this write's client.
	byClient source = iota
	// byEarlier is a write that passed no webhook, such as one to /scale.
	byEarlier
	// byWebhook is another webhook, whose default must not replace a user's value.
	byWebhook
)

// renameRetired applies the rename and everyWrite entries that the object has reached.
func (a *admission) renameRetired() error {
	s, at := a.set, a.set.progress(a.stamp)
	entries := s.entries(func(e *engine.Entry) bool { return e.EveryWrite && at.reached(e) })
	if len(entries) == 0 {
		return a.reconcileOwners()
	}
	if a.kind == keep {
		a.removeRetired(at)
	}
	found := slices.ContainsFunc(entries, a.actsOnRetired)
	if found {
		if err := a.renameSent(entries, at); err != nil {
			return err
		}
	}
	// What follows is not the writer's doing.
	if err := a.reconcileOwners(); err != nil {
		return err
	}
	if found {
		for _, by := range []source{byEarlier, byWebhook} {
			if _, err := a.renameAll(entries, at, by); err != nil {
				return err
			}
		}
	}
	if err := a.renameWithin(entries, at); err != nil {
		return err
	}
	// What remains are the entries that retire nothing.
	r := s.NewRun(s.Defaulted(a.object), a.stamp.version.String())
	if err := r.ApplyAll(entries); err != nil || len(r.Acted) == 0 {
		return err
	}
	a.transfer(r.Doc.MovesFrom(s.Defaulted(a.object)))
	a.note(r.Acted...)
	a.noteMoves(r.Doc, nil)
	a.object = r.Doc.Root
	return nil
}

func (a *admission) actsOnRetired(e *engine.Entry) bool {
	sources := a.set.retiredIn(a.object, e, a.stamp.version)
	if len(sources) == 0 && !e.FindsKeys() {
		sources, _ = a.set.sourcesOf(a.object, e, a.set.progress(a.stamp))
	}
	if expand(a.object, sources) == nil {
		return false
	}
	r := a.set.NewRun(a.set.Defaulted(a.object), a.stamp.version.String())
	return r.Apply(e) != nil || len(r.Acted) > 0
}

// renameSent translates the retired fields that the client has sent.
func (a *admission) renameSent(entries []*engine.Entry, at progress) error {
	s, r, start := a.set, a.request(), a.draft
	updates := a.kind == keep && !a.resumed
	if updates && r.method == serverApply {
		// The server has removed all that the manager owns under the new names, and what lay beside it.
		a.object = fields.Overlay(a.unsent(a.write.Stored, r.sent), a.write.Object, s.Root, r.sent)
	}
	switch found, err := a.renameAll(entries, at, byClient); {
	case err != nil:
		return err
	case !found:
		a.draft = start
		return nil
	case !updates:
		return nil
	}
	if r.method == serverApply {
		gone := a.gone(a.stored.Find(*r.writer).Fields, a.owners.Fields(nil))
		a.object = s.Defaulted(fields.Remove(a.object, s.Root, gone.Within(fields.Union(r.removed, a.reset()))))
	}
	a.former = a.write.Stored
	return nil
}

// renameAll reports whether it found a retired field from that source.
func (a *admission) renameAll(entries []*engine.Entry, at progress, by source) (found bool, _ error) {
	for _, e := range entries {
		if !a.actsOnRetired(e) {
			continue
		}
		alias := a.set.aliasOf(a.object, e, at)
		places := slices.DeleteFunc(expand(a.object, alias.sources), func(p tree.Pointer) bool { return a.sourceOf(p) != by })
		if len(places) > 0 {
			if err := a.rename(alias, places, by); err != nil {
				return true, err
			}
			found = true
		}
	}
	return found, nil
}

func (a *admission) sourceOf(p tree.Pointer) source {
	r, at := a.request(), fields.At(a.object, a.set.Root, p)
	switch {
	case a.set.scales(p) && a.write.Stored != nil && tree.Equal(tree.At(a.write.Stored, p), tree.At(a.object, p)) && at.Within(r.sent) == nil:
		// /scale gives no owner to a field that had none.
		return byEarlier
	case a.kind != keep && a.kind != create && a.isStored(p):
		if len(a.stored) > 0 && at.Within(fields.Owned(a.formerOwners.Fields(nil), a.object, a.set.Root)) == nil {
			return byWebhook
		}
		return byEarlier
	case at.Within(r.owned) == nil:
		return byWebhook
	case at.Within(r.sent) != nil:
		return byClient
	case at.Within(r.changed) != nil:
		return byWebhook
	}
	return byEarlier
}

// scales reports whether a write to /scale sets the value at p, or one inside it.
func (s *Set) scales(p tree.Pointer) bool { return p.Covers(s.Schema.ReplicasPath()) }

// isStored reports whether the value at p has come from the stored object, and not from the write.
func (a *admission) isStored(p tree.Pointer) bool {
	written, value := tree.At(a.write.Object, p), tree.At(a.object, p)
	return tree.IsAbsent(written) || !tree.Equal(written, value) && tree.Equal(tree.At(a.write.Stored, p), value)
}

// rename translates the values at places, and decides between them and those that the new names have.
func (a *admission) rename(alias alias, places []tree.Pointer, by source) error {
	s, r, e := a.set, a.request(), alias.entry
	whole, applies := fields.At(a.object, s.Root, places...), by == byClient && a.kind == keep && r.applies()
	keep := s.Defaulted(fields.Remove(a.object, s.Root, whole))
	t := translation{entries: alias.chain, from: a.stamp.version.String(), source: a.object, sent: whole}
	t.removed = func(past map[string]any, back fields.Moves) *fields.Set {
		if !applies {
			return nil
		}
		return a.removedInOldForm(keep, back).Within(fields.At(past, s.Root, expand(past, alias.consumed())...))
	}
	if by != byWebhook {
		t.sent = fields.Expand(whole, a.object, s.Root, r.method == serverApply && by == byClient, r.sent)
	}
	if slices.ContainsFunc(alias.chain, func(e *engine.Entry) bool { return !e.EveryWrite }) {
		t.from = a.lastVersionOf(e)
	}
	a.itemize(keep)
	result, err := a.translate(t, keep, keep)
	if err != nil {
		return err
	}
	changed, removed := fields.Diff(s.Scope.Only(keep), s.Scope.Only(result.object), s.Root)
	set := fields.Explicit(s.Scope.Only(keep), s.Root, true).Members()
	both, stays := set.Within(fields.Union(changed, removed)), (*fields.Set)(nil)
	switch by {
	case byWebhook:
		both, stays = nil, result.named.Within(set)
	case byClient:
		both = both.Within(r.sent)
	default:
		if both, stays = both.Without(r.sent), both.Within(r.sent); len(places) == 1 && s.scales(places[0]) {
			both = nil
		}
	}
	switch {
	case both == nil || !e.Renames() || e.IfBothSet == engine.KeepOld:
	case e.IfBothSet == engine.KeepNew:
		stays = fields.Union(stays, both)
	default:
		return &engine.EntryError{Entry: e, At: e.At, Err: fmt.Errorf("%s was renamed, and %w: it and %s, to different values; remove one", dotted(places[0]), engine.ErrBothSet, both.String()[1:])}
	}
	if parts := a.revise(t, keep, keep); parts != nil && stays == nil {
		a.record, _ = a.record.Revise(t.entries, parts)
	}
	a.transferRetired(whole, result)
	a.object = fields.Overlay(result.object, keep, s.Root, stays)
	return nil
}

// lastVersionOf returns a version that an entry's retired fields are written for.
func (a *admission) lastVersionOf(e *engine.Entry) string {
	last := a.stamp.version
	for _, v := range e.Versions.Samples() {
		if e.Versions.Contains(v) && v.LessThan(a.stamp.version) && (last == a.stamp.version || v.GreaterThan(last)) {
			last = v
		}
	}
	return last.String()
}
