package sweeper

import (
	"context"
	"fmt"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/crlift/crlift/internal/kube/status"
	"github.com/crlift/crlift/internal/kube/storage"
	"github.com/crlift/crlift/schemas"
)

// pruning is what the API server does to a patch if no webhook converts between the CRD's
// versions: it prunes the object with the set's version, and the result with the storage version.
type pruning struct {
	// wider are the stored versions with fields that the set's lacks.
	wider []*schemas.Version
	// storage is nil unless it lacks fields of another stored version.
	storage *schemas.Version
}

// findPruning reads the CRD anew, since storedVersions changes without a new generation.
func (s *Sweeper) findPruning(ctx context.Context) (p pruning, err error) {
	definition := &apiextensionsv1.CustomResourceDefinition{}
	if err := s.reader.Get(ctx, types.NamespacedName{Name: s.job.Set.Name()}, definition); err != nil {
		return p, fmt.Errorf("reading CRD %s: %w", s.job.Set.Name(), err)
	} else if !storage.Unconverted(definition) {
		return p, nil
	}
	if converts, err := s.job.HasConversion(ctx); err != nil {
		return p, err
	} else if converts {
		return p, storage.ErrUnconverted
	}
	crd, err := schemas.NewCRD(definition)
	if err != nil {
		return p, err
	}
	if p.wider, err = storage.Wider(crd, s.resource.Version); err != nil || crd.StorageVersion() == s.resource.Version {
		return p, err
	}
	wider, err := storage.Wider(crd, crd.StorageVersion())
	if len(wider) > 0 {
		p.storage, err = crd.Version(crd.StorageVersion())
	}
	return p, err
}

// examine returns the record of an object that must not be patched, or nil.
func (s *Sweeper) examine(ctx context.Context, key types.NamespacedName) *record {
	own := s.job.Set.Schema()
	judge := func(version *schemas.Version, loss func(map[string]any) error) *record {
		resource := s.resource.GroupResource().WithVersion(version.GroupVersionKind().Version)
		obj, err := s.objects.Resource(resource).Namespace(key.Namespace).Get(ctx, key.Name, metav1.GetOptions{})
		if err != nil {
			return new(classifyError(key, err, false))
		}
		return erasing(obj, loss(obj.Object))
	}
	for _, old := range s.pruning.wider {
		if r := judge(old, func(obj map[string]any) error { return storage.Erases(own, old, obj) }); r != nil {
			return r
		}
	}
	if s.pruning.storage == nil {
		return nil
	}
	// What the entries move or remove is not lost.
	return judge(own, func(obj map[string]any) error {
		return storage.Erases(s.pruning.storage, own, s.job.Set.Admit(s.job.Write(obj, obj)).Object)
	})
}

func erasing(obj *unstructured.Unstructured, loss error) *record {
	if loss == nil {
		return nil
	}
	reason := fmt.Sprintf("without a conversion webhook, API version %v; convert between the versions, or remove the value", loss)
	return &record{state: failed, lastError: &lastError{obj.GetResourceVersion(), status.Truncate(reason)}}
}
