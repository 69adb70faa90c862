package admit

import (
	"fmt"
	"path"
	"slices"

	"github.com/crlift/crlift/internal/data/fields"
	"github.com/crlift/crlift/internal/data/tree"
)

// scope returns the fields that entries may write.
func (a *admission) scope() *fields.Set {
	return fields.Named(a.set.Scope.In(a.write.Stored, a.write.Object, a.object)...)
}

// gone returns what an apply removes, of the fields that entries may write: never all labels or annotations.
func (a *admission) gone(before, after *fields.Set) *fields.Set {
	return fields.Gone(before, fields.Union(after, fields.Patched(a.set.Scope.Only(nil)))).Within(a.scope())
}

// transfer has the ownership of all managers follow a migration.
func (a *admission) transfer(moves fields.Moves) {
	follow := func(m fields.Manager) *fields.Set { return moves.Transfer(m.Fields) }
	a.owners, a.formerOwners = a.owners.Map(follow), a.formerOwners.Map(follow)
}

// takenBack returns the owners of object in the older form that moves lead to. A one-time
// move leaves its owner the old name, which lapses once another manager has set the new one.
func (a *admission) takenBack(owners fields.Managers, object map[string]any, back fields.Moves) fields.Managers {
	moved := back.Destinations()
	owned := func(set *fields.Set) *fields.Set { return fields.Owned(set, object, a.set.Root).Members() }
	return owners.Map(func(m fields.Manager) *fields.Set {
		others := owned(owners.Fields(func(other fields.Manager) bool { return !other.Is(m) }))
		return back.Transfer(m.Fields).Drop(back.Image(others.Without(owned(m.Fields))).Within(moved))
	})
}

// dropStaleClaims takes the fields that a migration has just made from whoever owned
// them before a rollback. That manager's next apply would remove another's value.
func (a *admission) dropStaleClaims(before, after map[string]any) {
	if len(a.owners) == 0 {
		return
	}
	s := a.set
	before = s.Scope.Only(before)
	made, _ := fields.Diff(before, s.Scope.Only(after), s.Root)
	present := fields.Leaves(before, s.Root)
	drop := func(m fields.Manager) *fields.Set { return m.Fields.Drop(m.Fields.Part(made).Without(present)) }
	a.owners, a.formerOwners = a.owners.Map(drop), a.formerOwners.Map(drop)
}

// transferSent has the writer's ownership follow what it sent in an old form.
// The others own their fields under the new names already.
func (a *admission) transferSent(moves fields.Moves) {
	r := a.request()
	a.owners = a.owners.Map(func(m fields.Manager) *fields.Set {
		if r.writer == nil || m.Is(*r.writer) {
			return moves.Transfer(m.Fields)
		}
		return m.Fields
	})
}

// transferRetired has the ownership of retired fields follow their values.
func (a *admission) transferRetired(sources *fields.Set, result translated) {
	a.owners = a.owners.Map(func(m fields.Manager) *fields.Set {
		owned := m.Fields.Part(sources)
		if owned == nil {
			return m.Fields
		}
		moved := result.moves.Transfer(owned)
		// A field that is only removed keeps its owner, to show when a manifest drops it.
		return fields.Union(m.Fields.Drop(sources), moved.Present(result.object, a.set.Root), moved.Part(sources))
	})
}

