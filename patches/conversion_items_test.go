package patches

import (
	"strings"
	"testing"
)

// Only v1beta1 has the weights, and the list has no keys.
func TestItemsWithoutKeysAreFollowed(t *testing.T) {
	const (
		plain = "{path: a, weight: 1}, {path: b, weight: 2}"
		rich  = "{path: a, host: x, weight: 1}, {path: b, host: z, weight: 2}"
		twins = "{path: a, weight: 1}, {path: a, weight: 2}"
	)
	for _, c := range []struct {
		name, before string
		// writes go through v1, one after the other. Only the last may be denied or warned of.
		writes              []string
		want, deny, warning string
	}{
		{name: "moved, then edited", before: plain, writes: []string{"{path: b}, {path: a}", "{path: c}, {path: a}"}, want: "{path: c, weight: 2}, {path: a, weight: 1}"},
		{name: "shifted, then edited", before: "{path: a, weight: 1}", writes: []string{"{path: c}, {path: a}", "{path: c}, {path: d}"}, want: "{path: c}, {path: d, weight: 1}"},
		{name: "edited, then moved", before: plain, writes: []string{"{path: c}, {path: b}", "{path: b}, {path: c}"}, want: "{path: b, weight: 2}, {path: c, weight: 1}"},
		{name: "all edited and moved at once", before: rich, writes: []string{"{path: b, host: u}, {path: c, host: x}"}, want: "{path: b, host: u, weight: 2}, {path: c, host: x, weight: 1}"},
		{name: "edited while another goes", before: rich, writes: []string{"{path: b, host: u}"}, want: "{path: b, host: u, weight: 2}"},
		{name: "copied", before: rich, writes: []string{"{path: c, host: x}, {path: a, host: x}, {path: b, host: z}"}, want: "{path: c, host: x}, " + rich},
		{name: "removed", before: plain, writes: []string{"{path: b}"}, want: "{path: b, weight: 2}"},
		{name: "removed, then added again", before: plain, writes: []string{"{path: b}", "{path: b}, {path: a}"}, want: "{path: b, weight: 2}, {path: a}"},
		{name: "replaced", before: rich, writes: []string{"{path: b, host: z}, {path: c, host: u}"}, want: "{path: b, host: z, weight: 2}, {path: c, host: u}", warning: "/spec/routes/0 of v1beta1 has weight"},
		{name: "replaced, with nothing to lose", before: "{path: a}, {path: b, weight: 2}", writes: []string{"{path: b}, {path: c}"}, want: "{path: b, weight: 2}, {path: c}"},
		{name: "replaced or edited", before: plain, writes: []string{"{path: b}, {path: c}"}, deny: "/spec/routes/0 of v1beta1 has weight"},
		{name: "split in two", before: rich, writes: []string{"{path: a, host: u}, {path: c, host: x}, {path: b, host: z}"}, deny: "write the object as v1beta1"},
		{name: "two joined", before: rich, writes: []string{"{path: a, host: z}"}, deny: "has weight"},
		{name: "a twin is edited", before: twins, writes: []string{"{path: c}, {path: a}"}, want: "{path: c, weight: 1}, {path: a, weight: 2}"},
		{name: "a twin is removed", before: twins, writes: []string{"{path: a}"}, deny: "has weight"},
		{name: "a true twin is removed", before: "{path: a, weight: 1}, {path: a, weight: 1}", writes: []string{"{path: a}"}, want: "{path: a, weight: 1}"},
	} {
		t.Run(c.name, func(t *testing.T) {
			stored := must(gadgets().Convert(routes("v1beta1", c.before), "v1")).Object
			var warnings []string
			var deny error
			for _, items := range c.writes {
				if deny != nil || warnings != nil {
					t.Fatalf("before %s: %v, %v", items, deny, warnings)
				}
				stored, warnings, deny = gadgets().AdmitWrite(routes("v1", items), stored)
			}
			if (deny == nil) != (c.deny == "") || deny != nil && !strings.Contains(deny.Error(), c.deny) {
				t.Fatalf("got the denial %v, want %q", deny, c.deny)
			}
			if got := strings.Join(warnings, "; "); (got == "") != (c.warning == "") || !strings.Contains(got, c.warning) {
				t.Errorf("got the warnings %q, want %q", got, c.warning)
			}
			if deny == nil {
				wantContent(t, must(gadgets().Convert(stored, "v1beta1")).Object, routes("v1beta1", c.want))
			}
		})
	}

	t.Run("after a write that nothing guarded", func(t *testing.T) {
		stored := annotated(routes("v1", "{path: c}"), preservedIn(must(gadgets().Convert(routes("v1beta1", plain), "v1")).Object))
		if _, warnings, deny := gadgets().AdmitWrite(stored, stored); deny != nil || len(warnings) != 2 || !strings.Contains(warnings[0], "an earlier write") {
			t.Errorf("got %v, %q", deny, warnings)
		}
	})
}

func routes(version, items string) map[string]any {
	return gadget(version, "spec: {routes: ["+items+"]}")
}
