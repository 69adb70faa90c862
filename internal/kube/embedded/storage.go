package embedded

import (
	"context"
	"errors"
	"fmt"
	"time"

	"k8s.io/apiextensions-apiserver/pkg/apihelpers"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/crlift/crlift/internal/api/v1alpha1"
	"github.com/crlift/crlift/internal/kube/clock"
	"github.com/crlift/crlift/internal/kube/status"
	"github.com/crlift/crlift/internal/kube/storage"
	"github.com/crlift/crlift/patches"
)

// Storage is the storage migration of one CRD. A manager runs it while it leads.
type Storage struct {
	// Client has no cache, and CRDs in its scheme.
	Client     client.Client
	Conversion *patches.Conversion
	// MayRewrite is false while a write could erase what the CRD's set still has to read.
	MayRewrite func() bool
	// Report gets the StorageMigrated condition. An error calls for another attempt.
	Report func(context.Context, metav1.Condition) error

	// migrated is the CRD as it was at the last pass that went through.
	migrated metav1.ObjectMeta
	// attempted is the generation of the last pass.
	attempted int64
}

// Start makes one pass over the objects for each generation of the CRD, and more while it fails.
func (s *Storage) Start(ctx context.Context) error {
	for retry := time.Second; ctx.Err() == nil; {
		if !s.MayRewrite() {
			clock.Sleep(ctx, firstRetry)
			continue
		}
		reason, message := s.pass(ctx)
		done := reason == v1alpha1.ConditionStorageMigrated
		err := s.Report(ctx, status.Condition(v1alpha1.ConditionStorageMigrated, done, reason, status.Truncate(message)))
		if done && err == nil {
			retry = time.Second
			clock.Sleep(ctx, slowestRetry)
		} else if ctx.Err() == nil {
			log.FromContext(ctx).Error(err, "The storage migration is not done", "crd", s.Conversion.Name(), "reason", message, "retryIn", retry.String())
			clock.Sleep(ctx, retry)
			retry = min(2*retry, slowestRetry)
		}
	}
	return nil
}

func (s *Storage) pass(ctx context.Context) (reason, message string) {
	crd := &apiextensionsv1.CustomResourceDefinition{}
	if err := s.Client.Get(ctx, client.ObjectKey{Name: s.Conversion.Name()}, crd); err != nil {
		return v1alpha1.ReasonSyncError, err.Error()
	}
	version := s.Conversion.CRD().StorageVersion()
	switch stored, _ := apihelpers.GetCRDStorageVersion(crd); {
	case stored != version:
		return v1alpha1.ReasonHeld, fmt.Sprintf("the cluster's CRD stores %s, and the operator's %s", stored, version)
	case s.Conversion.HasSteps() && storage.Unconverted(crd):
		return v1alpha1.ReasonHeld, storage.ErrUnconverted.Error()
	case crd.UID != s.migrated.UID || crd.Generation != s.migrated.Generation || !storage.Trimmed(crd):
		if reason, err := s.rewrite(ctx, crd); err != nil {
			return reason, err.Error()
		}
		s.migrated = metav1.ObjectMeta{UID: crd.UID, Generation: crd.Generation}
	}
	return v1alpha1.ConditionStorageMigrated, "every object is stored at " + version
}

func (s *Storage) rewrite(ctx context.Context, crd *apiextensionsv1.CustomResourceDefinition) (reason string, _ error) {
	report := func(p storage.Progress) error {
		if !s.MayRewrite() {
			return errors.New("the CRD's set has objects to migrate first")
		} else if storage.Trimmed(crd) {
			// Only field managers may be left to move, which holds nothing back.
			return nil
		}
		return s.Report(ctx, status.Condition(v1alpha1.ConditionStorageMigrated, false, v1alpha1.ReasonMigrating,
			fmt.Sprintf("%s stored at %s so far", status.Count(p.Done, "object"), s.Conversion.CRD().StorageVersion())))
	}
	// A repeated pass keeps showing what is wrong.
	var err error
	migration := storage.Migration{Client: s.Client, CRD: crd, Conversion: s.Conversion, Report: report}
	if s.attempted != crd.Generation {
		s.attempted, err = crd.Generation, report(storage.Progress{})
	}
	if err == nil {
		_, err = migration.Run(ctx)
	}
	switch {
	case errors.As(err, new(*storage.SkippedError)):
		return v1alpha1.ReasonObjectsFailed, err
	case errors.As(err, new(*storage.BlindError)):
		return v1alpha1.ReasonHeld, err
	}
	return v1alpha1.ReasonSyncError, err
}
