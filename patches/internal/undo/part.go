package undo

import (
	"slices"

	"github.com/crlift/crlift/internal/data/shape"
	"github.com/crlift/crlift/internal/data/tree"
	"github.com/crlift/crlift/patches/internal/edit"
	"github.com/crlift/crlift/patches/internal/engine"
)

// A Part takes back one entry. Its rules say what the entry does to any object,
// so that values written later can go back too; the rest, what it did to this one.
type Part struct {
	// Entry is the entry's name or hash, or empty if the part stands for a whole step.
	Entry string `json:"entry,omitempty"`

	// Rules and Writes are relative to each match of Each.
	Each   pattern   `json:"each,omitempty"`
	Rules  []rule    `json:"rules,omitempty"`
	Writes []pattern `json:"writes,omitempty"`
	// Beside lie inside a rule's destination, and have not come from its source.
	Beside []pattern `json:"beside,omitempty"`
	// Appends are the constant items that it adds to lists.
	Appends []appended `json:"appends,omitempty"`
	// Computes is set if what it writes depends on another field, or with InPlace on the
	// same one. Owned is set if ownership follows its rules.
	Computes bool `json:"computes,omitempty"`
	InPlace  bool `json:"inPlace,omitempty"`
	Owned    bool `json:"owned,omitempty"`

	// Stays lists the values at a rule's destination that were there before, and
	// Left those at Writes that no change covers.
	Stays []guard `json:"stays,omitempty"`
	Left  []guard `json:"left,omitempty"`
	// Inputs are the other values that the changes were computed from.
	Inputs []guard `json:"inputs,omitempty"`
	// Changes are what remains to do once the rules are reversed.
	Changes []change `json:"changes,omitempty"`
	// Moves keeps copies of the moved values, for a CRD that is rolled back first and
	// prunes them. Unsaved is set if they did not fit.
	Moves   []move `json:"moves,omitempty"`
	Unsaved bool   `json:"unsaved,omitempty"`

	// RenamesKeys is set if the entry computes the keys of the maps at Each. Only
	// those in Keys, which it has seen, and those of Rules have a known old name.
	RenamesKeys bool      `json:"renamesKeys,omitempty"`
	Keys        []address `json:"keys,omitempty"`

	// Within stands for all the above in an entry that edits documents inside strings.
	Within *within `json:"within,omitempty"`
}

// A pattern is the text of a pointer in which * is any item.
type pattern string

func (p pattern) pointer() tree.Pointer {
	pointer, _ := tree.Parse(string(p))
	return pointer
}

// A rule moves a value as it is, or computes one field from another that it removes.
type rule struct {
	From     pattern `json:"from"`
	To       pattern `json:"to"`
	Computed bool    `json:"computed,omitempty"`
}

type appended struct {
	To   pattern `json:"to"`
	Item any     `json:"item"`
}

type guard struct {
	At address `json:"at"`
	// Digest is empty for an absent value.
	Digest string `json:"is,omitempty"`
}

type change struct {
	At address `json:"at"`
	// Old holds the earlier value, or nothing if there was none.
	Old []any `json:"old,omitempty"`
	// New is the digest of the migrated value, or empty if there is none.
	New string `json:"new,omitempty"`
	// Index is where a removed list item was.
	Index int `json:"index,omitempty"`
}

// madeParent is New for a map that the entry created. It goes once it is empty.
var madeParent = digest(map[string]any{})

func (c change) isParent() bool { return c.New == madeParent && c.Old == nil }

type move struct {
	From  address `json:"from"`
	To    address `json:"to"`
	Value any     `json:"value"`
	Owned bool    `json:"owned,omitempty"`
}

// wellFormed reports whether every pattern has at least depth steps, and every address one.
func (p Part) wellFormed(depth int) bool {
	names := func(relative pattern) bool { return len(p.absolute(relative)) >= depth }
	return p.Within.wellFormed() && !slices.ContainsFunc(p.Rules, func(r rule) bool { return !names(r.From) || !names(r.To) || r.From == "" || r.To == "" }) &&
		!slices.ContainsFunc(p.Writes, func(w pattern) bool { return !names(w) }) &&
		!slices.ContainsFunc(slices.Concat(p.Left, p.Inputs), func(g guard) bool { return len(g.At) == 0 }) &&
		!slices.ContainsFunc(p.Changes, func(c change) bool { return len(c.At) == 0 || c.Index < 0 }) &&
		!slices.ContainsFunc(p.Moves, func(m move) bool { return len(m.From) == 0 || len(m.To) == 0 })
}

