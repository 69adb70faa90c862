package admit

import (
	"fmt"
	"slices"

	"github.com/crlift/crlift/internal/data/tree"
	"github.com/crlift/crlift/internal/data/versions"
	"github.com/crlift/crlift/patches/internal/engine"
	"github.com/crlift/crlift/patches/internal/finding"
	"github.com/crlift/crlift/patches/internal/undo"
)

// advance runs the entries from the object's stamp to a higher one, and records
// them as a step. done lists those of the step that have run already.
func (a *admission) advance(to stamp, done []undo.Part) error {
	// The record is ahead of a stamp that was lowered while no webhook was registered.
	end, err := versions.Parse(a.record.End())
	repeats := err == nil && a.stamp.version.LessThan(end)
	if repeats && end.LessThan(to.version) {
		if err := a.advance(stamp{end, a.stamp.applied}, nil); err != nil {
			return err
		}
		repeats = false
	}
	s, before := a.set, a.set.Defaulted(a.object)
	from, target := s.progress(a.stamp), s.progress(to)
	entries := s.entries(func(e *engine.Entry) bool {
		// A retired field that is there already is translated, since it may meet its destination.
		return (from.owes(e) || e.EveryWrite && !a.actsOnRetired(e)) && target.reached(e) && !slices.ContainsFunc(done, func(p undo.Part) bool { return p.Is(e) })
	})
	r := a.newRecorder(tree.CopyObject(before), a.stamp.version.String())
	r.Defaulted, r.kept = a.defaulted(before), a.record.Kept
	step := undo.Step{From: a.stamp.version.String(), To: to.version.String(), Applied: a.stamp.applied, Parts: slices.Clip(done)}
	for _, e := range entries {
		part, err := r.apply(e)
		if err != nil {
			return err
		} else if from.owes(e) || part.Acted() {
			step.Parts = append(step.Parts, part)
		}
	}
	if err := r.flush(); err != nil {
		return err
	} else if repeats {
		if err := a.checkRepeated(entries, step); err != nil {
			return err
		}
	}
	if r.spent > maxRecordedBytes {
		step.Parts, step.TooLarge = nil, true
	}
	if !repeats || !end.Equal(to.version) {
		a.record = a.record.Append(step)
	}
	a.record.Kept = slices.DeleteFunc(slices.Clone(a.record.Kept), func(kept undo.Edit) bool {
		return slices.ContainsFunc(entries, undo.Part{Entry: kept.Entry}.Is)
	})
	a.dropStaleClaims(before, r.Doc.Root)
	a.transfer(r.Doc.MovesFrom(before))
	a.note(r.Acted...)
	a.noteMoves(r.Doc, nil)
	a.object, a.stamp = r.Doc.Root, to
	return nil
}

// checkRepeated lets a one-time entry of a step that the undo record has already meet only the values that it met before.
func (a *admission) checkRepeated(entries []*engine.Entry, step undo.Step) error {
	for _, e := range entries {
		if i := slices.IndexFunc(step.Parts, func(p undo.Part) bool { return p.Is(e) }); i >= 0 && !e.EveryWrite && !a.record.Has(step.Parts[i]) {
			return fmt.Errorf("it is stamped %s, but its undo record leads to %s, so entry %s may convert a value twice; "+
				"set the annotation %s to %[2]s, and then apply its manifest again", step.From, a.record.End(), finding.QuoteLabel(e.At.Entry), VersionAnnotation)
		}
	}
	return nil
}

// keepDefaults notes the CRD's defaults in an object that stays behind. A later CRD may have others, and could not tell them.
func (a *admission) keepDefaults() {
	s, warnings := a.set, a.warnings
	entries := s.between(a.stamp, s.currentStamp())
	if !slices.ContainsFunc(entries, (*engine.Entry).InPlace) {
		return
	}
	r := a.newRecorder(s.Defaulted(a.object), a.stamp.version.String())
	r.Defaulted = a.defaulted(s.Defaulted(a.object))
	for _, e := range entries {
		// What stops the migration is reported already.
		_, _ = r.apply(e)
	}
	for _, edit := range r.spared {
		if !slices.ContainsFunc(a.record.Kept, edit.Equal) {
			a.record.Kept = append(slices.Clip(a.record.Kept), edit)
		}
	}
	a.warnings = warnings
}
