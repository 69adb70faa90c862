package convert

import (
	"bytes"
	"crypto/sha256"
	"slices"

	"github.com/crlift/crlift/internal/data/tree"
	"github.com/crlift/crlift/patches/internal/undo"
)

// chooseKeys returns the first of a list's keys that tell all of items apart.
func chooseKeys(items []any, list *node) []string {
	candidates := [][]string{undo.IdentityKeys(nil)}
	if list.isList() {
		candidates = list.keys
	}
	for _, keys := range candidates {
		ids := identify(items, keys)
		slices.Sort(ids)
		if !slices.Contains(ids, "") && len(slices.Compact(ids)) == len(items) {
			return keys
		}
	}
	return nil
}

// identify returns the ID of each item: the values of its keys, "" if it lacks one,
// or its digest if keys is nil.
func identify(items []any, keys []string) []string {
	ids := make([]string, len(items))
	for i, item := range items {
		if keys == nil {
			ids[i] = undo.Digest(item)
		}
		for j, key := range keys {
			value := tree.Field(item, key)
			if !isScalar(value) {
				ids[i] = ""
				break
			}
			if j > 0 {
				ids[i] += ","
			}
			ids[i] += spell(value)
		}
	}
	return ids
}

// A trait is the digest of one field of an item, with its value. An item without
// keys is known after an edit by the traits that no other item of its list had.
type trait [traitSize]byte

const (
	traitSize = 6
	maxTraits = 8
)

// traitsOf has a trait for each field, at any depth, that is no object. A scalar has none.
func traitsOf(item any) (traits []trait) {
	var collect func(value any, p tree.Pointer)
	collect = func(value any, p tree.Pointer) {
		fields, isObject := value.(map[string]any)
		if !isObject && len(p) > 0 {
			sum := sha256.Sum256([]byte(p.String() + "=" + tree.JSON(value)))
			traits = append(traits, trait(sum[:]))
		}
		for name, field := range fields {
			collect(field, append(p, name))
		}
	}
	collect(item, nil)
	return traits
}

// ownTraits returns for each item, joined, some of the traits that it alone has.
func ownTraits(items []any) [][]byte {
	all, holders := make([][]trait, len(items)), map[trait]int{}
	for i, item := range items {
		all[i] = traitsOf(item)
		for _, t := range all[i] {
			holders[t]++
		}
	}
	own := make([][]byte, len(items))
	for i, traits := range all {
		slices.SortFunc(traits, func(a, b trait) int { return bytes.Compare(a[:], b[:]) })
		for _, t := range traits {
			if holders[t] == 1 && len(own[i]) < maxTraits*traitSize {
				own[i] = append(own[i], t[:]...)
			}
		}
	}
	return own
}

// A matching pairs the items that a list has now with those that it had.
type matching struct {
	// origins has, for each item, its earlier index or -1.
	origins []int
	// taken is set for each earlier item that has been found.
	taken []bool
}

func (m matching) pair(now, was int) { m.origins[now], m.taken[was] = was, true }

// matchIDs pairs the items of the same ID. Where several have one, those that kept their distance
// from the start or the end of the list come first.
func matchIDs(was, now []string) matching {
	m := matching{slices.Repeat([]int{-1}, len(now)), make([]bool, len(was))}
	for _, shift := range []int{0, len(was) - len(now)} {
		for i, id := range now {
			if j := i + shift; m.origins[i] < 0 && 0 <= j && j < len(was) && !m.taken[j] && was[j] == id {
				m.pair(i, j)
			}
		}
	}
	places := map[string][]int{}
	for j, id := range was {
		if !m.taken[j] {
			places[id] = append(places[id], j)
		}
	}
	for i, id := range now {
		if m.origins[i] < 0 && len(places[id]) > 0 {
			m.pair(i, places[id][0])
			places[id] = places[id][1:]
		}
	}
	return m
}

// matchTraits pairs an item with the earlier one of which it keeps half the traits or more, if
// each is more like the other than any third. It reports which earlier items have left any trace.
func (m matching) matchTraits(was []item, now []any) (traced []bool) {
	traced = make([]bool, len(was))
	holder := map[trait]int{}
	for j, it := range was {
		for t := range slices.Chunk(it.Traits, traitSize) {
			if !m.taken[j] {
				holder[trait(t)] = j
			}
		}
	}
	forNow, forWas := make([]favourite, len(now)), make([]favourite, len(was))
	for i, value := range now {
		if m.origins[i] >= 0 || len(holder) == 0 {
			continue
		}
		shared := map[int]int{}
		for _, t := range traitsOf(value) {
			if j, ok := holder[t]; ok {
				shared[j]++
			}
		}
		for j, count := range shared {
			traced[j] = true
			forNow[i].consider(j, count)
			forWas[j].consider(i, count)
		}
	}
	for i, best := range forNow {
		if j := best.index; best.sole && forWas[j].sole && forWas[j].index == i && 2*best.score*traitSize >= len(was[j].Traits) {
			m.pair(i, j)
		}
	}
	return traced
}

// A favourite is the candidate with the highest score. sole is unset if there is none, or a tie.
type favourite struct {
	index, score int
	sole         bool
}

func (f *favourite) consider(index, score int) {
	if score >= f.score {
		*f = favourite{index, score, score > f.score}
	}
}

// matchPlaces pairs the remaining runs of equal length that lie between the same neighbours.
func (m matching) matchPlaces() {
	for start := 0; start < len(m.origins); start++ {
		first, end := 0, start
		if start > 0 {
			first = m.origins[start-1] + 1
		}
		for end < len(m.origins) && m.origins[end] < 0 {
			end++
		}
		last := len(m.taken)
		if end < len(m.origins) {
			last = m.origins[end]
		}
		if last-first == end-start && !slices.Contains(m.taken[first:last], true) {
			for i := start; i < end; i++ {
				m.pair(i, first+i-start)
			}
		}
		start = end
	}
}

// ascending reports whether the indexes are in order, those of -1 aside.
func ascending(indexes []int) bool {
	last := -1
	for _, index := range indexes {
		if index >= 0 && index < last {
			return false
		}
		last = max(last, index)
	}
	return true
}
