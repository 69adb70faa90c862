package patches

import (
	"strings"
	"testing"

	"github.com/crlift/crlift/internal/data/tree"
)

// These tests send an old manifest again, as GitOps does.

func TestAnOldManifestWithARenamedKeyAndFieldRollsBack(t *testing.T) {
	const (
		field = `{name: label, semverRange: "<2.0.0", forEach: /spec/ports/*, rename: {from: /name, to: /label}}`
		key   = `{name: dashes, semverRange: "<2.0.0", forEach: /spec/ports/*, renameKey: 'key.replace("_", "-")'}`
	)
	for _, entries := range []string{field + "," + key, key + "," + field} {
		for sent, want := range map[string]string{
			`ports: {a_b: {name: x}, c: {name: z}}`: `ports: {a-b: {label: x}, c: {label: z}}`,
			`ports: {a_b: {name: w}, c: {name: v}}`: `ports: {a-b: {label: w}, c: {label: v}}`,
		} {
			older, newer := loadSet(t, `version: 1.0.0, onDowngrade: Restore`), loadSet(t, `version: 2.0.0, patches: [`+entries+`]`)
			stored := newer.Migrate(widget("1.0.0", `ports: {a_b: {name: x}, c: {name: z}}`)).Object
			result := admitTwice(t, newer, Write{Object: edited(stored, "", sent), Stored: stored})
			wantWidget(t, result.Object, "2.0.0", want)
			wantWidget(t, older.Migrate(result.Object).Object, "1.0.0", sent)
		}
	}
}

func TestAMoveIntoAMapTakesBackOnlyWhatItBrought(t *testing.T) {
	const (
		inner  = `{name: inner, semverRange: "<2.0.0", rename: {from: /spec/extra/old/a, to: /spec/extra/new/a2}}`
		parent = `{name: parent, semverRange: "<2.0.0", rename: {from: /spec/extra/old, to: /spec/extra/new}}`
	)
	for _, tc := range []struct{ entries, before, edit, restored string }{
		{inner + "," + parent, `old: {a: 1, b: 2}`, ``, `old: {a: 1, b: 2}`},
		{inner + "," + parent, `old: {a: 1, b: 2}`, `new: {a2: 7, b: 8}`, `old: {a: 7, b: 8}`},
		{inner + "," + parent, `old: {a: 1, b: 2}`, `new: {a2: null}`, `old: {b: 2}`},
		{inner + "," + parent, `old: {b: 2}`, `new: {a2: 7}`, `old: {a: 7, b: 2}`},
		{inner + "," + parent, `old: {a: 1}`, `new: {a2: 7, c: 3}`, `old: {a: 7, c: 3}`},
		{inner + "," + parent, `old: {a: 1, b: 2}`, `old: {a: 7}`, `old: {a: 7, b: 2}`},
		{parent, `old: {a: 1}, new: {b: 2}`, `new: {a: 7, b: 8}`, `old: {a: 7}, new: {b: 8}`},
	} {
		older, newer := loadSet(t, `version: 1.0.0, onDowngrade: Restore`), loadSet(t, `version: 2.0.0, patches: [`+tc.entries+`]`)
		stored := newer.Migrate(widget("1.0.0", `extra: {`+tc.before+`}`)).Object
		stored = admitTwice(t, newer, Write{Object: edited(stored, "", `extra: {`+tc.edit+`}`), Stored: stored}).Object
		restored := older.Migrate(stored).Object
		wantWidget(t, restored, "1.0.0", `extra: {`+tc.restored+`}`)
		if again := newer.Migrate(restored).Object; !tree.Equal(again["spec"], stored["spec"]) {
			t.Errorf("%v: the next upgrade gives\n%s", tc, specDiff(stored["spec"], again["spec"]))
		}
	}
}

func TestARetiredFieldPassesTheEntriesThatActOnItInPlace(t *testing.T) {
	const rename = `{name: move, semverRange: "<3.0.0", rename: {from: /spec/note, to: /spec/extra/text}}`
	for entry, want := range map[string]string{
		`within: {path: /spec/note, format: yaml}, rename: {from: /a, to: /b}`:                                                  `"b: 1"`,
		`everyWrite: true, jsonPatch: [{op: test, path: /spec/note, value: "a: 1"}, {op: replace, path: /spec/note, value: b}]`: `b`,
	} {
		set := loadSet(t, `version: 3.0.0, patches: [{name: edit, semverRange: "<2.0.0", `+entry+`}, `+rename+`]`)
		stored := set.Migrate(widget("1.0.0", `note: "a: 1"`)).Object
		for _, w := range []Write{{Object: edited(stored, "", `note: "a: 1"`), Stored: stored}, {Object: widget("", `note: "a: 1"`)}} {
			wantWidget(t, admitTwice(t, set, w).Object, "3.0.0", `extra: {text: `+want+`}`)
		}
	}
}

