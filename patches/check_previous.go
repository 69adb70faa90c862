package patches

import (
	"slices"

	"github.com/crlift/crlift/patches/internal/edit"
	"github.com/crlift/crlift/patches/internal/shape"
	"github.com/crlift/crlift/patches/internal/tree"
	"github.com/crlift/crlift/schemas"
)

var breakingAdvice = map[schemas.ChangeKind]struct{ harm, fix string }{
	schemas.Dropped:  {"users' values would be erased", "keep the field and rename it, or remove it in an entry with allowMissingPathOnRemove to show that it is meant"},
	schemas.Retyped:  {"stored values would have the wrong type, which breaks server-side apply", "convert them in an entry, with valueFrom"},
	schemas.Narrowed: {"objects could hold values that are no longer valid", "replace them in an entry, or refuse such objects"},
	schemas.Required: {"objects without it could not be changed", "add it in an entry, or give it a default"},
}

// checkBreakingChanges reports each change to spec since a previous CRD that no entry deals with.
func (t *trials) checkBreakingChanges(b *builder) {
	for _, previous := range t.previous {
		for _, change := range schemas.Breaking(previous, t.set.schema) {
			p, _ := tree.Parse(change.Path)
			if len(p) < 2 || !specRoot.Holds(p) {
				continue
			}
			advice := breakingAdvice[change.Kind]
			if !slices.ContainsFunc(t.set.entries, func(e *entry) bool { return e.covers(change.Kind, p) }) {
				t.warnf(specPlace("patches"), codeBreakingChange, "%s %s, and no entry covers that\n%s", p, change.Detail, advice.harm).fix("%s", advice.fix)
			} else if change.Kind == schemas.Narrowed {
				for _, value := range t.strandedValues(b, shape.At(previous.Structural(), p), p) {
					t.warnf(specPlace("patches"), codeBreakingChange, "%s no longer allows %s, and the entries leave that value as it is\n%s", p, tree.Brief(value), advice.harm).fix("%s", advice.fix)
				}
			}
		}
	}
}

func (e *entry) covers(kind schemas.ChangeKind, p tree.Pointer) bool {
	return slices.ContainsFunc(e.uses, func(u use) bool {
		switch {
		case len(u.path) < 2 || !u.path.Overlaps(p):
			return false
		case e.refuse != "":
			return u.role == roleGuard && len(u.path) >= len(p) || e.when == nil
		case kind == schemas.Dropped:
			return u.role.removes() || u.role == roleReplace && len(u.path) < len(p)
		case kind == schemas.Required:
			return u.role.writes()
		}
		return u.role.writes() || u.role.removes()
	})
}

// strandedValues returns the values that an enum has lost and that survive the migration.
func (t *trials) strandedValues(b *builder, was shape.Schema, p tree.Pointer) []any {
	if was == nil || was.ValueValidation == nil {
		return nil
	}
	var stranded []any
	for _, allowed := range was.ValueValidation.Enum {
		if disallows(shape.At(t.set.root, p), allowed.Object) == "" {
			continue
		}
		doc := edit.New(tree.CopyObject(t.defaultCR), t.set.root)
		b.assign(doc, assignment{p, allowed.Object})
		seed, _ := t.set.asRead(doc.Root)
		handled := slices.ContainsFunc(spread(t.stamps(t.sound, nil), 8), func(from stamp) bool {
			o := t.run(seed, from, t.chainOf(t.sound, from))
			return o.err != nil || !slices.ContainsFunc(tree.Expand(o.result, p), func(match tree.Pointer) bool {
				value, _ := tree.Get(o.result, match)
				return tree.Equal(value, allowed.Object)
			})
		})
		if !handled {
			stranded = append(stranded, allowed.Object)
		}
	}
	return stranded
}
