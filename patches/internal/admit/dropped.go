package admit

import (
	"github.com/crlift/crlift/internal/data/fields"
	"github.com/crlift/crlift/internal/data/tree"
	"github.com/crlift/crlift/patches/internal/engine"
)

// removeRetired removes the values of the retired fields that client-side apply no longer sends.
func (a *admission) removeRetired(at progress) {
	s := a.set
	if a.resumed || !a.changesManifest() || a.request().method != clientApply {
		return
	}
	if gone := a.droppedRetired(at); gone != nil {
		a.object = s.Defaulted(fields.Remove(a.object, s.Root, gone))
		a.owners = a.owners.Map(func(m fields.Manager) *fields.Set { return m.Fields.Drop(gone) })
	}
}

// dropped returns what client-side apply no longer sends, under the names that it has at a stamp.
func (a *admission) dropped(at progress) *fields.Set {
	s, r := a.set, a.request()
	before, moves := s.renamed(r.previous, at)
	after, _ := s.renamed(r.manifest, at)
	// A map that only a rename has made is not the manifest's to remove.
	made := moves.Parents().Without(fields.Patched(r.previous))
	return fields.Gone(fields.Patched(s.Scope.Only(before)), fields.Union(fields.Patched(s.Scope.Only(after)), made))
}

// droppedRetired returns the part of dropped that kubectl has nulled in vain, since it is stored under another name.
func (a *admission) droppedRetired(at progress) *fields.Set {
	s := a.set
	asStored, retired := s.renamed(a.request().previous, s.progress(a.storedAt))
	_, onward := s.renamed(asStored, at)
	return a.dropped(at).Within(onward.Image(retired.Destinations()))
}

// renamed returns a manifest with the names that its fields have at a stamp. Its values mean nothing.
func (s *Set) renamed(manifest map[string]any, at progress) (map[string]any, fields.Moves) {
	r := s.NewRun(tree.CopyObject(manifest), at.version.String())
	for _, e := range s.entries(func(e *engine.Entry) bool { return e.EveryWrite && at.reached(e) }) {
		if s.hasRetired(r.Doc.Root, e, at.version, nil) {
			for _, next := range s.aliasOf(r.Doc.Root, e, at).chain {
				// A manifest may lack what an entry needs.
				_ = r.Apply(next)
			}
		}
	}
	return r.Doc.Root, r.Doc.MovesFrom(manifest)
}