// reconcileOwners gives each manager what the API server would have, had the
// client sent the new form. It has compared two versions instead.
func (a *admission) reconcileOwners() error {
	stored := a.former
	if a.former = nil; stored == nil || a.request().writer == nil {
		return nil
	}
	s, r, scope := a.set, a.request(), a.scope()
	changed, removed := fields.Diff(s.Scope.Only(s.Defaulted(stored)), s.Scope.Only(s.Defaulted(a.object)), s.Root)
	changed = fields.Union(changed, r.overwritten)
	all := slices.Clone(a.owners)
	for _, m := range a.formerOwners {
		if !slices.ContainsFunc(all, m.Is) {
			m.Fields = nil
			all = append(all, m)
		}
	}
	var err error
	displace := func(m fields.Manager, lost *fields.Set, owns, was string) {
		if m.Applies {
			err = denial{fmt.Errorf("conflict with %q, which %s %s; to take it over, apply it by force in the current form", m.Name, owns, lost)}
		}
		a.warn("%s %s set by %q, and the write has replaced it", lost, was, m.Name)
	}
	if lost := a.takenFromUnknown(changed, stored); lost != nil {
		for _, m := range a.formerOwners {
			if s.converted(m) && m.Name != r.writer.Name {
				displace(m, lost, "may own", "may have been")
			}
		}
	}
	a.owners = all.Map(func(m fields.Manager) *fields.Set {
		had := a.formerOwners.Find(m).Fields.Part(scope).Drop(removed)
		switch {
		case m.Is(*r.writer) && m.Applies:
			return m.Fields
		case m.Is(*r.writer):
			return fields.Union(m.Fields.Drop(scope), had, m.Fields.Part(changed))
		}
		// The server has settled the conflicts that it saw, by force or not.
		if lost := had.Part(changed).Present(stored, s.Root); r.writer.Applies && lost.Within(fields.Owned(m.Fields, stored, s.Root)) != nil {
			displace(m, lost, "owns", "was")
		}
		return fields.Union(m.Fields.Drop(scope), had.Drop(changed))
	})
	return err
}

// takenFromUnknown returns the stored values that an apply changes unseen by the API server, and that
// no manager's paths name. A manager of another API version may have its own name for them.
func (a *admission) takenFromUnknown(changed *fields.Set, stored map[string]any) *fields.Set {
	s, r := a.set, a.request()
	if !r.writer.Applies || !slices.ContainsFunc(a.formerOwners, s.converted) {
		return nil
	}
	taken := changed.Members().Without(r.changed).Within(fields.Owned(a.owners.Find(*r.writer).Fields, a.object, s.Root))
	return taken.Within(fields.Explicit(stored, s.Root, false).Members()).Without(fields.Owned(a.formerOwners.Fields(nil), stored, s.Root).Members())
}

// appliesTheSame reports whether a server-side apply names the values that its manager owns already.
func (a *admission) appliesTheSame(before fields.Managers) bool {
	s, r := a.set, a.request()
	owned := func(all fields.Managers) *fields.Set {
		return fields.Owned(all.Find(*r.writer).Fields, s.Scope.Only(a.object), s.Root).Members()
	}
	return r.method != serverApply || owned(a.owners).Equal(owned(before))
}

// restoredOwners returns the owners for a write that has changed nothing but metadata.
func (a *admission) restoredOwners() fields.Managers {
	scope := a.scope()
	outside := a.written.Map(func(m fields.Manager) *fields.Set { return m.Fields.Drop(scope) })
	return append(outside, a.stored.Map(func(m fields.Manager) *fields.Set { return m.Fields.Part(scope) })...)
}

// writeOwners sets managedFields in the finished object.
func (a *admission) writeOwners(object map[string]any) {
	s, owners := a.set, a.owners
	// Two managers with old stamps would conflict over an annotation that neither has written.
	for _, key := range []string{VersionAnnotation, AppliedAnnotation, UndoAnnotation} {
		if annotation(object, key) != annotation(a.write.Object, key) {
			owners = owners.Map(func(m fields.Manager) *fields.Set { return m.Fields.Drop(fields.Annotation(key)) })
		}
	}
	// The server drops an empty map of labels, and its owner would conflict with whoever sets the next label.
	labels := tree.Pointer{"metadata", "labels"}
	hasLabels := func(object map[string]any) bool {
		values, _ := tree.At(object, labels).(map[string]any)
		return len(values) > 0
	}
	if hasLabels(a.write.Object) && !hasLabels(object) {
		owners = owners.Map(func(m fields.Manager) *fields.Set { return m.Fields.Drop(fields.Named(labels)) })
	}
	// Every apply fails while any manager's API version lacks a stored field.
	for i, m := range owners {
		if !s.Scope.Equal(object, a.write.Object) && len(s.prunedBy(path.Base(m.APIVersion), object)) > 0 {
			owners = slices.Clone(owners)
			owners[i].APIVersion = s.Schema.GroupVersionKind().GroupVersion().String()
		}
	}
	owners.Write(object, a.write.Stored)
}
