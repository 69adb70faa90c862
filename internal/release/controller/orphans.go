package controller

import (
	"context"
	"fmt"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/crlift/crlift/internal/api/v1alpha1"
	"github.com/crlift/crlift/internal/release/apply"
	"github.com/crlift/crlift/internal/release/bridge"
	"github.com/crlift/crlift/schemas"
)

// adoptBridge readies a bridge that no step has any more to become one of the CRDs that it joins.
// It returns nil if the bridge is gone.
func (r *run) adoptBridge(ctx context.Context, pending v1alpha1.Bridge) (*bridgedCRD, error) {
	b := &bridgedCRD{step: r.aside(nil), pending: pending}
	ctx, cancel := b.limit(ctx, 0)
	defer cancel()
	live, err := b.crd(ctx, pending.Name)
	if live == nil || r.replaced(live) {
		return nil, err
	}
	if helm := apply.HelmReleaseOf(live); helm.Name != "" {
		b.step = r.aside(&v1alpha1.Chart{Namespace: helm.Namespace, ReleaseName: helm.Name})
	}
	_, ends, err := compile(live)
	if err != nil {
		return nil, err
	} else if ends == nil {
		return nil, bridge.ErrNoEnd
	}
	if r.progress.RollingBackFrom == "" || pending.Version == r.release.Spec.Version {
		b.final, err = bridge.ManifestOf(ends.Final, live)
		return b, err
	}
	if b.final, err = bridge.ManifestOf(ends.Old, live); err != nil {
		return nil, err
	}
	// The storage version goes back with a bridge of its own.
	_, err = b.applyAll(ctx, []*unstructured.Unstructured{b.final.DeepCopy()}, false)
	return b, err
}

// compile returns a CRD of the cluster, and its ends if it is a bridge.
func compile(live *unstructured.Unstructured) (*schemas.CRD, *bridge.Ends, error) {
	definition := &apiextensionsv1.CustomResourceDefinition{}
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(live.Object, definition); err != nil {
		return nil, nil, fmt.Errorf("reading %s: %w", describe(live), err)
	}
	crd, err := schemas.NewCRD(definition)
	return crd, bridge.EndsOf(definition), err
}
