package load

import (
	"crypto/sha256"
	"encoding/hex"
	"maps"
	"slices"
	"strings"

	"github.com/crlift/crlift/internal/data/tree"
	"github.com/crlift/crlift/patches/internal/edit"
	"github.com/crlift/crlift/patches/internal/engine"
	"github.com/crlift/crlift/patches/internal/expr"
	"github.com/crlift/crlift/patches/internal/finding"
)

const maxEntries = 5000

// compileEntries leaves out each entry that has an error.
func (l *loader) compileEntries(entries []fileEntry) {
	names := map[string]bool{}
	for i, given := range entries {
		at := finding.InSpec("patches").Item(i)
		at.Entry, at.Ignored = finding.Label(given.Name, i), given.IgnoreWarnings.codes()
		if l.malformed[at.Path.String()] {
			continue
		}
		if names[at.Entry] {
			l.Errorf(at.In("name"), finding.DuplicateName, "another entry has this name\nobjects would take one for the other").Fix("give each entry its own name")
		}
		names[at.Entry] = true
		if expanded := l.compileEntry(at, given); l.Worst(at.Entry) != finding.Error {
			for _, e := range expanded {
				l.add(e)
			}
		}
	}
}

// add appends an entry that has no errors.
func (l *loader) add(e *engine.Entry) {
	if e.Index = len(l.Entries); e.Within != nil {
		e.Within.Entry.Index = e.Index
	}
	e.Analyse(l.Root)
	l.Entries = append(l.Entries, e)
	for _, u := range e.Uses {
		if u.Role.Writes() || u.Role.Removes() {
			l.Scope = l.Scope.Including(u.Path)
		}
	}
	l.noteWrites(e)
}

// noteWrites sets e.Beside, and keeps what e writes for that of later entries.
func (l *loader) noteWrites(e *engine.Entry) {
	for i, u := range e.Uses {
		if i > 0 && e.Uses[i-1].Role == engine.RoleTake {
			e.Beside = append(e.Beside, l.writtenInside[u.Path.String()]...)
		}
	}
	if l.writtenInside == nil {
		l.writtenInside = map[string][]tree.Pointer{}
	}
	for _, u := range e.Uses {
		for depth := 2; depth < len(u.Path) && u.Role == engine.RoleWrite; depth++ {
			l.writtenInside[u.Path[:depth].String()] = append(l.writtenInside[u.Path[:depth].String()], u.Path)
		}
	}
}

// compileEntry returns an entry for each pointer of forEach and each row of renames.
func (l *loader) compileEntry(at finding.Place, given fileEntry) []*engine.Entry {
	content, _ := tree.Get(l.Manifest, at.Path)
	fields, _ := content.(map[string]any)
	common := engine.Entry{
		At: at, Name: given.Name, Hash: contentHash(fields), Refuse: given.Refuse, Notice: given.Notice,
		EveryWrite: given.EveryWrite || given.Rename != nil || given.Renames != nil || given.RenameKey != "",
		Versions:   l.versionRange(at.In("semverRange"), given.SemverRange),
	}
	if common.Versions != nil && !common.EveryWrite {
		l.warnIfUnused(at.In("semverRange"), common.Versions)
	}
	l.checkIgnored(at)
	l.checkCompanions(at, given)
	if rows := max(len(given.ForEach), 1) * max(len(given.Renames), 1); rows > 1 && len(l.Entries)+rows > maxEntries {
		l.Errorf(at, finding.Limit, "the file exceeds the limit of %d entries, with one for each pointer of forEach and row of renames", maxEntries).
			Fix("raise minVersion and drop the entries for older versions")
		return nil
	}
	if given.Within == nil {
		return l.compileBodies(engine.Writable, common, given)
	}
	path, _ := l.pathIn(engine.Writable, at.In("within", "path"), nil, given.Within.Path)
	entries := l.compileBodies(nil, common, given)
	for i, inner := range entries {
		outer := common
		outer.Row, outer.Within = inner.Row, &engine.Within{Path: path, Format: given.Within.Format, Entry: inner}
		entries[i] = &outer
	}
	return entries
}

