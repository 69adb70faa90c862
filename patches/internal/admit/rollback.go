package admit

import (
	"errors"
	"fmt"
	"slices"

	"github.com/crlift/crlift/internal/data/fields"
	"github.com/crlift/crlift/internal/data/tree"
	"github.com/crlift/crlift/patches/internal/edit"
	"github.com/crlift/crlift/patches/internal/undo"
)

// unchanged is the error of a write that leaves a held object as it is stored.
type unchanged struct{ error }

// rollBack takes an object from above the set's version down to it.
func (a *admission) rollBack() error {
	added := a.addedSources(a.write.Object)
	if err := a.restore(); err != nil {
		return err
	}
	a.keepAdded(added)
	return nil
}

func (a *admission) restore() error {
	s, w := a.set, a.write
	ahead := func(reason error) error {
		return fmt.Errorf("%w: it is at %s and the PatchSet at %s, and %w", ErrAhead, a.storedAt.version, s.Version, reason)
	}
	lowered, asWritten := !a.claimed.version.GreaterThan(s.Version), a.draft
	err := errors.New("onDowngrade is not Restore")
	var stuck *fields.Set
	if s.Restores || w.Restore {
		if held := a.held(); held != nil && !lowered {
			return held
		}
		if a.stamp = a.storedAt; lowered {
			a.object = a.unsent(w.Stored, a.request().sent)
			if a.request().method != serverApply {
				a.object = fields.Remove(a.object, s.Root, a.request().removed)
				a.formerOwners = a.formerOwners.Map(func(m fields.Manager) *fields.Set { return m.Fields.Drop(a.request().removed) })
			}
		}
		stuck, err = a.undoSteps(lowered)
	}
	switch {
	case lowered && a.held() != nil:
		return a.lowerHeld(asWritten, stuck, err)
	case lowered && (err != nil || a.request().method == replace):
		// This is how an object without a record is taken back by hand.
		steps := a.record.Steps
		if a.draft = asWritten; err == nil && a.claimed.version.Equal(s.Version) {
			a.record.Steps = steps
			return nil
		}
		if a.record, a.recordErr = (undo.Record{}), nil; err != nil {
			a.warn("the whole object is taken as written for %s, since the stored one was not rolled back: %v", a.claimed.version, err)
			return a.sentWhole(ahead(err))
		}
		return nil
	case err != nil:
		return ahead(err)
	case !lowered && stuck != nil:
		return ahead(errEdited(stuck))
	case !lowered:
		if err := a.settle(); err != nil {
			return ahead(fmt.Errorf("it cannot be restored: %w", err))
		}
		return nil
	}
	return a.lowerRestored(stuck, ahead)
}

func errEdited(stuck *fields.Set) error {
	return fmt.Errorf("the upgrade computes or uses %s, whose present value has no older form; write the old form of it with the older stamp", stuck)
}

// lowerRestored makes a write with an old stamp to the object that has just been restored.
func (a *admission) lowerRestored(stuck *fields.Set, ahead func(error) error) error {
	r, restored, added := *a.request(), a.object, a.added()
	// The restored object has all that the write removed or others added.
	settled := r
	settled.changed, settled.removed, settled.overwritten = nil, nil, stuck
	// The writer owns its fields in the old form already.
	a.sent, a.owners = &settled, a.owners.Map(func(m fields.Manager) *fields.Set {
		if r.writer == nil || m.Is(*r.writer) {
			return a.written.Find(m).Fields
		}
		return m.Fields
	})
	open := stuck.Without(fields.Union(r.sent, a.removedInOldForm(restored, nil)))
	if open != nil {
		return ahead(errEdited(open))
	}
	if err := a.lower(restored, a.stamp); err != nil {
		return err
	}
	a.keepAdded(added)
	return nil
}

// lowerHeld admits a write with an old stamp only if it changes nothing in the object as it would be restored.
func (a *admission) lowerHeld(start draft, stuck *fields.Set, undoErr error) error {
	s, untouched := a.set, *a
	untouched.draft = start
	untouched.object, untouched.stamp = a.write.Stored, a.storedAt
	if undoErr == nil && stuck == nil && a.lowerRestored(nil, nil) == nil {
		stuck, err := untouched.undoSteps(true)
		if err == nil && stuck == nil && s.Scope.Equal(s.Defaulted(untouched.object), a.object) && a.appliesTheSame(untouched.formerOwners) {
			return unchanged{a.held()}
		}
	}
	return fmt.Errorf("%w, and the object is still at %s, so a change in an older form cannot be made", a.held(), a.storedAt.version)
}