func TestAStampedWriteReplacesAnOldFieldThatCameWithoutAStamp(t *testing.T) {
	const hosts = `{name: hosts, semverRange: "<2.0.0", when: has(object.spec.note), jsonPatch: [
		{op: add, path: /spec/tags, valueFrom: '[object.spec.note]'}, {op: remove, path: /spec/note}]}`
	const move = `{name: move, semverRange: "<2.0.0", when: has(object.spec.min), jsonPatch: [{op: move, from: /spec/min, path: /spec/max}]}`
	older, newer := loadSet(t, `version: 1.0.0, onDowngrade: Restore`), loadSet(t, `version: 2.0.0, patches: [`+hosts+`,`+move+`]`)
	stored := newer.Migrate(widget("1.0.0", `note: old, min: 1`)).Object
	stored = admitTwice(t, newer, Write{Object: edited(stored, "", `note: old, min: 1`), Stored: stored}).Object
	stored = admitTwice(t, newer, Write{Object: edited(stored, "1.0.0", `note: new, min: 2`), Stored: stored}).Object
	wantWidget(t, stored, "2.0.0", `tags: [new], max: 2`)
	wantWidget(t, older.Migrate(stored).Object, "1.0.0", `note: new, min: 2`)
}

func TestAStampThatWasLoweredUnseenConvertsNothingTwice(t *testing.T) {
	older, set := loadSet(t, `version: 1.0.0, onDowngrade: Restore`), loadSet(t, `version: 2.0.0, `+allEntries)
	upgraded := set.Migrate(widget("1.0.0", `timeout: 5, size: 3`)).Object
	third := loadSet(t, `version: 3.0.0, patches: [`+doubleTimeout+`,`+renameSize+`,`+
		`{name: more, semverRange: "<3.0.0", jsonPatch: [{op: replace, path: /spec/timeout, valueFrom: object.spec.timeout + 1}]}]`)
	for newer, timeout := range map[*Set]string{set: "10", third: "11"} {
		again := newer.Migrate(edited(upgraded, "1.0.0", `timeout: 5, size: 3`)).Object
		wantWidget(t, again, newer.Version(), `timeout: `+timeout+`, scale: {replicas: 3}`)
		wantWidget(t, older.Migrate(again).Object, "1.0.0", `timeout: 5, size: 3`)
	}
	for _, unseen := range []string{``, `timeout: 7`, `timeout: 5, retries: 7`} {
		stored := edited(upgraded, "1.0.0", unseen)
		if result := set.Migrate(stored); result.Err == nil || !strings.Contains(result.Err.Error(), "undo record") || !tree.Equal(result.Object["spec"], stored["spec"]) {
			t.Errorf("{%s}: got %+v", unseen, result)
		}
	}
	stored := edited(upgraded, "1.0.0", ``)
	stored = admitTwice(t, set, Write{Object: edited(stored, "2.0.0", ``), Stored: stored}).Object
	wantWidget(t, stored, "2.0.0", `timeout: 10, scale: {replicas: 3}`)
	wantWidget(t, older.Migrate(stored).Object, "1.0.0", `timeout: 5, size: 3`)
}

func TestARollbackNamesANewFieldThatWasSetBeforeTheUpgrade(t *testing.T) {
	older, newer := loadSet(t, `version: 1.0.0, onDowngrade: Restore`), loadSet(t, `version: 2.0.0, patches: [`+renameSize+`]`)
	for spec, named := range map[string]bool{`scale: {replicas: 3}`: true, `scale: {limit: 3}`: false, `size: 3`: false} {
		result := older.Migrate(newer.Migrate(widget("1.0.0", spec)).Object)
		wantWidget(t, result.Object, "1.0.0", spec)
		if named != strings.Contains(strings.Join(result.Warnings, ""), "/spec/scale/replicas") {
			t.Errorf("%s: the warnings are %q", spec, result.Warnings)
		}
	}
}
