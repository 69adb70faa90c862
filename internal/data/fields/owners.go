package fields

import (
	"maps"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/crlift/crlift/internal/data/tree"
)

// A Manager is an entry of managedFields.
type Manager struct {
	Name, APIVersion, Subresource, Time string
	// Applies is set for server-side apply.
	Applies bool
	Fields  *Set

	entry map[string]any
}

// Is reports whether the server keeps the two in one entry.
func (m Manager) Is(other Manager) bool {
	return m.Name == other.Name && m.Applies == other.Applies && m.Subresource == other.Subresource && (m.Applies || m.APIVersion == other.APIVersion)
}

// Annotation returns the field of one annotation.
func Annotation(key string) *Set { return Named(tree.Pointer{"metadata", "annotations", key}) }

// OwnsAnnotation reports whether the manager owns one annotation.
func (m Manager) OwnsAnnotation(key string) bool { return Gone(Annotation(key), m.Fields) == nil }

// Managers are an object's managedFields.
type Managers []Manager

func entriesOf(object map[string]any) []any {
	entries, _ := tree.At(object, tree.Pointer{"metadata", "managedFields"}).([]any)
	return entries
}

// ManagersOf reads an object's managedFields.
func ManagersOf(object map[string]any) Managers {
	var all Managers
	for _, item := range entriesOf(object) {
		entry, _ := item.(map[string]any)
		text := func(key string) string {
			value, _ := entry[key].(string)
			return value
		}
		all = append(all, Manager{
			Name: text("manager"), APIVersion: text("apiVersion"), Subresource: text("subresource"), Time: text("time"),
			Applies: text("operation") == string(metav1.ManagedFieldsOperationApply), Fields: Parse(entry["fieldsV1"]), entry: entry,
		})
	}
	return all
}

// Find returns the entry of a manager, which has no fields if there is none.
func (all Managers) Find(m Manager) Manager {
	if i := slices.IndexFunc(all, m.Is); i >= 0 {
		return all[i]
	}
	return Manager{}
}

// Fields returns what the chosen managers own together.
func (all Managers) Fields(chosen func(Manager) bool) *Set {
	var sets []*Set
	for _, m := range all {
		if chosen == nil || chosen(m) {
			sets = append(sets, m.Fields)
		}
	}
	return Union(sets...)
}

// Map returns the managers with other fields.
func (all Managers) Map(fields func(Manager) *Set) Managers {
	all = slices.Clone(all)
	for i, m := range all {
		all[i].Fields = fields(m)
	}
	return all
}

// Write sets the managedFields of object, which replaces stored.
func (all Managers) Write(object, stored map[string]any) {
	var merged Managers
	for _, m := range all {
		if i := slices.IndexFunc(merged, m.Is); i >= 0 {
			merged[i].Fields = Union(merged[i].Fields, m.Fields)
		} else if m.Fields != nil {
			merged = append(merged, m)
		}
	}
	metadata, ok := object["metadata"].(map[string]any)
	switch {
	case !ok:
		return
	case len(merged) > 0 && sameContent(object, stored) && merged.sameAs(ManagersOf(stored)):
		// New times alone would make a write that changes nothing into one that is stored.
		metadata["managedFields"] = tree.Copy(entriesOf(stored))
		return
	case merged.sameAs(ManagersOf(object)):
		return
	}
	var entries []any
	for _, m := range merged {
		entry := maps.Clone(m.entry)
		if entry["fieldsV1"] = m.Fields.JSON(); m.APIVersion != "" {
			entry["apiVersion"] = m.APIVersion
		}
		entries = append(entries, entry)
	}
	if metadata["managedFields"] = entries; len(entries) == 0 {
		delete(metadata, "managedFields")
	}
}

// sameContent overlooks what a replace may leave out, and the API server then takes from the stored object.
func sameContent(object, stored map[string]any) bool {
	content := func(object map[string]any) map[string]any {
		rest := map[string]any{}
		maps.Copy(rest, object)
		given, _ := object["metadata"].(map[string]any)
		metadata := map[string]any{}
		for _, key := range []string{"labels", "annotations", "finalizers", "ownerReferences"} {
			metadata[key] = given[key]
		}
		rest["metadata"], rest["status"] = metadata, nil
		return rest
	}
	return tree.Equal(content(object), content(stored))
}

// sameAs overlooks times and order.
func (all Managers) sameAs(other Managers) bool {
	return len(all) == len(other) && !slices.ContainsFunc(all, func(m Manager) bool {
		twin := other.Find(m)
		return twin.APIVersion != m.APIVersion || !twin.Fields.Equal(m.Fields)
	})
}
