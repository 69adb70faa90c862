package cluster

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"

	"gomodules.xyz/jsonpatch/v2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/crlift/crlift/internal/kube/testenv"
	"github.com/crlift/crlift/patches"
)

// BenchmarkSweep compares crlift's rate with that of a MutatingAdmissionPolicy
// that makes the same changes, and of a client that makes them through a webhook
// that does nothing. Ratios above 1 favour crlift.
func BenchmarkSweep(b *testing.B) {
	sides := []struct {
		name string
		run  func(*fleet) cost
	}{
		{"crlift", (*fleet).upgrade},
		{"policy", func(f *fleet) cost { return f.throughPolicy("\n") }},
		{"fused-policy", func(f *fleet) cost { return f.throughPolicy(" + ") }},
		{"noop-webhook", (*fleet).throughIdleWebhook},
		{"constant-webhook", (*fleet).throughConstantWebhook},
	}
	rates, millis := map[string][]float64{}, map[string][]float64{}
	rounds, calls := 0, 0.0
	for ; b.Loop(); rounds++ {
		// An API server slows down with what it holds, so each round has its own.
		c, stop := start(b)
		replica := c.Serve(b)
		// The sides of a round run back to back, and each round starts with another.
		var all []*fleet
		for range sides {
			all = append(all, newFleet(b, c, *objects))
		}
		for i, f := range all {
			side := sides[(i+rounds)%len(sides)]
			spent := side.run(f)
			rates[side.name] = append(rates[side.name], float64(f.size)/spent.wall)
			millis[side.name] = append(millis[side.name], 1000*spent.cpu/float64(f.size))
		}
		for _, f := range all {
			f.verify()
		}
		calls += replica.Metric("crlift_admissions_total", `patchset="widgets.`)
		must(b, replica.Stop())
		stop()
	}
	b.ReportMetric(0, "ns/op")
	for _, side := range sides {
		b.ReportMetric(median(rates[side.name]), side.name+"-objects/s")
		b.ReportMetric(median(millis[side.name]), side.name+"-cpu-ms/object")
		if side.name != "crlift" {
			reportRatio(b, "x-"+side.name, rates["crlift"], rates[side.name])
		}
	}
	b.ReportMetric(calls/float64(rounds**objects), "calls/object")
}

// throughPolicy has one mutation for each entry, or with " + " one for all.
func (f *fleet) throughPolicy(separator string) cost {
	expressions := each(separator, `(object.spec.?field%d.orValue(0) == 1 ? [JSONPatch{op: "replace", path: "/spec/field%d", value: 2}] : [])`) +
		separator + `[JSONPatch{op: "add", path: "/metadata/annotations/crlift.dev~1version", value: "2.0.0"}]`
	var mutations strings.Builder
	for expression := range strings.SplitSeq(expressions, "\n") {
		fmt.Fprintf(&mutations, "\n  - {patchType: JSONPatch, jsonPatch: {expression: %q}}", expression)
	}
	f.Apply(f, fmt.Sprintf(`
apiVersion: admissionregistration.k8s.io/v1beta1
kind: MutatingAdmissionPolicy
metadata: {name: %[1]s}
spec:
  matchConstraints:
    resourceRules: [{apiGroups: [%[2]s], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [widgets]}]
  matchConditions: [{name: behind, expression: 'object.metadata.annotations["crlift.dev/version"] != "2.0.0"'}]
  reinvocationPolicy: Never
  mutations:%[3]s
---
apiVersion: admissionregistration.k8s.io/v1beta1
kind: MutatingAdmissionPolicyBinding
metadata: {name: %[1]s}
spec: {policyName: %[1]s}`, f.name, f.group, &mutations))
	testenv.Eventually(f, func() error {
		probe := f.object("probe")
		return errors.Join(f.Client.Create(f.Context(), probe, client.DryRunAll), migrated(probe))
	})
	return f.drive("{}")
}

func (f *fleet) throughIdleWebhook() cost {
	f.intercept(nil)
	return f.drive(`{"metadata": {"annotations": {"crlift.dev/version": "2.0.0"}}, "spec": {` + each(", ", `"field%d": 2`) + `}}`)
}

// throughConstantWebhook is the bound for any webhook that migrates: it reads nothing and records nothing.
func (f *fleet) throughConstantWebhook() cost {
	patch := []jsonpatch.Operation{jsonpatch.NewOperation("add", "/metadata/annotations", map[string]string{patches.VersionAnnotation: "2.0.0"})}
	for i := range entries {
		patch = append(patch, jsonpatch.NewOperation("add", fmt.Sprint("/spec/field", i), 2))
	}
	f.intercept(patch)
	return f.drive("{}")
}

// intercept returns once the API server calls a webhook that answers with patch.
func (f *fleet) intercept(patch []jsonpatch.Operation) {
	var called atomic.Bool
	f.InterceptForGood(f, f.name, func(context.Context, admission.Request) admission.Response {
		called.Store(true)
		return admission.Patched("", patch...)
	})
	testenv.Eventually(f, func() error {
		if err := f.Client.Create(f.Context(), f.object("probe"), client.DryRunAll); err != nil || called.Load() {
			return err
		}
		return errors.New("the webhook was not called")
	})
}

// BenchmarkSweepScale compares the time and the peak memory of a fresh serve
// for few objects and for many.
func BenchmarkSweepScale(b *testing.B) {
	var seconds, peaks [2][]float64
	for b.Loop() {
		for i, size := range []int{*objects, *many} {
			c, stop := start(b)
			f, replica := newFleet(b, c, size), c.Serve(b)
			seconds[i] = append(seconds[i], f.upgrade().wall)
			peaks[i] = append(peaks[i], peakMiB(b, replica.Process()))
			must(b, replica.Stop())
			f.verify()
			stop()
		}
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(median(seconds[1])/median(seconds[0]), "x-time")
	b.ReportMetric(median(peaks[1])/median(peaks[0]), "x-memory")
	for i, size := range []string{"small", "large"} {
		b.ReportMetric(median(seconds[i]), size+"-s")
		b.ReportMetric(median(peaks[i]), size+"-MiB")
	}
}
