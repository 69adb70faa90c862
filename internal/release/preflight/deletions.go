package preflight

import (
	"context"
	"fmt"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/crlift/crlift/internal/api/v1alpha1"
	"github.com/crlift/crlift/internal/kube/prune"
	"github.com/crlift/crlift/internal/release"
	"github.com/crlift/crlift/internal/release/apply"
)

// checkDeletions predicts the end of what the charts have dropped, and of the leftovers.
func (c *checker) checkDeletions(ctx context.Context) {
	if c.incomplete {
		c.record(Finding{Message: "what would be deleted is not known, since some objects of the steps are not"}, true)
		return
	}
	claimed := release.Claimed(c.Progress.Phases...)
	for _, s := range c.steps {
		if s.Chart != nil && !s.status.State.Done() {
			s.checkDropped(ctx, sets.KeySet(s.previous).Difference(claimed))
		}
	}
	leftovers := sets.New(c.Progress.Leftovers...)
	for _, other := range c.Others {
		leftovers = leftovers.Difference(release.Claimed(other.Status.Phases...))
	}
	c.report.Leftovers = append(c.report.Leftovers, c.prune(ctx, Finding{}, leftovers, release.Abandoned(c.Progress)...)...)
}

func (s *step) checkDropped(ctx context.Context, dropped sets.Set[v1alpha1.ObjectReference]) {
	for _, ref := range release.Sorted(dropped) {
		if prune.MayHoldData(schema.GroupKind{Group: ref.Group, Kind: ref.Kind}) {
			s.shown.Changes = append(s.shown.Changes, Change{Object: ref, Action: Keep, Note: "it may hold data"})
			dropped.Delete(ref)
		}
	}
	for _, change := range s.prune(ctx, s.finding(""), dropped, s.HelmKey()) {
		action := Keep
		if change.Action == prune.Deleted {
			action = Delete
		}
		s.shown.Changes = append(s.shown.Changes, Change{Object: release.RefOfChange(change), Action: action, Note: change.Reason})
	}
}

// prune returns the fate of the objects that exist, and reports at a place those whose deletion would fail.
func (c *checker) prune(ctx context.Context, at Finding, refs sets.Set[v1alpha1.ObjectReference], helm ...client.ObjectKey) (changes prune.Changes) {
	var targets []prune.Target
	for _, ref := range release.Sorted(refs) {
		targets = append(targets, release.TargetOf(ref))
	}
	pruner := apply.Pruner(c.cluster.Client, c.Release, c.Progress, helm...)
	pruner.DryRun = true
	for _, change := range pruner.Prune(ctx, targets) {
		switch ref := change.Object; change.Action {
		case prune.Absent:
			continue
		case prune.Failed:
			at.Message = fmt.Sprintf("cannot delete %s", change)
			c.record(at, c.grantsRights)
		case prune.Deleted:
			resource, _ := c.resourceOf(schema.GroupVersionKind{Group: ref.Group, Kind: ref.Kind})
			if at.Message = c.lacks(ctx, resource, client.ObjectKey{Namespace: ref.Namespace, Name: ref.Name}, "delete"); at.Message != "" {
				c.record(at, c.grantsRights)
			}
		}
		changes = append(changes, change)
	}
	return changes
}
