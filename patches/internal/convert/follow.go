package convert

import (
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/crlift/crlift/internal/data/tree"
)

// A stray is a preserved value whose item, in a list without keys, may not have been followed.
type stray struct {
	version string
	// item is where that version had it, and field leads from there to the value.
	item, field tree.Pointer
	// replaced is set if the item differs from each new one in all of several fields, so it is taken to be gone.
	replaced bool
}

func (s stray) String() string {
	return fmt.Sprintf("the item %s of %s has %s, which this version cannot hold", s.item, s.version, s.field.String()[1:])
}

// follow finds the known items of a list without keys among those that it has now: by their
// content, else by their traits, else by their place. It notes where that leaves a doubt.
func (r *restorer) follow(known []item, m matching, now []any, each *node) {
	traced := m.matchTraits(known, now)
	m.matchPlaces()
	twins := map[string][]int{}
	for j, it := range known {
		twins[it.ID] = append(twins[it.ID], j)
	}
	hasNew := slices.Contains(m.origins, -1)
	for j, it := range known {
		same := twins[it.ID]
		if same[0] != j || !slices.ContainsFunc(same, func(k int) bool { return !m.taken[k] }) {
			continue
		}
		// Of items that look alike here and differ there, nothing says which one was removed.
		mixed := slices.ContainsFunc(same, func(k int) bool { return m.taken[k] }) &&
			slices.ContainsFunc(same, func(k int) bool { return tree.JSON(known[k].Delta) != tree.JSON(it.Delta) })
		if !mixed && !hasNew {
			continue
		}
		for _, k := range same {
			if field := known[k].Delta.firstValue(nil, each); len(field) > 0 {
				replaced := !traced[k] && len(it.Traits) > traitSize
				r.strays = append(r.strays, stray{r.version, r.at.Join(strconv.Itoa(known[k].At)), field, replaced})
				break
			}
		}
	}
}

// firstValue returns the path of a value in d that is more than a default, or nil.
func (d *delta) firstValue(p tree.Pointer, n *node) tree.Pointer {
	if d == nil {
		return nil
	} else if len(d.Value) > 0 && !isHarmless(d.Value[0], tree.Absent, n) {
		return p
	}
	for _, name := range slices.Sorted(maps.Keys(d.Fields)) {
		if found := d.Fields[name].firstValue(p.Join(name), n.field(name)); found != nil {
			return found
		}
	}
	for _, it := range d.Items {
		if found := it.Delta.firstValue(p.Join(strconv.Itoa(it.At)), n.field(tree.Every)); found != nil {
			return found
		}
	}
	return nil
}

// judgeStrays denies a write after which a preserved value has no certain item. earlier are the strays
// of the stored object, which a write left while nothing guarded it.
func judgeStrays(strays, earlier []stray) (warnings []string, deny error) {
	slices.SortFunc(strays, func(a, b stray) int { return slices.Compare(a.item, b.item) })
	for _, s := range strays {
		switch {
		case slices.ContainsFunc(earlier, func(old stray) bool { return old.String() == s.String() }):
			warnings = append(warnings, fmt.Sprintf("%s; an earlier write left no sign of which item that is now, so check it in %s", s, s.version))
		case s.replaced:
			warnings = append(warnings, fmt.Sprintf("%s; no item resembles it any more, so that value is removed with it", s))
		case s.item[0] == "status":
			// A controller could not act on a denial, and would never report again.
			warnings = append(warnings, fmt.Sprintf("%s; this write does not show which item that is now, so check it in %s", s, s.version))
		default:
			return nil, fmt.Errorf("%s; the list has no keys, and this write does not show what becomes of that item. "+
				"Edit items in one write and add, remove or move them in another, or write the object as %s", s, s.version)
		}
	}
	return warnings, nil
}
