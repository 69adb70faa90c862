package patches

import (
	"errors"
	"slices"

	"github.com/crlift/crlift/patches/internal/expr"
)

// Gate is an item of migrateAfter or pruneAfter. It holds when its workload is
// rolled out and available, which the caller finds out, and When is true.
type Gate struct {
	Kind, Namespace, Name string

	when *expr.Program
	to   string
}

// When evaluates the gate's condition on its workload. A field that the
// workload lacks, such as a label that only the new version has, makes it false.
func (g Gate) When(workload map[string]any) (bool, error) {
	if g.when == nil {
		return false, errors.New("the gate does not come from a Set")
	}
	holds, err := g.when.Holds(expr.Input{Object: workload, To: g.to})
	if expr.IsMissingField(err) {
		return false, nil
	}
	return holds, err
}

// MigrateAfter returns the gates that must hold before this version takes effect.
func (s *Set) MigrateAfter() []Gate { return slices.Clone(s.migrateAfter) }

// PruneAfter returns the gates that must hold before leftovers are removed.
func (s *Set) PruneAfter() []Gate { return slices.Clone(s.pruneAfter) }

func (l *loader) compileGates(key string, given []fileGate) []Gate {
	var gates []Gate
	for i, g := range given {
		at := specPlace(key).item(i)
		if l.malformed[at.path.String()] || l.set.version == nil {
			continue
		}
		when := l.program(at.in("when"), l.cel.Condition, expr.Gate, g.When)
		gates = append(gates, Gate{Kind: g.Kind, Namespace: g.Namespace, Name: g.Name, when: when, to: l.set.Version()})
	}
	return gates
}
