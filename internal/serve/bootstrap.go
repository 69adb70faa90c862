package serve

import (
	"context"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/crlift/crlift/internal/api/v1alpha1"
	"github.com/crlift/crlift/internal/data/versions"
	"github.com/crlift/crlift/internal/kube/clock"
	"github.com/crlift/crlift/internal/patchset/catalog"
	"github.com/crlift/crlift/patches"
)

const (
	maxBootstrapWait = 10 * time.Second
	// routingTime is how long a Service may take to route to its first ready pod.
	routingTime = time.Minute
)

// bootstrap applies --patches. The write passes our own webhook, so it waits for
// ready; and it never gives up, since the CRD that it needs may come later.
func (s *server) bootstrap(ctx context.Context, ready <-chan struct{}) error {
	select {
	case <-ctx.Done():
	case <-ready:
	}
	start := time.Now()
	applied := func(err error, kind, name string) bool {
		// The API server cannot reach our webhook yet, or another replica wrote first.
		expected := apierrors.IsInternalError(err) || lostRace(err)
		switch logger := log.FromContext(ctx).WithValues(kind, name); {
		case expected && time.Since(start) < routingTime:
			logger.Info("Waiting to apply --patches", "reason", err.Error())
		case err != nil:
			logger.Error(err, "Cannot apply --patches; will retry")
		}
		return err == nil
	}
	// A set that has to wait does not hold up the others.
	pending, conversions := slices.Clone(s.Patches), slices.Clone(s.Conversions)
	for wait := 250 * time.Millisecond; ctx.Err() == nil; wait = min(2*wait, maxBootstrapWait) {
		conversions = slices.DeleteFunc(conversions, func(c *patches.Conversion) bool {
			return applied(s.applyConversion(ctx, c), "conversion", c.Name())
		})
		pending = slices.DeleteFunc(pending, func(set *patches.Set) bool {
			return applied(s.applyPatches(ctx, set), "patchset", set.Name())
		})
		if len(pending)+len(conversions) == 0 {
			break
		}
		clock.Sleep(ctx, wait)
	}
	return nil
}

// applyPatches updates under a resourceVersion, so that it cannot lower a version that arrives meanwhile.
func (s *server) applyPatches(ctx context.Context, set *patches.Set) error {
	logger := log.FromContext(ctx).WithValues("patchset", set.Name(), "version", set.Version())
	file := &unstructured.Unstructured{Object: set.Object()}
	stored := &unstructured.Unstructured{}
	stored.SetGroupVersionKind(v1alpha1.GroupVersion.WithKind("PatchSet"))
	err := s.client.Get(ctx, client.ObjectKey{Name: set.Name()}, stored)
	if client.IgnoreNotFound(err) != nil {
		return err
	}
	var ps v1alpha1.PatchSet
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(stored.Object, &ps); err != nil {
		return err
	}
	if versions.Lower(set.Version(), ps.SpecVersion()) {
		logger.Info("Leaving a newer PatchSet as it is", "stored", ps.SpecVersion())
		return nil
	}

	next := overlay(stored, file)
	if catalog.AwaitsReview(&ps) {
		// The spec is the file's from here on, whoever stored it.
		next.SetAnnotations(labels.Merge(next.GetAnnotations(), labels.Set{catalog.ReviewedAnnotation: catalog.ReviewedValue(&ps)}))
	}
	switch {
	case apierrors.IsNotFound(err):
		err = s.client.Create(ctx, next)
	case equality.Semantic.DeepEqual(next, stored):
		return nil
	default:
		err = s.client.Update(ctx, next)
	}
	if err != nil {
		return err
	}
	logger.Info("Applied the PatchSet")
	return nil
}

// applyConversion relies on admission to refuse a file that is older than the cluster's CRD.
func (s *server) applyConversion(ctx context.Context, c *patches.Conversion) error {
	stored := &unstructured.Unstructured{}
	stored.SetGroupVersionKind(v1alpha1.GroupVersion.WithKind("Conversion"))
	err := s.client.Get(ctx, client.ObjectKey{Name: c.Name()}, stored)
	switch next := overlay(stored, &unstructured.Unstructured{Object: c.Object()}); {
	case apierrors.IsNotFound(err):
		return s.client.Create(ctx, next)
	case err != nil || equality.Semantic.DeepEqual(next, stored):
		return err
	default:
		return s.client.Update(ctx, next)
	}
}

// overlay keeps the labels and annotations of others, and an administrator's suspension.
func overlay(stored, file *unstructured.Unstructured) *unstructured.Unstructured {
	next := stored.DeepCopy()
	next.SetName(file.GetName())
	if added := file.GetLabels(); len(added) > 0 {
		next.SetLabels(labels.Merge(stored.GetLabels(), added))
	}
	if added := file.GetAnnotations(); len(added) > 0 {
		next.SetAnnotations(labels.Merge(stored.GetAnnotations(), added))
	}
	spec, _ := file.Object["spec"].(map[string]any)
	if suspend, set, _ := unstructured.NestedBool(stored.Object, "spec", "suspend"); set && (suspend || spec["suspend"] == nil) {
		spec["suspend"] = suspend
	}
	next.Object["spec"] = spec
	return next
}
