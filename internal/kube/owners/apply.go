package owners

import (
	"path"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/crlift/crlift/internal/data/fields"
	"github.com/crlift/crlift/internal/data/tree"
	"github.com/crlift/crlift/patches"
)

// FinishApply returns object without the fields that a server-side apply should have
// removed, or nil if there are none. applier names the request's manager and subresource.
//
// The server removes what an apply omits, and then takes the result through each other
// manager's version. There it puts back the whole preserved annotation, and each atomic
// value that has anything left. With them returns every omitted field that they hold.
func FinishApply(c *patches.Conversion, object, stored map[string]any, applier fields.Manager) (map[string]any, error) {
	applier.Applies = true
	managers := fields.ManagersOf(object)
	was, now := fields.ManagersOf(stored).Find(applier), managers.Find(applier)
	// Without its entry, the write could as well be a reset of managedFields, which removes nothing.
	if !was.Applies || !now.Applies || now.APIVersion != object["apiVersion"] || was.APIVersion == now.APIVersion && fields.Gone(was.Fields, now.Fields) == nil {
		return nil, nil
	}
	last, known := path.Base(was.APIVersion), c.CRD().Versions()
	var others []string
	for _, m := range append(managers, was) {
		if version := path.Base(m.APIVersion); !slices.Contains(known, version) {
			return nil, nil
		} else if version != last && !slices.Contains(others, version) {
			others = append(others, version)
		}
	}
	if len(others) == 0 {
		return nil, nil
	}
	schema, err := c.CRD().Version(last)
	if err != nil {
		return nil, err
	}
	view, err := c.Convert(object, last)
	if err != nil || view.Incomplete {
		return nil, err
	}
	var hidden, regrouped, owned *fields.Set
	for _, version := range others {
		bare, err := withoutPreserved(c, view.Object, version, last)
		if err != nil {
			return nil, err
		}
		_, lost := fields.Diff(view.Object, bare, schema.Structural())
		other, err := c.CRD().Version(version)
		if err != nil {
			return nil, err
		}
		hidden, regrouped = fields.Union(hidden, lost), fields.Union(regrouped, regroupedIn(c, view.Object, schema, other))
	}
	for _, m := range managers {
		if m.APIVersion != was.APIVersion {
			if m.Fields, err = Translate(c, view.Object, m.Fields, path.Base(m.APIVersion), last); err != nil {
				return nil, err
			}
		}
		owned = fields.Union(owned, m.Fields)
	}
	neighbours := managers.Fields(func(m fields.Manager) bool { return m.APIVersion == was.APIVersion })
	rest, err := release(c, view.Object, schema, fields.Omitted(was.Fields, neighbours, was.Fields.Part(regrouped)), others)
	if err != nil {
		return nil, err
	}
	if rest = fields.Remove(rest, schema.Structural(), fields.Omitted(was.Fields, owned, hidden)); tree.Equal(rest, view.Object) {
		return nil, nil
	}
	finished, err := c.Convert(rest, path.Base(now.APIVersion))
	return finished.Object, err
}

// withoutPreserved returns what would be left of object after a trip without the annotation.
func withoutPreserved(c *patches.Conversion, object map[string]any, through, back string) (map[string]any, error) {
	there, err := c.Convert(object, through)
	if err != nil {
		return nil, err
	}
	unstructured.RemoveNestedField(there.Object, "metadata", "annotations", patches.PreservedAnnotation)
	returned, err := c.Convert(there.Object, back)
	return returned.Object, err
}
