package preflight

import (
	"cmp"
	"strings"

	"github.com/crlift/crlift/internal/kube/prune"
	"github.com/crlift/crlift/internal/kube/status"
	"github.com/crlift/crlift/internal/patchset/plan"
	"github.com/crlift/crlift/internal/release"
)

// maxEdits bounds the edits shown for one object, other than removals.
const maxEdits = 20

// Text lays the report out for people.
func (r *Report) Text() string {
	var out plan.Page
	printf, section := out.Linef, out.Sectionf

	printf("Release %s %s (%s is installed)", r.Release, r.Version, cmp.Or(r.Installed, "no version"))
	counts := map[Action]int{}
	for _, s := range r.Steps {
		section("Phase %s, step %s%s", s.Phase, s.Name, after(s.Note))
		before := counts[Unchanged]
		for _, change := range s.Changes {
			if counts[change.Action]++; change.Action == Unchanged {
				continue
			}
			printf("  %s %s%s", strings.ToLower(string(change.Action)), release.Describe(change.Object), after(change.Note))
			more := 0
			for i, edit := range change.Edits {
				if i >= maxEdits && !isRemoval(edit) {
					more++
					continue
				}
				for _, line := range edit.Lines() {
					printf("    %s", line)
				}
			}
			if more > 0 {
				printf("    and %d more; -o json has them all", more)
			}
		}
		if unchanged := counts[Unchanged] - before; unchanged > 0 {
			printf("  %s unchanged", status.Count(unchanged, "object"))
		}
	}
	for _, migration := range r.Migrations {
		out.WriteString("\n" + migration.Text())
	}
	if len(r.Leftovers) > 0 {
		section("After the last phase")
	}
	for _, change := range r.Leftovers {
		action := Keep
		if change.Action == prune.Deleted {
			action = Delete
		}
		counts[action]++
		printf("  %s %s", strings.ToLower(string(action)), change)
	}
	list := func(title string, findings []Finding) {
		for _, f := range findings {
			section("%s: %s", title, f.headline())
			for _, name := range f.Objects {
				printf("  %s", name)
			}
		}
	}
	list("Warning", r.Warnings)
	list("Blocker", r.Blockers)
	section("Objects: %d to create, %d to change, %d to delete, %d unchanged. %s, %s.", counts[Create], counts[Update]+counts[Recreate],
		counts[Delete], counts[Unchanged], status.Count(len(r.Blockers), "blocker"), status.Count(len(r.Warnings), "warning"))
	return out.String()
}

func after(note string) string {
	if note == "" {
		return ""
	}
	return ": " + note
}
