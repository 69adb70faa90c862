package cluster

import (
	"fmt"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/crlift/crlift/internal/api/v1alpha1"
	"github.com/crlift/crlift/internal/kube/testenv"
)

// The large object has a list of items, in which entries rename fields.
const items, renames = 3000, 40

// BenchmarkUpdateCurrent compares the latency of updating a current object with
// that of a CRD that has no webhook. The set has renames, so the API server
// evaluates a trigger as well as the stamp.
func BenchmarkUpdateCurrent(b *testing.B) {
	c, _ := start(b)
	replica := c.Serve(b)
	inItems := repeat(renames, ", ", `{name: item%d, semverRange: "<1.0.0", forEach: /spec/items/*, rename: {from: /old%d, to: /new%d}}`)
	setField := func(spec map[string]any, value int64) { spec["field0"] = value }
	for _, test := range []struct {
		name, entries  string
		items, updates int
		edit           func(spec map[string]any, value int64)
	}{
		{"small", `{name: rename, semverRange: "<1.0.0", rename: {from: /spec/size, to: /spec/replicas}}`, 0, 100, setField},
		{"large", inItems, items, 4, setField},
		{"large-list-edited", inItems, items, 4, func(spec map[string]any, value int64) { spec["items"].([]any)[0].(map[string]any)["new0"] = value }},
	} {
		b.Run(test.name, func(b *testing.B) {
			guarded, plain := newFleet(b, c, 0), newFleet(b, c, 0)
			c.Apply(b, guarded.patchSet("version: 1.0.0, patches: ["+test.entries+"]"))
			c.Await(b, guarded.name, v1alpha1.ConditionReady, "True")
			guarded.awaitWebhook()
			sides := []*unstructured.Unstructured{guarded.create(test.items), plain.create(test.items)}
			calls := -replica.Metric("crlift_admissions_total", guarded.name)

			var medians [2][]float64
			for value := int64(2); b.Loop(); {
				var millis [2][]float64
				for range test.updates {
					value++
					for i := range sides {
						side := (i + int(value)) % len(sides)
						test.edit(sides[side].Object["spec"].(map[string]any), value)
						began := time.Now()
						must(b, c.Client.Update(b.Context(), sides[side]))
						millis[side] = append(millis[side], 1000*time.Since(began).Seconds())
					}
				}
				for side := range sides {
					medians[side] = append(medians[side], median(millis[side]))
				}
			}
			calls += replica.Metric("crlift_admissions_total", guarded.name)
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(median(medians[0]), "crlift-ms")
			b.ReportMetric(median(medians[1]), "no-webhook-ms")
			reportRatio(b, "x-latency", medians[0], medians[1])
			b.ReportMetric(calls/float64(len(medians[0])*test.updates), "calls/update")
		})
	}
}

func (f *fleet) awaitWebhook() {
	testenv.Eventually(f, func() error {
		probe := f.object("probe")
		probe.SetAnnotations(nil)
		if err := f.Client.Create(f.Context(), probe, client.DryRunAll); err != nil || probe.GetAnnotations() != nil {
			return err
		}
		return fmt.Errorf("the webhook of %s was not called", f.name)
	})
}

func (f *fleet) create(items int) *unstructured.Unstructured {
	obj := f.object("w")
	var list []any
	for i := range items {
		list = append(list, map[string]any{"name": fmt.Sprint("item-", i), "new0": int64(1), "new1": int64(1)})
	}
	if list != nil {
		must(f, unstructured.SetNestedSlice(obj.Object, list, "spec", "items"))
	}
	must(f, f.Client.Create(f.Context(), obj))
	return obj
}
