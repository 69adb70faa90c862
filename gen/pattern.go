package gen

import (
	"regexp/syntax"
	"strings"
	"unicode/utf8"
)

// matches spells strings for a regular expression, one of them at least shortest long if it can.
func matches(pattern string, shortest int) []string {
	parsed, err := syntax.Parse(pattern, syntax.Perl)
	if err != nil || pattern == "" {
		return nil
	}
	var found []string
	for _, spare := range []int{0, 1, shortest - utf8.RuneCountInString(spell(parsed, 0))} {
		found = append(found, spell(parsed, spare))
	}
	return found
}

// spell takes the first way through re, and repeats parts until about spare extra characters are written.
func spell(re *syntax.Regexp, spare int) string {
	var out strings.Builder
	var write func(re *syntax.Regexp)
	repeat := func(re *syntax.Regexp, least, most int) {
		for range least {
			write(re)
		}
		for n := least; spare > 0 && n != most; n++ {
			before, allowed := out.Len(), spare
			spare = 0
			write(re)
			spare = allowed - max(out.Len()-before, 1)
		}
	}
	write = func(re *syntax.Regexp) {
		switch re.Op {
		case syntax.OpLiteral:
			out.WriteString(string(re.Rune))
		case syntax.OpCharClass:
			out.WriteRune(plainest(re.Rune))
		case syntax.OpAnyChar, syntax.OpAnyCharNotNL:
			out.WriteByte('a')
		case syntax.OpCapture, syntax.OpAlternate:
			write(re.Sub[0])
		case syntax.OpConcat:
			for _, part := range re.Sub {
				write(part)
			}
		case syntax.OpStar:
			repeat(re.Sub[0], 0, -1)
		case syntax.OpPlus:
			repeat(re.Sub[0], 1, -1)
		case syntax.OpQuest:
			repeat(re.Sub[0], 0, 1)
		case syntax.OpRepeat:
			repeat(re.Sub[0], re.Min, re.Max)
		}
	}
	write(re)
	return out.String()
}

// plainest picks a readable member of a character class, given as pairs of bounds.
func plainest(bounds []rune) rune {
	for _, r := range "a1A0-_. " {
		for i := 0; i < len(bounds); i += 2 {
			if bounds[i] <= r && r <= bounds[i+1] {
				return r
			}
		}
	}
	if len(bounds) == 0 {
		return 'a'
	}
	return bounds[0]
}
