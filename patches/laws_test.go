package patches

import (
	"errors"
	"strings"
	"testing"

	"github.com/crlift/crlift/internal/data/tree"
)

// The model in test/model runs whole histories. These are single cases, for a quick answer.

func TestAnEditSurvivesARollbackAndTheNextUpgrade(t *testing.T) {
	const (
		newDefault = `{name: a, semverRange: "<2.0.0", jsonPatch: [{op: test, path: /spec/retries, value: 9}, {op: replace, path: /spec/retries, value: 3}]}`
		pin        = `{name: a, semverRange: "<2.0.0", when: '!has(object.spec.mode)', jsonPatch: [{op: add, path: /spec/mode, value: safe}]}`
		appends    = `{name: a, semverRange: "<2.0.0", jsonPatch: [{op: add, path: /spec/tags/-, value: z}]}`
		drops      = `{name: a, semverRange: "<2.0.0", forEach: /spec/tags/*, when: 'self == "b"', jsonPatch: [{op: remove, path: ""}]}`
	)
	for _, tc := range []struct{ name, entry, before, edit, restored string }{
		{"the old default, chosen again", newDefault, `retries: 9`, `retries: 9`, `retries: 9`},
		{"the old default, chosen first", newDefault, `retries: 5`, `retries: 9`, `retries: 9`},
		{"a pin that was removed", pin, ``, `mode: null`, ``},
		{"an item beside an appended one", appends, `tags: [a]`, `tags: [a, z, b]`, `tags: [a, b]`},
		{"an appended item that was removed", appends, `tags: [a]`, `tags: [a]`, `tags: [a]`},
		{"a removed item that came back", drops, `tags: [a, b]`, `tags: [b, a]`, `tags: [b, a]`},
		{"a renamed field, first set later", renameSize, ``, `scale: {replicas: 4}`, `size: 4`},
		{"a computed value that was removed", idleToMs, `listeners: [{name: a, idleSeconds: 1}]`, `listeners: [{name: a}]`, `listeners: [{name: a}]`},
		{"a list that was made of one value, and removed", noteToTag, `note: a`, `tags: null`, ``},
		{"a computed value, set by its old name", idleToMs, `listeners: [{name: a, idleSeconds: 1}]`,
			`listeners: [{name: a, idleSeconds: 2}, {name: b, idleSeconds: 3}]`, `listeners: [{name: a, idleSeconds: 2}, {name: b, idleSeconds: 3}]`},
	} {
		t.Run(tc.name, func(t *testing.T) {
			older, newer := loadSet(t, `version: 1.0.0, onDowngrade: Restore`), loadSet(t, `version: 2.0.0, patches: [`+tc.entry+`]`)
			stored := newer.Migrate(widget("1.0.0", tc.before)).Object
			stored = admitTwice(t, newer, Write{Object: edited(stored, "", tc.edit), Stored: stored}).Object
			want := stored["spec"]
			for range 2 {
				stored = admitTwice(t, older, Write{Object: stored, Stored: stored}).Object
				wantWidget(t, stored, "1.0.0", tc.restored)
				stored = admitTwice(t, newer, Write{Object: stored, Stored: stored}).Object
				if got := stored["spec"]; !tree.Equal(got, want) && tc.entry != appends {
					t.Errorf("the next upgrade gives\n%s", specDiff(want, got))
				} else if strings.Count(tree.JSON(got), "z") != strings.Count(tree.JSON(want), "z") {
					t.Errorf("the next upgrade gives %s", tree.JSON(got))
				}
			}
		})
	}
}

func TestAnEditedComputedValueKeepsItsObjectWhole(t *testing.T) {
	older, newer := loadSet(t, `version: 1.0.0, onDowngrade: Restore`), loadSet(t, `version: 2.0.0, `+allEntries)
	upgraded := newer.Migrate(widget("1.0.0", `timeout: 5, size: 3`)).Object
	for field, edit := range map[string]string{"timeout": `timeout: 7`, "retries": `retries: 7`, "idleMs": `listeners: [{name: a, idleMs: 7}]`} {
		stored := edited(upgraded, "", edit)
		if result := older.Migrate(stored); !errors.Is(result.Err, ErrAhead) || !strings.Contains(result.Err.Error(), field) || result.Changed {
			t.Errorf("%s: got %+v", edit, result)
		}
	}
	stored := edited(upgraded, "", `timeout: 7`)
	if result := admitTwice(t, older, Write{Object: edited(stored, "1.0.0", `size: 4`), Stored: stored}); !result.Deny {
		t.Errorf("an old stamp that leaves the value gives %+v", result)
	}
	wantWidget(t, admitTwice(t, older, Write{Object: edited(stored, "1.0.0", `timeout: 4`), Stored: stored}).Object, "1.0.0", `timeout: 4, size: 3`)
}

