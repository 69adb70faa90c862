package model

import (
	"slices"
	"testing"
)

// Each of these shrunk histories has once broken a law.
func TestShrunkHistories(t *testing.T) {
	// by writes for v; n is the value of the setting's first key, and 0 leaves the setting out.
	type by struct {
		client *client
		stamp  stamping
		v      version
		n      int
	}
	to := func(v version) event { return event{set: v} }
	late := func(v version) event { return event{set: v, accident: lateSweep} }
	held := func(v version) event { return event{set: v, suspended: true} }
	changes := map[string][]version{"retries": {candidate, candidate}, "hosts": {second, last}, "workers": {candidate, last}}
	for _, c := range []struct {
		name, setting string
		// story holds events and writes. The second version makes the setting's changes, unless changes names others.
		story []any
	}{
		{"a stamp in another spelling on an object that is ahead", "size",
			[]any{to(last), by{gitOps, handStamp, last, 1}, to(second), step{client: gitOps, unchanged: true}}},
		{"an old stamp while the rollback of an object without a record is held", "size",
			[]any{to(second), by{gitOps, noStamp, second, 1}, held(first), by{replacer, ownStamp, first, 1}}},
		{"a removal while the rollback is held", "timeout",
			[]any{by{gitOps, ownStamp, first, 1}, to(second), held(first), by{replacer, ownStamp, first, 0}}},
		{"a new owner while the rollback is held", "size",
			[]any{by{gitOps, ownStamp, first, 1}, to(second), held(first), by{secondApplier, ownStamp, first, 1}}},
		{"another webhook's default during a rollback", "tier",
			[]any{by{gitOps, noStamp, first, 1}, to(second), to(first)}},
		{"another webhook's stored default and an old stamp", "tier",
			[]any{by{gitOps, ownStamp, first, 1}, to(second), by{mergePatcher, noStamp, second, 0}, by{gitOps, ownStamp, first, 3}}},
		{"kubectl drops a renamed set whose items have changed", "regions",
			[]any{by{kubectlApply, ownStamp, first, 1}, to(second), by{kubectlApply, ownStamp, second, 0}}},
		{"a patch with an old stamp replaces a renamed list", "ports",
			[]any{step{client: gitOps, values: map[*setting]values{nil: {"b": 1}}}, to(second), by{mergePatcher, ownStamp, first, 1}}},
		{"an apply raises the stamp and drops a field with a default", "depth",
			[]any{by{gitOps, noStamp, first, 7}, late(second), by{gitOps, ownStamp, second, 0}}},
		{"a write raises the stamp and sets a retired field", "size",
			[]any{to(second), by{kubectlApply, noStamp, second, 1}, late(last), by{typedUpdater, handStamp, first, 5}}},
		{"an apply raises the stamp and shares an item of a set", "zones",
			[]any{to(second), by{gitOps, ownStamp, first, 1}, late(last), by{secondApplier, ownStamp, last, 1}}},
		{"an apply with an old stamp meets another applier while the rollback is due", "size",
			[]any{by{gitOps, noStamp, first, 1}, to(second), late(first), step{client: secondApplier, values: map[*setting]values{nil: {"": 2}}}}},
		{"an apply with an old stamp drops an item that has no old form", "zones",
			[]any{to(second), by{gitOps, ownStamp, second, 1}, step{client: gitOps, values: map[*setting]values{nil: {"b": 1}}}}},
		{"a first stamp on an object that is being deleted", "size",
			[]any{by{gitOps, noStamp, first, 1}, step{chore: terminate}, to(second), by{mergePatcher, ownStamp, second, 2}}},
		{"an old manifest replaces a value that cannot go back", "replicas",
			[]any{by{gitOps, ownStamp, first, 2}, to(second), by{scaler, noStamp, second, 1}, to(first), by{gitOps, ownStamp, first, 2}}},
		{"a converted item is removed, and written again after a rollback", "zones",
			[]any{by{gitOps, ownStamp, first, 1}, to(second), step{client: mergePatcher, values: map[*setting]values{nil: {"b": 1}}},
				to(first), by{gitOps, ownStamp, first, 1}, to(second)}},
		{"a patch with an old stamp by the manager that once wrote the applied entries", "retries",
			[]any{by{gitOps, noStamp, first, 0}, late(candidate), by{mergePatcher, ownStamp, candidate, 0}, by{mergePatcher, ownStamp, first, 7}}},
		{"an old stamp gives a record to an object that was created with the appended item", "sinks",
			[]any{to(second), by{gitOps, noStamp, second, 1}, by{secondApplier, ownStamp, first, 0}, to(first), to(second)}},
		{"kubectl drops a retired field and raises its manifest to a stamp that is still old", "size",
			[]any{by{kubectlApply, ownStamp, first, 1}, to(last), by{kubectlApply, ownStamp, second, 0}}},
		{"a list is removed, and written anew after a rollback", "sinks",
			[]any{by{gitOps, ownStamp, first, 1}, to(second), by{gitOps, ownStamp, second, 0}, to(first), by{gitOps, ownStamp, first, 3}, to(second)}},
		{"a list is first written with the appended item", "sinks",
			[]any{by{gitOps, ownStamp, first, 0}, to(second), by{gitOps, ownStamp, second, 1}, to(first), to(second)}},
		{"an apply sends a retired field in an atomic list of the stored length", "hosts",
			[]any{to(second), by{gitOps, ownStamp, second, 1}, by{secondApplier, handStamp, first, 7}}},
		{"a manifest with a field that its stamp had retired, in a list that is renamed later", "hosts",
			[]any{to(second), by{gitOps, handStamp, first, 1}, to(last), step{client: gitOps, unchanged: true}}},
		{"the same manifest is applied by kubectl", "hosts",
			[]any{to(second), by{kubectlApply, handStamp, first, 1}, to(last), step{client: kubectlApply, unchanged: true}}},
		{"kubectl drops a converted field by its new name, and lowers the stamp", "wait",
			[]any{by{gitOps, ownStamp, first, 2}, to(second), by{kubectlApply, ownStamp, second, 7}, by{kubectlApply, ownStamp, first, 0}}},
		{"kubectl drops a list in whose items a field is retired", "hosts",
			[]any{to(last), by{kubectlApply, ownStamp, first, 1}, by{kubectlApply, ownStamp, second, 0}}},
		{"a second applier sends the same atomic list in the old form, twice", "paths",
			[]any{to(second), by{gitOps, noStamp, second, 1}, step{client: secondApplier, stamp: noStamp, force: true, twice: true, values: map[*setting]values{nil: {"": 1}}}}},
		{"an update repeats an atomic list with a retired field while the rollback is due", "hosts",
			[]any{to(last), by{gitOps, ownStamp, last, 5}, late(second), by{typedUpdater, handStamp, first, 5}}},
		{"kubectl raises the stamp and drops a field that another webhook defaults", "tier",
			[]any{by{kubectlApply, ownStamp, first, 7}, late(last), by{kubectlApply, ownStamp, last, 0}}},
		{"kubectl drops a field by a name between that of its stamp and the stored one", "workers",
			[]any{to(candidate), by{kubectlApply, noStamp, candidate, 1}, to(last), by{kubectlApply, ownStamp, first, 0}}},
		{"an old manifest drops a field that was moved once, and edited by another", "budget",
			[]any{by{gitOps, ownStamp, first, 3}, to(second), by{mergePatcher, noStamp, second, 1}, by{gitOps, ownStamp, first, 0}}},
		{"the same after a rollback", "budget",
			[]any{by{gitOps, ownStamp, first, 3}, to(second), by{mergePatcher, noStamp, second, 1}, to(first), by{gitOps, ownStamp, first, 0}}},
		{"the same while the rollback is due", "budget",
			[]any{by{gitOps, ownStamp, first, 3}, to(second), by{mergePatcher, noStamp, second, 1}, late(first), by{gitOps, ownStamp, first, 0}}},
		{"kubectl drops a field that has moved once, there and back", "budget",
			[]any{to(second), by{kubectlApply, ownStamp, second, 3}, by{gitOps, ownStamp, first, 3}, by{gitOps, ownStamp, first, 0},
				to(first), to(second), by{kubectlApply, ownStamp, second, 0}}},
		{"an apply drops a field that another webhook defaults while the rollback is due", "tier",
			[]any{by{gitOps, ownStamp, first, 1}, to(candidate), late(first), by{gitOps, ownStamp, first, 0}}},
	} {
		t.Run(c.name, func(t *testing.T) {
			known := catalogue[slices.IndexFunc(catalogue, func(s setting) bool { return s.name == c.setting })]
			at, ok := changes[c.setting]
			if !ok {
				at = slices.Repeat([]version{second}, len(known.changes))
			}
			s := known.changedAt(at)
			h, l := history{operator: operator{group: "example.com", wideRanges: true, settings: []*setting{s}}}, life{nil}
			for _, item := range c.story {
				switch item := item.(type) {
				case event:
					h.events, l = append(h.events, item), append(l, nil)
				case step:
					item.values = map[*setting]values{s: item.values[nil]}
					l[len(l)-1] = append(l[len(l)-1], item)
				case by:
					l[len(l)-1] = append(l[len(l)-1], step{client: item.client, stamp: item.stamp, version: item.v, force: true,
						values: map[*setting]values{s: {s.shape.keys()[0]: item.n}}})
				}
			}
			h.objects = []life{l}
			for _, h.operator.defaultsLast = range []bool{false, true} {
				if err := h.run(newTwin(&h.operator), &tally{}); err != nil {
					t.Error(err)
				}
			}
		})
	}
}
