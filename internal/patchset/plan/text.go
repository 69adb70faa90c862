package plan

import (
	"fmt"
	"strings"

	"github.com/crlift/crlift/internal/kube/prune"
	"github.com/crlift/crlift/internal/kube/status"
)

const (
	// maxNamed bounds the objects named for one diff or warning. Failures are all named.
	maxNamed = 5
	maxValue = 1000
)

// Text lays the plan out for people.
func (p *Plan) Text() string {
	var out Page
	printf, section := out.Linef, out.Sectionf

	if p.InEffect == "" {
		printf("PatchSet %s %s (none is in effect)", p.Name, p.Version)
	} else {
		printf("PatchSet %s %s (%s is in effect)", p.Name, p.Version, p.InEffect)
	}
	for _, blocker := range p.Blockers {
		section("Blocked: %s", blocker)
	}
	migrated := 0
	for _, diff := range p.Diffs {
		migrated += len(diff.Objects)
		section("Would migrate %s from %s: %s", count(diff.Objects), diff.From, status.List(diff.Objects, maxNamed))
		if len(diff.Entries) > 0 {
			printf("  by %s", strings.Join(diff.Entries, ", "))
		}
		if len(diff.Edits) == 0 {
			printf("  only the stamp changes")
		}
		for _, edit := range diff.Edits {
			for _, line := range edit.Lines() {
				printf("  %s", line)
			}
		}
	}
	for _, m := range p.Managers {
		section("Field manager %s of %s: %s", m.Name, count(m.Objects), status.List(m.Objects, maxNamed))
		printf("  owns %s", strings.Join(m.Fields, ", "))
		printf("  %s", m.NextSync)
	}
	for _, warning := range p.Warnings {
		section("Warning for %s: %s", count(warning.Objects), status.List(warning.Objects, maxNamed))
		printf("  %s", warning.Reason)
	}
	failed := 0
	for _, failure := range p.Failures {
		failed += len(failure.Objects)
		section("Would fail on %s: %s", count(failure.Objects), failure.Reason)
		for _, name := range failure.Objects {
			printf("  %s", name)
		}
	}
	if len(p.Paused) > 0 {
		section("Would skip %s, paused: %s", count(p.Paused), status.List(p.Paused, maxNamed))
	}

	deleted, stuck := p.Leftovers.With(prune.Deleted), append(p.Leftovers.With(prune.Refused), p.Leftovers.With(prune.Failed)...)
	for _, part := range []struct {
		title   string
		changes prune.Changes
	}{{"Would delete, once every object is migrated", deleted}, {"Would keep", p.Leftovers.With(prune.Kept)}, {"Would fail to delete", stuck}} {
		if len(part.changes) > 0 {
			section("%s:", part.title)
		}
		for _, change := range part.changes {
			printf("  %s", change)
		}
	}
	if len(p.Waits) > 0 {
		section("Would wait for:")
	}
	for _, wait := range p.Waits {
		printf("  %s", wait)
	}

	section("Objects: %d to migrate, %d current, %d paused, %d failing. Leftovers: %d to delete, %d failing.",
		migrated, p.Current, len(p.Paused), failed, len(deleted), len(stuck))
	return out.String()
}

// Lines shows the edit as a diff does.
func (e Edit) Lines() (lines []string) {
	if hunks := e.hunks(); hunks != nil {
		lines = []string{"~ " + e.Path + ":"}
		for _, line := range hunks {
			lines = append(lines, "  "+line)
		}
		return lines
	}
	if e.Before != nil {
		lines = append(lines, fmt.Sprintf("- %s: %s", e.Path, shortened(e.Before)))
	}
	if e.After != nil {
		lines = append(lines, fmt.Sprintf("+ %s: %s", e.Path, shortened(e.After)))
	}
	return lines
}

func shortened(value []byte) string {
	if len(value) <= maxValue {
		return string(value)
	}
	return fmt.Sprintf("%s… (%d bytes; -o json has them all)", status.Clip(string(value), maxValue), len(value))
}

func count(objects []string) string { return status.Count(len(objects), "object") }
