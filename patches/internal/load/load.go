// Package load reads a PatchSet or HCO's file, compiles it for the engine, and
// checks its paths and values against the CRD. It runs no entry.
package load

import (
	"cmp"
	"slices"
	"strings"

	"github.com/crlift/crlift/internal/data/tree"
	"github.com/crlift/crlift/internal/data/versions"
	"github.com/crlift/crlift/patches/internal/engine"
	"github.com/crlift/crlift/patches/internal/expr"
	"github.com/crlift/crlift/patches/internal/finding"
	"github.com/crlift/crlift/patches/internal/source"
	"github.com/crlift/crlift/schemas"
)

// Options are those of patches.Options that loading needs.
type Options struct {
	To, From        string
	Funcs           map[string]func(object map[string]any) error
	PreviousCRDs    []*schemas.CRD
	PreviousPatches [][]byte
}

// A File is what a patch file says, without the parts that have errors.
type File struct {
	*engine.Set
	// Whole is set if no part was left out.
	Whole bool
	// Manifest is the file as a PatchSet.
	Manifest map[string]any

	VersionFrom, PauseWhen   *expr.Program
	Unstamped                versions.Version
	Suspended, Restores      bool
	Examples                 []Example
	MigrateAfter, PruneAfter []Gate
	Removals                 []Removal

	// PreviousCRDs are those of earlier releases, the nearest first, and Previous their schemas of the target API version.
	PreviousCRDs []*schemas.CRD
	Previous     []*schemas.Version
	// PreviousRelease is the version of the previous patch file, else one just below Version.
	PreviousRelease versions.Version
	Accepted        []AcceptedChange
}

// loader fills a File, and reports what it finds on the way.
type loader struct {
	*File
	*finding.Report
	opts   Options
	cel    *expr.Compiler
	source source.Map
	kind   fileKind

	isHCO, isJSON bool
	// malformed has the paths, down to list items, that violate the format.
	malformed map[string]bool
	// writtenInside has what the entries so far add, by each of its parents.
	writtenInside map[string][]tree.Pointer
}

// Read loads a patch file for the one of crds that it names. Neither result is nil.
func Read(text []byte, opts Options, crds []*schemas.CRD) (*File, *finding.Report) {
	l := &loader{File: &File{Set: &engine.Set{Scope: engine.Spec}}, opts: opts, cel: expr.NewCompiler(), malformed: map[string]bool{}, kind: patchSetKind}
	l.Report = &finding.Report{Locate: l.locate}
	if doc := l.read(text); doc != nil {
		l.compile(doc, l.chooseCRD(doc, crds))
	}
	return l.File, l.Report
}

func (l *loader) locate(p tree.Pointer, ofKey bool) (tree.Pointer, int, int) {
	if l.isHCO {
		p = inHCOLayout(p)
	}
	line, column := l.source.Position(p, ofKey)
	return p, line, column
}

func (l *loader) compile(doc map[string]any, crd *schemas.CRD) {
	if l.isHCO {
		doc = fromHCO(doc, l.opts, crd)
	}
	l.spellVersions(doc)
	spec := decode(doc)
	l.Manifest, l.Suspended, l.Restores = manifestOf(doc), spec.Suspend, spec.OnDowngrade == "Restore"
	l.compileVersions(spec)
	for i, text := range spec.DroppedFields {
		if p, ok := l.pathIn(engine.Spec, finding.InSpec("droppedFields").Item(i), nil, text); ok {
			l.Dropped = append(l.Dropped, p)
		}
	}
	if crd != nil {
		l.chooseSchema(crd, spec.TargetAPIVersion)
	}
	if spec.PauseWhen != "" {
		l.PauseWhen = l.program(finding.InSpec("pauseWhen"), l.cel.Condition, expr.Gate, spec.PauseWhen)
	}
	l.compileEntries(spec.Patches)
	l.compileExamples(spec.Examples)
	l.MigrateAfter = l.compileGates("migrateAfter", spec.MigrateAfter)
	l.PruneAfter = l.compileGates("pruneAfter", spec.PruneAfter)
	l.compileRemovals(spec)
	l.compileAccepted(spec.AcceptedChanges)
	l.Whole = !l.HasErrors()
	if l.Version != nil {
		l.checkReleased()
	}
	l.checkCycles()
	if l.Schema != nil {
		l.checkPaths()
		l.checkReferences()
		l.checkOtherVersions(crd)
	}
}

func (l *loader) chooseCRD(doc map[string]any, crds []*schemas.CRD) *schemas.CRD {
	at := finding.Place{Path: tree.Pointer{"metadata", "name"}}
	name, _ := tree.Get(doc, at.Path)
	var names []string
	for _, crd := range crds {
		if crd.Name() == name || l.isHCO && (len(crds) == 1 || crd.GroupKind().Kind == "HyperConverged") {
			return crd
		}
		names = append(names, crd.Name())
	}
	if text, named := name.(string); named && len(crds) > 0 {
		l.Errorf(at, finding.WrongCRD, "a %s has the name of its CRD, and no given CRD is called %s", l.kind.name, text).Fix("%s", finding.Suggest(text, names))
	} else if l.isHCO && len(crds) > 0 {
		l.Errorf(finding.Place{}, finding.WrongCRD, "HCO's format names no CRD, and %d were given", len(crds)).Fix("give only the CRD that the patches are for")
	}
	return nil
}

func (l *loader) chooseSchema(crd *schemas.CRD, target string) {
	at, known := finding.InSpec("targetAPIVersion"), crd.Versions()
	if target == "" && len(known) > 1 {
		l.Errorf(at, finding.WrongCRD, "the CRD has several versions, and the set does not say which its paths are for").
			Fix("set targetAPIVersion to one of %s", strings.Join(known, ", "))
		return
	}
	target = cmp.Or(target, known[0])
	version, err := crd.Version(target)
	if err != nil {
		l.Errorf(at, finding.WrongCRD, "%v", err).Fix("correct the CRD or targetAPIVersion")
		return
	}
	l.CRD, l.Schema, l.Root = crd, version, version.Structural()
	l.Undeclared = l.DroppedUnder(l.Root)

	previous := slices.DeleteFunc(slices.Clone(l.opts.PreviousCRDs), func(c *schemas.CRD) bool { return c.Name() != crd.Name() })
	if len(previous) == 0 && len(l.opts.PreviousCRDs) > 0 {
		l.Errorf(at, finding.WrongCRD, "no previous CRD is called %s", crd.Name()).Fix("give an earlier release of the same CRD")
	}
	l.PreviousCRDs = l.nearestFirst(previous, target)
	for _, c := range l.PreviousCRDs {
		if version, err := c.Version(target); err != nil {
			l.Warnf(at, finding.Incomplete, "a previous CRD was not compared: %v", err).Fix("give one that serves %s", target)
		} else {
			l.Previous = append(l.Previous, version)
		}
	}
}

func (l *loader) program(at finding.Place, compile func(expr.Scope, string) (*expr.Program, error), scope expr.Scope, source string) *expr.Program {
	program, err := compile(scope, source)
	if err != nil {
		l.Errorf(at, finding.BadCEL, "the expression does not compile: %v", err).Fix("correct the expression; fields are reached through object or self")
	}
	return program
}