// checkCompanions finds a key that means nothing beside the others.
func (l *loader) checkCompanions(at finding.Place, given fileEntry) {
	if given.IfBothSet != "" && given.Renames == nil && given.RenameKey == "" {
		l.Errorf(at.In("ifBothSet"), finding.Format, "ifBothSet goes with renames or renameKey").Fix("remove it, or for a rename put it beside from and to")
	}
	if given.KeySeparator != "" && given.Renames == nil {
		l.Errorf(at.In("keySeparator"), finding.Format, "keySeparator goes with renames").Fix("remove it")
	}
	if given.Func != "" && given.Within != nil {
		l.Errorf(at.In("func"), finding.Format, "a func gets the whole object, so it cannot have within").Fix("parse the string in the function")
	}
}

// compileBodies fills in copies of common. The scope is nil inside a string.
func (l *loader) compileBodies(scope engine.Scope, common engine.Entry, given fileEntry) []*engine.Entry {
	common.Options, common.IfBothSet = given.Options, given.IfBothSet
	if given.When != "" {
		common.When = l.program(common.At.In("when"), l.cel.Condition, expr.Entry, given.When)
	}
	if given.ForEach == nil {
		return l.compileBody(scope, common, given)
	}
	var entries []*engine.Entry
	for i, text := range given.ForEach {
		e, at := common, common.At.In("forEach")
		if len(given.ForEach) > 1 {
			e.Row, at = row(text), at.Item(i)
		}
		pattern, err := tree.Parse(text)
		if e.ForEach = pattern; err != nil || !scope.IsPart(pattern) {
			if _, ok := l.pathIn(scope, at, nil, text); !ok {
				continue
			}
		}
		if slices.ContainsFunc(entries, func(other *engine.Entry) bool {
			return len(other.ForEach) == len(pattern) && other.ForEach.Overlaps(pattern)
		}) {
			l.Errorf(at, finding.BadPath, "%s matches what an earlier pointer does\nthe entry would act there twice", text).Fix("list each place once")
		}
		entries = append(entries, l.compileBody(scope, e, given)...)
	}
	return entries
}

func (l *loader) compileBody(scope engine.Scope, e engine.Entry, given fileEntry) []*engine.Entry {
	for i, op := range given.JSONPatch {
		e.Operations = append(e.Operations, l.compileOperation(scope, e.At.In("jsonPatch").Item(i), e.ForEach, op))
	}
	switch {
	case given.Renames != nil:
		return l.compileRenames(scope, e, given)
	case given.Rename != nil:
		e.IfBothSet = given.Rename.IfBothSet
		e.Rename = l.compileRename(scope, &e, e.At.In("rename", "from"), e.At.In("rename", "to"), given.Rename.From, given.Rename.To)
	case given.RenameKey != "":
		l.compileRenameKey(&e, given.RenameKey)
	case given.Func != "":
		l.compileFunc(&e, given.Func)
	}
	return []*engine.Entry{&e}
}

func (l *loader) compileOperation(scope engine.Scope, at finding.Place, base tree.Pointer, given fileOperation) engine.Operation {
	op := engine.Operation{At: at, Operation: edit.Operation{Op: given.Op}}
	path, pathOK := l.pathIn(scope, at.In("path"), base, given.Path)
	op.Path = path
	switch given.Op {
	case edit.Move, edit.Copy:
		from, ok := l.pathIn(scope, at.In("from"), base, given.From)
		if op.From = from; ok && pathOK && given.Op == edit.Move && from.Contains(path) && len(path) > len(from) {
			l.Errorf(at.In("path"), finding.BadPath, "%s cannot move into itself", given.From).Fix("replace it with a value that valueFrom builds")
		}
	case edit.Add, edit.Replace, edit.Test:
		op.Value = given.Value
		if given.ValueFrom != "" {
			op.ValueFrom = l.program(at.In("valueFrom"), l.cel.Compile, expr.Entry, given.ValueFrom)
		} else if hasNullField(map[string]any{"value": given.Value}) && !l.isHCO {
			l.Warnf(at.In("value"), finding.LiteralNull, "client-side kubectl apply strips this null on its way to the cluster").Fix(`write it in CEL, as in valueFrom: "null"`)
		}
		return op
	}
	if given.ValueFrom != "" {
		l.Errorf(at.In("valueFrom"), finding.Format, "%s takes no value", given.Op).Fix("remove valueFrom")
	}
	return op
}

