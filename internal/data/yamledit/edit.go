package yamledit

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/crlift/crlift/internal/data/tree"
)

// An editor writes one document again, reusing its text wherever the value
// stays. Most of its methods return text that starts at the end of a line, so
// each new line begins with "\n" and none ends with one.
type editor struct {
	source
	trail
	habits

	carried map[*entry]bool // entries whose comments leave with them
	moved   map[*entry]bool // entries that a move takes away, even if to no place that is wanted
	loose   []string        // comments that wait for the start of a line
	err     error
}

// edit returns text, which reads as old, changed so that it should read as want.
func edit(text string, old, want any, moves []Move) (string, error) {
	root, err := parse(text, old)
	if err != nil {
		return "", err
	}
	if size(old) == 0 || size(want) == 0 || isMap(old) != isMap(want) {
		return "", &Error{Line: 1, Reason: "the document is neither an object nor a list"}
	}
	e := &editor{source: source(text), trail: newTrail(moves), carried: map[*entry]bool{}, moved: map[*entry]bool{}}
	e.habits = habitsOf(e.source, root)
	document := &entry{node: root, parent: &node{}, begin: root.start, open: root.start, stop: root.end}
	if len(moves) > 0 {
		e.visited[""] = root
		for _, move := range moves {
			e.moved[e.origin(move.To)] = true
		}
		// Text can move backwards, so a first pass finds out what leaves.
		e.revise(document, want, "")
		e.loose, e.err = nil, nil
	}
	body := e.revise(document, want, "")
	end := e.lineEnd(root.end)
	return text[:root.start] + body + text[root.end:end] + e.drain("") + text[end:], e.err
}

// revise returns the text of en from its open to the end of its value or, in a
// block, to its stop.
func (e *editor) revise(en *entry, want any, path string) string {
	end := en.stop
	if en.parent.flow() {
		end = en.end
	}
	if tree.Equal(en.value, want) {
		return e.cut(en.open, end)
	}
	e.visited[path] = en.node
	if en.shared || en.kind == yaml.AliasNode && size(en.value) > 0 && size(want) > 0 {
		e.refuse(en.node, path)
	}
	alike := en.kind == yaml.MappingNode && isMap(want) || en.kind == yaml.SequenceNode && isList(want)
	switch {
	case !alike || len(en.entries) == 0:
		for _, child := range en.entries {
			e.release(child.node, child.path(path))
		}
		e.loose = append(e.loose, e.stranded(en.node)...)
		return e.replace(en, want, path, end)
	case en.flow():
		return e.cut(en.open, en.start) + e.reviseFlow(en.node, want, path) + e.cut(en.end, end)
	default:
		return e.reviseBlock(en, want, path) + e.cut(en.end, end)
	}
}

// renamed returns the text of a slot's own entry up to its open.
func (e *editor) renamed(s slot) string {
	if s.item || s.key == s.own.key {
		return e.cut(s.own.begin, s.own.open)
	}
	return e.keyLike(s.own, s.key) + e.colonOf(s.own)
}

func (e *editor) colonOf(en *entry) string {
	if colon := e.cut(en.keyEnd, en.open); !strings.Contains(colon, "\n") {
		return colon
	}
	return ":"
}

// dropped returns the entries of n that no slot keeps, having checked that
// nothing else depends on them.
func (e *editor) dropped(n *node, slots []slot, want any, path string) []*entry {
	entries := slices.Clone(n.entries)
	for _, s := range slots {
		if s.own != nil {
			entries[s.own.index] = nil
		}
	}
	entries = slices.DeleteFunc(entries, func(en *entry) bool { return en == nil })
	for _, en := range entries {
		if !e.carried[en] {
			e.release(en.node, en.path(path))
		}
	}
	had, _ := n.value.(map[string]any)
	fields, _ := want.(map[string]any)
	if merge := slices.IndexFunc(n.entries, func(en *entry) bool { return en.merge }); merge >= 0 {
		for _, key := range slices.Sorted(maps.Keys(had)) {
			if _, wanted := fields[key]; !wanted && n.fields[key] == nil {
				e.refuse(n.entries[merge].node, fieldPath(path, key))
			}
		}
	}
	return entries
}

// release checks that n can go.
func (e *editor) release(n *node, path string) {
	if n.shared {
		e.refuse(n, path)
	}
	for _, en := range n.entries {
		if !e.carried[en] {
			e.release(en.node, en.path(path))
		}
	}
}

func (e *editor) refuse(n *node, path string) {
	if e.err != nil {
		return
	}
	anchor := "a shared anchor"
	if n.anchor != "" {
		anchor = "the shared anchor &" + n.anchor
	}
	e.err = &Error{
		Line:   e.line(n.head),
		Reason: fmt.Sprintf("the edit of %s would change %s; write the value out in place of each alias, then try again", path, anchor),
	}
}