func TestARollbackUndoesOnlyWhatTheOlderSetLacks(t *testing.T) {
	rename := strings.Replace(renameSize, "<2.0.0", "<3.0.0", 1)
	stored := loadSet(t, `version: 3.0.0, patches: [`+doubleTimeout+`, `+rename+`]`).Migrate(widget("1.0.0", `timeout: 5, size: 3`)).Object
	stored = edited(stored, "", `timeout: 7`)
	for _, version := range []string{"2.0.0", "2.0.0-rc.1"} {
		older := loadSet(t, `version: `+version+`, onDowngrade: Restore, patches: [`+doubleTimeout+`]`)
		wantWidget(t, admitTwice(t, older, Write{Object: stored, Stored: stored}).Object, version, `timeout: 7, size: 3`)
	}
}

func TestARetiredFieldFollowsLaterEntries(t *testing.T) {
	set := loadSet(t, `version: 3.0.0, patches: [{name: a, semverRange: "<2.0.0", rename: {from: /spec/size, to: /spec/retries}}, `+
		strings.Replace(doubleRetries, "<2.0.0", "<3.0.0", 1)+`]`)
	stored := set.Migrate(widget("1.0.0", `size: 3`)).Object
	for sent, want := range map[string]string{`size: 3`: `retries: 6`, `size: 6`: `retries: 12`, `retries: 3`: `retries: 3`} {
		wantWidget(t, admitTwice(t, set, Write{Object: edited(stored, "", sent), Stored: stored}).Object, "3.0.0", want)
		wantWidget(t, set.MigrateManifest(manifest("3.0.0", sent), "").Object, "3.0.0", want)
	}
}

func TestAnOldStampDoesNotHideANewName(t *testing.T) {
	set := loadSet(t, `version: 2.0.0, patches: [`+renameSize+`, `+idleToMs+`]`)
	stored := set.Migrate(widget("1.0.0", `size: 3, listeners: [{name: a, idleSeconds: 1}]`)).Object
	for sent, want := range map[string]string{
		`scale: {replicas: 5}`:               `scale: {replicas: 5}, listeners: [{name: a, idleMs: 1000}]`,
		`listeners: [{name: a, idleMs: 70}]`: `scale: {replicas: 3}, listeners: [{name: a, idleMs: 70}]`,
	} {
		wantWidget(t, admitTwice(t, set, Write{Object: edited(stored, "1.0.0", sent), Stored: stored}).Object, "2.0.0", want)
	}
}

func TestAnOldManifestIsTranslatedOverARecordOfFormat1(t *testing.T) {
	const record = `{"format":1,"steps":[{"from":"1.0.0","to":"2.0.0","changes":[{"at":["timeout"],"old":[5],"new":"SkTcFTZCBKgP"}]}]}`
	stored := with(widget("2.0.0", `timeout: 10`), UndoAnnotation, record)
	stored = admitTwice(t, loadSet(t, `version: 2.0.0, `+allEntries), Write{Object: edited(stored, "1.0.0", `timeout: 6`), Stored: stored}).Object
	wantWidget(t, stored, "2.0.0", `timeout: 12`)
	wantWidget(t, loadSet(t, `version: 1.0.0, onDowngrade: Restore`).Migrate(stored).Object, "1.0.0", `timeout: 6`)
}

