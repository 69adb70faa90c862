package catalog

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/crlift/crlift/internal/api/v1alpha1"
)

// crdLabel marks the revision that keeps a copy of status.inEffect, and holds the CRD's UID.
// The copy belongs to the CRD: it outlives the PatchSet, and is void once the objects are gone.
const crdLabel = "crlift.dev/crd-uid"

// Remember keeps what is in effect for a CRD, for a PatchSet that is created again.
func (r Revisions) Remember(ctx context.Context, crd metav1.Object, effect *v1alpha1.InEffect) error {
	copies, err := r.copies(ctx, crd)
	if err != nil {
		return err
	}
	data, err := json.Marshal(effect)
	if err != nil {
		return err
	}
	latest := &appsv1.ControllerRevision{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: r.Namespace,
			Name:      "in-effect-" + digest(crd.GetUID(), effect.Revision, stampedBefore(effect)),
			Labels:    map[string]string{crdLabel: string(crd.GetUID())},
			OwnerReferences: []metav1.OwnerReference{{
				APIVersion: apiextensionsv1.SchemeGroupVersion.String(), Kind: "CustomResourceDefinition", Name: crd.GetName(), UID: crd.GetUID(),
			}},
		},
		Data: runtime.RawExtension{Raw: data},
	}
	if len(copies) > 0 {
		latest.Revision = copies[0].Revision + 1
	}
	// A revision cannot be changed, so the new one is stored before the others go.
	if !slices.ContainsFunc(copies, func(c appsv1.ControllerRevision) bool { return c.Name == latest.Name }) {
		if err := r.Client.Create(ctx, latest); err != nil {
			return fmt.Errorf("recording the version in effect: %w", err)
		}
	}
	for _, old := range copies {
		if old.Name == latest.Name {
			continue
		}
		if err := r.Client.Delete(ctx, &old); client.IgnoreNotFound(err) != nil {
			return fmt.Errorf("deleting revision %s: %w", old.Name, err)
		}
	}
	return nil
}

// Remembered returns what was last in effect for a CRD, or nil.
func (r Revisions) Remembered(ctx context.Context, crd metav1.Object) (*v1alpha1.InEffect, error) {
	copies, err := r.copies(ctx, crd)
	if err != nil || len(copies) == 0 {
		return nil, err
	}
	effect := &v1alpha1.InEffect{}
	if err := json.Unmarshal(copies[0].Data.Raw, effect); err != nil {
		return nil, fmt.Errorf("reading ControllerRevision %s: %w", client.ObjectKeyFromObject(&copies[0]), err)
	}
	return effect, nil
}

// copies returns the newest first.
func (r Revisions) copies(ctx context.Context, crd metav1.Object) ([]appsv1.ControllerRevision, error) {
	var list appsv1.ControllerRevisionList
	if err := r.Client.List(ctx, &list, client.InNamespace(r.Namespace), client.MatchingLabels{crdLabel: string(crd.GetUID())}); err != nil {
		return nil, fmt.Errorf("listing revisions: %w", err)
	}
	slices.SortFunc(list.Items, func(a, b appsv1.ControllerRevision) int { return cmp.Compare(b.Revision, a.Revision) })
	return list.Items, nil
}