func (p Part) absolute(relative pattern) tree.Pointer { return (p.Each + relative).pointer() }

// Is reports whether the part is about e. An entry that got its name later is still known by its hash.
func (p Part) Is(e *engine.Entry) bool { return p.Entry == e.ID()+e.Row || p.Entry == e.Hash+e.Row }

// Acted reports whether the entry has changed this object.
func (p Part) Acted() bool {
	return p.Changes != nil || p.Moves != nil || p.Within != nil && slices.ContainsFunc(p.Within.Strings, func(s inString) bool { return s.acted })
}

// effects returns a text for each thing that the entry has done to this object.
func (p Part) effects() []string {
	var all []string
	for _, c := range p.Changes {
		all = append(all, tree.JSON(c))
	}
	for _, m := range p.Moves {
		all = append(all, tree.JSON(m))
	}
	if p.Within != nil {
		for _, s := range p.Within.Strings {
			for _, effect := range s.Part.effects() {
				all = append(all, tree.JSON(s.At)+effect)
			}
		}
	}
	return all
}

// RulesOf returns the part of an entry for an object of which nothing is recorded.
func RulesOf(e *engine.Entry) Part {
	if w := e.Within; w != nil {
		rules := RulesOf(w.Entry)
		rules.Entry = ""
		return Part{Entry: e.ID() + e.Row, Within: &within{Path: pattern(w.Path.String()), Format: w.Format, Any: &rules}}
	}
	p := Part{Entry: e.ID() + e.Row, Each: pattern(e.ForEach.String()), Computes: e.Func != nil, InPlace: e.InPlace()}
	text := func(pointer tree.Pointer) pattern { return pattern(pointer.String()) }
	isField := func(pointer tree.Pointer) bool {
		return len(pointer) > 0 && !slices.ContainsFunc(pointer, func(step string) bool { return step == "-" || tree.IsIndex(step) })
	}
	var written, removed []pattern
	if e.Rename != nil && e.Rename.To != nil && !slices.Equal(e.Rename.From, e.Rename.To) {
		p.Rules = []rule{{From: text(e.Rename.From), To: text(e.Rename.To)}}
	}
	for _, op := range e.Operations {
		switch {
		case op.Op == edit.Test:
		case op.Op == edit.Remove:
			removed = append(removed, text(op.Path))
		case op.Op == edit.Move && isField(op.From) && isField(op.Path):
			p.Rules = append(p.Rules, rule{From: text(op.From), To: text(op.Path)})
		default:
			p.Computes = p.Computes || p.InPlace || op.From != nil || len(e.Inputs()) > 0
			// An appended item is a change, and the other items are none of the entry's business.
			if !slices.Contains(op.Path, "-") {
				written = append(written, text(op.Path))
			} else if list, last := op.Path.Split(); last == "-" && op.Value != nil {
				p.Appends = append(p.Appends, appended{text(list), op.Value})
			}
			if isField(op.Source) && isField(op.Path) {
				p.Rules = append(p.Rules, rule{From: text(op.Source), To: text(op.Path), Computed: true})
			}
		}
	}
	for _, beside := range e.Beside {
		if relative := beside[len(e.ForEach):]; p.Rules != nil && isField(relative) && !slices.Contains(relative, tree.Every) {
			p.Beside = append(p.Beside, text(relative))
		}
	}
	if p.Writes = written; !p.Computes {
		p.Writes = append(p.Writes, removed...)
	}
	for _, r := range p.Rules {
		// Writes are looked for once the rules are reversed.
		for i, w := range p.Writes {
			if to := r.To.pointer(); !r.Computed && to.Contains(w.pointer()) {
				p.Writes[i] = r.From + text(w.pointer()[len(to):])
			}
		}
	}
	if p.Owned = e.EveryWrite && p.Rules != nil; p.Rules == nil && p.Writes == nil && p.Appends == nil {
		p.Each = ""
	}
	if e.RenameKey != nil {
		each, _ := e.ForEach.Split()
		p.Each, p.RenamesKeys = text(each), true
	}
	return p
}

