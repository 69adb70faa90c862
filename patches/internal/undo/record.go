// Package undo keeps what a rollback needs. The older set knows nothing of the
// entries that it has to take back, so the record says for each what it changed
// and which fields it writes.
package undo

import (
	"errors"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"
	kjson "sigs.k8s.io/json"

	"github.com/crlift/crlift/internal/data/tree"
	"github.com/crlift/crlift/patches/internal/engine"
)

const (
	format   = 2
	maxSteps = 16
)

// Record is the content of the undo annotation.
type Record struct {
	Format int `json:"format"`
	// Steps are the latest migrations, oldest first.
	Steps []Step `json:"steps,omitempty"`
	// Kept are values that are written for a later version than the stamp, and that the next upgrade
	// must spare: edits that a rollback left in place, and defaults of a newer CRD.
	Kept []Edit `json:"kept,omitempty"`
	// Seal ties the record to the write that made it.
	Seal string `json:"seal,omitempty"`
}

// Step is one migration.
type Step struct {
	From string `json:"from"`
	To   string `json:"to"`
	// Applied is the applied annotation that went with From.
	Applied string `json:"applied,omitempty"`
	// TooLarge stands in for parts that did not fit.
	TooLarge bool   `json:"tooLarge,omitempty"`
	Parts    []Part `json:"parts,omitempty"`
}

// Opaque reports whether the step does not say which entry did what.
func (s Step) Opaque() bool { return len(s.Parts) == 1 && s.Parts[0].Entry == "" }

// An Edit is a value that a user wrote after an entry had run.
type Edit struct {
	Entry string `json:"entry"`
	guard
}

// Equal reports whether two edits are the same.
func (e Edit) Equal(other Edit) bool { return tree.JSON(e) == tree.JSON(other) }

// Parse reads an annotation of any released format. An empty one is an empty record.
func Parse(text string) (Record, error) {
	if text == "" {
		return Record{}, nil
	}
	var r Record
	err := kjson.UnmarshalCaseSensitivePreserveInts([]byte(text), &r)
	if err == nil && r.Format == 1 {
		err = r.readFormat1(text)
	}
	switch {
	case r.Format > format:
		return Record{}, fmt.Errorf("its undo record has format %d, which needs a newer crlift", r.Format)
	case err != nil || r.Format < 1 || len(r.Steps)+len(r.Kept) == 0 || !r.wellFormed():
		return Record{}, errors.New("its undo record is damaged")
	}
	return r, nil
}

// readFormat1 turns each step into one part. That format names no entries, and its addresses start at spec.
func (r *Record) readFormat1(text string) error {
	var old struct {
		Steps []struct {
			Moves   []move   `json:"moves"`
			Changes []change `json:"changes"`
		} `json:"steps"`
	}
	err := kjson.UnmarshalCaseSensitivePreserveInts([]byte(text), &old)
	spec := address{"spec"}
	for i, step := range old.Steps {
		for j, m := range step.Moves {
			step.Moves[j].From, step.Moves[j].To = spec.join(m.From...), spec.join(m.To...)
		}
		for j, c := range step.Changes {
			step.Changes[j].At = spec.join(c.At...)
		}
		r.Steps[i].Parts = []Part{{Computes: true, Moves: step.Moves, Changes: step.Changes}}
	}
	return err
}

// wellFormed reports whether every address and pattern names a field. A create can bring any record along.
func (r Record) wellFormed() bool {
	for _, step := range r.Steps {
		if slices.ContainsFunc(step.Parts, func(p Part) bool { return !p.wellFormed(2) }) {
			return false
		}
	}
	return !slices.ContainsFunc(r.Kept, func(e Edit) bool { return len(e.At) == 0 })
}

// String returns the annotation, which is empty if there is nothing to keep.
func (r Record) String() string {
	if len(r.Steps)+len(r.Kept) == 0 {
		return ""
	}
	r.Format = format
	return tree.JSON(r)
}

