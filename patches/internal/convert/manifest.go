package convert

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/crlift/crlift/internal/data/tree"
	manifests "github.com/crlift/crlift/patches/internal/delta"
	"github.com/crlift/crlift/patches/internal/engine"
)

// A Manifest is a user's document in another version. It has no annotation.
type Manifest struct {
	Content map[string]any
	// Moves, made in their order, take each value from its old place to its new one.
	Moves    []Move
	Warnings []string
}

// A Move has two JSON pointers.
type Move struct{ From, To string }

// Manifest returns the smallest document in a version that means what written does. It spells
// out a default only where the versions disagree on it, and fails on a value that would be lost.
func (c *Converter) Manifest(written map[string]any, version string) (Manifest, error) {
	bare, err := c.Convert(written, version)
	if err != nil {
		return Manifest{}, err
	}
	from, _ := c.VersionOf(written)
	if from == version {
		return Manifest{Content: written}, nil
	}
	defaulted := tree.CopyObject(written)
	c.versions[from].Default(defaulted)
	full := c.convert(defaulted, from, version)
	m := Manifest{Warnings: full.Warnings}
	if rec, _ := recordOf(written); rec.Incomplete {
		return m, fmt.Errorf("it lacks values that did not fit in the annotation %s; export it as %s", Annotation, c.CRD.StorageVersion())
	}
	if len(full.Failures) > 0 {
		return m, joinFailures(full.Failures)
	}
	var lost []string
	for _, value := range full.Preserved {
		isWritten := slices.ContainsFunc(bare.Preserved, func(p Preserved) bool { return p.Version == value.Version && p.Path.Overlaps(value.Path) })
		if text, _ := value.Value.(string); value.Harmless && isWritten && strings.Contains(text, "#") {
			m.Warnings = append(m.Warnings, fmt.Sprintf("%s is no longer a string; any comments in it are not kept", value.Path))
		}
		// Where rules join two fields, a value arrives although the way back gives it the other's name.
		dest, placed := c.Path(value.Path, value.Version, version)
		arrived := placed && !slices.Equal(dest, value.Path) && equal(tree.At(full.Object, dest), value.Value)
		if isWritten && !value.Harmless && !arrived {
			lost = append(lost, fmt.Sprintf("%s (%s)", value.Path, tree.Brief(value.Value)))
		}
	}
	if len(lost) > 0 {
		return m, fmt.Errorf("%s cannot hold %s; change or remove it, or keep it in the annotation %s with --full", version, strings.Join(lost, ", "), Annotation)
	}
	// A document that is invalid by itself, such as a kustomize patch, cannot be held to the schema.
	if faults := c.validate(full.Object, nil, version); len(faults) > 0 && len(c.validate(written, nil, from)) == 0 {
		return m, fmt.Errorf("as %s, %w", version, engine.InvalidError(faults))
	}

	route, skeleton := c.routes[[2]string{from, version}], WithoutAnnotation(bare.Object)
	want := tree.CopyObject(WithoutAnnotation(full.Object))
	c.versions[version].Default(want)
	m.Content = manifests.Manifest(skeleton, want, c.versions[version].Structural()).(map[string]any)
	dropEmpty(m.Content, skeleton, route[len(route)-1].to.root)
	for _, d := range route {
		converted := d.apply(written, false).object
		m.Moves, written = append(m.Moves, d.moves(written, converted)...), converted
	}
	return m, nil
}

func joinFailures(failures []*Failure) error {
	const shown = 5
	var texts []string
	for _, f := range failures[:min(len(failures), shown)] {
		texts = append(texts, f.Error())
	}
	return errors.New(strings.Join(texts, "; "))
}

// dropEmpty removes the empty lists and maps that only the old version's defaults have brought.
func dropEmpty(fields map[string]any, written any, n *node) {
	for name, value := range fields {
		child, was := n.field(name), tree.Field(written, name)
		if inner, ok := value.(map[string]any); ok {
			dropEmpty(inner, was, child)
		}
		if _, defaulted := child.withDefaults(value); isEmpty(value) && tree.IsAbsent(was) && !defaulted && (child == nil || child.preset == nil) {
			delete(fields, name)
		}
	}
}
