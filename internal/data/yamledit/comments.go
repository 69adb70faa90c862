package yamledit

import (
	"slices"
	"strings"
)

// above returns the whole lines between an entry and the one before it.
func (e *editor) above(en *entry) string {
	lead := e.cut(en.lead, en.begin)
	return lead[:max(strings.LastIndexByte(lead, '\n'), 0)]
}

// heading splits the lines above an entry into its own comment, which touches
// it, and what comes before that.
func (e *editor) heading(en *entry) (before string, comment []string) {
	before = e.above(en)
	for {
		i := strings.LastIndexByte(before, '\n')
		line := strings.TrimLeft(before[i+1:], " \t")
		if i < 0 || !strings.HasPrefix(line, "#") {
			slices.Reverse(comment)
			return before, comment
		}
		before, comment = before[:i], append(comment, line)
	}
}

// leftBehind takes the dropped entries up to index from the front of the list
// and returns the lines above them. Those stay: they may speak of more than one entry.
func (e *editor) leftBehind(dropped *[]*entry, index int) string {
	var lines strings.Builder
	for ; len(*dropped) > 0 && (*dropped)[0].index <= index; *dropped = (*dropped)[1:] {
		en := (*dropped)[0]
		text := e.above(en)
		if e.carried[en] {
			text, _ = e.heading(en)
		} else if e.moved[en] || e.emptied(en.node) {
			// Its content lives on elsewhere, so its comments still have a subject.
			for _, comment := range append(e.beside(en), e.stranded(en.node)...) {
				text += "\n" + e.margin(en.begin) + comment
			}
		}
		lines.WriteString(text)
	}
	return lines.String()
}

// stranded returns the comments of the moved entries in n, whose text is dropped, that no other place has taken.
func (e *editor) stranded(n *node) (comments []string) {
	for _, en := range n.entries {
		before, own := e.heading(en)
		if e.moved[en] {
			for line := range strings.Lines(before) {
				if line = strings.TrimSpace(line); strings.HasPrefix(line, "#") {
					comments = append(comments, line)
				}
			}
		}
		if e.carried[en] {
			continue
		} else if e.moved[en] {
			comments = slices.Concat(comments, own, e.beside(en))
		}
		comments = append(comments, e.stranded(en.node)...)
	}
	return comments
}

// beside returns the comment beside an entry as a line of its own, if there is one.
func (e *editor) beside(en *entry) []string {
	if comment := strings.TrimLeft(e.comment(en), " \t"); comment != "" {
		return []string{comment}
	}
	return nil
}

// emptied reports whether a move took something out of n.
func (e *editor) emptied(n *node) bool {
	return slices.ContainsFunc(n.entries, func(en *entry) bool { return e.carried[en] || e.emptied(en.node) })
}

// comment returns the comment beside an entry: after its value or, if that is
// a block, on its first line.
func (e *editor) comment(en *entry) string {
	switch {
	case en.block():
		return trailingComment(e.cut(en.head, en.start))
	case en.blockScalar():
		return trailingComment(e.cut(en.start, en.end))
	}
	return trailingComment(e.cut(en.end, en.stop))
}

// carry marks an entry as moved and sets the comment above it loose.
func (e *editor) carry(en *entry) {
	e.carried[en] = true
	_, comment := e.heading(en)
	e.loose = append(e.loose, comment...)
}

// drain returns the loose comments as lines.
func (e *editor) drain(margin string) string {
	var lines strings.Builder
	for _, comment := range e.loose {
		lines.WriteString("\n" + margin + comment)
	}
	e.loose = nil
	return lines.String()
}

// commented calls write, and returns its text and the comments that came loose in it.
func (e *editor) commented(margin string, write func() string) (comments, text string) {
	outer := e.loose
	e.loose = nil
	text = write()
	comments = e.drain(margin)
	e.loose = outer
	return comments, text
}
