package storage

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"k8s.io/apiextensions-apiserver/pkg/apihelpers"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/crlift/crlift/schemas"
)

// A refusal is about one object, and would be the same at the next attempt.
type refusal struct{ error }

// rewriter is a Migration with what follows from its CRD.
type rewriter struct {
	Migration
	schemas *schemas.CRD
	// version is the one in which objects are read and written.
	storage, version string
	// always is set if objects may be stored at another version.
	always bool
	// wider are the stored versions with fields that the API server would prune on the way to storage.
	wider []*schemas.Version
}

func newRewriter(m Migration) (*rewriter, error) {
	crd, err := schemas.NewCRD(m.CRD)
	if err != nil {
		return nil, err
	}
	if m.Staying == nil {
		m.Staying = crd.ServedVersions()
	}
	w := &rewriter{Migration: m, schemas: crd, storage: crd.StorageVersion(), always: !Trimmed(m.CRD)}
	usable := func(v string) bool { return slices.Contains(m.Staying, v) && apihelpers.HasServedCRDVersion(m.CRD, v) }
	candidates := append([]string{w.storage}, m.Staying...)
	i := slices.IndexFunc(candidates, usable)
	if i < 0 {
		return nil, &BlindError{"the CRD serves no version"}
	}
	w.version = candidates[i]
	w.wider, err = Wider(crd, w.storage)
	return w, err
}

func (w *rewriter) apiVersion(version string) string { return w.CRD.Spec.Group + "/" + version }

func (w *rewriter) get(ctx context.Context, key client.ObjectKey, version string) (*unstructured.Unstructured, error) {
	obj := &unstructured.Unstructured{}
	obj.SetGroupVersionKind(w.schemas.GroupKind().WithVersion(version))
	return obj, w.Client.Get(ctx, key, obj)
}

func (w *rewriter) rewrite(ctx context.Context, obj *unstructured.Unstructured) error {
	key, stale := client.ObjectKeyFromObject(obj), false
	err := retry.RetryOnConflict(retry.DefaultBackoff, func() (err error) {
		if stale {
			if obj, err = w.get(ctx, key, w.version); err != nil {
				return err
			}
		}
		stale = true
		if err := w.write(ctx, obj, w.always); err != nil {
			return err
		}
		// obj is the reply now, in which fieldManager may own something.
		return w.write(ctx, obj, false)
	})
	if apierrors.IsInvalid(err) || apierrors.IsForbidden(err) || apierrors.IsBadRequest(err) || apierrors.IsRequestEntityTooLargeError(err) {
		return refusal{err}
	}
	return client.IgnoreNotFound(err)
}

func (w *rewriter) write(ctx context.Context, obj *unstructured.Unstructured, always bool) error {
	// Even an empty patch is stored, if the encoding in etcd changes.
	patch := map[string]any{}
	entries, err := w.movedOwnership(obj)
	switch {
	case err != nil:
		return refusal{fmt.Errorf("translating managedFields: %w", err)}
	case entries != nil:
		patch["metadata"] = map[string]any{"resourceVersion": obj.GetResourceVersion(), "managedFields": entries}
	case !always:
		return nil
	}
	if err := w.checkLoss(ctx, obj); err != nil {
		return err
	}
	data, err := json.Marshal(patch)
	if err != nil {
		return err
	}
	return w.Client.Patch(ctx, obj, client.RawPatch(types.MergePatchType, data), client.FieldOwner(fieldManager))
}
