package plan

import (
	"errors"
	"path"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/crlift/crlift/internal/api/v1alpha1"
	"github.com/crlift/crlift/internal/data/tree"
	"github.com/crlift/crlift/internal/data/versions"
	"github.com/crlift/crlift/internal/patchset/catalog"
	"github.com/crlift/crlift/internal/release/bridge"
	"github.com/crlift/crlift/patches"
	"github.com/crlift/crlift/schemas"
	"github.com/crlift/crlift/webhook"
)

// collector admits objects as the webhook would, and groups those with the same result.
type collector struct {
	plan  *Plan
	hook  webhook.Hook
	final *schemas.Version

	// The indices of the plan's groups, by what their objects have in common.
	diffs, managers, failures, warnings map[string]int
}

func newCollector(p *Plan, s *setting, history v1alpha1.InEffect) *collector {
	return &collector{
		plan: p, final: s.final, diffs: map[string]int{}, managers: map[string]int{}, failures: map[string]int{}, warnings: map[string]int{},
		hook: catalog.NewHook(s.set, &history, s.hold),
	}
}

func (t *collector) add(obj *unstructured.Unstructured) {
	if obj.GetDeletionTimestamp() != nil {
		return
	}
	p, name := t.plan, path.Join(obj.GetNamespace(), obj.GetName())
	p.Total++

	// The server prunes and defaults on read, so a new CRD acts before any entry does.
	read, lost := bridge.Prune(t.hook.Set.Schema(), obj.Object)
	for _, pointer := range lost {
		remark(&p.Warnings, t.warnings, name, "the new CRD lacks "+pointer+", so its value is lost")
	}
	result := patches.Result{Object: read}
	current := t.hook.Set.Current(obj)
	if !current {
		result = t.hook.Set.Admit(t.hook.Write(read, read))
	}
	switch {
	case errors.Is(result.Err, patches.ErrPaused):
		p.Paused = append(p.Paused, name)
		return
	case result.Err != nil:
		remark(&p.Failures, t.failures, name, result.Err.Error())
		return
	}
	migrated := result.Object
	if t.final != nil {
		// A Release installs the final CRD only if every object fits it.
		switch harm := bridge.Judge(migrated, t.hook.Set.Schema(), t.final); {
		case harm == nil:
		case harm.InStatus:
			p.Statuses = append(p.Statuses, *harm)
			remark(&p.Warnings, t.warnings, name, "until the operator rewrites the status, the final CRD "+harm.Why)
		case len(harm.Erased) > 0:
			why := "the final CRD would erase " + strings.Join(harm.Erased, ", ") + ", which no entry moves or removes"
			remark(&p.Failures, t.failures, name, strings.Join(append([]string{why}, harm.Refused...), "; it refuses "))
			return
		default:
			remark(&p.Failures, t.failures, name, "the final CRD "+harm.Why)
			return
		}
		result.Object, _ = bridge.Prune(t.final, migrated)
	}
	if current {
		p.Current++
		return
	}
	for _, warning := range result.Warnings {
		remark(&p.Warnings, t.warnings, name, warning)
	}
	if len(result.Entries) > 0 && versions.Lower(result.From, p.Version) {
		for _, m := range managers(t.hook.Set, read, migrated) {
			t.manager(name, m)
		}
	}
	t.diff(name, Diff{
		From:    result.From,
		Entries: append([]string{}, result.Entries...),
		Edits:   objectEdits(obj.Object, result.Object),
	})
}

func (t *collector) diff(name string, diff Diff) {
	key := tree.JSON(diff)
	i, seen := t.diffs[key]
	if !seen {
		i = len(t.plan.Diffs)
		t.diffs[key], t.plan.Diffs = i, append(t.plan.Diffs, diff)
	}
	t.plan.Diffs[i].Objects = append(t.plan.Diffs[i].Objects, name)
}

func (t *collector) manager(name string, m Manager) {
	key := tree.JSON(m)
	i, seen := t.managers[key]
	if !seen {
		i = len(t.plan.Managers)
		t.managers[key], t.plan.Managers = i, append(t.plan.Managers, m)
	}
	// A manager has one entry for each API version and subresource that it writes.
	if group := &t.plan.Managers[i]; len(group.Objects) == 0 || group.Objects[len(group.Objects)-1] != name {
		group.Objects = append(group.Objects, name)
	}
}

func remark(remarks *[]Remark, index map[string]int, name, reason string) {
	i, seen := index[reason]
	if !seen {
		i = len(*remarks)
		index[reason], *remarks = i, append(*remarks, Remark{Reason: reason})
	}
	(*remarks)[i].Objects = append((*remarks)[i].Objects, name)
}

// finish puts the most common diffs first.
func (t *collector) finish() {
	slices.SortStableFunc(t.plan.Diffs, func(a, b Diff) int { return len(b.Objects) - len(a.Objects) })
	if t.final != nil && t.hook.Set.CheckDroppedFields(t.final) != nil {
		t.plan.Waits = append(t.plan.Waits, "droppedFields: install the final CRD only once the set is Migrated, as a Release does")
	}
}
