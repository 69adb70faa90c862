package storage

import (
	"context"
	"errors"
	"fmt"
	"slices"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/crlift/crlift/internal/data/shape"
	"github.com/crlift/crlift/internal/data/tree"
	"github.com/crlift/crlift/internal/kube/status"
	"github.com/crlift/crlift/patches"
	"github.com/crlift/crlift/schemas"
)

// BlindError means that the CRD does not let a migration see what it would erase.
type BlindError struct{ Reason string }

func (e *BlindError) Error() string { return e.Reason }

// ErrUnconverted is why nothing may be written while a CRD with a Conversion is [Unconverted].
var ErrUnconverted = errors.New("the cluster's CRD has no conversion webhook, so a write would be stored unconverted")

// Unconverted reports whether the API server passes objects between a CRD's versions as they are.
func Unconverted(crd *apiextensionsv1.CustomResourceDefinition) bool {
	return len(crd.Spec.Versions) > 1 && (crd.Spec.Conversion == nil || crd.Spec.Conversion.Strategy != apiextensionsv1.WebhookConverter)
}

// Wider returns the stored versions with fields that the API server would prune on the way to
// another. That happens only without a conversion webhook. The error may be a *BlindError.
func Wider(crd *schemas.CRD, than string) (wider []*schemas.Version, _ error) {
	if !Unconverted(crd.Definition()) {
		return nil, nil
	}
	next, err := crd.Version(than)
	if err != nil {
		return nil, err
	}
	for _, name := range crd.Definition().Status.StoredVersions {
		if name == than {
			continue
		}
		old, err := crd.Version(name)
		if err != nil {
			return nil, err
		}
		switch at, lacks := firstLacking(tree.Pointer{}, old.Structural(), next.Structural()); {
		case !lacks:
		case slices.Contains(crd.ServedVersions(), name):
			wider = append(wider, old)
		default:
			return nil, &BlindError{fmt.Sprintf("objects stored at %s may have %s, which %s lacks; serve %[1]s, so that they can be examined", name, at, than)}
		}
	}
	return wider, nil
}

// Erases returns an error if next lacks a value of an object that is given in the version old.
func Erases(next, old *schemas.Version, object map[string]any) error {
	// A default is nobody's value, and the old version would set it again.
	chosen := shape.WithoutDefaults(object, old.Structural()).(map[string]any)
	if lost := next.Prune(chosen); len(lost) > 0 {
		return fmt.Errorf("%s would erase %s", next.GroupVersionKind().Version, status.List(lost, 3))
	}
	return nil
}

// firstLacking returns a place where old keeps a value and next does not.
func firstLacking(at tree.Pointer, old, next shape.Schema) (_ tree.Pointer, found bool) {
	if next == nil {
		return nil, false
	}
	if (old == nil || old.XPreserveUnknownFields) && !next.XPreserveUnknownFields {
		return at.Join(tree.Every), true
	}
	steps := shape.Fields(old)
	if old != nil && (shape.IsList(old) || old.AdditionalProperties != nil) {
		if !shape.IsList(next) && next.AdditionalProperties == nil && !next.XPreserveUnknownFields {
			return at.Join(tree.Every), true
		}
		steps = append(steps, tree.Every)
	}
	for _, step := range steps {
		if len(at) == 0 && (step == "apiVersion" || step == "kind" || step == "metadata") {
			continue
		}
		child, kept := shape.Child(next, step)
		if !kept {
			return at.Join(step), true
		}
		if place, found := firstLacking(at.Join(step), shape.Field(old, step), child); found {
			return place, true
		}
	}
	return nil, false
}

// checkLoss returns a refusal if writing obj would erase a value.
func (w *rewriter) checkLoss(ctx context.Context, obj *unstructured.Unstructured) error {
	if _, preserves := obj.GetAnnotations()[patches.PreservedAnnotation]; preserves && w.Conversion != nil {
		if view, err := w.Conversion.Convert(obj.Object, w.version); err != nil {
			return err
		} else if view.Incomplete {
			return refusal{fmt.Errorf("the values that %s cannot hold do not fit in the annotation %s", w.version, patches.PreservedAnnotation)}
		}
	}
	for _, old := range w.wider {
		view, err := w.get(ctx, client.ObjectKeyFromObject(obj), old.GroupVersionKind().Version)
		if err != nil {
			return err
		}
		// It was compiled to find that the two differ.
		storage, _ := w.schemas.Version(w.storage)
		if err := Erases(storage, old, view.Object); err != nil {
			return refusal{err}
		}
	}
	return nil
}
