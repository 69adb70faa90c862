package convert

import (
	"cmp"
	"math"
	"slices"
	"strconv"

	"github.com/crlift/crlift/internal/data/tree"
)

// An item is the part of a list's delta for one item. Those that came back are
// listed first, in the order in which they did.
type item struct {
	// ID identifies the item on the way back. It is "" for one that did not come back.
	ID string `json:"id,omitempty"`
	// Traits, in a list without keys, let it be found after an edit.
	Traits []byte `json:"traits,omitempty"`
	// At is its index in the original list, or -1 if that did not have it.
	At int `json:"at"`
	// Delta is nil if the item came back as it was.
	Delta *delta `json:"delta,omitempty"`
}

func compareItems(original, back, refs []any, list *node) *delta {
	d, each := &delta{Keys: chooseKeys(refs, list), Create: len(back) == 0}, list.field(tree.Every)
	ids, origins := identify(refs, d.Keys), make([]int, len(back))
	if len(original) == len(back) && d.Keys == nil && !isScalar(original[0]) {
		for i := range origins {
			origins[i] = i
		}
	} else {
		m := matchIDs(identify(original, d.Keys), identify(back, d.Keys))
		m.matchPlaces()
		origins = m.origins
	}
	traits := make([][]byte, len(back))
	if d.Keys == nil {
		traits = ownTraits(refs)
	}
	// Items with keys need no mention unless they changed, or the list did.
	listAll := d.Keys == nil || len(original) != len(back) || !ascending(origins) || slices.Contains(origins, -1)
	cameBack := make([]bool, len(original))
	for i, at := range origins {
		it, was := item{ID: ids[i], Traits: traits[i], At: at}, tree.Absent
		if at >= 0 {
			was, cameBack[at] = original[at], true
		}
		if !equal(was, back[i]) {
			it.Delta = compare(was, back[i], refs[i], each)
		}
		if it.Delta != nil || listAll {
			d.Items = append(d.Items, it)
		}
	}
	for at, was := range original {
		if !cameBack[at] {
			d.Items = append(d.Items, item{At: at, Delta: &delta{Value: []any{was}}})
		}
	}
	return d
}

func (r *restorer) restoreItems(d *delta, current, ref any, each *node) any {
	items, isList := current.([]any)
	if !isList && (!d.Create || !tree.IsAbsent(current)) {
		r.outdated = true
		return current
	}
	refs, _ := ref.([]any)
	if len(refs) != len(items) {
		refs = items
	}
	var known []string
	for _, it := range d.Items {
		if it.ID != "" {
			known = append(known, it.ID)
		}
	}
	// A changed key makes another item.
	ids := identify(refs, d.Keys)
	m := matchIDs(known, ids)
	if d.Keys == nil && !slices.Equal(known, ids) {
		// The next edit must be compared with the list as it is now.
		r.outdated = true
		r.follow(d.Items[:len(known)], m, refs, each)
	}
	origins := m.origins

	type placed struct {
		value any
		at    int
	}
	var kept []placed
	added, found := map[string]bool{}, 0
	for i, value := range items {
		at := math.MaxInt
		if origins[i] < 0 {
			added[ids[i]] = true
		} else {
			it := d.Items[origins[i]]
			if it.ID == ids[i] {
				found++
			}
			if at = it.At; it.Delta != nil {
				value = r.restoreAt(strconv.Itoa(it.At), it.Delta, value, refs[i], each)
			}
		}
		if !tree.IsAbsent(value) {
			kept = append(kept, placed{value, at})
		}
	}
	r.outdated = r.outdated || found < len(known)
	if d.reorders() && ascending(origins) {
		slices.SortStableFunc(kept, func(a, b placed) int { return cmp.Compare(a.at, b.at) })
	}

	restored := make([]any, 0, len(kept))
	for _, it := range d.Items[len(known):] {
		if added[identify(it.Delta.Value, d.Keys)[0]] {
			r.outdated = true
			continue
		}
		for ; len(restored) < it.At && len(kept) > 0; kept = kept[1:] {
			restored = append(restored, kept[0].value)
		}
		restored = append(restored, it.Delta.Value[0])
	}
	for _, rest := range kept {
		restored = append(restored, rest.value)
	}
	return restored
}

// reorders reports whether the items came back in another order.
func (d *delta) reorders() bool {
	var places []int
	for _, it := range d.Items {
		if it.ID != "" {
			places = append(places, it.At)
		}
	}
	return !ascending(places)
}
