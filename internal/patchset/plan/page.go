package plan

import (
	"fmt"
	"strings"
)

// A Page collects the text of a plan.
type Page struct{ strings.Builder }

// Linef adds exactly one line, since what users stored must not start another.
func (p *Page) Linef(format string, args ...any) {
	p.WriteString(strings.ReplaceAll(fmt.Sprintf(format, args...), "\n", " ") + "\n")
}

// Sectionf adds a line after an empty one.
func (p *Page) Sectionf(format string, args ...any) {
	p.WriteString("\n")
	p.Linef(format, args...)
}