// WithRenamings returns the part with a rule for each key that its entry has found to rename in an object.
func (p Part) WithRenamings(e *engine.Entry, renamings []engine.Renaming) Part {
	known := map[rule]bool{}
	for _, r := range p.Rules {
		known[r] = true
	}
	for _, n := range renamings {
		if r := (rule{From: pattern(n.From.String()), To: pattern(n.To.String())}); n.To != nil && !known[r] {
			known[r], p.Rules = true, append(p.Rules, r)
			p.Each, p.Owned = pattern(e.ForEach[:len(n.Base)].String()), true
		}
	}
	return p
}

// paths returns where the part can write, with an empty step for each list item.
func (p Part) paths() []tree.Pointer {
	var paths []tree.Pointer
	for _, r := range p.Rules {
		paths = append(paths, p.absolute(r.From), p.absolute(r.To))
	}
	for _, w := range p.Writes {
		paths = append(paths, p.absolute(w))
	}
	for _, c := range p.Changes {
		var names tree.Pointer
		for _, step := range c.At {
			name, _ := step.(string)
			names = append(names, name)
		}
		paths = append(paths, names)
	}
	if p.RenamesKeys {
		paths = append(paths, p.absolute("/"+tree.Every))
	}
	if p.Within != nil {
		paths = append(paths, p.Within.Path.pointer())
	}
	return paths
}

// unknownKeys returns the keys that the entry could have renamed, and of which the part says nothing.
func (p Part) unknownKeys(l *locator) []tree.Pointer {
	if !p.RenamesKeys {
		return nil
	}
	known := map[string]bool{}
	for _, key := range p.Keys {
		known[tree.JSON(key)] = true
	}
	for _, r := range p.Rules {
		known[string(r.From)] = true
	}
	return slices.DeleteFunc(tree.Expand(l.object, p.absolute("/"+tree.Every)), func(at tree.Pointer) bool {
		return engine.IsReserved(at) || known[at[len(at)-1:].String()] || known[tree.JSON(l.address(at))]
	})
}

// withRest returns the part with the values and the keys that the entry has left as they were.
func (p Part) withRest(l *locator) Part {
	for _, at := range p.matches(l) {
		p.Left = append(p.Left, l.guard(at))
	}
	for _, at := range p.unknownKeys(l) {
		p.Keys = append(p.Keys, l.address(at))
	}
	return p
}

// matches returns the values at Writes and Appends, but for those that a change covers.
func (p Part) matches(l *locator) []tree.Pointer {
	covered := map[string]bool{}
	for _, c := range p.Changes {
		if at, ok := l.resolve(c.At); ok && !c.isParent() {
			covered[at.String()] = true
		}
	}
	var found []tree.Pointer
	candidates := p.appendedItems(l)
	for _, w := range p.Writes {
		candidates = append(candidates, tree.Expand(l.object, p.absolute(w))...)
	}
next:
	for _, at := range candidates {
		for i := range at {
			if covered[at[:i+1].String()] {
				continue next
			}
		}
		covered[at.String()], found = true, append(found, at)
	}
	return found
}

// appendedItems returns the items that equal one which the entry appends to their list.
func (p Part) appendedItems(l *locator) []tree.Pointer {
	var found []tree.Pointer
	for _, a := range p.Appends {
		for _, at := range tree.Expand(l.object, p.absolute(a.To).Join(tree.Every)) {
			if s := shape.At(l.root, at); fingerprint(tree.At(l.object, at), s) == fingerprint(a.Item, s) {
				found = append(found, at)
			}
		}
	}
	return found
}

func (l *locator) guard(p tree.Pointer) guard {
	return guard{l.address(p), fingerprint(tree.At(l.object, p), shape.At(l.root, p))}
}

// guardSet returns the guards by their JSON.
func guardSet(guards []guard) map[string]bool {
	set := make(map[string]bool, len(guards))
	for _, g := range guards {
		set[tree.JSON(g)] = true
	}
	return set
}
