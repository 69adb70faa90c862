package owners

import (
	"cmp"
	"path"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/json"

	"github.com/crlift/crlift/internal/data/fields"
	"github.com/crlift/crlift/internal/data/tree"
	"github.com/crlift/crlift/patches"
	"github.com/crlift/crlift/schemas"
)

var lastAppliedPointer = annotationPointer(corev1.LastAppliedConfigAnnotation)

func annotationPointer(key string) tree.Pointer { return tree.Pointer{"metadata", "annotations", key} }

// Admit is [patches.Set.Admit] for a CRD with a Conversion. The API server converts an object
// for a webhook, but not its managedFields or kubectl's last manifest, which say what was sent.
func Admit(set *patches.Set, c *patches.Conversion, write patches.Write) (patches.Result, error) {
	u, given := &unifier{c: c, own: set.Schema()}, write
	sent := u.withoutReplaced(set, write)
	write.Object, write.Stored = u.unify(sent), u.unify(write.Stored)
	result := set.Admit(write)
	if result.Changed || !result.Deny && !tree.Equal(sent, given.Object) {
		u.restoreManifest(result.Object, given.Object, write.Object)
		u.restoreManagers(result.Object, given).Write(result.Object, given.Stored)
	} else {
		result.Object = tree.CopyObject(given.Object)
	}
	result.Changed = !tree.Equal(result.Object, given.Object)
	return result, u.err
}

// A unifier takes what clients have sent to a set's API version and back. It keeps its first error.
type unifier struct {
	c   *patches.Conversion
	own *schemas.Version
	err error
}

func (u *unifier) apiVersion() string { return u.own.GroupVersionKind().GroupVersion().String() }

func (u *unifier) isOther(apiVersion string) bool {
	version := path.Base(apiVersion)
	return version != u.own.GroupVersionKind().Version && slices.Contains(u.c.CRD().Versions(), version)
}

func (u *unifier) convert(object map[string]any, apiVersion string) map[string]any {
	converted, err := u.c.Convert(object, path.Base(apiVersion))
	u.err = cmp.Or(u.err, err)
	return converted.Object
}

// unify returns object as it would be if all its writers had used the set's API version.
func (u *unifier) unify(object map[string]any) map[string]any {
	if object == nil {
		return nil
	}
	unified, managers := tree.CopyObject(object), fields.ManagersOf(object)
	for i, m := range managers {
		managers[i] = u.unified(object, m)
	}
	managers.Write(unified, nil)
	if manifest, apiVersion := lastApplied(object); u.isOther(apiVersion) {
		// Anyone can write that annotation, so one that cannot be converted is only left as it is.
		if converted, err := u.c.Convert(manifest, path.Base(u.apiVersion())); err == nil {
			tree.Put(unified, lastAppliedPointer, tree.JSON(converted.Object))
		}
	}
	return unified
}

// unified leaves a manager as it is if the set's version has none of its fields.
func (u *unifier) unified(object map[string]any, m fields.Manager) fields.Manager {
	if !u.isOther(m.APIVersion) {
		return m
	}
	if carried := u.carry(object, m.Fields, m.APIVersion, u.apiVersion()); carried != nil {
		m.Fields, m.APIVersion = carried, u.apiVersion()
	}
	return m
}

// carry is [Translate] for an object in any version. A field that the object lacks keeps
// its path: it is the old name of a moved value, and shows when a manifest drops that.
func (u *unifier) carry(object map[string]any, owned *fields.Set, from, to string) *fields.Set {
	source, err := u.c.CRD().Version(path.Base(from))
	if u.err = cmp.Or(u.err, err); err != nil {
		return nil
	}
	lacking := owned.Part(fields.Gone(owned, owned.Present(u.convert(object, from), source.Structural())))
	translated, err := Translate(u.c, u.convert(object, to), owned, path.Base(from), path.Base(to))
	u.err = cmp.Or(u.err, err)
	return fields.Union(translated, lacking)
}

// restoreManagers returns the managers of result in their own API versions.
func (u *unifier) restoreManagers(result map[string]any, given patches.Write) fields.Managers {
	var restored fields.Managers
	rest := fields.ManagersOf(result)
	restore := func(object map[string]any, m fields.Manager) {
		was := u.unified(object, m)
		if now := rest.Find(was); u.isOther(m.APIVersion) && u.follow(&m, was, now, object, result) {
			restored, rest = append(restored, m), slices.DeleteFunc(rest, was.Is)
		}
	}
	written := fields.ManagersOf(given.Object)
	for _, m := range written {
		restore(given.Object, m)
	}
	for _, m := range fields.ManagersOf(given.Stored) {
		// Admission can bring back a manager that the API server has dropped.
		if !slices.ContainsFunc(written, m.Is) && rest.Find(u.unified(given.Stored, m)).Fields != nil {
			restore(given.Stored, m)
		}
	}
	return append(restored, rest...)
}

// follow changes m as its unified form has changed from object to result. It reports false if m's version has
// no name for a field that m now owns. Such a manager stays in the set's version, so that its next apply can remove that field.
func (u *unifier) follow(m *fields.Manager, was, now fields.Manager, object, result map[string]any) bool {
	if now.Fields.Equal(was.Fields) {
		return true
	}
	before, after := u.carry(object, was.Fields, was.APIVersion, m.APIVersion), u.carry(result, now.Fields, was.APIVersion, m.APIVersion)
	values := func(set *fields.Set) *fields.Set { return fields.Owned(set, result, u.own.Structural()).Members() }
	if values(now.Fields).Without(values(u.carry(result, after, m.APIVersion, was.APIVersion))) != nil {
		return false
	}
	// Only the difference counts, since the set's version may lack some of the manager's fields.
	m.Fields = fields.Union(m.Fields.Drop(before.Within(fields.Gone(before, after))), after.Part(fields.Gone(after, before)))
	return true
}

// restoreManifest gives kubectl's last manifest its API version back.
func (u *unifier) restoreManifest(result, given, unified map[string]any) {
	switch _, apiVersion := lastApplied(given); {
	case !u.isOther(apiVersion):
	case tree.Equal(tree.At(result, lastAppliedPointer), tree.At(unified, lastAppliedPointer)):
		tree.Put(result, lastAppliedPointer, tree.At(given, lastAppliedPointer))
	default:
		manifest, _ := lastApplied(result)
		tree.Put(result, lastAppliedPointer, tree.JSON(u.convert(manifest, apiVersion))+"\n")
	}
}

func lastApplied(object map[string]any) (manifest map[string]any, apiVersion string) {
	text, _ := tree.At(object, lastAppliedPointer).(string)
	if json.Unmarshal([]byte(text), &manifest) != nil {
		return nil, ""
	}
	apiVersion, _ = manifest["apiVersion"].(string)
	return manifest, apiVersion
}
