package controller

import (
	"context"
	"fmt"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/crlift/crlift/internal/api/v1alpha1"
	"github.com/crlift/crlift/internal/kube/prune"
	"github.com/crlift/crlift/internal/release"
	"github.com/crlift/crlift/internal/release/apply"
	"github.com/crlift/crlift/internal/release/chart"
)

// supervisor adds to kept the objects that Helm may not delete because they can hold data.
func (s step) supervisor(kept *[]v1alpha1.ObjectReference) chart.Supervisor {
	return chart.Supervisor{
		Adopt: s.checkAdoption, Admit: s.prepareForHelm, Ready: s.awaitReady, Finished: s.awaitFinished, Gone: s.awaitGone,
		Protect: func(ctx context.Context, obj *unstructured.Unstructured) (bool, error) {
			ref := release.RefOf(obj)
			switch {
			case release.Claimed(s.of.progress.Phases...).Has(ref) || s.awaitedLater(ctx, ref):
				return true, nil
			case prune.MayHoldData(obj.GroupVersionKind().GroupKind()):
				*kept = append(*kept, ref)
				return true, nil
			}
			return s.guarded(ctx, ref)
		},
	}
}

func (s step) prepareForHelm(ctx context.Context, objects []*unstructured.Unstructured, clientSide bool) error {
	if err := s.prepare(ctx, objects); err != nil {
		return err
	}
	for _, obj := range objects {
		if obj.GetName() == "" {
			continue
		}
		applier := s.applier(obj)
		// A hook has no mark of Helm's, and is only ever created.
		applier.ClientSide = clientSide && apply.HelmReleaseOf(obj).Name != ""
		if err := retry(ctx, s.note, func() error { return applier.Prepare(ctx, obj) }); err != nil {
			return fmt.Errorf("taking over %s: %w", describe(obj), err)
		}
	}
	return nil
}

// guarded reports whether the guards of leftovers keep an object that the chart has dropped.
func (s step) guarded(ctx context.Context, ref v1alpha1.ObjectReference) (bool, error) {
	pruner, err := s.of.pruner(ctx, s.note, s.HelmKey())
	if err != nil {
		return false, err
	}
	pruner.DryRun = true
	changes := pruner.Prune(ctx, []prune.Target{release.TargetOf(ref)})
	s.of.reportPruning(ctx, changes.With(prune.Kept))
	return len(changes.With(prune.Deleted)) == 0, changes.Err()
}
