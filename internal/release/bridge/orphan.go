package bridge

import (
	"errors"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/crlift/crlift/internal/release"
	"github.com/crlift/crlift/internal/release/apply"
	"github.com/crlift/crlift/schemas"
)

// ErrNoEnd is for a bridge whose final CRD neither a step nor its own record has.
var ErrNoEnd = errors.New("it is a bridge that no step has any more, and its annotation does not tell what it should become; add a step with the CRD")

// ManifestOf returns the bridge live with the versions of one of its ends.
func ManifestOf(end *schemas.CRD, live *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	spec, err := runtime.DefaultUnstructuredConverter.ToUnstructured(&end.Definition().Spec)
	if err != nil {
		return nil, err
	}
	manifest := apply.WithoutServerFields(live)
	// The record has no webhook.
	if webhook, found, _ := unstructured.NestedMap(live.Object, "spec", "conversion", "webhook"); end.HasConversionWebhook() && !found {
		return nil, ErrNoEnd
	} else if end.HasConversionWebhook() {
		spec["conversion"] = map[string]any{"strategy": string(apiextensionsv1.WebhookConverter), "webhook": webhook}
	}
	manifest.Object["spec"] = spec
	delete(manifest.Object, "status")
	unstructured.RemoveNestedField(manifest.Object, "metadata", "annotations", Annotation)
	release.CopyDescriptions(manifest, live)
	return manifest, nil
}
