// Package sweeper brings stored objects to the version in effect, by sending an
// empty patch through the webhook to each that is behind.
//
// It keeps nothing that a crash could lose: an object's stamp is its progress.
package sweeper

import (
	"context"
	"fmt"
	"reflect"
	"sync/atomic"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/metadata"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/crlift/crlift/internal/api/v1alpha1"
	"github.com/crlift/crlift/internal/kube/clock"
	"github.com/crlift/crlift/internal/kube/paging"
)

const (
	pageSize = 500
	// reportInterval bounds how often a status is written, and a changing object is judged.
	reportInterval = time.Second
	// loadTime is how long the API server may take to load a webhook. Until then, a patch that missed it is repeated.
	loadTime, loadPoll = 2 * time.Second, 25 * time.Millisecond

	minBackoff = 250 * time.Millisecond
	maxBackoff = 30 * time.Second
)

// Sweeper follows the objects of one job until it is stopped.
type Sweeper struct {
	job      Job
	resource schema.GroupVersionResource
	client   client.Writer
	reader   client.Reader
	metadata metadata.Getter
	objects  dynamic.Interface
	pacer    *pacer

	// The rest belongs to run's goroutine, but for snapshot.
	tracker *tracker
	// loadedAt is when the API server should have the webhooks.
	loadedAt time.Time
	// whyNotCalled asks the job once in a round of visits.
	whyNotCalled func() string
	// pruning and hold follow from the CRD, as of the last round of visits.
	pruning pruning
	hold    error
	listed  bool
	// searched means that the current objects have been read once.
	searched bool
	// lastWrite is the resourceVersion of the newest patch since the last list.
	lastWrite string
	// resumed means that the status names failures which we have yet to look at ourselves.
	resumed   bool
	warnings  []v1alpha1.Report
	nextRetry time.Time
	retryWait time.Duration

	// snapshot is nil until there is something to report.
	snapshot atomic.Pointer[snapshot]
}

func (s *Sweeper) run(ctx context.Context) {
	step, backoff := s.prepare, minBackoff
	for ctx.Err() == nil {
		err := step(ctx)
		switch {
		case ctx.Err() != nil:
		case err == nil:
			step, backoff = s.pass, minBackoff
		default:
			// An expired list token or watch only calls for a fresh list.
			if !apierrors.IsResourceExpired(err) || backoff > time.Second {
				log.FromContext(ctx).Error(err, "The sweep is interrupted", "retryIn", backoff.String())
				s.publish(err)
			}
			clock.Sleep(ctx, backoff)
			backoff = min(2*backoff, maxBackoff)
		}
	}
}

func (s *Sweeper) prepare(ctx context.Context) error {
	if s.job.Register != nil {
		if err := s.job.Register(ctx); err != nil {
			return err
		}
	}
	s.loadedAt = time.Now().Add(loadTime)
	return nil
}

// pass lists the objects, migrates those that are behind, and watches for more.
// It ends after any migration: only a fresh list shows that none is left, and
// it is cheaper than a watch event for every patch.
func (s *Sweeper) pass(ctx context.Context) error {
	resourceVersion, err := s.list(ctx)
	if err != nil {
		return fmt.Errorf("listing %s: %w", s.job.Set.Name(), err)
	}
	if !s.searched {
		if err := s.findUntranslated(ctx); err != nil {
			return fmt.Errorf("listing %s: %w", s.job.Set.Name(), err)
		}
		s.searched = true
	}
	if migrated, err := s.visitDue(ctx); migrated || err != nil {
		return err
	}
	events, err := s.metadata.Watch(ctx, metav1.ListOptions{ResourceVersion: resourceVersion})
	if err != nil {
		return fmt.Errorf("watching %s: %w", s.job.Set.Name(), err)
	}
	defer events.Stop()
	s.publish(nil)

	ticker := time.NewTicker(reportInterval)
	defer ticker.Stop()
	for stale := false; ; {
		select {
		case <-ctx.Done():
			return nil
		case event, open := <-events.ResultChan():
			obj, isObject := event.Object.(*metav1.PartialObjectMetadata)
			if !open {
				clock.Sleep(ctx, minBackoff)
				return nil
			} else if !isObject {
				return fmt.Errorf("watching %s: %w", s.job.Set.Name(), apierrors.FromObject(event.Object))
			}
			s.tracker.observe(event.Type, obj, s.tracker)
			stale = true
		case now := <-ticker.C:
			if stale || !s.nextRetry.IsZero() && now.After(s.nextRetry) {
				if migrated, err := s.visitDue(ctx); migrated || err != nil {
					return err
				}
				s.publish(nil)
				stale = false
			}
		}
	}
}

// list replaces the tracker. It patches nothing meanwhile, so its token is short-lived.
func (s *Sweeper) list(ctx context.Context) (resourceVersion string, _ error) {
	fresh := newTracker(s.job.Set.Current)
	options := metav1.ListOptions{Limit: pageSize}
	if s.lastWrite != "" {
		// The API server can answer this from its cache, which spares etcd.
		options.ResourceVersion, options.ResourceVersionMatch = s.lastWrite, metav1.ResourceVersionMatchNotOlderThan
		s.lastWrite = ""
	}
	resourceVersion, err := paging.Each(ctx, s.metadata.List, options, func(obj *metav1.PartialObjectMetadata) error {
		fresh.observe(watch.Added, obj, s.tracker)
		return nil
	})
	if err == nil {
		s.tracker, s.listed = fresh, true
	}
	return resourceVersion, err
}

func (s *Sweeper) publish(err error) {
	t := newSnapshot(s.tracker, s.warnings, err)
	t.listed, t.hold = s.listed, s.hold
	if !reflect.DeepEqual(t, s.snapshot.Swap(t)) {
		s.job.Changed()
	}
}
