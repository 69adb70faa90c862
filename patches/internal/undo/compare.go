package undo

import (
	"slices"

	"github.com/crlift/crlift/internal/data/shape"
	"github.com/crlift/crlift/internal/data/tree"
	"github.com/crlift/crlift/patches/internal/edit"
)

// Between returns the part for a migration that no entries made.
func Between(before, after map[string]any, root shape.Schema) Part {
	p := Part{Computes: true}
	p.compare(nil, before, after, root)
	return p
}

// Recorded returns the part, which has only its rules, for an entry that turned before into after.
// They differ only at places.
func (p Part) Recorded(before, after map[string]any, places []tree.Pointer, root shape.Schema) Part {
	doc, l := edit.New(after, root), newLocator(after, root)
	defer doc.Rewind(0)
	p.Beside = p.besideIn(before, after, root)
	for _, r := range p.Rules {
		for _, base := range p.bases(after, r) {
			from, to := base.Join(r.From.pointer()...), base.Join(r.To.pointer()...)
			switch value := tree.At(after, to); {
			case tree.Equal(value, tree.At(before, to)):
				p.Stays = append(p.Stays, l.guard(to))
			case tree.IsAbsent(tree.At(before, from)):
			default:
				p.Moves = append(p.Moves, move{From: l.address(base).join(names(r.From.pointer())...), To: l.address(to), Value: tree.Copy(value)})
			}
		}
	}
	p.reverse(doc, root)
	for _, at := range tree.Enclosing(append(doc.Paths(0), places...), before, after) {
		p.compare(names(at), tree.At(before, at), tree.At(after, at), shape.At(root, at))
	}
	return p.withRest(newLocator(after, root))
}

// names returns the address of a pointer that leads through maps only.
func names(p tree.Pointer) address {
	steps := make(address, len(p))
	for i, name := range p {
		steps[i] = name
	}
	return steps
}

func (p *Part) compare(at address, before, after any, s shape.Schema) {
	if tree.Equal(before, after) {
		return
	}
	_, wasObject := before.(map[string]any)
	_, isField := append(address{""}, at...)[len(at)].(string)
	if _, isObject := after.(map[string]any); isObject && (wasObject || isField && tree.IsAbsent(before)) {
		for _, name := range tree.Keys(before, after) {
			if was, now := tree.Field(before, name), tree.Field(after, name); !tree.Equal(was, now) {
				p.compare(at.join(name), was, now, shape.Field(s, name))
			}
		}
		if !wasObject {
			p.Changes = append(p.Changes, change{At: at, New: madeParent})
		}
		return
	}
	was, wasList := before.([]any)
	if now, isList := after.([]any); !wasList || !isList || !p.compareItems(at, was, now, s) {
		p.replace(at, before, after, s)
	}
}

func (p *Part) replace(at address, before, after any, s shape.Schema) {
	c := change{At: at, New: fingerprint(after, s)}
	if !tree.IsAbsent(before) {
		c.Old = []any{tree.Copy(before)}
	}
	p.Changes = append(p.Changes, c)
}

// compareItems reports false if the items cannot be told apart.
func (p *Part) compareItems(at address, before, after []any, list shape.Schema) bool {
	s, sameLength := shape.Field(list, tree.Every), len(before) == len(after)
	candidates := [][]string{identityKeys(list)}
	for _, key := range tree.Keys(tree.Field(after, "0")) {
		candidates = append(candidates, []string{key})
	}
	for i, keys := range append(candidates, nil) {
		was, wasDistinct := identify(before, keys, list)
		now, distinct := identify(after, keys, list)
		stable := sameLength && slices.EqualFunc(was.steps, now.steps, tree.Equal)
		switch {
		case !distinct || !stable && i > 0 && keys != nil:
		case stable && keys != nil, sameLength && !reordered(was, now):
			// Each item has kept its place, if not its identity.
			for j, step := range now.steps {
				if keys != nil {
					p.compare(at.join(step), before[j], after[j], s)
				} else if !tree.Equal(before[j], after[j]) {
					p.replace(at.join(step), before[j], after[j], s)
				}
			}
			return true
		case wasDistinct && slices.IsSorted(places(was, now)):
			p.compareByIdentity(at, before, after, was, now, s)
			return true
		}
	}
	return false
}

func (p *Part) compareByIdentity(at address, before, after []any, was, now identities, s shape.Schema) {
	for i, step := range was.steps {
		if j, ok := now.find(step); ok {
			p.compare(at.join(step), before[i], after[j], s)
		} else {
			p.Changes = append(p.Changes, change{At: at.join(step), Old: []any{tree.Copy(before[i])}, Index: i})
		}
	}
	for j, step := range now.steps {
		if _, ok := was.find(step); !ok {
			p.replace(at.join(step), tree.Absent, after[j], s)
		}
	}
}

// places returns where the items of was that remain are now.
func places(was, now identities) []int {
	var found []int
	for _, step := range was.steps {
		if j, ok := now.find(step); ok {
			found = append(found, j)
		}
	}
	return found
}

// reordered reports whether an item with fields that identify it has another index now.
func reordered(was, now identities) bool {
	for i, step := range was.steps {
		if _, byFields := step.(map[string]any); byFields {
			if j, ok := now.find(step); ok && i != j {
				return true
			}
		}
	}
	return false
}

// Unchanged is Recorded for an entry that did nothing.
func (p Part) Unchanged(object map[string]any, root shape.Schema) Part {
	l := newLocator(object, root)
	for _, r := range p.Rules {
		for _, base := range p.bases(object, r) {
			p.Stays = append(p.Stays, l.guard(base.Join(r.To.pointer()...)))
		}
	}
	return p.withRest(l)
}

// WithInputs returns the part with the values that object has at inputs. A rollback needs them unchanged.
func (p Part) WithInputs(object map[string]any, inputs []tree.Pointer, root shape.Schema) Part {
	l, seen, changed := newLocator(object, root), map[string]bool{}, map[string]bool{}
	for _, c := range p.Changes {
		changed[tree.JSON(c.At)] = true
	}
	for _, at := range inputs {
		parent, _ := at.Split()
		_, inMap := tree.At(object, parent).(map[string]any)
		// What the entry has removed comes back by itself.
		if p.Computes && inMap && !seen[at.String()] && !changed[tree.JSON(l.address(at))] {
			seen[at.String()], p.Inputs = true, append(p.Inputs, l.guard(at))
		}
	}
	return p
}

// Sparing returns the part for an entry that has left the defaults at pointers as they are.
// They are written for the CRD's version, so they have no older form, and count as edits.
func (p Part) Sparing(object map[string]any, pointers []tree.Pointer, root shape.Schema) (Part, []Edit) {
	var edits []Edit
	l := newLocator(object, root)
	for _, at := range pointers {
		if tree.IsAbsent(tree.At(object, at)) {
			continue
		}
		g := l.guard(at)
		edits = append(edits, Edit{p.Entry, g})
		p.Left = slices.DeleteFunc(p.Left, func(left guard) bool { return left.At.contains(g.At) })
	}
	return p, edits
}
