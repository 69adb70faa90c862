package webhook

import (
	"encoding/json"
	"flag"
	"reflect"
	"testing"

	jsonpatch "github.com/evanphx/json-patch/v5"
	kjson "k8s.io/apimachinery/pkg/util/json"
	"pgregory.net/rapid"
)

func jsonObject(depth int) *rapid.Generator[map[string]any] {
	values := []*rapid.Generator[any]{rapid.SampledFrom([]any{nil, true, "", "a", int64(0), int64(1<<53 + 1), 0.5, []any{}, []any{nil, int64(1)}})}
	if depth > 0 {
		values = append(values, jsonObject(depth-1).AsAny(), rapid.SliceOfN(jsonObject(depth-1).AsAny(), 1, 2).AsAny())
	}
	return rapid.MapOf(rapid.SampledFrom([]string{"a", "0", "-", "a/b", "~1"}), rapid.OneOf(values...))
}

func TestChangesLeadToTheResult(t *testing.T) {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			t.Fatal(err)
		}
	}
	rapid.Check(t, func(t *rapid.T) {
		before, after := jsonObject(3).Draw(t, "before"), jsonObject(3).Draw(t, "after")
		document, _ := json.Marshal(before)
		ops, _ := json.Marshal(changes("", before, after))
		patch, err := jsonpatch.DecodePatch(ops)
		if err == nil {
			document, err = patch.Apply(document)
		}
		var got map[string]any
		if err != nil || kjson.Unmarshal(document, &got) != nil || !reflect.DeepEqual(got, after) {
			t.Fatalf("%s gives %s, %v", ops, document, err)
		}
	})
}