// Sealed returns the record with the seal of a write, which is any JSON that identifies it.
func (r Record) Sealed(write any) Record {
	r.Seal = ""
	r.Seal = digest([]any{r.String(), write})
	return r
}

// Append returns the record with one more step. Steps that lead elsewhere are of no more use.
func (r Record) Append(step Step) Record {
	if n := len(r.Steps); n > 0 && r.Steps[n-1].To != step.From {
		r.Steps = nil
	}
	r.Steps = slices.Concat(r.Steps[max(len(r.Steps)-maxSteps+1, 0):], []Step{step})
	return r
}

// End returns the version that the record leads to, or "".
func (r Record) End() string {
	if len(r.Steps) == 0 {
		return ""
	}
	return r.Steps[len(r.Steps)-1].To
}

// Has reports whether all that p has done to the object is in the record already.
func (r Record) Has(p Part) bool {
	known := sets.New[string]()
	for _, step := range r.Steps {
		for _, part := range step.Parts {
			known.Insert(part.effects()...)
		}
	}
	return known.HasAll(p.effects()...)
}

// PartsOf returns what is recorded of an entry, oldest first.
func (r Record) PartsOf(e *engine.Entry) []Part {
	var parts []Part
	for _, step := range r.Steps {
		for _, part := range step.Parts {
			if part.Is(e) {
				parts = append(parts, part)
			}
		}
	}
	return parts
}

// Retired returns patterns for the fields that the recorded entries take out of every write.
func (r Record) Retired() []tree.Pointer {
	var patterns []tree.Pointer
	for _, step := range r.Steps {
		for _, part := range step.Parts {
			for _, rule := range part.Rules {
				if part.Owned {
					patterns = append(patterns, part.absolute(rule.From))
				}
			}
		}
	}
	return patterns
}

// Paths returns where a rollback can write.
func (r Record) Paths() []tree.Pointer {
	var paths []tree.Pointer
	for _, step := range r.Steps {
		for _, part := range step.Parts {
			paths = append(paths, part.paths()...)
		}
	}
	return paths
}

// Revise returns the record with other parts for entries, and those of the parts that it has no place for.
func (r Record) Revise(entries []*engine.Entry, parts []Part) (_ Record, unplaced []Part) {
	r.Steps = slices.Clone(r.Steps)
	for i := range r.Steps {
		r.Steps[i].Parts = slices.Clone(r.Steps[i].Parts)
	}
	for n, part := range parts {
		placed := false
		for i := range r.Steps {
			switch j := slices.IndexFunc(r.Steps[i].Parts, func(p Part) bool { return p.Is(entries[n]) }); {
			case j >= 0 && placed:
				r.Steps[i].Parts = slices.Delete(r.Steps[i].Parts, j, j+1)
			case j >= 0:
				r.Steps[i].Parts[j], placed = part, true
			}
		}
		if !placed {
			unplaced = append(unplaced, part)
		}
	}
	return r, unplaced
}

// Fit returns as much of the record as fits in limit bytes. The copies of moved
// values give way first, then older steps. It reports false if the last step does too.
func (r Record) Fit(limit int) (Record, bool) {
	fits := func() bool { return len(r.String()) <= limit }
	if fits() {
		return r, len(r.Steps) == 0 || !r.Steps[len(r.Steps)-1].TooLarge
	} else if len(r.Steps) == 0 {
		return Record{}, true
	}
	last := r.Steps[len(r.Steps)-1]
	r.Steps = slices.Clone(r.Steps)
	for i, step := range r.Steps {
		r.Steps[i].Parts = slices.Clone(step.Parts)
		for j, part := range step.Parts {
			if part.Entry != "" && part.Moves != nil {
				r.Steps[i].Parts[j].Moves, r.Steps[i].Parts[j].Unsaved = nil, true
			}
		}
	}
	for ; len(r.Steps) > 0; r.Steps = r.Steps[1:] {
		if fits() {
			return r, true
		}
	}
	if r.Steps, r.Kept = []Step{{From: last.From, To: last.To, TooLarge: true}}, nil; !fits() {
		r.Steps = nil
	}
	return r, false
}
