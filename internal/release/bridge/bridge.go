// Package bridge changes a CRD without losing what is stored under it. A bridge
// accepts both the old and the new form while the objects are migrated; the
// final CRD follows once no object needs the old form.
package bridge

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"sync"

	"k8s.io/apiextensions-apiserver/pkg/apihelpers"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/crlift/crlift/internal/release/apply"
)

type (
	definition = apiextensionsv1.CustomResourceDefinition
	version    = apiextensionsv1.CustomResourceDefinitionVersion
)

// ImpossibleError says why no CRD accepts both forms.
type ImpossibleError struct {
	CRD, Reason string
}

func (e *ImpossibleError) Error() string {
	return fmt.Sprintf("CRD %s cannot be bridged: %s", e.CRD, e.Reason)
}

// Between returns the manifest of a bridge from the cluster's CRD to the final
// one, or nil if the final one can be applied at once. The bridge from a bridge
// to its own final CRD is the same bridge. stored is read only if a field changes its type.
func Between(live, final *unstructured.Unstructured, stored Objects) (*unstructured.Unstructured, error) {
	from, to, err := decodePair(live, final)
	if err != nil {
		return nil, err
	}
	spec, err := between(from, to, stored)
	if err != nil || equality.Semantic.DeepEqual(spec, &to.Spec) {
		return nil, err
	}
	widened, err := runtime.DefaultUnstructuredConverter.ToUnstructured(spec)
	if err != nil {
		return nil, err
	}
	// All else stays as the manifest has it. The Go type would drop preserveUnknownFields: false.
	bridge := final.DeepCopy()
	fields := bridge.Object["spec"].(map[string]any)
	fields["versions"] = widened["versions"]
	if converts(&definition{Spec: *spec}) && !converts(to) {
		fields["conversion"] = widened["conversion"]
	}
	return bridge, nil
}

// decodePair reads the cluster's CRD, and the final one as an apply would leave it.
func decodePair(live, final *unstructured.Unstructured) (from, to *definition, err error) {
	if from, err = convert(live, false); err != nil {
		return nil, nil, err
	}
	// A conversion webhook that no installer has set outlives a manifest that does not mention one.
	if to, err = decode(final); err == nil && to.Spec.Conversion == nil && converts(from) && apply.Injected(live, "f:spec", "f:conversion", "f:strategy") {
		to.Spec.Conversion = from.Spec.Conversion
	}
	return from, to, err
}

// decode is strict, or a misspelt keyword would vanish before the server sees it.
func decode(manifest *unstructured.Unstructured) (*definition, error) {
	crd, err := convert(manifest, true)
	if err == nil && (storageOf(crd) == nil || slices.ContainsFunc(crd.Spec.Versions, lacksSchema)) {
		return nil, fmt.Errorf("CRD %s needs a version with storage: true, and a schema for each version", crd.Name)
	}
	return crd, err
}

func convert(obj *unstructured.Unstructured, strict bool) (*definition, error) {
	crd := &definition{}
	if err := runtime.DefaultUnstructuredConverter.FromUnstructuredWithValidation(obj.Object, crd, strict); err != nil {
		return nil, fmt.Errorf("CRD %s is malformed: %w", obj.GetName(), err)
	}
	return crd, nil
}

