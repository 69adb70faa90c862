package engine

import (
	"fmt"
	"slices"

	celconfig "k8s.io/apiserver/pkg/apis/cel"

	"github.com/crlift/crlift/internal/data/shape"
	"github.com/crlift/crlift/internal/data/tree"
	"github.com/crlift/crlift/patches/internal/expr"
)

// A match is a place where an entry acts. Its CEL has run before anything changes.
type match struct {
	base tree.Pointer
	// values has an item for each operation. An error counts only if no test skips its operation.
	values    []computed
	renamings []Renaming
}

type computed struct {
	value any
	err   error
}

// verdicts are the results of when, by match. The rows of a table share them, since one row may change what when reads.
type verdicts struct {
	last *Entry
	at   map[string]bool
}

func (r *Run) match(e *Entry) ([]match, *EntryError) {
	top := r
	if r.host != nil {
		top = r.host
	}
	in := expr.Input{Object: top.Doc.Root, ObjectSchema: top.set.Root, From: top.From, To: top.set.Version.String(), Spent: &top.celCost}
	in.SelfSchema = shape.At(r.set.Root, e.ForEach)
	if last := r.verdicts.last; last == nil || last.When != e.When || last.Index >= e.Index {
		r.verdicts.at = nil
	}
	r.verdicts.last = e
	var matches []match
	for _, base := range r.bases(e) {
		if top.celCost > celconfig.RuntimeCELCostBudget {
			return nil, &EntryError{e, e.At, fmt.Errorf("CEL exceeds the cost limit of %d for one object", celconfig.RuntimeCELCostBudget)}
		}
		in.Self, _ = r.Doc.Get(base)
		in.Keys = r.keys(e.ForEach, base)
		if ok, err := r.when(e, base, in); err != nil {
			return nil, &EntryError{e, e.At.In("when"), fmt.Errorf("when%s: %w", atMatch(base), err)}
		} else if !ok {
			continue
		}
		renamings, err := renamingsAt(e, base, in)
		if err != nil {
			return nil, &EntryError{e, e.At.In("renameKey"), fmt.Errorf("renameKey%s: %w", atMatch(base), err)}
		}
		matches = append(matches, match{base, compute(e.Operations, in), renamings})
	}
	return matches, checkKeysSettle(e, matches)
}

// bases returns the matches of the entry's forEach, less those where a plain rename has nothing to move.
func (r *Run) bases(e *Entry) []tree.Pointer {
	switch {
	case e.ForEach == nil:
		return []tree.Pointer{nil}
	case e.Rename == nil || e.When != nil || e.FindsKeys() || slices.Contains(e.Rename.From, tree.Every):
		return r.expand(e.ForEach)
	}
	bases := r.expand(e.Absolute(e.Rename.From))
	for i, source := range bases {
		bases[i] = source[:len(e.ForEach)]
	}
	return bases
}

// expand returns the matches of a pattern that entries may write.
func (r *Run) expand(pattern tree.Pointer) []tree.Pointer {
	return slices.DeleteFunc(tree.Expand(r.Doc.Root, pattern), func(p tree.Pointer) bool { return r.host == nil && IsReserved(p) })
}

// keys returns what each * of a pattern stands for at p.
func (r *Run) keys(pattern, p tree.Pointer) []any {
	keys := slices.Clip(r.hostKeys)
	for i, step := range pattern {
		if step != tree.Every {
			continue
		}
		if _, inList := tree.At(r.Doc.Root, p[:i]).([]any); inList {
			index, _ := tree.Index(p[i])
			keys = append(keys, int64(index))
		} else {
			keys = append(keys, p[i])
		}
	}
	return keys
}

func (r *Run) when(e *Entry, base tree.Pointer, in expr.Input) (bool, error) {
	if e.When == nil {
		return true, nil
	} else if e.Row == "" {
		return e.When.Eval(in)
	} else if ok, known := r.verdicts.at[base.String()]; known {
		return ok, nil
	}
	ok, err := e.When.Eval(in)
	if r.verdicts.at == nil {
		r.verdicts.at = map[string]bool{}
	}
	if err == nil {
		r.verdicts.at[base.String()] = ok
	}
	return ok, err
}

func compute(operations []Operation, in expr.Input) []computed {
	var values []computed
	for i, op := range operations {
		if op.ValueFrom == nil {
			continue
		}
		if values == nil {
			values = make([]computed, len(operations))
		}
		value, err := op.ValueFrom.Value(in)
		// The result may be a part of the object, which is about to change.
		values[i] = computed{tree.Copy(value), err}
	}
	return values
}

func atMatch(base tree.Pointer) string {
	if base == nil {
		return ""
	}
	return " at " + base.String()
}
