package convert

import (
	"strconv"

	"github.com/crlift/crlift/internal/data/tree"
)

// moves returns where the rules take the values of object. Rules act at once, so each
// value goes by way of a place that no object has. One without a counterpart in converted stays there.
func (d *direction) moves(object, converted map[string]any) []Move {
	var out, in []Move
	add := func(from, to tree.Pointer) {
		between := tree.Pointer{"", d.to.name, strconv.Itoa(len(out))}.String()
		if out = append(out, Move{from.String(), between}); to != nil {
			in = append(in, Move{between, to.String()})
		}
	}
	for _, r := range d.rules {
		for _, source := range tree.Expand(object, r.source) {
			var keys []string
			for i, step := range r.source {
				if step == tree.Every {
					keys = append(keys, source[i])
				}
			}
			dest := substitute(r.dest, keys)
			inside := func(from, to tree.Pointer) {
				if to != nil {
					to = dest.Join(to...)
				}
				add(source.Join(from...), to)
			}
			if add(source, dest); r.KeyedBy != "" {
				r.keyedMoves(tree.At(object, source), inside)
			} else if r.transform != nil {
				computedMoves(tree.At(object, source), tree.At(converted, dest), inside)
			}
		}
	}
	return append(out, in...)
}

// keyedMoves reports where a rule with keyedBy takes the values inside a list or a map.
func (r *rule) keyedMoves(source any, add func(from, to tree.Pointer)) {
	destKeys, _ := r.destKeys(source)
	for was, now := range destKeys {
		from, to := tree.Pointer{spell(was)}, tree.Pointer{spell(now)}
		switch _, fromList := was.(int); {
		case r.ValueField == "":
			for _, name := range tree.Keys(tree.At(source, from)) {
				add(from.Join(name), to.Join(name))
			}
		case fromList:
			add(from.Join(r.ValueField), to)
		}
		if _, toList := now.(int); toList {
			add(from, to.Join(r.KeyedBy))
		}
	}
}

// computedMoves guesses where a rule has taken each entry inside source: to the one entry of
// result that has its name or its text. For the others, to is nil.
func computedMoves(source, result any, add func(from, to tree.Pointer)) {
	names, texts := map[string][]tree.Pointer{}, map[string][]tree.Pointer{}
	eachEntry(result, nil, func(p tree.Pointer, value any, isItem bool) {
		if text, ok := value.(string); ok {
			texts[text] = append(texts[text], p)
		}
		if _, name := p.Split(); !isItem {
			names[name] = append(names[name], p)
		}
	})
	used := map[string]bool{}
	eachEntry(source, nil, func(p tree.Pointer, value any, isItem bool) {
		var candidates [][]tree.Pointer
		if _, name := p.Split(); !isItem {
			candidates = append(candidates, names[name], texts[name])
		}
		if text, ok := value.(string); ok {
			candidates = append(candidates, texts[text], names[text])
		} else if isItem {
			// An item may have become the field that it names.
			for _, name := range tree.Keys(value) {
				if text, ok := tree.Field(value, name).(string); ok {
					candidates = append(candidates, names[text])
				}
			}
		}
		for _, places := range candidates {
			if len(places) == 1 && !used[places[0].String()] {
				used[places[0].String()] = true
				add(p, places[0])
				return
			}
		}
		add(p, nil)
	})
}

// eachEntry visits the fields and items in value at any depth, parents first.
func eachEntry(value any, at tree.Pointer, visit func(p tree.Pointer, value any, isItem bool)) {
	items, isList := value.([]any)
	steps := tree.Keys(value)
	for i := range items {
		steps = append(steps, strconv.Itoa(i))
	}
	for _, step := range steps {
		p, inner := at.Join(step), tree.Field(value, step)
		visit(p, inner, isList)
		eachEntry(inner, p, visit)
	}
}
