// Package sweep runs a sweeper for each PatchSet in effect. It owns the Migrated
// condition and status.migration.
package sweep

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/cluster"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/crlift/crlift/internal/api/v1alpha1"
	"github.com/crlift/crlift/internal/kube/status"
	"github.com/crlift/crlift/internal/kube/sweeper"
	"github.com/crlift/crlift/internal/patchset/catalog"
)

// reconciler keeps one sweeper running for each view in effect, and writes their snapshots to the status.
type reconciler struct {
	cache    client.Reader
	catalog  *catalog.Catalog
	cluster  cluster.Cluster
	limits   sweeper.Limits
	webhooks Webhooks
	status   *status.Writer
	events   *eventRecorder

	// leading and queue are set before the first Reconcile.
	leading context.Context
	queue   workqueue.TypedInterface[reconcile.Request]

	mu      sync.Mutex
	running map[string]running
}

type running struct {
	*sweeper.Sweeper
	token string
	stop  context.CancelFunc
}

// Webhooks is what the sweep asks about the webhooks of a set.
type Webhooks struct {
	// Register returns nil only once they are as new as the manager's cache.
	Register func(ctx context.Context, set string) error
	// WhyNotCalled says what may keep an object from them, or "".
	WhyNotCalled func(ctx context.Context, set string) string
}

// Setup adds the controller to the leader's manager.
func Setup(mgr manager.Manager, sets *catalog.Catalog, webhooks Webhooks, limits sweeper.Limits) error {
	r := &reconciler{
		cache: mgr.GetCache(), catalog: sets, cluster: mgr, limits: limits, webhooks: webhooks,
		status: status.NewWriter(sets.Client, sweeper.FieldManager), events: &eventRecorder{recorder: mgr.GetEventRecorder("crlift")},
		running: map[string]running{},
	}
	return catalog.Controller(mgr, "sweep").
		WatchesRawSource(source.Func(func(ctx context.Context, queue workqueue.TypedRateLimitingInterface[reconcile.Request]) error {
			r.leading, r.queue = ctx, queue
			context.AfterFunc(ctx, objectsGauge.Reset)
			return nil
		})).
		Complete(r)
}

func (r *reconciler) Reconcile(ctx context.Context, req reconcile.Request) (reconcile.Result, error) {
	ps := &v1alpha1.PatchSet{}
	if err := r.cache.Get(ctx, req.NamespacedName, ps); apierrors.IsNotFound(err) {
		r.stop(req.Name)
		r.events.forget(req.Name)
		export(req.Name, nil)
		return reconcile.Result{}, nil
	} else if err != nil {
		return reconcile.Result{}, err
	}

	var syncErr error
	condition, migration := sweeper.NotInEffect(ps), ps.Status.Migration
	if migration != nil && (ps.Status.InEffect == nil || migration.Version != ps.Status.InEffect.Version) {
		migration = nil
	}
	switch view, err := r.catalog.InEffect(ctx, r.cache, ps); {
	case errors.Is(err, catalog.ErrNothingInEffect):
		r.stop(ps.Name)
		migration = nil
	case errors.Is(err, catalog.ErrRevisionLost):
		r.stop(ps.Name)
		// Retry: recording the revision again does not change the set.
		syncErr = err
	case err != nil:
		condition, syncErr = sweeper.NotMigrated(v1alpha1.ReasonSyncError, err.Error()), err
	default:
		s, err := r.ensure(ps, view)
		if err != nil {
			return reconcile.Result{}, err
		}
		progress, counts := s.Progress()
		migration = cmp.Or(counts, migration)
		switch {
		case !ps.SpecInEffect() || ps.Status.InEffect.Revision != catalog.RevisionName(ps):
		case progress != nil:
			condition = *progress
		case ps.Condition(v1alpha1.ConditionMigrated) != nil:
			// A new leader keeps its predecessor's status until it has listed the objects.
			return reconcile.Result{}, nil
		}
	}
	// Migrated lets pruning start, so it must not land on a successor of the same name.
	// Whatever causes a conflict also causes another Reconcile.
	err := r.status.ApplyIfUnchanged(ctx, ps, v1alpha1.PatchSetStatus{Conditions: []metav1.Condition{condition}, Migration: migration})
	if apierrors.IsConflict(err) {
		return reconcile.Result{}, syncErr
	} else if err != nil {
		return reconcile.Result{}, errors.Join(syncErr, client.IgnoreNotFound(err))
	}
	r.events.recordChanges(ps, condition, migration)
	export(ps.Name, migration)
	return reconcile.Result{}, syncErr
}

// ensure returns the sweeper of a view.
func (r *reconciler) ensure(ps *v1alpha1.PatchSet, view *catalog.View) (*sweeper.Sweeper, error) {
	req := reconcile.Request{NamespacedName: client.ObjectKeyFromObject(ps)}
	r.mu.Lock()
	defer r.mu.Unlock()
	if old, ok := r.running[req.Name]; ok {
		if old.token == view.Token {
			return old.Sweeper, nil
		}
		old.stop()
		delete(r.running, req.Name)
	}
	ctx, stop := context.WithCancel(log.IntoContext(r.leading, log.Log.WithName("sweep").WithValues("patchset", req.Name, "version", view.Set.Version())))
	s, err := sweeper.Start(ctx, r.cluster, sweeper.Job{
		Limits: r.limits, Set: view.Set, Hold: view.Hold, Write: view.Write,
		HasConversion: func(ctx context.Context) (bool, error) { return r.hasConversion(ctx, req.NamespacedName) },
		Register:      func(ctx context.Context) error { return r.webhooks.Register(ctx, req.Name) },
		WhyNotCalled:  func(ctx context.Context) string { return r.webhooks.WhyNotCalled(ctx, req.Name) },
		Changed:       func() { r.queue.Add(req) },
	}, ps)
	if err != nil {
		stop()
		return nil, err
	}
	r.running[req.Name] = running{s, view.Token, stop}
	return s, nil
}

func (r *reconciler) hasConversion(ctx context.Context, key client.ObjectKey) (bool, error) {
	conversion := &v1alpha1.Conversion{}
	err := r.catalog.Client.Get(ctx, key, conversion)
	// An installation from before Conversions existed has neither their CRD nor the right to read them.
	if apierrors.IsNotFound(err) || meta.IsNoMatchError(err) || apierrors.IsForbidden(err) {
		return false, nil
	} else if err != nil {
		return false, fmt.Errorf("reading Conversion %s: %w", key.Name, err)
	}
	return conversion.HasSteps(), nil
}

func (r *reconciler) stop(name string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if old, ok := r.running[name]; ok {
		old.stop()
		delete(r.running, name)
	}
}
