package admit

import (
	"slices"
	"strings"

	"github.com/crlift/crlift/internal/data/tree"
	"github.com/crlift/crlift/internal/data/versions"
	"github.com/crlift/crlift/patches/internal/engine"
)

// currentStamp lists every entry whose range contains the set's own version.
func (s *Set) currentStamp() stamp {
	var ids []string
	for _, e := range s.Entries {
		if e.Versions.Contains(s.Version) {
			ids = append(ids, e.ID())
		}
	}
	return stamp{version: s.Version, applied: strings.Join(slices.Compact(ids), ",")}
}

// end returns the version that an entry leads to.
func (s *Set) end(e *engine.Entry) versions.Version {
	s.findEnds.Do(func() {
		for _, e := range s.Entries {
			end := e.Versions.End()
			if end == nil || end.GreaterThan(s.Version) {
				end = s.Version
			}
			s.ends = append(s.ends, end)
		}
	})
	return s.ends[e.Index]
}

// A progress says where a stamp stands among the entries.
type progress struct {
	set     *Set
	version versions.Version
	applied map[string]bool
}

func (s *Set) progress(st stamp) progress {
	p := progress{s, st.version, map[string]bool{}}
	for id := range strings.SplitSeq(st.applied, ",") {
		p.applied[strings.TrimSpace(id)] = true
	}
	return p
}

// reached reports whether the content is written for the entry's version or a later one.
// An entry that got its name later is still known by its hash.
func (p progress) reached(e *engine.Entry) bool {
	return !p.version.LessThan(p.set.Version) || p.applied[e.ID()] || p.applied[e.Hash] || !p.version.LessThan(p.set.end(e))
}

// owes reports whether the entry has yet to act on the content.
func (p progress) owes(e *engine.Entry) bool {
	return !p.reached(e) && (e.EveryWrite || e.Versions.Contains(p.version))
}

func (s *Set) entries(chosen func(*engine.Entry) bool) []*engine.Entry {
	return slices.DeleteFunc(slices.Clone(s.Entries), func(e *engine.Entry) bool { return !chosen(e) })
}

// between returns the entries that take content from one stamp to a higher one.
func (s *Set) between(low, high stamp) []*engine.Entry {
	from, to := s.progress(low), s.progress(high)
	return s.entries(func(e *engine.Entry) bool { return from.owes(e) && to.reached(e) })
}

// retired returns the fields that an entry takes out of every write.
func retired(e *engine.Entry) []tree.Pointer {
	var patterns []tree.Pointer
	for _, u := range e.Retired() {
		// Other items remain where one is taken out of a list or a map.
		if _, last := u.Path.Split(); e.EveryWrite && last != tree.Every && !tree.IsIndex(last) {
			patterns = append(patterns, u.Path)
		}
	}
	return patterns
}

// retiredIn is retired, but asks the object about an entry that finds its keys there.
func (s *Set) retiredIn(object map[string]any, e *engine.Entry, at versions.Version) []tree.Pointer {
	if !e.FindsKeys() {
		return retired(e)
	}
	var places []tree.Pointer
	for _, n := range s.NewRun(object, at.String()).Renamings(e) {
		places = append(places, n.Vacated(object))
	}
	return places
}

// hasRetired reports whether object sets a field that the entry retires, and that passes a test.
func (s *Set) hasRetired(object map[string]any, e *engine.Entry, at versions.Version, chosen func(tree.Pointer) bool) bool {
	return slices.ContainsFunc(expand(object, s.retiredIn(object, e, at)), func(p tree.Pointer) bool { return chosen == nil || chosen(p) })
}

// An alias is a retired field, and the entries that take its value to where it belongs now.
type alias struct {
	entry   *engine.Entry
	sources []tree.Pointer
	chain   []*engine.Entry
}

// sourcesOf returns the fields that e retires, or the parents of them that later entries move, and those entries.
// An entry that retires nothing has a source only where a later one retires what it writes.
func (s *Set) sourcesOf(object map[string]any, e *engine.Entry, at progress) (sources []tree.Pointer, movers []*engine.Entry) {
	sources = s.retiredIn(object, e, at.version)
	inner := slices.Clone(sources)
	for _, u := range e.Uses {
		if len(sources) == 0 && !e.FindsKeys() && u.Role.Writes() {
			inner = append(inner, u.Path)
		}
	}
	for _, later := range s.Entries[e.Index+1:] {
		if !at.reached(later) {
			continue
		}
		for _, outer := range s.retiredIn(object, later, at.version) {
			within := func(p tree.Pointer) bool {
				return outer.Covers(p) && slices.EqualFunc(outer, p[:len(outer)], func(wide, step string) bool { return wide == step || wide == tree.Every })
			}
			// A pattern may have other matches too.
			partly := func(p tree.Pointer) bool {
				return outer.Covers(p) && slices.ContainsFunc(tree.Expand(object, p), outer.Covers)
			}
			if slices.ContainsFunc(inner, within) || slices.ContainsFunc(inner, partly) {
				sources, inner, movers = append(slices.DeleteFunc(sources, within), outer), append(inner, outer), append(movers, later)
			}
		}
	}
	return sources, movers
}

// aliasOf follows the fields that e retires through the entries that are reached.
// Their values count as written for the last version that had them.
func (s *Set) aliasOf(object map[string]any, e *engine.Entry, at progress) alias {
	sources, movers := s.sourcesOf(object, e, at)
	a := alias{entry: e, sources: sources}
	tracked := slices.Clone(a.sources)
	for _, other := range s.Entries {
		later := other.Index > e.Index
		follows := func(u engine.Use) bool {
			// An entry that acts on a parent of the source acts on more than this value.
			onParent := slices.ContainsFunc(a.sources, func(source tree.Pointer) bool { return len(u.Path) < len(source) && u.Path.Covers(source) })
			return !onParent && (later || u.Role != engine.RoleWrite) && slices.ContainsFunc(tracked, u.Path.Overlaps)
		}
		if other != e && !slices.Contains(movers, other) && (!s.comesAfter(other, e, at) || !slices.ContainsFunc(other.Uses, follows)) {
			continue
		}
		a.chain = append(a.chain, other)
		for _, u := range other.Uses {
			if u.Role != engine.RoleLoop && s.Scope.Allows(u.Path) {
				tracked = append(tracked, u.Path)
			}
		}
	}
	return a
}

// comesAfter reports whether a value in a field that e retires has yet to pass other, on its way to a stamp.
func (s *Set) comesAfter(other, e *engine.Entry, at progress) bool {
	return at.reached(other) && (other.EveryWrite && other.Index > e.Index || !s.end(other).LessThan(s.end(e)))
}

// consumed returns the fields whose values the chain makes part of its result.
func (a alias) consumed() []tree.Pointer {
	var patterns []tree.Pointer
	for _, e := range a.chain {
		if e.Renames() {
			continue
		}
		patterns = append(patterns, retired(e)...)
		for _, op := range e.Operations {
			if op.InPlace && e.EveryWrite {
				patterns = append(patterns, e.Absolute(op.Path))
			}
		}
	}
	return patterns
}

func expand(object map[string]any, patterns []tree.Pointer) []tree.Pointer {
	var found []tree.Pointer
	for _, pattern := range patterns {
		found = append(found, tree.Expand(object, pattern)...)
	}
	return found
}
