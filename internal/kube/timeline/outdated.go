package timeline

import (
	"context"
	"errors"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/crlift/crlift/internal/api/v1alpha1"
	"github.com/crlift/crlift/internal/data/versions"
	"github.com/crlift/crlift/internal/kube/paging"
	"github.com/crlift/crlift/patches"
)

const metadataPageSize = 500

// ErrOutdated means that a record of what is in effect is an old copy, as from a backup.
var ErrOutdated = errors.New("the record of the version in effect is outdated")

// Confirm returns ErrOutdated if crlift has stamped an object of set with a higher version
// than effect has ever had. Give it a reader without a cache.
func Confirm(ctx context.Context, reader client.Reader, set *patches.Set, effect *v1alpha1.InEffect) error {
	highest := effect.Version
	if effect.RolledBackFrom != "" {
		highest = effect.RolledBackFrom
	}
	kind, empty := set.GroupVersionKind(), &metav1.PartialObjectMetadataList{}
	empty.SetGroupVersionKind(kind.GroupVersion().WithKind(kind.Kind + "List"))
	list := paging.PastExpiry(paging.From(reader, empty))
	_, err := paging.Each(ctx, list, metav1.ListOptions{Limit: metadataPageSize}, func(obj *metav1.PartialObjectMetadata) error {
		if stamp := obj.Annotations[patches.VersionAnnotation]; versions.Lower(highest, stamp) && stampedByWebhook(obj) {
			return fmt.Errorf("%w: it ends at %s, and %s is at %s", ErrOutdated, highest, client.ObjectKeyFromObject(obj), stamp)
		}
		return nil
	})
	if err != nil && !errors.Is(err, ErrOutdated) {
		return fmt.Errorf("finding the versions of the objects: %w", err)
	}
	return err
}
