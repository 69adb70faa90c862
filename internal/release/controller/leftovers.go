package controller

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/crlift/crlift/internal/api/v1alpha1"
	"github.com/crlift/crlift/internal/kube/prune"
	"github.com/crlift/crlift/internal/kube/status"
	"github.com/crlift/crlift/internal/release"
	"github.com/crlift/crlift/internal/release/apply"
)

// pruneLeftovers deletes what earlier versions applied and this one does not. What
// the guards refuse stays listed, but fails nothing: the upgrade itself is complete.
func (r *run) pruneLeftovers(ctx context.Context) error {
	release.TrimLeftovers(&r.progress)
	if len(r.progress.Leftovers) == 0 {
		return nil
	}
	if err := r.save(ctx, afterPhases+": deleting "+status.Count(len(r.progress.Leftovers), "leftover")); err != nil {
		return err
	}
	changes, err := r.deleteLeftovers(ctx, r.progress.Leftovers)
	if err != nil {
		return err
	}
	remaining := sets.New[v1alpha1.ObjectReference]()
	for _, change := range changes {
		if !change.Done() {
			remaining.Insert(release.RefOfChange(change))
		}
	}
	r.progress.Leftovers = release.Sorted(remaining)
	return changes.With(prune.Failed).Err()
}

// deleteLeftovers deletes those of refs that no other Release has and that the guards let go.
func (r *run) deleteLeftovers(ctx context.Context, refs []v1alpha1.ObjectReference) (prune.Changes, error) {
	others, err := r.otherReleases(ctx)
	if err != nil {
		return nil, err
	}
	shared := sets.New[v1alpha1.ObjectReference]()
	for _, other := range others {
		shared = shared.Union(release.Claimed(other.Status.Phases...))
	}
	limited, cancel := context.WithTimeout(ctx, release.DefaultTimeout)
	defer cancel()
	pruner, err := r.pruner(limited, r.note, release.Abandoned(r.progress)...)
	if err != nil {
		return nil, err
	}
	var targets []prune.Target
	for _, ref := range refs {
		if !shared.Has(ref) {
			targets = append(targets, release.TargetOf(ref))
		}
	}
	changes := pruner.Prune(ctx, targets)
	r.reportPruning(ctx, changes)
	return changes, nil
}

// pruner deletes only what is this Release's, or belongs to one of some Helm releases.
func (r *run) pruner(ctx context.Context, report reporter, helm ...client.ObjectKey) (prune.Pruner, error) {
	// To a client that knows a version that was just retired, its objects would look absent.
	fresh, err := client.New(retrying(ctx, r.account, report), client.Options{})
	return apply.Pruner(fresh, r.release, r.progress, helm...), err
}

func (r *run) reportPruning(ctx context.Context, changes prune.Changes) {
	for _, change := range changes {
		switch change.Action {
		case prune.Deleted:
			r.event(ctx, corev1.EventTypeNormal, "Pruned", "deleted "+release.Describe(release.RefOfChange(change)))
		case prune.Kept, prune.Refused:
			r.event(ctx, corev1.EventTypeNormal, "Kept", "kept "+release.Describe(release.RefOfChange(change))+": "+change.Reason)
		}
	}
}
