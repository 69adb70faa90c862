package model

import (
	"maps"
	"slices"
	"strings"

	jsonpatch "github.com/evanphx/json-patch/v5"
	diff "gomodules.xyz/jsonpatch/v2"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/jsonmergepatch"

	"github.com/crlift/crlift/patches"
)

// A client is a way to write, with a field manager of its own.
type client struct {
	name, manager string
	mode          mode
	// byItem leaves the list items that it does not change as they are stored.
	byItem bool
	// request says how the body of a write, a manifest or a merge patch, reaches the server.
	request func(body, stored document) request
}

// A mode is what a write means for the values that it does not name.
type mode int

const (
	// applies removes those that only this manager owned.
	applies mode = iota
	// appliesLocally removes those of its last manifest.
	appliesLocally
	replaces
	edits
)

var (
	clients = []*client{
		gitOps, gitOps, gitOps, secondApplier, secondApplier, kubectlApply, kubectlApply,
		mergePatcher, jsonPatcher, typedUpdater, replacer, scaler,
	}

	gitOps        = &client{name: "server-side apply", manager: "git", mode: applies, request: as(verbApply)}
	secondApplier = &client{name: "server-side apply, second manager", manager: "team", mode: applies, request: as(verbApply)}
	kubectlApply  = &client{name: "client-side apply", manager: "kubectl-client-side-apply", mode: appliesLocally, request: threeWayPatch}
	creator       = &client{name: "create", manager: "kubectl-create", mode: replaces, request: as(verbCreate)}
	mergePatcher  = &client{name: "merge patch", manager: "kubectl-patch", mode: edits, request: as(verbMerge)}
	jsonPatcher   = &client{name: "JSON patch", manager: "script", mode: edits, byItem: true, request: func(body, stored document) request {
		return request{verb: verbJSON, body: encode(must(diff.CreatePatch([]byte(encode(stored)), merged(stored, body))))}
	}}
	typedUpdater = &client{name: "typed update", manager: "controller", mode: edits, byItem: true, request: func(body, stored document) request {
		return request{verb: verbUpdate, body: string(merged(stored, body))}
	}}
	replacer = &client{name: "replace", manager: "kubectl-replace", mode: replaces, request: func(body, stored document) request {
		// The user's file keeps what holds the object.
		for _, path := range [][]string{{"resourceVersion"}, {"finalizers"}, {"annotations", patches.PausedAnnotation}} {
			if path = append([]string{"metadata"}, path...); get(stored, path...) != nil {
				put(body, get(stored, path...), path...)
			}
		}
		return request{verb: verbUpdate, body: encode(body)}
	}}
	scaler = &client{name: "/scale", manager: "autoscaler", mode: edits, request: as(verbScale)}
)

type verb string

const (
	verbCreate verb = "create"
	verbUpdate verb = "update"
	verbApply  verb = "apply"
	verbMerge  verb = "merge"
	verbJSON   verb = "json"
	verbScale  verb = "scale"
	verbDelete verb = "delete"
)

type request struct {
	verb                verb
	name, manager, body string
	force               bool
	// manifest is the file for which kubectl apply sends this request.
	manifest string
}

func as(v verb) func(body, _ document) request {
	return func(body, _ document) request { return request{verb: v, body: encode(body)} }
}

func merged(stored, patch document) []byte {
	return must(jsonpatch.MergePatch([]byte(encode(stored)), []byte(encode(patch))))
}

func patched(stored document, operations []byte) []byte {
	return must(must(jsonpatch.DecodePatch(operations)).Apply([]byte(encode(stored))))
}

// threeWayPatch is what kubectl apply does with a custom resource.
func threeWayPatch(body, stored document) request {
	if get(body, "metadata", "annotations") == nil {
		put(body, document{}, "metadata", "annotations")
	}
	manifest := encode(body)
	put(body, manifest+"\n", "metadata", "annotations", corev1.LastAppliedConfigAnnotation)
	if stored == nil {
		return request{verb: verbCreate, body: encode(body), manifest: manifest}
	}
	previous := meta(stored).GetAnnotations()[corev1.LastAppliedConfigAnnotation]
	patch := must(jsonmergepatch.CreateThreeWayJSONMergePatch([]byte(previous), []byte(encode(body)), []byte(encode(stored))))
	return request{verb: verbMerge, body: string(patch), manifest: manifest}
}

