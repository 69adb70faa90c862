package fields

import (
	"cmp"
	"slices"

	"github.com/crlift/crlift/internal/data/shape"
	"github.com/crlift/crlift/internal/data/tree"
)

// A path leads to one value.
type path []step

type step struct {
	item
	// inAtomic is set if the value lies directly in one that has a single owner.
	inAtomic bool
}

func locate(value any, s shape.Schema, p tree.Pointer) path {
	steps := make(path, len(p))
	for i, name := range p {
		steps[i] = step{itemOf(value, s, name), kindOf(value, s) != scalar && isAtomic(value, s)}
		value, s = steps[i].value, steps[i].schema
	}
	return steps
}

// holding returns the set that has inner at the end of the path.
func (p path) holding(inner *Set) *Set {
	for _, st := range slices.Backward(p) {
		inner = &Set{children: map[string]*Set{st.key: inner}}
	}
	return inner
}

// ownable cuts the path where it enters an atomic value.
func (p path) ownable() (_ path, inside bool) {
	if i := slices.IndexFunc(p, func(st step) bool { return st.inAtomic }); i >= 0 {
		return p[:i], true
	}
	return p, false
}

// InAtomic reports whether p leads into a value that has one owner as a whole.
func InAtomic(value any, s shape.Schema, p tree.Pointer) bool {
	_, inside := locate(value, s, p).ownable()
	return inside
}

// Moves are the values that have another path after an edit: those that moved
// to another field, and list items whose identity changed.
type Moves []move

type move struct {
	from, to path
	// owned is set if ownership follows, and joins if the value went into an atomic one that was there before.
	owned, joins bool
}

// A Trace links the pointers that one value has before and after an edit.
type Trace struct {
	From, To tree.Pointer
	// Moved is set if the value came from another field, and Owned if ownership follows it.
	Moved, Owned bool
}

// MovesOf returns the moves among traces.
func MovesOf(before, after map[string]any, s shape.Schema, traces []Trace) Moves {
	var moves Moves
	for _, t := range traces {
		from, to := locate(before, s, t.From), locate(after, s, t.To)
		source, destination := from[len(from)-1], to[len(to)-1]
		if !tree.IsAbsent(source.value) && !tree.IsAbsent(destination.value) && (t.Moved || source.key != destination.key) {
			holder, inside := to.ownable()
			moves = append(moves, move{from, to, t.Owned, inside && !tree.IsAbsent(tree.At(before, t.To[:len(holder)]))})
		}
	}
	slices.SortStableFunc(moves, func(a, b move) int { return cmp.Compare(len(b.from), len(a.from)) })
	return moves
}

// Parents returns the maps and lists that hold the destinations, and have not moved themselves.
func (moves Moves) Parents() *Set {
	moved := moves.Destinations()
	return moves.union(func(to path) *Set {
		if parent := to[:len(to)-1]; !moved.find(parent, true).isMember() {
			return parent.holding(&Set{})
		}
		return nil
	})
}

// Destinations returns the moved values.
func (moves Moves) Destinations() *Set {
	return moves.union(func(to path) *Set { return to.holding(All) })
}

// Sources returns the values that have moved to a member of s.
func (moves Moves) Sources(s *Set) *Set {
	var sets []*Set
	for _, m := range moves {
		if s.find(m.to, true).isMember() {
			sets = append(sets, m.from.holding(All))
		}
	}
	return Union(sets...)
}

func (moves Moves) union(of func(to path) *Set) *Set {
	sets := make([]*Set, len(moves))
	for i, m := range moves {
		sets[i] = of(m.to)
	}
	return Union(sets...)
}

// Image returns where the values at s have gone.
func (moves Moves) Image(s *Set) *Set { return moves.follow(s, false) }

// Transfer returns what a manager that owned s owns after the moves.
func (moves Moves) Transfer(s *Set) *Set { return moves.follow(s, true) }

func (moves Moves) follow(s *Set, ownership bool) *Set {
	if s == nil || len(moves) == 0 {
		return s
	}
	rest, arrived := s.clone(), []*Set(nil)
	// One source can have several destinations, so it is cut only after the moves of its depth.
	var taken []path
	for i, m := range moves {
		from, to, stays := m.from, m.to, false
		if ownership {
			from, stays = from.ownable()
			to, _ = to.ownable()
		}
		if found := rest.find(from, !ownership); found != nil && (m.owned || !ownership) {
			if !stays {
				taken = append(taken, from)
			}
			// To own an atomic value that holds more than what was moved is to delete the rest at the next apply.
			if last := to[len(to)-1]; !ownership || !m.joins {
				arrived = append(arrived, to.holding(found.fit(last.value, last.schema, ownership)))
			}
		}
		if i+1 == len(moves) || len(moves[i+1].from) != len(m.from) {
			for _, p := range taken {
				rest.cut(p)
			}
			taken = nil
		}
	}
	return Union(append(arrived, rest.orNil())...)
}

func (s *Set) clone() *Set {
	c := &Set{member: s.member}
	for key, child := range s.children {
		c.put(key, child.clone())
	}
	return c
}

// find returns the node at p. With covering, a member on the way stands for it.
func (s *Set) find(p path, covering bool) *Set {
	for _, st := range p {
		if covering && s.isMember() {
			return All
		}
		s = s.child(st.key)
	}
	return s
}

// cut removes the node at p from a clone, and the parents that it leaves empty.
func (s *Set) cut(p path) {
	child := s.child(p[0].key)
	if child != nil && len(p) > 1 {
		if child.cut(p[1:]); child.orNil() != nil {
			return
		}
	}
	delete(s.children, p[0].key)
}

// fit returns a copy of s with as much detail as a value of another type can name.
func (s *Set) fit(value any, schema shape.Schema, ownership bool) *Set {
	k := kindOf(value, schema)
	if k == scalar || ownership && isAtomic(value, schema) {
		return All
	}
	prefix := itemOf(value, schema, "0").key[0]
	fitted, all := &Set{member: s.member}, itemsOf(value, schema)
	for key, child := range s.children {
		if key[0] != prefix {
			return All
		} else if i, ok := all.index[key]; ok {
			fitted.put(key, child.fit(all.order[i].value, all.order[i].schema, ownership))
		} else {
			fitted.put(key, child.clone())
		}
	}
	return fitted
}
