package admit

import (
	"errors"
	"fmt"
	"slices"

	"github.com/crlift/crlift/internal/data/fields"
	"github.com/crlift/crlift/internal/data/tree"
	"github.com/crlift/crlift/patches/internal/engine"
	"github.com/crlift/crlift/patches/internal/expr"
	"github.com/crlift/crlift/patches/internal/undo"
)

var errNoCRD = fmt.Errorf("%w: the set was loaded without its CRD", ErrHeld)

// Admit decides what a write stores, and whether to deny it.
func (s *Set) Admit(w Write) Result {
	if s.Schema == nil {
		return Result{Object: tree.CopyObject(w.Object), Err: errNoCRD}
	}
	result := s.admit(w)
	if d, ok := errors.AsType[denial](result.Err); ok {
		result.Err, result.Deny = d.error, true
	} else if result.Err != nil && !errors.Is(result.Err, ErrPaused) && !errors.Is(result.Err, ErrHeld) {
		result.Deny = w.Stored == nil || !tree.Equal(w.Object, w.Stored) && s.migratable(w)
	}
	if result.Deny {
		// The validating webhook must get to see the same write.
		return Result{Object: tree.CopyObject(w.Object), From: result.From, Err: result.Err, Deny: true}
	}
	result.Changed = !tree.Equal(result.Object, w.Object)
	return result
}

// migratable reports whether the stored object would be migrated if nothing held it.
func (s *Set) migratable(w Write) bool {
	w.Stored = tree.CopyObject(w.Stored)
	annotate(w.Stored, PausedAnnotation, "")
	w.Object, w.Hold = w.Stored, nil
	return s.variant(s.Scope, nil).admit(w).Err == nil
}

// An admission takes one write from what the client sent to what is stored.
type admission struct {
	set   *Set
	write Write
	class
	// manifest is set for a document from Git, which gets no undo record.
	manifest bool
	// written and stored are the managedFields of the write's two objects.
	written, stored fields.Managers
	sent            *request

	draft
}

// A draft is the outcome so far. A step replaces its values and changes none of
// them, so a copy of the draft takes the step back.
type draft struct {
	// object is written for stamp as a whole. Its annotations and managedFields are set at the end.
	object map[string]any
	stamp  stamp
	record undo.Record
	// recordErr says why the stored record could not be read.
	recordErr error
	owners    fields.Managers
	// formerOwners are the stored ones, in the terms of stamp.
	formerOwners fields.Managers
	// former is the stored object in those terms, while the owners have yet to be reconciled with it.
	former map[string]any

	acted    []*engine.Entry
	moves    []Move
	warnings []string
}

func (s *Set) newAdmission(w Write) *admission {
	a := &admission{set: s, write: w, written: fields.ManagersOf(w.Object), stored: fields.ManagersOf(w.Stored)}
	if len(a.written) == 0 && len(a.stored) > 0 && s.mistyped(w.Stored) {
		// The API server forgets all owners in any write of an object with a value of the wrong type.
		a.written = a.stored
	}
	a.draft = draft{object: w.Object, owners: a.written, formerOwners: a.stored}
	return a
}

func (s *Set) admit(w Write) Result {
	a := s.newAdmission(w)
	var err error
	a.class, err = s.classify(w)
	if a.record, a.recordErr = undo.Parse(a.givenRecord()); err != nil {
		return a.result(err)
	}
	if a.stamp = a.claimed; a.kind == rollBack {
		// A newer set may have written labels and annotations that this one does not know.
		s = s.variant(s.Scope.Including(a.record.Paths()...), s.PauseWhen)
		a.set = s
	}
	sent := a.draft
	if err = a.unify(); err == nil {
		err = a.renameRetired()
	}
	if err == nil {
		unified := a.draft
		if err = a.migrate(); err == nil {
			return a.result(nil)
		}
		// The object stays behind, and what it has reached still holds.
		a.draft = unified
		unsettled := a.settleIfChanged()
		if unsettled == nil && a.kind != rollBack {
			a.keepDefaults()
			return a.result(err)
		} else if unsettled != nil {
			err = unsettled
		}
	}
	if a.draft = sent; !a.claimed.version.Equal(a.storedAt.version) && a.kind != keep {
		// As it was sent, the object is partly in one version and partly in another.
		err = denial{err}
	}
	if held, ok := errors.AsType[unchanged](err); ok {
		a.object, a.stamp, a.owners, err = s.Scope.With(w.Object, w.Stored), a.storedAt, a.restoredOwners(), held.error
	}
	return a.result(err)
}

// unify brings the whole object into one version that is not above the set's.
func (a *admission) unify() error {
	switch a.kind {
	case keep:
		return a.checkNotOvertaken()
	case raise:
		return a.raise()
	case lower:
		return a.lower(a.write.Stored, a.storedAt)
	case rollBack:
		return a.rollBack()
	}
	return nil
}

// held returns what keeps an object from moving to another version.
func (a *admission) held() error {
	switch paused := a.set.paused(a.write.Object); {
	case paused != nil:
		return paused
	case a.write.Hold != nil:
		return fmt.Errorf("%w: %w", ErrHeld, a.write.Hold)
	case a.set.Invalid != nil:
		return fmt.Errorf("%w: %w", ErrHeld, a.set.Invalid)
	}
	return nil
}

// paused also fails if pauseWhen does, since the user may have asked for a pause. A field that is absent makes it false.
func (s *Set) paused(object map[string]any) error {
	if annotation(object, PausedAnnotation) == "true" {
		return ErrPaused
	} else if s.PauseWhen == nil {
		return nil
	}
	paused, err := s.PauseWhen.Eval(expr.Input{Object: s.Defaulted(object), ObjectSchema: s.Root, To: s.Version.String()})
	if paused {
		return pausedByExpression{}
	} else if err != nil && !errors.Is(err, expr.ErrMissing) {
		return fmt.Errorf("pauseWhen: %w", err)
	}
	return nil
}

// migrate takes the object from its stamp to the set's version.
func (a *admission) migrate() error {
	s := a.set
	if !a.stamp.version.LessThan(s.Version) {
		if !isStamped(a.write.Stored) {
			a.stamp = s.currentStamp()
		}
		return a.settleIfChanged()
	}
	if err := a.held(); err != nil {
		return err
	} else if err := s.CheckMinVersion(a.stamp.version); err != nil {
		return err
	} else if err := a.advance(s.currentStamp(), nil); err != nil {
		return err
	}
	return a.settle()
}

func (a *admission) warn(format string, args ...any) {
	if text := fmt.Sprintf(format, args...); !slices.Contains(a.warnings, text) {
		a.warnings = append(slices.Clip(a.warnings), text)
	}
}
