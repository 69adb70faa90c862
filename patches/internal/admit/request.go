package admit

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/json"

	"github.com/crlift/crlift/internal/data/fields"
	"github.com/crlift/crlift/internal/data/tree"
)

const lastAppliedAnnotation = corev1.LastAppliedConfigAnnotation

// A method is how a client has made a write.
type method int

const (
	// update is a patch or a PUT, which shows only in how it differs from the stored object.
	update method = iota
	// replace is a create or a PUT that owes nothing to the stored object.
	replace
	clientApply
	serverApply
)

// A request is what the client has sent, as opposed to what the API server and
// other webhooks have added. Its sets hold only fields that entries may write.
type request struct {
	method method
	// writer is nil if managedFields do not show who it is.
	writer *fields.Manager
	sent   *fields.Set
	// changed and removed compare the written object with the stored one.
	changed, removed *fields.Set
	// overwritten are the stored values without an old form that a rollback leaves to this write.
	overwritten *fields.Set
	// owned is what any manager owns; without managedFields, everything.
	owned *fields.Set
	// manifest is what client-side apply has sent, and previous what it sent the time before.
	manifest, previous map[string]any
}

func (r *request) applies() bool { return r.method == clientApply || r.method == serverApply }

// request is worked out only for the writes that need it, which the sweep's do not.
func (a *admission) request() *request {
	if a.sent == nil {
		a.sent = a.readRequest()
	}
	return a.sent
}

func (a *admission) readRequest() *request {
	s, w, managers := a.set, a.write, a.written
	r, object := &request{owned: fields.All}, s.Scope.Only(w.Object)
	r.changed, r.removed = fields.Diff(s.Scope.Only(w.Stored), object, s.Root)
	r.writer = a.writer(r.changed)
	if len(managers) > 0 && !slices.ContainsFunc(managers, s.converted) {
		r.owned = fields.Owned(managers.Fields(nil), object, s.Root)
	}
	switch manifest := a.appliedManifest(r.writer); {
	case a.resumed:
		r.owned = nil
	case a.kind == rollBack && a.dropsRecord() && isStamped(w.Object):
		r.method, r.sent = replace, fields.Leaves(object, s.Root)
	case r.writer != nil && r.writer.Applies:
		r.method, r.sent = serverApply, fields.Owned(r.writer.Fields, object, s.Root)
	case manifest != nil && (w.Stored == nil || !a.dropsRecord()):
		r.method, r.sent = clientApply, fields.Patched(s.Scope.Only(manifest))
		r.manifest, r.previous = manifest, lastApplied(w.Stored)
	case w.Stored == nil, a.dropsRecord(), r.writer != nil && r.writer.Name == "kubectl-replace":
		r.method, r.sent = replace, fields.Leaves(object, s.Root)
	case r.writer != nil:
		r.sent = r.changed.Touched(fields.Owned(r.writer.Fields, object, s.Root))
	default:
		r.sent = r.changed.Touched(r.owned)
	}
	return r
}

// converted reports whether a manager's paths are those of another schema.
func (s *Set) converted(m fields.Manager) bool {
	return s.CRD.HasConversionWebhook() && m.Subresource == "" && m.APIVersion != s.Schema.GroupVersionKind().GroupVersion().String()
}

// writer finds the one manager whose entry this request has set. The API server
// updates managedFields before it calls a webhook.
func (a *admission) writer(changed *fields.Set) *fields.Manager {
	restamps := annotation(a.write.Object, VersionAnnotation) != annotation(a.write.Stored, VersionAnnotation)
	var found fields.Managers
	for _, m := range a.written {
		before := a.stored.Find(m)
		if restamps && m.OwnsAnnotation(VersionAnnotation) {
			found = fields.Managers{m}
			break
		} else if m.Subresource == "" && (m.Time != before.Time || fields.Gone(m.Fields, before.Fields) != nil) {
			found = append(found, m)
		}
	}
	if len(found) == 0 {
		// Times are whole seconds, so a repeated write may show only in who owns what it changes.
		found = slices.DeleteFunc(slices.Clone(a.written), func(m fields.Manager) bool {
			return m.Subresource != "" || changed.Members().Within(fields.Owned(m.Fields, a.write.Object, a.set.Root).Members()) == nil
		})
	}
	if len(found) != 1 || a.set.converted(found[0]) {
		return nil
	}
	return &found[0]
}

