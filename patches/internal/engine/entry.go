package engine

import (
	"cmp"

	"github.com/crlift/crlift/internal/data/tree"
	"github.com/crlift/crlift/internal/data/versions"
	"github.com/crlift/crlift/patches/internal/edit"
	"github.com/crlift/crlift/patches/internal/embedded"
	"github.com/crlift/crlift/patches/internal/expr"
	"github.com/crlift/crlift/patches/internal/finding"
)

// An Entry is one item of spec.patches, or of an item with a list for forEach or a table of renames,
// one pointer and one row. It has one of Operations, Rename, RenameKey, Refuse, Func and Within, or only a Notice.
type Entry struct {
	At    finding.Place
	Index int
	// Name may be empty. Hash identifies the entry by what it does.
	Name, Hash string
	// Row tells apart the entries of one item, which share the two. It is empty if there is only one.
	Row      string
	Versions versions.Range
	// EveryWrite is also set for a rename.
	EveryWrite bool
	// The paths of Operations and Rename are relative to each match of ForEach.
	ForEach tree.Pointer
	When    *expr.Program

	Operations []Operation
	Options    edit.Options
	Rename     *Rename
	// RenameKey gives the new key of each match.
	RenameKey *expr.Program
	// IfBothSet is for Rename and RenameKey.
	IfBothSet Winner
	Refuse    string
	Func      func(object map[string]any) error
	Within    *Within
	// Notice is for the user of an object on which the entry acts.
	Notice string

	// Uses lists every field that the entry reads, writes or removes, in order. A Func has none.
	Uses []Use
	// Beside lists what earlier entries write inside the destinations of its moves.
	Beside []tree.Pointer
}

// An Operation is one item of jsonPatch.
type Operation struct {
	edit.Operation
	At        finding.Place
	ValueFrom *expr.Program
	// Source is the field, removed by the same entry, that the value is computed or copied from.
	Source tree.Pointer
	// InPlace is set if ValueFrom reads the field that the operation writes.
	InPlace bool
}

// A Rename moves a field if it is set.
type Rename struct {
	From, To     tree.Pointer
	FromAt, ToAt finding.Place
	// With a Separator, From and To are each one key, which may also be spelt as
	// nested maps. To is then nil if the field is only removed.
	Separator string
}

// Within runs an entry in the documents inside the strings at Path.
type Within struct {
	Path   tree.Pointer
	Format embedded.Format
	// Entry has paths that start in the document.
	Entry *Entry
}

// A Winner says which value a rename keeps if both of its fields are set.
type Winner string

// With any other value, the rename fails.
const (
	KeepOld Winner = "KeepOld"
	KeepNew Winner = "KeepNew"
)

// ID returns the entry's name, else its hash.
func (e *Entry) ID() string { return cmp.Or(e.Name, e.Hash) }

// Absolute turns a path of the entry into a pattern from the document's root.
func (e *Entry) Absolute(p tree.Pointer) tree.Pointer { return e.ForEach.Join(p...) }

// Renames reports whether the entry moves values as they are, and lets IfBothSet decide a conflict.
func (e *Entry) Renames() bool { return e.Rename != nil || e.RenameKey != nil }

// FindsKeys reports whether only an object shows which fields the entry renames; see [Run.Renamings].
func (e *Entry) FindsKeys() bool {
	return e.RenameKey != nil || e.Rename != nil && e.Rename.Separator != ""
}

// OnlyNotifies reports whether the entry changes and refuses nothing.
func (e *Entry) OnlyNotifies() bool {
	if e.Within != nil {
		return e.Within.Entry.OnlyNotifies()
	}
	return e.Notice != "" && e.Operations == nil && !e.Renames() && e.Refuse == "" && e.Func == nil
}
