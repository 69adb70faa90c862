// Package convert converts objects between the API versions of a CRD, and loses nothing.
//
// Each step applies its rules, and then those of the way back. What differs between
// the object and that round trip is a delta, which travels in [Annotation] and is
// applied when the object returns.
//
// No function here changes its input. Results share with it whatever the rules leave
// alone, so the cost of the way back follows what they touch, not the object's size.
package convert

import (
	"fmt"
	"maps"
	"strings"

	"github.com/crlift/crlift/internal/data/tree"
	"github.com/crlift/crlift/schemas"
)

// A Step has the rules between two versions.
type Step struct {
	From, To *schemas.Version
	Rules    []Rule
}

// A Converter converts the objects of one CRD. It is safe for concurrent use.
type Converter struct {
	CRD      *schemas.CRD
	versions map[string]*schemas.Version
	routes   map[[2]string][]*direction
}

// New returns the converter for steps, which must link all the versions without a
// cycle. Without steps, each field keeps its path between any two versions.
func New(crd *schemas.CRD, steps []Step) (*Converter, error) {
	c := &Converter{CRD: crd, versions: map[string]*schemas.Version{}, routes: map[[2]string][]*direction{}}
	for _, name := range crd.Versions() {
		version, err := crd.Version(name)
		if err != nil {
			return nil, err
		}
		if len(steps) == 0 {
			for other, earlier := range c.versions {
				up := newDirections(Step{From: earlier, To: version})
				c.routes[[2]string{other, name}], c.routes[[2]string{name, other}] = []*direction{up}, []*direction{up.back}
			}
		}
		c.versions[name] = version
	}
	var all []*direction
	for _, step := range steps {
		up := newDirections(step)
		all = append(all, up, up.back)
	}
	for _, d := range all {
		for _, next := range all {
			if next.from.name == d.to.name && next != d.back {
				d.onward = append(d.onward, next)
			}
		}
	}
	for _, d := range all {
		c.addRoutes([]*direction{d})
	}
	return c, nil
}

func (c *Converter) addRoutes(route []*direction) {
	last := route[len(route)-1]
	c.routes[[2]string{route[0].from.name, last.to.name}] = route
	for _, next := range last.onward {
		c.addRoutes(append(route[:len(route):len(route)], next))
	}
}

// A Result is an object in another version. It shares values with the input.
type Result struct {
	Object   map[string]any
	Failures []*Failure
	Warnings []string
	// Preserved lists what the annotation holds, or would if it fitted.
	Preserved  []Preserved
	Incomplete bool

	// outdated is set if an edit has overtaken something in the input's annotation.
	outdated bool
	strays   []stray
}

// Convert returns object in a version. Only an unknown kind or version is an error.
func (c *Converter) Convert(object map[string]any, version string) (Result, error) {
	from, err := c.VersionOf(object)
	if err != nil {
		return Result{}, err
	}
	if _, err := c.CRD.Version(version); err != nil {
		return Result{}, err
	}
	return c.convert(object, from, version), nil
}

// VersionOf returns the name of the version that object is written in.
func (c *Converter) VersionOf(object map[string]any) (string, error) {
	apiVersion, _ := object["apiVersion"].(string)
	group, version, _ := strings.Cut(apiVersion, "/")
	if want := c.CRD.GroupKind(); group != want.Group || object["kind"] != want.Kind {
		return "", fmt.Errorf("the object has apiVersion %s and kind %s; this Conversion is for %s", tree.Brief(object["apiVersion"]), tree.Brief(object["kind"]), want)
	}
	_, err := c.CRD.Version(version)
	return version, err
}

