package convert

import (
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/crlift/crlift/internal/data/tree"
	"github.com/crlift/crlift/patches/internal/engine"
)

// Admit returns what a write may store, in the request's version. stored is nil for a create.
func (c *Converter) Admit(object, stored map[string]any) (result map[string]any, warnings []string, deny error) {
	version, err := c.VersionOf(object)
	if err != nil {
		return nil, nil, err
	}
	if stored == nil {
		result, warnings, deny = c.admitCreate(object, version)
	} else {
		result, warnings, deny = c.admitUpdate(object, stored, version)
	}
	if deny == nil && version != c.CRD.StorageVersion() {
		deny = c.checkStorable(result, stored, version)
	}
	if deny != nil {
		return nil, warnings, deny
	}
	return result, warnings, nil
}

func (c *Converter) errIncomplete() error {
	return fmt.Errorf("this view of the object lacks values that did not fit in the annotation %s, and writing it would lose them; read and write the object as %s", Annotation, c.CRD.StorageVersion())
}

// admitCreate keeps the annotation, as of a restored backup, if its values are valid.
func (c *Converter) admitCreate(object map[string]any, version string) (map[string]any, []string, error) {
	rec, err := recordOf(object)
	bare := WithoutAnnotation(object)
	switch {
	case err != nil:
		return bare, []string{ignored(err)}, nil
	case rec.Incomplete:
		return nil, nil, c.errIncomplete()
	}
	for name, d := range rec.Versions {
		if c.versions[version].HasStatusSubresource() {
			delete(d.Fields, "status")
		}
		if len(d.Fields) == 0 || name == version {
			delete(rec.Versions, name)
		}
	}
	object, _ = rec.attach(bare)
	for _, other := range c.versionsIn(rec) {
		with, without := c.convert(object, version, other), c.convert(bare, version, other)
		if len(with.Warnings) > 0 {
			return bare, with.Warnings, nil
		}
		// What is invalid there without the annotation is not its fault.
		faults := c.validate(with.Object, nil, other)
		for _, known := range c.validate(without.Object, nil, other) {
			faults = slices.DeleteFunc(faults, func(f *field.Error) bool { return f.Error() == known.Error() })
		}
		if len(faults) > 0 {
			return nil, nil, fmt.Errorf("with the values that the annotation %s holds for %s, %w; correct or remove the annotation", Annotation, other, engine.InvalidError(faults))
		}
	}
	return object, nil, nil
}

// admitUpdate puts the stored annotation back, without the values that the write has overtaken.
func (c *Converter) admitUpdate(object, stored map[string]any, version string) (map[string]any, []string, error) {
	if was, err := c.VersionOf(stored); err != nil || was != version {
		return nil, nil, fmt.Errorf("the stored object must be given as %s, like the request", version)
	}
	rec, damage := recordOf(stored)
	sent, _ := recordOf(object)
	// A server-side apply may have taken the object through a version that could not hold it.
	if sent.Incomplete && !rec.Incomplete || version != c.CRD.StorageVersion() && (rec.Incomplete || roomIn(stored) < len(incomplete)) {
		return nil, nil, c.errIncomplete()
	}
	text, given := fieldOf(annotationsOf(stored), Annotation), fieldOf(annotationsOf(object), Annotation)
	result := WithoutAnnotation(object)
	if damage != nil {
		return result, []string{ignored(damage)}, nil
	}
	var strays, earlier []stray
	if !tree.IsAbsent(text) {
		result = withAnnotation(object, text)
		// Left in, an overtaken value would return with its counterpart's old value, or with a new item of the old name.
		current := c.withStatusOf(result, stored, version)
		for _, other := range c.versionsIn(rec) {
			there := c.convert(current, version, other)
			if len(there.strays) > 0 {
				strays, earlier = append(strays, there.strays...), append(earlier, c.convert(stored, version, other).strays...)
			}
			if there.outdated && !there.Incomplete {
				if back := c.convert(there.Object, other, version); !back.Incomplete {
					text = fieldOf(annotationsOf(back.Object), Annotation)
					current, result = withAnnotation(current, text), withAnnotation(result, text)
				}
			}
		}
	}
	warnings, deny := judgeStrays(strays, earlier)
	if !tree.IsAbsent(given) && !equal(given, text) && !equal(given, annotationsOf(stored)[Annotation]) {
		warnings = append(warnings, fmt.Sprintf("the annotation %s is written by crlift; the change to it is ignored", Annotation))
	}
	return result, warnings, deny
}

// versionsIn returns the CRD's versions that rec has values for.
func (c *Converter) versionsIn(rec record) []string {
	return slices.DeleteFunc(c.CRD.Versions(), func(name string) bool { return rec.Versions[name] == nil })
}

// withStatusOf returns object with the status that a write to the main resource leaves it.
func (c *Converter) withStatusOf(object, stored map[string]any, version string) map[string]any {
	if !c.versions[version].HasStatusSubresource() {
		return object
	}
	object = maps.Clone(object)
	setField(object, "status", fieldOf(stored, "status"))
	return object
}

// checkStorable returns why object must not reach the storage version. The server does not check that itself.
func (c *Converter) checkStorable(object, stored map[string]any, version string) error {
	if stored == nil || object["status"] == nil {
		object = c.withStatusOf(object, stored, version)
	}
	storage := c.CRD.StorageVersion()
	var before Result
	if stored != nil {
		before = c.convert(stored, version, storage)
	}
	after := c.convert(object, version, storage)
	failures := slices.DeleteFunc(after.Failures, func(f *Failure) bool {
		return slices.ContainsFunc(before.Failures, func(old *Failure) bool { return slices.Equal(old.At.Path, f.At.Path) && equal(old.Value, f.Value) })
	})
	if len(failures) > 0 {
		return joinFailures(failures)
	}
	if after.Incomplete {
		return fmt.Errorf("the values that %s cannot hold do not fit in the annotation %s: %w", storage, Annotation, errAnnotationsFull)
	}
	if faults := c.validate(after.Object, before.Object, storage); len(faults) > 0 {
		return fmt.Errorf("converted to the storage version %s, %w", storage, engine.InvalidError(faults))
	}
	return nil
}

// validate returns why a version refuses object, as an update of stored if that is not nil.
func (c *Converter) validate(object, stored map[string]any, version string) field.ErrorList {
	schema := c.versions[version]
	asRead := func(object map[string]any) map[string]any {
		object = tree.CopyObject(object)
		schema.Prune(object)
		schema.Default(object)
		return object
	}
	if object = asRead(object); stored == nil {
		return schema.Validate(object, nil)
	}
	return schema.ValidateUpdateWithStatus(object, asRead(stored))
}