func between(from, to *definition, stored Objects) (*apiextensionsv1.CustomResourceDefinitionSpec, error) {
	if from.Spec.Scope != to.Spec.Scope || from.Spec.Names.Kind != to.Spec.Names.Kind {
		return nil, &ImpossibleError{CRD: to.Name, Reason: fmt.Sprintf("it changes from %s %s to %s %s, and neither scope nor kind can change",
			from.Spec.Scope, from.Spec.Names.Kind, to.Spec.Scope, to.Spec.Names.Kind)}
	}
	b := &builder{from: from, to: to, stored: stored}
	bridge := to.DeepCopy()
	var retained []string
	for _, old := range from.Spec.Versions {
		now := find(bridge, old.Name)
		if now == nil {
			kept := *old.DeepCopy()
			kept.Storage, kept.Schema = false, &apiextensionsv1.CustomResourceValidation{OpenAPIV3Schema: schemaOf(from, &old)}
			bridge.Spec.Versions = append(bridge.Spec.Versions, kept)
			retained = append(retained, old.Name)
			continue
		}
		now.Served = now.Served || old.Served
		b.accept(now, &old)
	}
	// The webhook stays for as long as an object may need it to be read.
	if converts(from) && !converts(to) && (len(retained) > 0 || !storesOnly(from, storageOf(to).Name)) {
		bridge.Spec.Conversion = from.Spec.Conversion
	}
	if converts(bridge) {
		return &bridge.Spec, b.result()
	}
	// Without a webhook an object passes from one version to another as it is,
	// and the schema of each prunes it on the way.
	bridge.Status = from.Status
	storage, rewritten := storageOf(bridge), retires(bridge, to)
	for _, old := range from.Spec.Versions {
		if reaches := old.Storage || rewritten && apihelpers.IsStoredVersion(from, old.Name); reaches && old.Name != storage.Name {
			b.accept(storage, &old)
		}
	}
	for _, name := range retained {
		if kept := find(bridge, name); kept.Served {
			(&widener{adopt: true}).widen(nil, kept.Schema.OpenAPIV3Schema, storageOf(to).Schema.OpenAPIV3Schema.DeepCopy())
		}
	}
	return &bridge.Spec, b.result()
}

// builder collects every reason against a bridge, not only the first.
type builder struct {
	from, to *definition
	stored   Objects

	reasons []string
	err     error
}

// accept widens a version's schema until it also holds the objects of a live version.
func (b *builder) accept(v, old *version) {
	w := &widener{holders: sync.OnceValue(func() map[string][]string {
		held, err := holders(b.stored, b.from, b.to, old.Name, v.Name)
		b.err = cmp.Or(b.err, err)
		return held
	})}
	w.widen(nil, v.Schema.OpenAPIV3Schema, schemaOf(b.from, old))
	for _, conflict := range w.conflicts {
		reason := fmt.Sprintf("in version %s, %s", v.Name, conflict)
		if old.Name != v.Name {
			reason = fmt.Sprintf("objects of version %s reach %s without a conversion webhook: %s", old.Name, v.Name, reason)
		}
		b.reasons = append(b.reasons, reason)
	}
}

func (b *builder) result() error {
	if len(b.reasons) == 0 {
		return b.err
	}
	return &ImpossibleError{CRD: b.to.Name, Reason: strings.Join(b.reasons, "; ") +
		"; a structural schema gives a field one type, so add a field with a new name and move the values there with a patch"}
}

// schemaOf returns a copy. A CRD from before apiextensions.k8s.io/v1 may prune nothing.
func schemaOf(crd *definition, v *version) *props {
	if lacksSchema(*v) || crd.Spec.PreserveUnknownFields {
		return &props{Type: "object", XPreserveUnknownFields: new(true)}
	}
	return v.Schema.OpenAPIV3Schema.DeepCopy()
}

func lacksSchema(v version) bool { return v.Schema == nil || v.Schema.OpenAPIV3Schema == nil }

func converts(crd *definition) bool {
	return crd.Spec.Conversion != nil && crd.Spec.Conversion.Strategy == apiextensionsv1.WebhookConverter
}

func storesOnly(crd *definition, name string) bool {
	return slices.Equal(crd.Status.StoredVersions, []string{name})
}

func find(crd *definition, name string) *version {
	return first(crd, func(v version) bool { return v.Name == name })
}

func storageOf(crd *definition) *version {
	return first(crd, func(v version) bool { return v.Storage })
}

func first(crd *definition, matches func(version) bool) *version {
	if i := slices.IndexFunc(crd.Spec.Versions, matches); i >= 0 {
		return &crd.Spec.Versions[i]
	}
	return nil
}
