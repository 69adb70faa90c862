package controller

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sort"

	"github.com/fluxcd/pkg/ssa"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/crlift/crlift/internal/release"
	"github.com/crlift/crlift/internal/release/apply"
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
		if err := s.setNamespace(ctx, obj); err != nil {
			return nil, err
		}
	}
	objects = slices.DeleteFunc(release.Distinct(objects), s.reserved)
	sort.Sort(ssa.SortableUnstructureds(objects))
	if err := s.prepare(ctx, objects); err != nil {
		return nil, err
	}
	for _, obj := range objects {
		if isJob(obj) {
			if err := s.deleteStaleJob(ctx, obj, resumed); err != nil {
				return nil, err
			}
		}
	}
	// An object that waits for a webhook goes last, since a later one may mend that webhook.
	pending := objects
	return objects, retry(ctx, s.note, func() (outage error) {
		var delayed []*unstructured.Unstructured
		for i, obj := range pending {
			if err := s.send(ctx, obj); release.Transient(err) {
				delayed, outage = append(delayed, obj), cmp.Or(outage, err)
			} else if err != nil {
				pending = append(delayed, pending[i:]...)
				return err
			}
		}
		pending = delayed
		return outage
	})
}

// prepare is all that comes before a step's objects are written, by the step or by Helm.
func (s step) prepare(ctx context.Context, objects []*unstructured.Unstructured) error {
	if err := s.respectOthers(ctx, objects); err != nil {
		return err
	}
	if err := s.admit(ctx, objects); err != nil {
		return err
	}
	for _, obj := range objects {
		if s.Recreates(release.RefOf(obj)) {
			if err := s.recreate(ctx, obj); err != nil {
				return err
			}
		}
	}
	return nil
}

// namespace is where the step's objects go if they name none.
func (s step) namespace() string {
	if s.Chart != nil {
		return s.Chart.Namespace
	}
	return s.of.release.Namespace
}

// setNamespace gives obj the namespace that its kind calls for.
func (s step) setNamespace(ctx context.Context, obj *unstructured.Unstructured) error {
	return retry(ctx, s.note, func() error {
		switch namespaced, err := s.of.cluster.IsObjectNamespaced(obj); {
		case err != nil:
			return fmt.Errorf("%s: %w", describe(obj), err)
		case namespaced:
			obj.SetNamespace(cmp.Or(obj.GetNamespace(), s.namespace()))
		default:
			obj.SetNamespace("")
		}
		return nil
	})
}

func (s step) apply(ctx context.Context, obj *unstructured.Unstructured) error {
	return retry(ctx, s.note, func() error { return s.send(ctx, obj) })
}

func (s step) applier(obj *unstructured.Unstructured) apply.Applier {
	applier := apply.For(s.of.cluster, s.Step, s.of.progress, release.RefOf(obj))
	applier.TakingOver = func(live *unstructured.Unstructured) {
		ours := apply.MarkOf(live) == s.of.mark() || s.Chart != nil && apply.HelmReleaseOf(live) == s.HelmKey()
		// A bridge guards the fields of a CRD.
		if s.taken != nil && !ours && !release.IsCRD(live) {
			s.taken[release.RefOf(live)] = live
		}
	}
	return applier
}

// send applies obj once, and gives it the resourceVersion from which to watch it.
func (s step) send(ctx context.Context, obj *unstructured.Unstructured) error {
	applied, err := s.applier(obj).Apply(ctx, obj)
	if err == nil {
		obj.SetResourceVersion(applied.GetResourceVersion())
		return nil
	}
	if apierrors.IsInvalid(err) && !release.IsDefinition(obj) && s.applier(obj).ChangesImmutableField(ctx, obj) {
		return fmt.Errorf("applying %s: %w; to replace the object, list it under the step's recreate", describe(obj), err)
	}
	return fmt.Errorf("applying %s: %w", describe(obj), err)
}

func (s step) dryRun(ctx context.Context, obj *unstructured.Unstructured) error {
	if _, _, err := s.applier(obj).DryRun(ctx, obj); err != nil {
		return fmt.Errorf("applying %s: %w", describe(obj), err)
	}
	return nil
}

// recreate deletes an object if only a new one can be as obj says.
func (s step) recreate(ctx context.Context, obj *unstructured.Unstructured) error {
	live, err := s.get(ctx, obj)
	if live == nil || live.GetDeletionTimestamp() == nil && !s.applier(obj).ChangesImmutableField(ctx, obj) {
		return err
	}
	if err := apply.CheckRecreate(obj, live); err != nil {
		return fmt.Errorf("cannot recreate %s: %w", describe(obj), err)
	}
	s.of.event(ctx, corev1.EventTypeNormal, "Recreating", describe(obj)+": an immutable field changes")
	return s.remove(ctx, live)
}

// deleteStaleJob deletes a Job of this Release that must be created anew: an immutable
// field has changed, or it failed in an earlier attempt.
func (s step) deleteStaleJob(ctx context.Context, job *unstructured.Unstructured, resumed bool) error {
	live, err := s.get(ctx, job)
	if live == nil || apply.MarkOf(live) != s.of.mark() {
		return err
	}
	_, failure := release.Finished(live)
	if (failure == nil || resumed) && live.GetDeletionTimestamp() == nil && !s.applier(job).ChangesImmutableField(ctx, job) {
		return nil
	}
	return s.remove(ctx, live)
}

// remove deletes an object that is about to be replaced, and waits until it is gone.
func (s step) remove(ctx context.Context, live *unstructured.Unstructured) error {
	err := retry(ctx, s.note, func() error {
		return client.IgnoreNotFound(s.of.cluster.Delete(ctx, live.DeepCopy(),
			client.Preconditions{UID: new(live.GetUID())}, client.PropagationPolicy(metav1.DeletePropagationBackground)))
	})
	if err != nil {
		return fmt.Errorf("replacing %s: %w", describe(live), err)
	}
	return s.awaitGone(ctx, []*unstructured.Unstructured{live})
}
