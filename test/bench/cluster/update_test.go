package cluster

import (
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/crlift/crlift/internal/api/v1alpha1"
)

// BenchmarkUpdateCurrent compares the latency of updating a current object with
// that of a CRD that has no webhook. The set has a rename, so the API server
// evaluates a trigger as well as the stamp.
func BenchmarkUpdateCurrent(b *testing.B) {
	c, _ := start(b)
	replica := c.Serve(b)
	guarded, plain := newFleet(b, c, 1), newFleet(b, c, 1)
	c.Apply(b, guarded.patchSet(`version: 1.0.0, patches: [{name: rename, semverRange: "<1.0.0", rename: {from: /spec/size, to: /spec/replicas}}]`))
	c.Await(b, guarded.name, v1alpha1.ConditionReady, "True")
	sides := []*unstructured.Unstructured{guarded.object("w0"), plain.object("w0")}
	for _, obj := range sides {
		must(b, c.Client.Get(b.Context(), client.ObjectKeyFromObject(obj), obj))
	}

	var micros [2][]float64
	for value := int64(2); b.Loop(); {
		for range *objects {
			value++
			for i := range sides {
				side := (i + int(value)) % len(sides)
				must(b, unstructured.SetNestedField(sides[side].Object, value, "spec", "field0"))
				began := time.Now()
				must(b, c.Client.Update(b.Context(), sides[side]))
				micros[side] = append(micros[side], float64(time.Since(began).Microseconds()))
			}
		}
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(median(micros[0]), "crlift-µs")
	b.ReportMetric(median(micros[1]), "no-webhook-µs")
	b.ReportMetric(median(micros[0])/median(micros[1]), "x-latency")
	b.ReportMetric(replica.Metric("crlift_admissions_total", guarded.name), "calls")
}