// A restored backup can bring any record along.
func FuzzUndoRecord(f *testing.F) {
	older, newer := loadSet(f, `version: 1.0.0, onDowngrade: Restore`), loadSet(f, `version: 2.0.0, `+allEntries)
	upgraded := newer.Migrate(widget("1.0.0", oldSpec)).Object
	f.Add(annotation(upgraded, UndoAnnotation))
	f.Add(`{"format":2,"steps":[{"from":"1.0.0","to":"2.0.0","parts":[{"entry":"size","changes":[{"at":["metadata","name"],"old":["x"],"new":"UOch5JwBPwDG"},{"at":[7,[]]}]}]}]}`)
	f.Add(`{"format":2,"steps":[{"from":"1.0.0","to":"2.0.0","parts":[{"rules":[{"from":"/spec/note","to":"/metadata/name"}]}]}],"kept":[{"entry":"size","at":[{}]}]}`)
	f.Fuzz(func(t *testing.T, record string) {
		stored := with(upgraded, UndoAnnotation, record)
		for _, result := range []Result{
			older.Migrate(stored),
			newer.Migrate(with(stored, VersionAnnotation, "1.0.0")),
			newer.Admit(Write{Object: edited(stored, "1.0.0", `timeout: 6`), Stored: stored}),
		} {
			if name, _ := tree.Get(result.Object, tree.Pointer{"metadata", "name"}); name != "w" {
				t.Errorf("the record has changed the name to %v", name)
			}
		}
	})
}

// Entries whose results depend on a second field.
const (
	retriesToMode = `{name: mode, semverRange: "<2.0.0", when: 'object.spec.?retries.orValue(0) > 0 && !has(object.spec.mode)', jsonPatch: [{op: add, path: /spec/mode, value: safe}]},
		{name: goes, semverRange: "<2.0.0", when: has(object.spec.retries), jsonPatch: [{op: remove, path: /spec/retries}]}`
	sizeTimesMin = `{name: max, semverRange: "<2.0.0", everyWrite: true, when: has(object.spec.size),
		jsonPatch: [{op: add, path: /spec/max, valueFrom: 'object.spec.size * object.spec.?min.orValue(1)'}, {op: remove, path: /spec/size}]}`
	minGoes   = `{name: min, semverRange: "<2.0.0", everyWrite: true, when: has(object.spec.min), jsonPatch: [{op: remove, path: /spec/min}]}`
	noteToTag = `{name: tags, semverRange: "<2.0.0", everyWrite: true, when: has(object.spec.note),
		jsonPatch: [{op: add, path: /spec/tags, valueFrom: '[object.spec.note] + object.spec.?tags.orValue([])'}, {op: remove, path: /spec/note}]}`
)

func TestAValueThatDependsOnAnotherFieldIsComputed(t *testing.T) {
	older := loadSet(t, `version: 1.0.0, onDowngrade: Restore`)
	for _, tc := range []struct{ entries, before, edit string }{
		{retriesToMode, `retries: 1`, `mode: null`},
		{retriesToMode, `retries: 1`, `mode: fast`},
		{sizeTimesMin, `size: 10, min: 2`, `min: 5`},
	} {
		stored := edited(loadSet(t, `version: 2.0.0, patches: [`+tc.entries+`]`).Migrate(widget("1.0.0", tc.before)).Object, "", tc.edit)
		if result := older.Migrate(stored); !errors.Is(result.Err, ErrAhead) || result.Changed {
			t.Errorf("%s, then %s: got %+v", tc.before, tc.edit, result)
		}
	}
}

func TestAnOldFormMeetsWhatTheUpgradeConsumed(t *testing.T) {
	older := loadSet(t, `version: 1.0.0, onDowngrade: Restore`)
	for _, tc := range []struct{ entries, before, edit, stamp, write, want, restored string }{
		{retriesToMode, `retries: 1`, `mode: null`, "1.0.0", `retries: 1`, `mode: safe`, `retries: 1`},
		{sizeTimesMin + "," + minGoes, `size: 2, min: 60`, ``, "", `size: 3`, `max: 180`, `size: 3, min: 60`},
		{sizeTimesMin + "," + minGoes, `size: 2, min: 60`, ``, "", `min: 1`, `max: 2`, `size: 2, min: 1`},
		{noteToTag, `note: a, tags: [z]`, ``, "", `note: b`, `tags: [b, z]`, `note: b, tags: [z]`},
		{noteToTag, `note: a`, `tags: [a, x]`, "", `note: b`, `tags: [b, a, x]`, ``},
	} {
		set := loadSet(t, `version: 2.0.0, patches: [`+tc.entries+`]`)
		stored := edited(set.Migrate(widget("1.0.0", tc.before)).Object, "", tc.edit)
		stored = admitTwice(t, set, Write{Object: edited(stored, tc.stamp, tc.write), Stored: stored}).Object
		wantWidget(t, stored, "2.0.0", tc.want)
		if result := older.Migrate(stored); tc.restored != "" {
			wantWidget(t, result.Object, "1.0.0", tc.restored)
		} else if result.Err == nil {
			t.Errorf("%s is rolled back to %s", tc.want, tree.JSON(result.Object["spec"]))
		}
	}
}

