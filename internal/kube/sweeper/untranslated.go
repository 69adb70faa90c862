package sweeper

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/crlift/crlift/internal/kube/paging"
)

const (
	// wholePageSize is small because these pages hold whole objects.
	wholePageSize = 100

	reasonUntranslated = "it holds a retired field that no webhook has seen; change anything in its spec, or update its manifest with crlift migrate"
)

// findUntranslated makes due the current objects that a write has given a retired field while
// no webhook was registered. Their metadata does not show that.
func (s *Sweeper) findUntranslated(ctx context.Context) error {
	if s.job.Hold != nil || s.tracker.counts[current] == 0 || s.job.Set.Trigger() == "false" {
		return nil //nolint:nilerr // A hold is a state of the job, and a new job searches once it ends.
	}
	list := paging.PastExpiry(s.objects.Resource(s.resource).List)
	var found []types.NamespacedName
	_, err := paging.Each(ctx, list, metav1.ListOptions{Limit: wholePageSize}, func(obj *unstructured.Unstructured) error {
		if s.job.Set.Current(obj) && obj.GetDeletionTimestamp() == nil && s.isUntranslated(obj) {
			found = append(found, types.NamespacedName{Namespace: obj.GetNamespace(), Name: obj.GetName()})
		}
		return nil
	})
	if err != nil || found == nil {
		return err
	}
	// Some may be newer than the tracker, so they count only from the next list on.
	for _, key := range found {
		s.tracker.records[key] = record{untranslated: true}
	}
	_, err = s.list(ctx)
	return err
}

func (s *Sweeper) isUntranslated(obj *unstructured.Unstructured) bool {
	result := s.job.Set.Admit(s.job.Write(obj.Object, obj.Object))
	return result.Err != nil || result.Changed && len(result.Entries) > 0
}
