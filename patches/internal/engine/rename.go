package engine

import (
	"fmt"
	"slices"
	"strings"

	"github.com/crlift/crlift/internal/data/fields"
	"github.com/crlift/crlift/internal/data/shape"
	"github.com/crlift/crlift/internal/data/tree"
	"github.com/crlift/crlift/patches/internal/expr"
)

// A Renaming is one field that an entry renames in a document, or without To removes. From and To are relative to Base.
type Renaming struct{ Base, From, To tree.Pointer }

// Renamings returns what the entry would rename, and changes nothing. If it would fail, there is none.
func (r *Run) Renamings(e *Entry) []Renaming {
	matches, _ := r.match(e)
	var all []Renaming
	for _, m := range matches {
		all = append(all, m.renamings...)
	}
	return all
}

// Vacated returns the source, or the outermost map below Base that holds nothing else.
func (n Renaming) Vacated(object map[string]any) tree.Pointer {
	p := n.Base.Join(n.From...)
	for len(p) > len(n.Base)+1 && len(tree.Keys(tree.At(object, p[:len(p)-1]))) == 1 {
		p = p[:len(p)-1]
	}
	return p
}

func renamingsAt(e *Entry, base tree.Pointer, in expr.Input) ([]Renaming, error) {
	switch {
	case e.RenameKey != nil:
		return newKey(e.RenameKey, base, in)
	case e.Rename == nil:
		return nil, nil
	case e.Rename.Separator == "":
		return []Renaming{{base, e.Rename.From, e.Rename.To}}, nil
	}
	to := e.Rename.To
	if to != nil && !slices.Equal(to, e.Rename.From) {
		// The destination may be set already, in any spelling.
		to = append(spellings(in.Self, to[0], e.Rename.Separator), to)[0]
	}
	var found []Renaming
	for _, from := range spellings(in.Self, e.Rename.From[0], e.Rename.Separator) {
		if !slices.Equal(from, to) {
			found = append(found, Renaming{base, from, to})
		}
	}
	return found, nil
}

func newKey(program *expr.Program, base tree.Pointer, in expr.Input) ([]Renaming, error) {
	parent, key := base.Split()
	if _, inMap := in.Keys[len(in.Keys)-1].(string); !inMap {
		return nil, fmt.Errorf("%s is a list, and has no keys", parent)
	}
	value, err := program.Value(in)
	switch name, _ := value.(string); {
	case err != nil || name == key:
		return nil, err
	case name == "":
		return nil, fmt.Errorf("%w: %s cannot be a key", expr.ErrType, tree.Brief(value))
	default:
		return []Renaming{{parent, tree.Pointer{key}, tree.Pointer{name}}}, nil
	}
}

// checkKeysSettle refuses to rename a key to one that is renamed too, which would merge two values.
func checkKeysSettle(e *Entry, matches []match) *EntryError {
	if e.RenameKey == nil {
		return nil
	}
	renamed := map[string]bool{}
	for _, m := range matches {
		renamed[m.base.String()] = m.renamings != nil
	}
	for _, m := range matches {
		for _, n := range m.renamings {
			if to := n.Base.Join(n.To...); renamed[to.String()] {
				return &EntryError{e, e.At.In("renameKey"), fmt.Errorf("renameKey turns %s into %s, which it renames too", m.base, to)}
			}
		}
	}
	return nil
}

// spellings returns where value sets an option such as a.b: as that key, or as b inside a. A map is no option's value.
func spellings(value any, option, separator string) []tree.Pointer {
	options, _ := value.(map[string]any)
	var found []tree.Pointer
	if content, set := options[option]; set {
		if _, isMap := content.(map[string]any); !isMap {
			found = append(found, tree.Pointer{option})
		}
	}
	for i := 1; i < len(option) && options != nil; i++ {
		if rest, ok := strings.CutPrefix(option[i:], separator); ok {
			for _, inner := range spellings(options[option[:i]], rest, separator) {
				found = append(found, tree.Pointer{option[:i]}.Join(inner...))
			}
		}
	}
	return found
}

func (r *Run) renameAll(e *Entry, renamings []Renaming) error {
	for _, n := range renamings {
		from, vacated := n.Base.Join(n.From...), tree.Pointer(nil)
		if e.FindsKeys() {
			vacated = n.Vacated(r.Doc.Root)
		}
		if n.To == nil {
			r.Doc.Delete(from)
		} else if err := r.rename(e, from, n.Base.Join(n.To...)); err != nil {
			return err
		}
		if vacated != nil {
			r.Doc.Delete(vacated)
			r.Renamed = append(r.Renamed, n)
		}
	}
	return nil
}

// rename merges the source into the destination, by the schema's map and list types.
func (r *Run) rename(e *Entry, from, to tree.Pointer) error {
	source, ok := r.Doc.Get(from)
	if !ok {
		return nil
	}
	s, destination := shape.At(r.set.Root, to), tree.At(r.Doc.Root, to)
	set := fields.Explicit(destination, s, false)
	if preset, ok := shape.DefaultAt(r.set.Root, to); set == nil || s == nil && destination == nil || ok && tree.Equal(destination, preset) ||
		tree.Equal(destination, source) || tree.Equal(destination, shape.Defaulted(source, s)) {
		return r.Doc.Rename(from, to)
	}
	changed, removed := fields.Diff(destination, fields.Overlay(destination, source, s, fields.Leaves(source, s)), s)
	both := set.Members().Within(fields.Union(changed, removed))
	switch {
	case both != nil && e.IfBothSet == KeepOld:
		set = set.Without(both)
	case both != nil && e.IfBothSet != KeepNew:
		return fmt.Errorf("%s was renamed to %s, and %w, to %s and to %s; remove one", from, to, ErrBothSet, tree.Brief(source), tree.Brief(destination))
	}
	merged := tree.Copy(fields.Overlay(source, destination, s, set))
	if tree.Equal(merged, destination) {
		r.Doc.Absorb(from, to)
		return nil
	}
	// What earlier entries have moved to the destination goes along with the source, and so keeps its origin and its owner.
	for _, beside := range e.Beside {
		inner := beside[min(len(to), len(beside)):]
		if !tree.IsAbsent(tree.At(destination, inner)) && tree.IsAbsent(tree.At(source, inner)) {
			// Where the source cannot hold it, merged has it all the same.
			_ = r.Doc.Rename(to.Join(inner...), from.Join(inner...))
		}
	}
	if err := r.Doc.Rename(from, to); err != nil || set == nil {
		return err
	}
	return r.Doc.Set(to, merged)
}
