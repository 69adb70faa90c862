package yamledit

import (
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// reviseBlock returns the text of en from its open to the end of its block.
func (e *editor) reviseBlock(en *entry, want any, path string) string {
	first := en.entries[0]
	margin := spaces(e.column(first.begin))
	slots := e.plan(en.node, want, path)
	dropped := e.dropped(en.node, slots, want, path)
	if last := len(en.entries) - 1; e.endsUnterminated(en.node) && len(slots) > last && slots[last].place == last {
		// A line after it would add a line break to the value, so it stays last.
		slots = append(append(slots[:last:last], slots[last+1:]...), slots[last])
	}

	var lines strings.Builder
	for _, s := range slots {
		lines.WriteString(e.leftBehind(&dropped, s.place))
		if s.own == nil {
			lines.WriteString(e.newBlockEntry(s, margin))
			continue
		}
		comments, text := e.commented(margin, func() string { return e.renamed(s) + e.revise(s.own, s.want, s.path) })
		lines.WriteString(e.above(s.own) + comments + "\n" + margin + text)
	}
	lines.WriteString(e.leftBehind(&dropped, len(en.entries)))

	head := e.cut(en.open, first.lead)
	switch {
	case len(slots) == 0:
		return " " + e.inline(want, path, layout{}) + e.comment(en) + lines.String()
	case first.lead == first.begin || en.open == first.begin:
		// The block starts on the line of its dash, or is the document.
		if en.open == first.begin {
			return strings.TrimPrefix(strings.TrimPrefix(lines.String(), e.above(first)), "\n"+margin)
		}
		return head + strings.TrimPrefix(lines.String(), "\n"+margin)
	}
	return head + lines.String()
}

// endsUnterminated reports whether a map ends the text inside a block scalar.
func (e *editor) endsUnterminated(n *node) bool {
	if n.kind != yaml.MappingNode || n.end < len(e.source) {
		return false
	}
	for n.block() {
		n = n.entries[len(n.entries)-1].node
	}
	return n.blockScalar()
}

// newBlockEntry returns the lines of a slot that has no entry of its own.
func (e *editor) newBlockEntry(s slot, margin string) string {
	comments, text := e.commented(margin, func() string {
		indicator, origin := "-", s.origin
		if !s.item {
			indicator = e.keyLike(origin, s.key) + ":"
		}
		if origin == nil {
			return indicator + e.newBlockValue(s, margin, "")
		}
		e.carry(origin)
		switch {
		case origin.parent.flow() && (!origin.collection() || len(origin.entries) > 0 && size(s.want) > 0):
			return indicator + " " + e.relocated(s, margin) + e.comment(origin)
		case origin.parent.flow(), origin.block() && s.item != (origin.parent.kind == yaml.SequenceNode):
			e.loose = append(e.loose, e.stranded(origin.node)...)
			return indicator + e.newBlockValue(s, margin, e.comment(origin))
		}
		return indicator + reindent(e.revise(origin, s.want, s.path), spaces(e.column(origin.begin)), margin)
	})
	return comments + "\n" + margin + text
}

// newBlockValue returns what follows the colon or dash of an entry at margin.
func (e *editor) newBlockValue(s slot, margin, comment string) string {
	if size(s.want) == 0 {
		return " " + e.inline(s.want, s.path, layout{block: true}) + comment
	}
	switch {
	case s.item:
		margin += "  "
	case isList(s.want):
		margin += e.listIndent
	default:
		margin += e.indent
	}
	var lines strings.Builder
	for _, child := range e.plan(&node{}, s.want, s.path) {
		lines.WriteString(e.newBlockEntry(child, margin))
	}
	if s.item && comment == "" {
		return " " + strings.TrimPrefix(lines.String(), "\n"+margin)
	}
	return comment + lines.String()
}

// replace returns the text of en from its open to end, with a whole new value.
func (e *editor) replace(en *entry, want any, path string, end int) string {
	if text, ok := e.reviseBlockScalar(en, want); ok {
		return text
	}
	inFlow := en.parent.flow()
	if !inFlow && (size(want) > 0 || en.block() || en.blockScalar()) {
		comment := e.comment(en)
		if e.carried[en] && size(want) > 0 && e.firstOrigin(path, want) == en && e.origin(path) != en {
			comment = "" // the value has moved down into its own replacement
		}
		s := slot{item: en.parent.kind == yaml.SequenceNode, path: path, want: want}
		return e.newBlockValue(s, spaces(e.column(en.begin)), comment)
	}
	gap := e.cut(en.open, en.start)
	if en.tagged || en.start == en.end {
		gap = " "
	}
	in := layout{block: true}
	if inFlow {
		in = e.layoutOf(en.parent)
	}
	if text, ok := want.(string); ok && en.quoted() {
		return gap + quote(text, e.at(en.start)) + e.cut(en.end, end)
	}
	return gap + e.inline(want, path, in) + e.cut(en.end, end)
}

// reviseBlockScalar keeps a block scalar one, if a literal block can hold the new text.
func (e *editor) reviseBlockScalar(en *entry, want any) (string, bool) {
	old, _ := en.value.(string)
	text, _ := want.(string)
	oldBody, body := strings.TrimRight(old, "\n"), strings.TrimRight(text, "\n")
	oldBreaks, breaks := len(old)-len(oldBody), len(text)-len(body)
	fits := func(s string) bool {
		return strings.TrimSpace(s[strings.LastIndexByte(s, '\n')+1:]) != "" && printable(strings.NewReplacer("\n", "", "\t", "").Replace(s))
	}
	if !en.blockScalar() || !fits(oldBody) || !fits(body) || breaks != oldBreaks && (breaks > 1 || en.end == len(e.source)) {
		return "", false
	}
	lineEnd := e.lineEnd(en.start)
	indicators := lineEnd - len(strings.TrimLeft(e.cut(en.start, lineEnd), "|>+-123456789"))
	header := e.cut(en.start+1, indicators)
	if breaks != oldBreaks {
		header = strings.Trim(header, "+-") + strings.Repeat("-", 1-breaks)
	}
	// The first line with content stands in by the block's margin, and by the blanks that the value has there.
	first := lineEnd + len(e.cut(lineEnd, en.end)) - len(strings.TrimLeft(e.cut(lineEnd, en.end), " \n"))
	margin := e.column(first) - source(old).column(len(old)-len(strings.TrimLeft(old, " \n")))
	if start := strings.TrimLeft(body, "\n")[0]; (start == ' ' || start == '\t') && strings.Trim(header, "+-") == "" {
		header += strconv.Itoa(margin - e.column(en.begin))
	}
	if margin < 1 || len(header) > 2 {
		return "", false
	}
	lines := reindent("\n"+body, "", spaces(margin)) + strings.Repeat("\n", max(breaks-1, 0))
	return e.cut(en.open, en.start) + "|" + header + e.cut(indicators, lineEnd) + lines, true
}