func lastApplied(object map[string]any) map[string]any {
	var manifest map[string]any
	if json.Unmarshal([]byte(annotation(object, lastAppliedAnnotation)), &manifest) != nil {
		return nil
	}
	return manifest
}

// appliedManifest returns the manifest if this write is a client-side apply of it.
func (a *admission) appliedManifest(writer *fields.Manager) map[string]any {
	w := a.write
	if !a.changesManifest() && (writer == nil || !writer.OwnsAnnotation(lastAppliedAnnotation)) {
		return nil
	}
	manifest, stamped := lastApplied(w.Object), annotation(w.Object, VersionAnnotation)
	if isStamped(manifest) && annotation(manifest, VersionAnnotation) != stamped ||
		!isStamped(manifest) && stamped != "" && stamped != annotation(w.Stored, VersionAnnotation) ||
		a.set.CRD.HasConversionWebhook() && manifest["apiVersion"] != w.Object["apiVersion"] {
		return nil
	}
	return manifest
}

// dropsRecord reports whether the write lacks the stored undo record, which only a whole object does.
func (a *admission) dropsRecord() bool {
	stored := annotation(a.write.Stored, UndoAnnotation)
	return stored != "" && annotation(a.write.Object, UndoAnnotation) != stored &&
		annotation(lastApplied(a.write.Stored), UndoAnnotation) == "" && annotation(lastApplied(a.write.Object), UndoAnnotation) == ""
}

// unsent returns the stored object with those changes of the write that are not
// at sent: what other webhooks have set, and what the client sent in another form.
func (a *admission) unsent(stored map[string]any, sent *fields.Set) map[string]any {
	s, changed := a.set, a.request().changed.Without(sent).Within(a.chosen())
	return s.Scope.With(a.write.Object, fields.Overlay(stored, a.write.Object, s.Root, changed))
}

// added returns what other webhooks have set in this write.
func (a *admission) added() *fields.Set {
	r := a.request()
	return r.changed.Without(fields.Union(r.sent, r.owned)).Within(a.chosen()).Members()
}

// keepAdded puts back what other webhooks have set, where the object has no value of its own.
func (a *admission) keepAdded(added *fields.Set) {
	s := a.set
	a.object = fields.Overlay(a.object, a.write.Object, s.Root, added.Without(fields.Leaves(s.Scope.Only(a.object), s.Root).Members()))
}

// chosen returns the written values that are more than a default of the server's.
func (a *admission) chosen() *fields.Set {
	return fields.Union(a.request().sent, fields.Explicit(a.write.Object, a.set.Root, true))
}

// reset returns the values that an apply has removed, and in whose place the server has put the default.
func (a *admission) reset() *fields.Set { return a.request().changed.Without(a.chosen()) }

// defaulted returns the test for [engine.Run.Defaulted] on the object as it is now.
// Only an apply shows that a user chose a value which equals the default.
func (a *admission) defaulted(object map[string]any) func(tree.Pointer) bool {
	if a.manifest {
		return func(p tree.Pointer) bool { return tree.IsAbsent(tree.At(a.write.Object, p)) }
	} else if len(a.owners) == 0 {
		return nil
	}
	root := a.set.Root
	return func(p tree.Pointer) bool {
		at, unsure := fields.At(object, root, p), false
		for _, m := range a.owners {
			switch {
			case at.Within(fields.Owned(m.Fields, object, root)) == nil:
			case m.Applies && !fields.InAtomic(object, root, p):
				return false
			case m.Applies || !m.OwnsAnnotation(lastAppliedAnnotation):
				unsure = true
			case !tree.IsAbsent(tree.At(lastApplied(object), p)):
				return false
			}
		}
		if unsure {
			a.warnOfDefault(p)
		}
		return true
	}
}

func (a *admission) warnOfDefault(p tree.Pointer) {
	a.warn("%s equals its default and was not converted; if you chose that value, set it in the new form", dotted(p))
}
