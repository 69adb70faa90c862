package preflight

import (
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/crlift/crlift/internal/api/v1alpha1"
	"github.com/crlift/crlift/internal/release"
)

// rechecked reports whether the step has finished, and is yet to be compared with the cluster.
func (s *step) rechecked() bool {
	return s.Recheck && s.status.State == v1alpha1.StateSucceeded && !s.Self
}

func (s *step) reopen(why string) {
	s.status.State, s.shown.Note = v1alpha1.StatePending, "it runs again, since "+why
}

// reopenIfUndone reopens a finished step if the cluster no longer has the objects that it installed.
func (s *step) reopenIfUndone(ctx context.Context, installed []*unstructured.Unstructured) {
	if !s.rechecked() {
		return
	}
	// A later step has the last word, and a bridge is not meant to match yet.
	var later v1alpha1.PhaseStatus
	for _, other := range s.steps[slices.Index(s.steps, s)+1:] {
		later.Steps = append(later.Steps, *other.status)
	}
	own := release.Claimed(v1alpha1.PhaseStatus{Steps: []v1alpha1.StepStatus{*s.status}}).Difference(release.Claimed(later))
	for _, obj := range installed {
		if s.setNamespace(obj) != nil || !own.Has(release.RefOf(obj)) || isJob(obj) || obj.GetKind() == "Pod" {
			continue
		}
		live, err := s.get(ctx, obj)
		switch {
		case err != nil:
		case live == nil || live.GetDeletionTimestamp() != nil:
			s.reopen(describe(obj) + " was deleted")
			return
		case release.IsCRD(obj) && release.Replaced(s.Progress, live):
			s.reopen(describe(obj) + " was replaced")
			return
		case !release.IsCRD(obj) || !slices.ContainsFunc(s.Progress.Bridges, func(b v1alpha1.Bridge) bool { return b.Name == obj.GetName() }):
			if changes, err := s.applier(obj).Drifted(ctx, obj, live); changes && !outage(err) {
				s.reopen(describe(obj) + " was changed")
				return
			}
		}
	}
}
