package e2e

import (
	"errors"
	"testing"

	"github.com/crlift/crlift/internal/api/v1alpha1"
)

func TestSweepSkipsWhatItWouldErase(t *testing.T) {
	t.Parallel()
	for _, target := range []string{alpha, stable} {
		t.Run("through "+target, func(t *testing.T) {
			t.Parallel()
			f := unconverted(t, alpha)
			f.applyAs("owner", alpha, "fits", `{count: 1}`)
			f.applyAs("owner", alpha, "wider", `{count: 1, legacy: precious}`)
			f.installVersions(stable, target == alpha)
			must(t, f.trySet(`version: 2.0.0, unstamped: {version: 1.0.0}, patches: [`+double+`], targetAPIVersion: `+target))
			if target == stable {
				expectError(t, errors.New(f.await(v1alpha1.ReasonHeld).Ready().Message), "serve v1alpha1")
				f.installVersions(stable, true)
			}
			counts := f.await(v1alpha1.ReasonObjectsFailed).Status.Migration
			expectEqual(t, "current objects", counts.Current, 1)
			expectError(t, errors.New(counts.Failures[0].String()), "default/wider", "v1 would erase spec.legacy")
			f.expectSpec(alpha, "wider", `{count: 1, legacy: precious}`)

			f.convert()
			f.await("True")
			f.expectSpec(alpha, "wider", `{count: 2, legacy: precious}`)
		})
	}
}

func TestSweepWaitsForAConversionToServe(t *testing.T) {
	t.Parallel()
	f := unconverted(t, alpha)
	f.applyAs("owner", alpha, "w", `{count: 1}`)
	f.convert()
	// With a version that no step reaches, crlift does not take the CRD over again.
	cluster.Apply(t, f.crdYAML(alpha, true)+"  - {name: v2, served: false, storage: false, schema: {openAPIV3Schema: {type: object}}}\n")
	awaitConversion(t, f.name, v1alpha1.ReasonCheckFailed)
	f.kubectl("", "patch", "crd", f.name, "--type", "merge", "-p", `{"spec":{"conversion":{"strategy":"None","webhook":null}}}`)
	ps := f.set(`version: 2.0.0, targetAPIVersion: v1alpha1, unstamped: {version: 1.0.0}, patches: [`+double+`]`, v1alpha1.ReasonHeld)
	expectError(t, errors.New(ps.Ready().Message), "no conversion webhook")
	f.expectSpec(alpha, "w", `{count: 1}`)

	f.installVersions(alpha, true)
	f.await("True")
	f.expectSpec(alpha, "w", `{count: 2}`)
}