// A write is a step made definite.
type write struct {
	step
	stamped version
	// forms holds the version in whose form each named setting is written.
	forms map[*setting]version
}

// plan turns a step into a write whose meaning crlift can know. Where the stamp
// would hide the version that the user writes for, the user writes what crlift expects.
func plan(op *operator, s step, o *object, c conditions) write {
	w := write{step: s, stamped: unstamped, forms: map[*setting]version{}}
	switch w.version = min(s.version, c.set); s.stamp {
	case ownStamp:
		w.stamped = w.version
	case handStamp:
		w.stamped = c.set
	}
	if previous, ok := o.manifests[s.client]; ok && s.unchanged {
		w.step, w.stamped, w.twice = previous.step, previous.stamped, s.twice
	}
	if s.client == scaler {
		if scaled := op.scaled(); scaled != nil && o.exists {
			n := max(1, s.values[scaled][""])
			if n == o.cells[slot{scaled, ""}].value {
				// Where /scale changes nothing, the API server splits the owner's entry in two, and later drops one.
				n++
			}
			w.stamped, w.values = unstamped, map[*setting]values{scaled: {"": n}}
		} else {
			w.client = mergePatcher
		}
	}
	at := o.at
	if !o.exists {
		if at = c.set; w.client.mode >= replaces {
			w.client = creator
		}
	}
	if at > c.set && o.born > c.set && w.stamped != unstamped && w.stamped < at && (w.client.mode == edits || o.usesMetadata()) {
		// Without an undo record, such an edit declares that the whole object has been rewritten.
		// Nor can the older set tell whether an apply has sent all labels and annotations.
		w.client = replacer
	}
	base := w.stamped
	if base == unstamped {
		base = at
	}
	wishes := w.values
	w.values = map[*setting]values{}
	for _, setting := range op.settings {
		// A set knows no way to the form of an object that is ahead of it.
		v := base
		if base <= c.set && setting.aliased(w.version, min(base, at, c.set)) {
			v = w.version
		}
		// Only an edit can null a field, and only one that is stored.
		vs := maps.Clone(wishes[setting])
		if w.client.mode != edits || setting.form(v).path != setting.form(at).path {
			maps.DeleteFunc(vs, func(_ string, n int) bool { return n == 0 })
		}
		if len(vs) > 0 {
			w.values[setting], w.forms[setting] = vs, v
		}
	}
	return w
}

// body returns the manifest of a write or, for an edit, the merge patch.
func (w write) body(op *operator, name string, o *object) document {
	body := op.blank(name)
	if w.client.mode == edits {
		body = document{"spec": document{}}
	}
	if w.stamped != unstamped {
		stamp := w.stamped.String()
		if w.stamp == handStamp {
			stamp = "v" + stamp
		}
		put(body, stamp, "metadata", "annotations", patches.VersionAnnotation)
		if _, applied := op.entries(w.stamped); applied != nil {
			put(body, strings.Join(applied, ","), "metadata", "annotations", patches.AppliedAnnotation)
		}
	}
	for s := range w.values {
		put(body, w.content(s, o), s.form(w.forms[s]).tokens()...)
	}
	return body
}

func (w write) content(s *setting, o *object) any {
	f, stored := s.form(w.forms[s]), s.form(o.at)
	content := s.render(f, w.values[s])
	if items, isList := content.([]any); isList && w.client.byItem && f.path == stored.path {
		before, after := s.items(o.values(s)), s.items(w.values[s])
		for i, key := range slices.Sorted(maps.Keys(after)) {
			if before[key] == after[key] {
				items[i] = s.item(stored, key, after[key])
			}
		}
	}
	return content
}
