package admit

import (
	"fmt"
	"slices"
	"strings"

	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/crlift/crlift/internal/data/tree"
	"github.com/crlift/crlift/patches/internal/edit"
	"github.com/crlift/crlift/patches/internal/engine"
	"github.com/crlift/crlift/patches/internal/undo"
)

const (
	maxUndoSize = 64 << 10
	// maxStoredSize is etcd's default limit on a request, less what the API server adds to an object.
	maxStoredSize = 1536<<10 - 4<<10
)

// settleIfChanged leaves it to the API server to judge what crlift has not touched.
func (a *admission) settleIfChanged() error {
	if a.set.Scope.Equal(a.object, a.write.Object) {
		return nil
	}
	return a.settle()
}

// settle defaults the object, and reports why the API server would not store it as it is.
func (a *admission) settle() error {
	s, w := a.set, a.write
	a.object = tree.CopyObject(a.object)
	if err := s.Settle(a.object, w.Object, w.Stored); err != nil {
		return err
	}
	for _, version := range []string{s.CRD.StorageVersion(), w.APIVersion} {
		if lost := s.prunedBy(version, a.object); len(lost) > 0 {
			inherited := s.prunedBy(version, w.Object)
			if lost = slices.DeleteFunc(lost, func(p string) bool { return slices.Contains(inherited, p) }); len(lost) > 0 {
				return fmt.Errorf("the API server would drop %s, which API version %s does not declare", strings.Join(lost, ", "), version)
			}
		}
	}
	if size := a.size(a.object); size > a.sizeLimit() && size > a.size(w.Object) {
		return fmt.Errorf("the result has %d KiB, and etcd stores at most %d KiB; make the object smaller", size>>10, a.sizeLimit()>>10)
	}
	return nil
}

// size is exact only near the limit.
func (a *admission) size(object map[string]any) int {
	const worstEscape = 6
	size, _ := tree.Measure(object)
	if size*worstEscape > maxStoredSize {
		size = len(tree.JSON(object))
	}
	return size - len(annotation(object, UndoAnnotation))
}

// sizeLimit takes a larger stored object as proof that this cluster allows more.
func (a *admission) sizeLimit() int {
	if a.size(a.write.Stored) > maxStoredSize+4<<10 {
		return edit.MaxSize
	}
	return maxStoredSize
}

// prunedBy returns the fields that another API version lacks, unless a webhook converts to it.
func (s *Set) prunedBy(version string, object map[string]any) []string {
	if version == "" || version == s.Schema.GroupVersionKind().Version || s.CRD.HasConversionWebhook() {
		return nil
	}
	other, err := s.CRD.Version(version)
	if err != nil {
		return nil
	}
	return other.Prune(s.Scope.Only(object))
}

// mistyped reports whether the server's field manager cannot read an object.
func (s *Set) mistyped(object map[string]any) bool {
	return slices.ContainsFunc(s.Schema.Validate(object, nil), func(e *field.Error) bool { return e.Type == field.ErrorTypeTypeInvalid })
}

// givenRecord returns the annotation that the write starts from.
func (a *admission) givenRecord() string {
	if a.write.Stored == nil || a.resumed {
		return annotation(a.write.Object, UndoAnnotation)
	}
	return annotation(a.write.Stored, UndoAnnotation)
}

// result completes the draft with crlift's annotations and the owners.
func (a *admission) result(err error) Result {
	s, w := a.set, a.write
	object := tree.CopyObject(a.object)
	switch {
	case a.stamp.version == nil && !isStamped(object):
		annotate(object, VersionAnnotation, annotation(w.Stored, VersionAnnotation))
	case a.stamp.version == nil:
	case isStamped(w.Stored), isStamped(w.Object), err == nil:
		a.stamp.write(object)
	}
	a.writeRecord(object)
	a.writeOwners(object)
	result := Result{Object: object, Moves: a.moves, Err: err}
	if from := a.storedAt.version; a.stamp.version != nil {
		result.Migrated = err == nil && !a.resumed && !from.Equal(s.Version)
		if w.Stored != nil || isStamped(w.Object) {
			result.From = from.String()
		}
	}
	// Nobody reads a warning about a spec that the write did not touch.
	touched := !s.Scope.Equal(w.Object, w.Stored)
	for _, e := range a.acted {
		if e.EveryWrite && touched && !e.OnlyNotifies() {
			a.warn("%s", retirementNotice(e))
		}
	}
	result.Warnings = a.warnings
	return a.withEntries(result)
}

// withEntries adds the names and the notices of the entries that have acted.
func (a *admission) withEntries(result Result) Result {
	for _, e := range a.acted {
		if result.Entries = append(result.Entries, e.At.Entry); e.Notice != "" {
			result.Notices = append(result.Notices, e.Notice)
		}
	}
	result.Entries, result.Notices = distinct(result.Entries), distinct(result.Notices)
	result.Warnings = slices.Concat(result.Warnings, result.Notices)
	return result
}

// writeRecord gives the record the room that the user's annotations and content leave.
func (a *admission) writeRecord(object map[string]any) {
	text := a.givenRecord()
	annotate(object, UndoAnnotation, "")
	room := apivalidation.TotalAnnotationSizeLimitB - len(UndoAnnotation)
	for key := range annotations(object) {
		room -= len(key) + len(annotation(object, key))
	}
	// Each quote of the record is escaped in the object's JSON.
	room = min(room, maxUndoSize, (a.sizeLimit()-a.size(object))*2/3)
	given, _ := undo.Parse(text)
	// A second pass would take such a write for one that was overtaken, unless it is sealed.
	translated := a.kind == lower && a.changesManifest() && !a.set.Scope.Equal(object, a.write.Stored)
	if translated || a.record.String() != given.String() || len(text) > max(room, 0) {
		record, whole := a.record.Sealed(nil).Fit(room)
		if text = record.Sealed(seal(object, a.write.Stored)).String(); !whole {
			a.warn("the undo record is too large for an annotation, so this object cannot be rolled back to %s", a.record.Steps[len(a.record.Steps)-1].From)
		}
	}
	annotate(object, UndoAnnotation, text)
}

// note adds the entries that a run has applied, once each.
func (a *admission) note(entries ...*engine.Entry) {
	a.acted = distinct(slices.Concat(a.acted, entries))
}

// distinct drops repeats in place, and keeps the order.
func distinct[T comparable](all []T) []T {
	seen := make(map[T]bool, len(all))
	return slices.DeleteFunc(all, func(item T) bool {
		repeated := seen[item]
		seen[item] = true
		return repeated
	})
}

// noteMoves adds the moves that ownership follows; for a manifest, all.
func (a *admission) noteMoves(doc *edit.Document, chosen func(from tree.Pointer) bool) {
	a.moves = slices.Clip(a.moves)
	for _, m := range doc.Relocations() {
		if (m.Owned || a.manifest) && (chosen == nil || chosen(m.From)) {
			a.moves = append(a.moves, Move{From: m.From.String(), To: m.To.String()})
		}
	}
}