func (c *Converter) convert(object map[string]any, from, to string) Result {
	var result Result
	rec, err := recordOf(object)
	if err != nil {
		result.Warnings = []string{ignored(err)}
	}
	if from == to {
		result.Object, result.Preserved, result.Incomplete = object, rec.preserved(), rec.Incomplete
		return result
	}
	object = WithoutAnnotation(object)
	for _, d := range c.routes[[2]string{from, to}] {
		object = d.cross(object, rec.Versions, &result)
	}
	result.Preserved = rec.preserved()
	result.Object, result.Incomplete = rec.attach(object)
	return result
}

// cross takes object over one step. It uses up the delta of the version that it
// reaches, and leaves one for the version that it comes from.
func (d *direction) cross(object map[string]any, deltas map[string]*delta, result *Result) map[string]any {
	forth := d.apply(object, false)
	converted := forth.object
	result.Failures = append(result.Failures, forth.failures...)
	if kept := deltas[d.to.name]; kept != nil {
		r := restorer{version: d.to.name}
		restored, _ := r.restore(kept, converted, d.reference(object, forth), d.to.root).(map[string]any)
		if err := checkMetadata(restored, converted); err != nil {
			result.Warnings, r.outdated = append(result.Warnings, ignored(err)), true
		} else {
			converted = restored
		}
		result.outdated, result.strays = result.outdated || r.outdated, append(result.strays, r.strays...)
	}
	delete(deltas, d.to.name)
	delete(deltas, d.from.name)
	if d.lossless {
		return converted
	}
	if back := d.back.apply(converted, false); !equal(object, back.object) {
		deltas[d.from.name] = compare(object, back.object, d.back.reference(converted, back), d.from.root)
	}
	return converted
}

// reference returns the form of an outcome in which edits are detected. It is the
// same whether or not the API server has defaulted the input, and it tells apart
// the values that a rule turns into nothing.
func (d *direction) reference(input map[string]any, o outcome) map[string]any {
	defaulted, changed := d.back.withDefaults(input)
	if !changed && !o.leftUnset {
		return o.object
	}
	return d.apply(defaulted, true).object
}

// withDefaults gives an object of the version that d leads to the defaults of that
// version and of those beyond it.
func (d *direction) withDefaults(object map[string]any) (map[string]any, bool) {
	value, changed := d.to.root.withDefaults(object)
	for _, next := range d.onward {
		if !next.to.root.hasDefaults && len(next.onward) == 0 {
			continue
		}
		if there, more := next.withDefaults(next.apply(value.(map[string]any), false).object); more {
			value, changed = fill(value, next.back.apply(there, false).object), true
		}
	}
	return value.(map[string]any), changed
}

// fill returns value with the fields that only other has.
func fill(value, other any) any {
	if identical(value, other) {
		return value
	}
	switch v := value.(type) {
	case map[string]any:
		filled := maps.Clone(v)
		others, _ := other.(map[string]any)
		for name, field := range others {
			if own, ok := v[name]; ok {
				field = fill(own, field)
			}
			filled[name] = field
		}
		return filled
	case []any:
		if others, _ := other.([]any); len(others) == len(v) {
			filled := make([]any, len(v))
			for i := range v {
				filled[i] = fill(v[i], others[i])
			}
			return filled
		}
	}
	return value
}

// Path returns where the rules put a field, and whether that version has a place for it.
func (c *Converter) Path(p tree.Pointer, from, to string) (tree.Pointer, bool) {
	route, ok := c.routes[[2]string{from, to}]
	if !ok {
		return p, from == to && c.versions[from] != nil
	}
	for _, d := range route {
		p, _ = d.translate(p)
		if _, ok := d.to.root.at(p); !ok {
			return nil, false
		}
	}
	return p, true
}

// Unmapped returns the outermost fields of a version that a neighbouring one has no place for.
func (c *Converter) Unmapped(from, to string) (fields []tree.Pointer) {
	c.routes[[2]string{from, to}][0].from.root.walk(nil, func(n *node, p tree.Pointer) bool {
		if n.alone {
			fields = append(fields, p)
		}
		return !n.alone
	})
	return fields
}
