package admit

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/crlift/crlift/internal/data/shape"
	"github.com/crlift/crlift/internal/data/tree"
	"github.com/crlift/crlift/patches/internal/edit"
	"github.com/crlift/crlift/patches/internal/engine"
	"github.com/crlift/crlift/patches/internal/finding"
)

const (
	// maxTriggerLength keeps each part of a trigger well within what the API server parses.
	maxTriggerLength = 16 << 10
	// maxSearched bounds the characters of last-applied-configuration, summed over all
	// searches in it. CEL charges 0.2 for each.
	maxSearched = 1_000_000
)

// Trigger returns CEL for a webhook's matchConditions that is true where a
// rename or everyWrite entry may act on a current object, or client-side apply
// has taken a retired field out of its manifest.
func (s *Set) Trigger() string {
	fields := &fieldTree{schema: s.Root, fields: map[string]*fieldTree{}}
	var anyChange string
	var retired []string
	var anyKey, retires bool
	for _, e := range s.Entries {
		if !e.EveryWrite {
			continue
		}
		patterns := triggers(e)
		if patterns == nil {
			anyChange = s.ContentChanged()
		}
		for _, pattern := range patterns {
			fields.add(pattern)
		}
		retires = retires || e.Retired() != nil
		retired, anyKey = append(retired, s.retiredKeys(e)...), anyKey || e.FindsKeys()
	}
	present := fields.presence()
	if len(present) > maxTriggerLength {
		present, anyChange = "", s.ContentChanged()
	}
	slices.Sort(retired)
	return cmp.Or(anyOf(anyChange, present, s.leftManifest(slices.Compact(retired), anyKey, retires)), "false")
}

// ContentChanged returns CEL that is true if the write changes what entries may write.
func (s *Set) ContentChanged() string {
	terms := []string{"oldObject == null"}
	for _, part := range s.Scope {
		path := ".?" + strings.Join(part[:min(len(part), 2)], ".?")
		if len(part) > 2 && part[2] != tree.Every {
			path += "[?" + strconv.Quote(part[2]) + "]"
		}
		terms = append(terms, "object"+path+" != oldObject"+path)
	}
	if changed := anyOf(terms...); len(changed) <= maxTriggerLength {
		return changed
	}
	return s.variant(engine.Writable, nil).ContentChanged()
}

// retiredKeys returns the names of an entry's retired fields as CEL strings, spelt as
// keys in JSON. Fields inside a list are left out: client-side apply sends a list whole.
func (s *Set) retiredKeys(e *engine.Entry) []string {
	var keys []string
	for _, u := range e.Retired() {
		inList := false
		for i := range u.Path {
			inList = inList || shape.IsList(shape.At(s.Root, u.Path[:i]))
		}
		if _, name := u.Path.Split(); !inList && name != tree.Every {
			// kubectl escapes as encoding/json does. A string always encodes.
			key, _ := json.Marshal(name)
			keys = append(keys, strconv.Quote(string(key)+":"))
		}
	}
	return keys
}

// leftManifest returns CEL that is true if last-applied-configuration has one of keys less
// often than before. Such a write nulls a field that is not stored, so it leaves spec as it is.
// With anyKey, or in an API version that is converted, the keys are not known, and each change counts.
func (s *Set) leftManifest(keys []string, anyKey, retires bool) string {
	converts := retires && s.CRD != nil && s.CRD.HasConversionWebhook()
	if len(keys) == 0 && !anyKey && !converts {
		return ""
	}
	const manifest = `.?metadata.?annotations[?"kubectl.kubernetes.io/last-applied-configuration"].orValue("")`
	now, before := "object"+manifest, "oldObject"+manifest
	changed := fmt.Sprintf(`oldObject != null && %s != "" && %s != "" && %[1]s != %[2]s`, now, before)
	list := strings.Join(keys, ", ")
	if anyKey || len(list) > maxTriggerLength {
		return changed
	}
	var converted string
	if converts {
		converted = fmt.Sprintf("!%s.startsWith(%q)", before, `{"apiVersion":`+strconv.Quote(s.Schema.GroupVersionKind().GroupVersion().String()))
	}
	if len(keys) == 0 {
		return changed + " && " + converted
	}
	return changed + " && " + anyOf(converted, fmt.Sprintf("size(%s) + size(%s) > %d", now, before, maxSearched/len(keys)),
		fmt.Sprintf("[%s].exists(key, size(%s.split(key)) < size(%s.split(key)))", list, now, before))
}

// triggers returns fields of which one is set whenever the entry acts, and
// which are not set once it has.
func triggers(e *engine.Entry) []tree.Pointer {
	if e.FindsKeys() || e.Within != nil {
		return nil
	} else if e.Rename != nil {
		return []tree.Pointer{e.Absolute(e.Rename.From)}
	}
	var required, retired []tree.Pointer
	if e.When != nil {
		required = e.When.Requires(e.ForEach)
	}
	onlyRemoves := len(e.Operations) > 0
	for _, op := range e.Operations {
		if op.Op == edit.Test && op.Value != nil {
			required = append(required, e.Absolute(op.Path))
		}
		onlyRemoves = onlyRemoves && op.Op == edit.Remove
	}
	for _, u := range e.Retired() {
		// Other items remain where one is taken out of a list or a map.
		if _, last := u.Path.Split(); last == tree.Every || tree.IsIndex(last) {
			return nil
		}
		if i := slices.IndexFunc(required, u.Path.Contains); i >= 0 {
			return required[i : i+1]
		}
		retired = append(retired, u.Path)
	}
	if onlyRemoves && e.When == nil {
		return retired
	}
	return nil
}

// retirementNotice tells a user that the entry has rewritten a part of the write.
func retirementNotice(e *engine.Entry) string {
	var retired, written []string
	for _, u := range e.Retired() {
		retired = append(retired, dotted(u.Path))
	}
	for _, u := range e.Uses {
		if u.Role.Writes() {
			written = append(written, dotted(u.Path))
		}
	}
	old, current := strings.Join(retired, ", "), strings.Join(slices.Compact(written), ", ")
	switch {
	case old != "" && current != "":
		return fmt.Sprintf("%s is retired; use %s", old, current)
	case old != "":
		return old + " is retired and was removed"
	case current != "":
		return fmt.Sprintf("%s was rewritten by entry %s", current, finding.QuoteLabel(e.At.Entry))
	}
	return "spec was rewritten by entry " + finding.QuoteLabel(e.At.Entry)
}

// dotted spells a path as the API server's own messages do.
func dotted(p tree.Pointer) string {
	var text strings.Builder
	for i, step := range p {
		switch {
		case step == tree.Every || tree.IsIndex(step):
			text.WriteString("[" + step + "]")
		case i > 0:
			text.WriteString("." + step)
		default:
			text.WriteString(step)
		}
	}
	return text.String()
}
