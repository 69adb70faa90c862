package controller

import (
	"context"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/crlift/crlift/internal/api/v1alpha1"
	"github.com/crlift/crlift/internal/release"
	"github.com/crlift/crlift/internal/release/bridge"
)

func (s step) definitions(ctx context.Context) ([]*unstructured.Unstructured, error) {
	if s.Chart != nil {
		objects, err := s.chartObjects(ctx)
		return definitionsIn(objects), err
	}
	objects, _, err := s.manifests(ctx)
	return definitionsIn(objects), err
}

// admit readies objects for being written: it turns each CRD that needs a bridge
// into that bridge, and records what another replica needs to resume.
func (s step) admit(ctx context.Context, objects []*unstructured.Unstructured) error {
	for _, obj := range objects {
		if err := s.rememberSet(ctx, obj); err != nil {
			return err
		}
		if !release.IsCRD(obj) {
			continue
		}
		if err := s.admitCRD(ctx, obj); err != nil {
			return err
		}
	}
	return s.claim(ctx, objects)
}

func (s step) admitCRD(ctx context.Context, crd *unstructured.Unstructured) error {
	live, between, err := s.bridgeTo(ctx, crd)
	if err != nil {
		return err
	}
	i := slices.IndexFunc(s.of.progress.Bridges, func(b v1alpha1.Bridge) bool { return b.Name == crd.GetName() })
	if between = s.overwrite(ctx, live, between, crd); between == nil {
		s.of.unbridged.Insert(crd.GetName())
		return s.dropWebhook(ctx, live, crd)
	}
	s.of.unbridged.Delete(crd.GetName())
	if err := bridge.Mark(between, live, crd); err != nil {
		return err
	}
	crd.Object = between.Object
	if i < 0 {
		set, err := s.patchSet(ctx, crd.GetName())
		if err != nil {
			return err
		}
		i = len(s.of.progress.Bridges)
		s.of.progress.Bridges = append(s.of.progress.Bridges, v1alpha1.Bridge{Name: crd.GetName(), PatchSetVersion: bridge.SetVersion(set)})
	}
	s.of.progress.Bridges[i].Version = s.of.release.Spec.Version
	return s.dropWebhook(ctx, live, crd)
}

// forgetBridges drops the bridges of an earlier attempt over which the step has written a CRD that needs none.
func (s step) forgetBridges() {
	s.of.progress.Bridges = slices.DeleteFunc(s.of.progress.Bridges, func(b v1alpha1.Bridge) bool {
		return s.of.unbridged.Has(b.Name) && s.claims(release.CRDRef(b.Name))
	})
}

// bridgeTo returns the cluster's CRD, and the bridge that final needs, each if there is one.
func (s step) bridgeTo(ctx context.Context, final *unstructured.Unstructured) (live, between *unstructured.Unstructured, err error) {
	if live, err = s.get(ctx, final); live == nil {
		return nil, nil, err
	}
	between, err = retryValue(ctx, s.note, func() (*unstructured.Unstructured, error) {
		return bridge.To(ctx, s.of.cluster, live, final, s.dryRun)
	})
	return live, between, err
}

// dropWebhook clears the way for a CRD that gives up a conversion webhook of which others own a part.
func (s step) dropWebhook(ctx context.Context, live, crd *unstructured.Unstructured) error {
	if live == nil || !bridge.DropsWebhook(live, crd) || !apierrors.IsInvalid(s.dryRun(ctx, crd)) {
		return nil
	}
	if err := retry(ctx, s.note, func() error { return bridge.DropWebhook(ctx, s.of.cluster, crd) }); err != nil {
		return fmt.Errorf("removing the conversion webhook of %s: %w", describe(crd), err)
	}
	return nil
}

// patchSet returns the PatchSet of a CRD, or nil.
func (s step) patchSet(ctx context.Context, name string) (*unstructured.Unstructured, error) {
	set := patchSetNamed(name)
	if _, err := s.of.cluster.IsObjectNamespaced(set); meta.IsNoMatchError(err) {
		return nil, nil
	}
	return s.get(ctx, set)
}

func patchSetNamed(name string) *unstructured.Unstructured {
	set := &unstructured.Unstructured{}
	set.SetGroupVersionKind(v1alpha1.GroupVersion.WithKind("PatchSet"))
	set.SetName(name)
	return set
}

// bridged is the part of a step's message that names its bridges.
func (s step) bridged() string {
	var refs []v1alpha1.ObjectReference
	for _, b := range s.of.progress.Bridges {
		if ref := release.CRDRef(b.Name); s.claims(ref) && !s.of.unbridged.Has(b.Name) {
			refs = append(refs, ref)
		}
	}
	if len(refs) == 0 {
		return ""
	}
	return "; bridged until the last phase: " + describeAll(refs)
}
