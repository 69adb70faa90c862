package patches

import (
	"errors"
	"slices"

	"github.com/crlift/crlift/internal/data/tree"
	"github.com/crlift/crlift/patches/internal/convert"
	"github.com/crlift/crlift/patches/internal/finding"
	"github.com/crlift/crlift/patches/internal/load"
	"github.com/crlift/crlift/patches/internal/trial"
	"github.com/crlift/crlift/schemas"
)

// PreservedAnnotation holds the values that an object's API version has no place for.
const PreservedAnnotation = convert.Annotation

// ConversionFunc has the two directions of a rule with func: NAME. Each gets the rule's
// source, and the whole object, which it must not change. It returns the destination's
// value, or nil to leave that unset. It must give the same result every time.
type ConversionFunc struct {
	Up, Down func(value any, object map[string]any) (any, error)
}

// Conversion converts the objects of one CRD between its API versions. It is safe for concurrent use.
type Conversion struct{ file *load.Conversion }

// LoadConversion reads a Conversion for the one of crds that it names. It checks every
// path against the CRD but converts nothing; [CheckConversion] does that too. The error is
// of type [Findings].
func LoadConversion(file []byte, opts Options, crds ...*schemas.CRD) (*Conversion, error) {
	loaded, report := opts.readConversion(file, crds)
	if report.HasErrors() {
		return nil, opts.findings(report)
	}
	return &Conversion{loaded}, nil
}

// CheckConversion is [LoadConversion], and then converts the examples, and random objects
// of each version, there and back. It returns all that it finds, warnings too.
//
// The Conversion is nil if the file is malformed. One with other errors still converts,
// and loses nothing. Without crds, only what needs no schema is checked, and the
// Conversion can only be asked about itself.
func CheckConversion(file []byte, opts Options, crds ...*schemas.CRD) (*Conversion, Findings) {
	loaded, report := opts.readConversion(file, crds)
	if loaded.Manifest == nil {
		return nil, opts.findings(report)
	}
	// Trials would only repeat what is wrong with a path.
	if !report.HasErrors() {
		trial.RunConversion(loaded, report, max(opts.Trials, 0), opts.Seed)
	}
	return &Conversion{loaded}, opts.findings(report)
}

func (o Options) readConversion(file []byte, crds []*schemas.CRD) (*load.Conversion, *finding.Report) {
	funcs := map[string]load.FuncPair{}
	for name, pair := range o.ConversionFuncs {
		funcs[name] = load.FuncPair(pair)
	}
	return load.ReadConversion(file, funcs, crds)
}

// Name returns the name of the Conversion, which is that of its CRD.
func (c *Conversion) Name() string { return c.file.Name }

// Object returns the Conversion as a manifest.
func (c *Conversion) Object() map[string]any { return tree.CopyObject(c.file.Manifest) }

// CRD returns the CRD that the Conversion was loaded for, or nil.
func (c *Conversion) CRD() *schemas.CRD {
	if c.file.Converter == nil {
		return nil
	}
	return c.file.Converter.CRD
}

// HasSteps reports whether the Conversion needs a webhook. Without steps, each field keeps its path.
func (c *Conversion) HasSteps() bool { return c.file.HasSteps }

// Converted is an object in another API version.
type Converted struct {
	// Object shares nothing with the input.
	Object map[string]any
	// Failures are the rules that failed. Their destinations are unset, and their sources preserved.
	Failures []error
	// Warnings tell of a damaged annotation, which was ignored.
	Warnings []string
	// Preserved has the pointers of the values that live only in [PreservedAnnotation],
	// each as its own version has it.
	Preserved []string
	// Incomplete is set if those did not fit there. The object must not be written back.
	Incomplete bool
}

var errNoCRD = errors.New("the Conversion was loaded without its CRD")

// Convert returns object in an API version, such as "v1". It sets no defaults, takes partial
// objects, and does not change its input. Only an unknown kind or version is an error, never the content.
func (c *Conversion) Convert(object map[string]any, version string) (Converted, error) {
	if c.file.Converter == nil {
		return Converted{}, errNoCRD
	}
	result, err := c.file.Converter.Convert(object, version)
	if err != nil {
		return Converted{}, err
	}
	converted := Converted{Object: tree.CopyObject(result.Object), Warnings: result.Warnings, Incomplete: result.Incomplete}
	for _, failure := range result.Failures {
		converted.Failures = append(converted.Failures, failure)
	}
	for _, value := range result.Preserved {
		converted.Preserved = append(converted.Preserved, value.Path.String())
	}
	converted.Preserved = slices.Compact(converted.Preserved)
	return converted, nil
}

// ConvertManifest returns, in the result's Manifest, the smallest document in an API version
// that means what manifest does. It spells out a default only where the versions disagree on
// it. It writes no [PreservedAnnotation], so a value that the version cannot hold is an error.
// The result's Moves let an editor carry comments along; they pass through temporary places.
func (c *Conversion) ConvertManifest(manifest map[string]any, version string) Result {
	if c.file.Converter == nil {
		return Result{Err: errNoCRD}
	}
	m, err := c.file.Converter.Manifest(manifest, version)
	if err != nil {
		return Result{Warnings: m.Warnings, Err: err}
	}
	result := Result{Manifest: tree.CopyObject(m.Content), Changed: !tree.Equal(m.Content, manifest), Warnings: m.Warnings}
	for _, move := range m.Moves {
		result.Moves = append(result.Moves, Move{From: move.From, To: move.To})
	}
	return result
}

// AdmitWrite returns what a write may store. Both objects are in the request's API version;
// stored is nil for a create. A status that object has is validated, so pass the stored one
// where the server will discard it.
//
// An update gets the stored [PreservedAnnotation] back, without the values whose counterparts
// it edits. It is denied if it leaves in doubt which item of a list such a value belongs to.
// A create keeps its own if the values are valid. A write through another version than the
// storage version is denied if a rule fails on it, if its result is invalid, or if that view
// is incomplete. A fault that the stored object has already is no reason.
func (c *Conversion) AdmitWrite(object, stored map[string]any) (result map[string]any, warnings []string, deny error) {
	if c.file.Converter == nil {
		return nil, nil, errNoCRD
	}
	if result, warnings, deny = c.file.Converter.Admit(object, stored); deny != nil {
		return nil, warnings, deny
	}
	return tree.CopyObject(result), warnings, nil
}

// ConvertPath returns where the rules put a field, and whether the version to has a place for it.
// A * stands for an item. What lies inside a computed value has that whole value as its counterpart.
func (c *Conversion) ConvertPath(pointer string, from, to string) (string, bool) {
	p, err := tree.Parse(pointer)
	if err != nil || c.file.Converter == nil {
		return "", false
	}
	if p, ok := c.file.Converter.Path(p, from, to); ok {
		return p.String(), true
	}
	return "", false
}