// applied returns an object whose manager owns spec.size, and so not the default of spec.timeout.
func applied(stamp string) map[string]any {
	object := widget(stamp, `size: 1`)
	object["metadata"].(map[string]any)["managedFields"] = parse(`[{manager: git, operation: Apply, fieldsV1: {"f:spec": {"f:size": {}}}}]`)
	return object
}

func TestTheNewDefaultIsNeverTakenForAnOldValue(t *testing.T) {
	const fields = `version: 2.0.0, patches: [` + doubleTimeout + `]`
	set := loadSet(t, fields)
	upgraded := set.Migrate(applied("1.0.0")).Object
	wantWidget(t, upgraded, "2.0.0", `size: 1, timeout: 20`)
	if result := loadSet(t, `version: 1.0.0, onDowngrade: Restore`).Migrate(upgraded); !errors.Is(result.Err, ErrAhead) {
		t.Errorf("the rollback gives %+v", result)
	}

	paused := with(applied("1.0.0"), PausedAnnotation, "true")
	paused = admitTwice(t, set, Write{Object: paused, Stored: paused}).Object
	later := must(Load(patchSet(fields), Options{}, widgetCRDWith("default: 20", "default: 30")))
	wantWidget(t, later.Migrate(with(paused, PausedAnnotation, "")).Object, "2.0.0", `size: 1, timeout: 20`)
}

func TestARollbackRenamesTheFieldsOfLastApplied(t *testing.T) {
	const key = "kubectl.kubernetes.io/last-applied-configuration"
	stored := loadSet(t, `version: 2.0.0, `+allEntries).Migrate(widget("1.0.0", `size: 3`)).Object
	stored = with(stored, key, `{"metadata":{"annotations":{"crlift.dev/version":"2.0.0"}},"spec":{"retired":1,"scale":{"replicas":3}}}`)
	restored := admitTwice(t, loadSet(t, `version: 1.0.0, onDowngrade: Restore`), Write{Object: stored, Stored: stored}).Object
	if got, want := annotation(restored, key), `{"metadata":{"annotations":{"crlift.dev/version":"1.0.0"}},"spec":{"retired":1,"size":3}}`+"\n"; got != want {
		t.Errorf("got %s", got)
	}
}

func TestAStampOlderThanTheRecordSpoilsNoLaterStep(t *testing.T) {
	again := strings.NewReplacer("name: retries", "name: again", "<2.0.0", "<3.0.0").Replace(doubleRetries)
	set := loadSet(t, `version: 3.0.0, patches: [`+doubleTimeout+`, `+doubleRetries+`, `+again+`]`)
	stored := set.Migrate(widget("2.0.0", `retries: 5`)).Object
	stored = admitTwice(t, set, Write{Object: edited(stored, "1.0.0", `timeout: 3`), Stored: stored}).Object
	wantWidget(t, loadSet(t, `version: 2.0.0, onDowngrade: Restore`).Migrate(stored).Object, "2.0.0", `timeout: 6, retries: 5`)
}

func TestAnotherWebhooksDefaultDoesNotStopARollback(t *testing.T) {
	const entries = `patches: [{name: a, semverRange: "<1.0.0", rename: {from: /spec/retries, to: /spec/size}}]`
	stored := loadSet(t, `version: 3.0.0, `+entries).Migrate(applied("1.0.0")).Object
	older := loadSet(t, `version: 2.0.0, onDowngrade: Restore, `+entries)
	wantWidget(t, admitTwice(t, older, Write{Object: edited(stored, "", `retries: 7`), Stored: stored}).Object, "2.0.0", `size: 1`)
}
