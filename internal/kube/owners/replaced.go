package owners

import (
	"cmp"
	"path"
	"slices"

	"github.com/crlift/crlift/internal/data/tree"
	"github.com/crlift/crlift/patches"
)

// withoutReplaced returns the written object without the migrated values that the client has replaced but could not see.
// Its API version lacks their new names, so the preserved annotation has brought them back.
// A replace has replaced what it sets by an old name, and client-side apply each of its lists.
func (u *unifier) withoutReplaced(set *patches.Set, w patches.Write) map[string]any {
	record := annotationPointer(patches.UndoAnnotation)
	whole := !tree.IsAbsent(tree.At(w.Stored, record)) && tree.IsAbsent(tree.At(w.Object, record))
	previous, _ := lastApplied(w.Stored)
	if current, _ := lastApplied(w.Object); !u.isOther(w.APIVersion) || !whole && (previous == nil || current == nil || tree.Equal(previous, current)) {
		return w.Object
	}
	own := path.Base(u.apiVersion())
	visible, err := withoutPreserved(u.c, w.Object, w.APIVersion, own)
	u.err = cmp.Or(u.err, err)
	manifest := visible
	if !whole {
		converted, err := u.c.Convert(previous, own)
		if err != nil {
			return w.Object
		}
		manifest = converted.Object
	}
	object := tree.CopyObject(w.Object)
	stamp, _ := tree.At(w.Stored, annotationPointer(patches.VersionAnnotation)).(string)
	seen := map[string]bool{}
	for _, move := range set.MigrateManifest(manifest, stamp).Moves {
		to, _ := tree.Parse(move.To)
		if !whole && !slices.ContainsFunc(to, tree.IsIndex) {
			continue
		} else if !whole {
			to = everyItem(to)
		}
		if !seen[to.String()] {
			seen[to.String()] = true
			removeHidden(object, visible, to)
		}
	}
	return object
}

func everyItem(p tree.Pointer) tree.Pointer {
	for i, step := range p {
		if tree.IsIndex(step) {
			p[i] = tree.Every
		}
	}
	return p
}

// removeHidden removes the matches of a pattern that visible lacks, and the parents that held nothing else.
func removeHidden(object, visible map[string]any, pattern tree.Pointer) {
	for _, at := range tree.Expand(object, pattern) {
		for ; tree.IsAbsent(tree.At(visible, at)); at = at[:len(at)-1] {
			parent, name := at.Split()
			holder, isMap := tree.At(object, parent).(map[string]any)
			if delete(holder, name); !isMap || len(holder) > 0 {
				break
			}
		}
	}
}
