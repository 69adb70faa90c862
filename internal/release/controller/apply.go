package controller

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sort"
	"strings"

	"github.com/fluxcd/pkg/ssa"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/crlift/crlift/internal/api/v1alpha1"
	"github.com/crlift/crlift/internal/release"
	"github.com/crlift/crlift/internal/release/chart"
)

// applyAll applies the definitions, waits for them, and then applies the rest.
// It returns what it applied.
func (s step) applyAll(ctx context.Context, objects []*unstructured.Unstructured, resumed bool) ([]*unstructured.Unstructured, error) {
	var definitions, rest []*unstructured.Unstructured
	for _, obj := range objects {
		if release.IsDefinition(obj) {
			definitions = append(definitions, obj)
		} else {
			rest = append(rest, obj)
		}
	}
	definitions, err := s.applyStage(ctx, definitions, resumed)
	if err == nil {
		err = s.awaitReady(ctx, definitions)
	}
	if err != nil {
		return nil, err
	}
	rest, err = s.applyStage(ctx, rest, resumed)
	return append(definitions, rest...), err
}

func (s step) applyStage(ctx context.Context, objects []*unstructured.Unstructured, resumed bool) ([]*unstructured.Unstructured, error) {
	for _, obj := range objects {
		if err := s.place(ctx, obj); err != nil {
			return nil, err
		}
	}
	objects = slices.DeleteFunc(distinct(objects), s.reserved)
	sort.Sort(ssa.SortableUnstructureds(objects))
	if err := s.admit(ctx, objects); err != nil {
		return nil, err
	}
	for _, obj := range objects {
		if isJob(obj) {
			if err := s.makeWay(ctx, obj, resumed); err != nil {
				return nil, err
			}
		}
		if err := s.apply(ctx, obj); err != nil {
			return nil, err
		}
	}
	return objects, nil
}

// place gives obj the namespace that its kind calls for.
func (s step) place(ctx context.Context, obj *unstructured.Unstructured) error {
	fallback := s.of.release.Namespace
	if s.Chart != nil {
		fallback = s.Chart.Namespace
	}
	return persist(ctx, s.note, func() error {
		switch namespaced, err := s.of.cluster.IsObjectNamespaced(obj); {
		case err != nil:
			return fmt.Errorf("%s: %w", describe(obj), err)
		case namespaced:
			obj.SetNamespace(cmp.Or(obj.GetNamespace(), fallback))
		default:
			obj.SetNamespace("")
		}
		return nil
	})
}

func (s step) apply(ctx context.Context, obj *unstructured.Unstructured) error {
	return persist(ctx, s.note, func() error { return s.send(ctx, obj) })
}

// send applies obj once, and does not change it.
func (s step) send(ctx context.Context, obj *unstructured.Unstructured, options ...client.ApplyOption) error {
	manager := name
	if s.Chart != nil {
		manager = chart.FieldManager
	}
	// A manifest that was exported from a cluster carries that cluster's bookkeeping.
	obj = obj.DeepCopy()
	for _, field := range []string{"uid", "resourceVersion", "managedFields", "creationTimestamp"} {
		unstructured.RemoveNestedField(obj.Object, "metadata", field)
	}
	what := describe(obj)
	options = append(options, client.FieldOwner(manager), client.ForceOwnership)
	if err := s.of.cluster.Apply(ctx, client.ApplyConfigurationFromUnstructured(obj), options...); err != nil {
		return fmt.Errorf("applying %s: %w", what, err)
	}
	return nil
}

// makeWay deletes a Job of this Release that could never stand for the new one:
// it has another template, which is immutable, or it failed in an earlier attempt.
func (s step) makeWay(ctx context.Context, job *unstructured.Unstructured, resumed bool) error {
	live, err := s.get(ctx, job)
	if live == nil || live.GetAnnotations()[v1alpha1.ReleaseAnnotation] != s.of.mark() {
		return err
	}
	_, failure := release.Finished(live)
	refusal := s.send(ctx, job, client.DryRunAll)
	changed := apierrors.IsInvalid(refusal) && strings.Contains(refusal.Error(), "field is immutable")
	if !changed && (failure == nil || resumed) && live.GetDeletionTimestamp() == nil {
		return nil
	}
	err = persist(ctx, s.note, func() error {
		return client.IgnoreNotFound(s.of.cluster.Delete(ctx, live,
			client.Preconditions{UID: new(live.GetUID())}, client.PropagationPolicy(metav1.DeletePropagationBackground)))
	})
	if err != nil {
		return fmt.Errorf("replacing %s: %w", describe(job), err)
	}
	return s.awaitGone(ctx, []*unstructured.Unstructured{job})
}