// addedSources returns the retired fields that nobody owns. Another webhook
// has set them, and they must not replace what moves back.
func (a *admission) addedSources(object map[string]any) *fields.Set {
	sources := expand(object, a.record.Retired())
	if len(sources) == 0 {
		return nil
	}
	return fields.At(object, a.set.Root, sources...).Without(a.request().owned)
}

// undoSteps takes back the entries that the set does not have. It returns the values that
// it could not take back. With overwritten, a write is about to replace those, and they are in the old form.
func (a *admission) undoSteps(overwritten bool) (stuck *fields.Set, err error) {
	s, before := a.set, a.set.Defaulted(fields.Remove(a.object, a.set.Root, a.addedSources(a.object)))
	if a.recordErr != nil {
		return nil, a.recordErr
	} else if len(a.record.Steps) == 0 {
		return nil, errors.New("it has no undo record")
	}
	u := undo.Undoer{Doc: edit.New(tree.CopyObject(before), s.Root), Root: s.Root}
	var shared []undo.Part
	for a.stamp.version.GreaterThan(s.Version) {
		step, err := a.popStep()
		if err != nil {
			return nil, err
		}
		// An object that skipped the set's version keeps what the set would have done to it.
		owed := s.between(a.stamp, s.currentStamp())
		for _, part := range slices.Backward(step.Parts) {
			if slices.ContainsFunc(owed, part.Is) {
				shared = slices.Insert(shared, 0, part)
			} else {
				u.Undo(part, overwritten)
			}
		}
	}
	for _, p := range u.Edited {
		a.warn("%s was changed after the upgrade and keeps that value", p)
	}
	for _, p := range u.Pruned {
		a.warn("the CRD was rolled back first and has pruned %s, so it has its value from before the upgrade", p)
	}
	for _, p := range u.Early {
		a.warn("%s was not set by the upgrade and stays; a CRD that lacks it will prune it", p)
	}
	moves := u.Doc.MovesFrom(before)
	a.owners, a.formerOwners = a.takenBack(a.owners, before, moves), a.takenBack(a.formerOwners, before, moves)
	a.moveLastApplied(before, u.Doc.Root, moves)
	a.noteMoves(u.Doc, nil)
	// A record can come with a restored backup, so it has no say outside the scope.
	a.object, a.record.Kept = s.Scope.With(before, u.Doc.Root), slices.Concat(a.record.Kept, u.Kept)
	if stuck = fields.At(before, s.Root, u.Stuck...); overwritten {
		stuck = moves.Image(stuck)
	}
	if a.stamp.version.LessThan(s.Version) {
		err = a.advance(s.currentStamp(), shared)
	}
	return stuck, err
}

// moveLastApplied rewrites kubectl's copy of a manifest in the new form into the old one.
// kubectl removes a field only by the name that it finds there.
func (a *admission) moveLastApplied(object, restored map[string]any, moves fields.Moves) {
	s, manifest := a.set, lastApplied(object)
	applied := fields.Patched(s.Scope.Only(manifest))
	moved := moves.Image(applied)
	// After the next upgrade, nothing would lead from the old name of a one-time move to the new one, so it keeps both.
	gone := fields.Gone(applied, fields.Union(moved, moves.Transfer(applied)))
	if fields.Gone(applied.Members(), moved) == nil || annotation(object, lastAppliedAnnotation) != annotation(a.write.Stored, lastAppliedAnnotation) {
		return
	}
	manifest = s.Scope.With(manifest, fields.Overlay(fields.Remove(manifest, s.Root, gone), restored, s.Root, moved.Without(applied.Members())))
	if isStamped(manifest) {
		a.stamp.write(manifest)
	}
	annotate(object, lastAppliedAnnotation, tree.JSON(manifest)+"\n")
}

// popStep takes the step that led to the stamp off the record, and sets the stamp before it.
func (a *admission) popStep() (undo.Step, error) {
	steps, version := a.record.Steps, a.stamp.version
	if len(steps) == 0 {
		return undo.Step{}, fmt.Errorf("its undo record goes back only to %s", version)
	}
	step := steps[len(steps)-1]
	from, fromErr := parseStamp("", step.From)
	switch to, toErr := parseStamp("", step.To); {
	case fromErr != nil, toErr != nil, !to.version.Equal(version), !from.version.LessThan(version):
		return step, fmt.Errorf("its undo record does not lead to %s", version)
	case step.TooLarge:
		return step, fmt.Errorf("its undo record for %s was too large to keep", version)
	}
	a.record.Steps, a.stamp = steps[:len(steps)-1], stamp{from.version, step.Applied}
	return step, nil
}