func (l *loader) compileFunc(e *engine.Entry, name string) {
	at := e.At.In("func")
	switch e.Func = l.opts.Funcs[name]; {
	case e.ForEach != nil:
		l.Errorf(at, finding.Format, "a func gets the whole object, so it cannot have forEach").Fix("loop in the function")
	case e.Func == nil && len(l.opts.Funcs) == 0:
		l.Errorf(at, finding.UnknownFunc, "this program has no function %q", name).
			Fix("register it in patches.Options.Funcs of a program that embeds the library; the crlift command runs no Go functions")
	case e.Func == nil:
		l.Errorf(at, finding.UnknownFunc, "this program has no function %q", name).Fix("%s", finding.Suggest(name, slices.Sorted(maps.Keys(l.opts.Funcs))))
	}
}

func (l *loader) checkIgnored(at finding.Place) {
	for i, ignored := range at.Ignored {
		if !slices.Contains(finding.Silenceable, ignored) {
			known := make([]string, len(finding.Silenceable))
			for j, c := range finding.Silenceable {
				known[j] = string(c)
			}
			l.Warnf(at.In("ignoreWarnings").Item(i).In("code"), finding.UnknownCode, "%q is not a warning that an entry can have", ignored).
				Fix("%s", finding.Suggest(string(ignored), known))
		}
	}
}

// pathIn parses a pointer that, after base, must lie in a scope. Without one, it may be any field.
func (l *loader) pathIn(scope engine.Scope, at finding.Place, base tree.Pointer, text string) (tree.Pointer, bool) {
	p, err := tree.Parse(text)
	if err != nil {
		l.Errorf(at, finding.BadPath, "%v", err).Fix("write a JSON pointer such as /spec/timeout")
		return nil, false
	}
	switch whole := base.Join(p...); {
	case scope == nil && len(whole) == 0:
		l.Errorf(at, finding.BadPath, "the path names the whole document").Fix("name a field of it; to replace the string, leave out within")
	case scope == nil:
		return p, true
	case engine.IsReserved(whole):
		l.Errorf(at, finding.OutsideSpec, "%q belongs to crlift or kubectl", whole.String()).Fix("name a label or an annotation of the operator's")
	case !scope.Allows(whole) && len(whole) > 3 && scope.Allows(whole[:3]):
		l.Errorf(at, finding.BadPath, "%s is a string, and has no fields", whole[:3]).Fix("did you mean %s? A slash in a key is written ~1", whole[:2].Join(strings.Join(whole[2:], "/")))
	case !scope.Allows(whole):
		l.Errorf(at, finding.OutsideSpec, "%q is not under %s\npatches change only the fields of spec, and single labels and annotations", whole.String(), engine.Spec).
			Fix("name one of those; when and valueFrom can read the rest of the object")
	default:
		return p, true
	}
	return nil, false
}

// contentHash identifies an entry by what it does, in either format. Objects store it.
func contentHash(fields map[string]any) string {
	content := maps.Clone(fields)
	delete(content, "name")
	delete(content, "notice")
	delete(content, "ignoreWarnings")
	sum := sha256.Sum256([]byte(tree.JSON(content)))
	return hex.EncodeToString(sum[:6])
}

func hasNullField(value any) bool {
	switch v := value.(type) {
	case map[string]any:
		for _, item := range v {
			if item == nil || hasNullField(item) {
				return true
			}
		}
	case []any:
		return slices.ContainsFunc(v, hasNullField)
	}
	return false
}
