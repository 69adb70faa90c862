package embedded

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/dynamic"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/crlift/crlift/internal/api/v1alpha1"
	"github.com/crlift/crlift/internal/kube/gate"
	"github.com/crlift/crlift/internal/kube/leftover"
	"github.com/crlift/crlift/internal/kube/status"
	"github.com/crlift/crlift/internal/kube/sweeper"
	"github.com/crlift/crlift/internal/kube/timeline"
	"github.com/crlift/crlift/patches"
)

const (
	firstRetry, slowestRetry = 100 * time.Millisecond, 30 * time.Second
	// rollbackDelay tells a rollback from a rolling update in which an old replica wins the lease once more.
	rollbackDelay = 2 * time.Minute
)

// leader puts its replica's version in effect, sweeps, and removes the leftovers.
// The manager runs it while it holds the operator's lease.
type leader struct {
	*Replica
	wake chan struct{}

	// createdAt is the earliest resourceVersion at which we saw the ConfigMap.
	createdAt string
	// supersededAt is when we first saw a higher version in effect.
	supersededAt time.Time
	sweep        *sweep
}

type sweep struct {
	*sweeper.Sweeper
	checked *checked
	effect  *v1alpha1.InEffect
	stop    context.CancelFunc
}

func (l *leader) changed() {
	select {
	case l.wake <- struct{}{}:
	default:
	}
}

func (l *leader) Start(ctx context.Context) error {
	ctx = log.IntoContext(ctx, log.FromContext(ctx).WithName("crlift").WithValues("crd", l.Set.Name(), "version", l.Set.Version()))
	if err := l.watch(ctx); err != nil {
		return err
	}
	for retry := firstRetry; ctx.Err() == nil; {
		wait, err := l.reconcile(ctx)
		switch {
		case err == nil:
			retry = firstRetry
		case ctx.Err() == nil:
			if !apierrors.IsConflict(err) {
				log.FromContext(ctx).Error(err, "The upgrade is interrupted", "retryIn", retry.String())
			}
			wait, retry = retry, min(2*retry, slowestRetry)
		}
		select {
		case <-ctx.Done():
		case <-l.wake:
		case <-time.After(wait):
		}
	}
	return nil
}

func (l *leader) watch(ctx context.Context) error {
	changed := func(any) { l.changed() }
	handler := toolscache.ResourceEventHandlerFuncs{AddFunc: changed, DeleteFunc: changed, UpdateFunc: func(_, now any) { changed(now) }}
	for _, kind := range []client.Object{&corev1.ConfigMap{}, &apiextensionsv1.CustomResourceDefinition{}} {
		informer, err := l.cluster.GetCache().GetInformer(ctx, kind, cache.BlockUntilSynced(false))
		if err != nil {
			return err
		}
		if _, err := informer.AddEventHandler(handler); err != nil {
			return err
		}
	}
	return nil
}

// reconcile reports on one step, and returns how long the next may wait.
func (l *leader) reconcile(ctx context.Context) (time.Duration, error) {
	ps, err := l.step(ctx)
	if ps == nil && err != nil && !apierrors.IsConflict(err) && ctx.Err() == nil {
		ps = l.stalled(v1alpha1.ReasonSyncError, err.Error())
	}
	if ps == nil {
		return slowestRetry, err
	}
	err = errors.Join(err, l.Report(ctx, ps))
	if ps.Ready().Reason == v1alpha1.ReasonWaitingForGate {
		return gate.PollInterval, err
	}
	return slowestRetry, err
}

// stalled is the status of a set that is not being swept. It is only reported: the
// ConfigMap describes the version in effect, which may be another replica's.
func (l *leader) stalled(reason, message string) *v1alpha1.PatchSet {
	ps := &v1alpha1.PatchSet{ObjectMeta: metav1.ObjectMeta{Name: l.Set.Name()}}
	setCondition(ps, status.Condition(v1alpha1.ConditionValid, false, reason, message))
	return ps
}

func setCondition(ps *v1alpha1.PatchSet, c metav1.Condition) {
	c.ObservedGeneration, c.Message = ps.Generation, status.Truncate(c.Message)
	meta.SetStatusCondition(&ps.Status.Conditions, c)
}

// step returns nil while there is nothing to report.
func (l *leader) step(ctx context.Context) (*v1alpha1.PatchSet, error) {
	c, err := l.check(ctx)
	if err != nil {
		return nil, err
	}
	rec, err := l.read(ctx, l.cluster.GetAPIReader(), c.crd.UID)
	if err != nil {
		return nil, err
	}
	if c.invalid != nil {
		l.stopSweep()
		return l.stalled(c.reason, c.invalid.Error()), nil //nolint:nilerr // a verdict to report; only another CRD changes it
	}
	if rec == nil {
		if rec, err = l.create(ctx, c.crd.UID); err != nil {
			return nil, err
		}
		l.createdAt = ""
	}
	l.createdAt = cmp.Or(l.createdAt, rec.configMap.ResourceVersion)

	if e := rec.Status.InEffect; e == nil || e.Version != c.set.Version() || e.Suspended != c.set.Suspended() || rec.Restores != c.set.Restores() {
		l.stopSweep()
		if reason, message, err := l.obstacle(ctx, c, rec); err != nil {
			return nil, err
		} else if reason == v1alpha1.ReasonWaitingForGate && e == nil {
			// Whichever version takes effect first must know that objects were created during a wait.
			rec.Status.Waiting = status.Truncate(message)
			return l.stalled(reason, message), l.write(ctx, rec, map[string]any{stateKey: rec.state})
		} else if reason != "" {
			return l.stalled(reason, message), nil
		}
		if err := l.takeEffect(ctx, c.set, rec); err != nil {
			return nil, err
		}
	}
	return l.migrate(ctx, c, rec)
}

// obstacle says what keeps the replica's version from taking effect.
func (l *leader) obstacle(ctx context.Context, c *checked, rec *record) (reason, message string, _ error) {
	v := newView(c, rec)
	if v.Superseded() {
		if !c.set.Restores() && !rec.Restores {
			return v1alpha1.ReasonCheckFailed, fmt.Sprintf("version %s is lower than %s; to roll the objects back, set spec.onDowngrade: Restore",
				c.set.Version(), v.Effect.Version), nil
		}
		l.supersededAt = cmp.Or(l.supersededAt, time.Now())
		if l.preceded.Load() && time.Since(l.supersededAt) < rollbackDelay {
			return v1alpha1.ReasonPending, fmt.Sprintf("version %s is in effect; it is rolled back if this replica still leads after %v", v.Effect.Version, rollbackDelay), nil
		}
	}
	if v.inEffect() {
		// A version passes its gate once.
		return "", "", nil
	}
	why, err := gate.All(ctx, l.cluster.GetAPIReader(), c.set.MigrateAfter())
	if why != "" {
		return v1alpha1.ReasonWaitingForGate, "migrateAfter: " + why, nil
	}
	return "", "", err
}

func (l *leader) takeEffect(ctx context.Context, set *patches.Set, rec *record) error {
	objects, err := dynamic.NewForConfigAndClient(l.cluster.GetConfig(), l.cluster.GetHTTPClient())
	if err != nil {
		return err
	}
	ps := rec.patchSet(set.Name())
	next, err := timeline.History{Objects: objects, Metadata: l.cluster.GetAPIReader(), Now: time.Now(), CreatedAt: l.createdAt}.Next(ctx, ps, set)
	if err != nil {
		return err
	}
	next.Generation, next.APIVersion, next.Suspended = ps.Generation+1, set.GroupVersionKind().Version, set.Suspended()
	rec.Restores, rec.Stamp, rec.arriving, l.supersededAt = set.Restores(), set.Stamp(), arrival{}, time.Time{}
	rec.Status = v1alpha1.PatchSetStatus{InEffect: &next}
	delete(rec.configMap.Data, arrivingKey)
	if err := l.write(ctx, rec, map[string]any{stateKey: rec.state}); err != nil {
		return err
	}
	log.FromContext(ctx).Info("The version took effect", "from", next.From)
	return nil
}

// migrate keeps the sweep running, removes the leftovers when it is done, and stores the progress of both.
func (l *leader) migrate(ctx context.Context, c *checked, rec *record) (*v1alpha1.PatchSet, error) {
	ps := rec.patchSet(c.set.Name())
	if err := l.ensureSweep(ctx, c, newView(c, rec), ps); err != nil {
		return nil, err
	}
	migrated, counts := l.sweep.Progress()
	if migrated == nil {
		return nil, nil
	}
	setCondition(ps, status.Condition(v1alpha1.ConditionValid, true, v1alpha1.ConditionValid, "the set passes the check against the cluster's CRD"))
	setCondition(ps, *migrated)
	ps.Status.Migration = cmp.Or(counts, ps.Status.Migration)
	ps.Status.InEffect = ps.SweptEffect()

	outcome, _, pruneErr := leftover.Pass{
		Cluster:    l.cluster,
		InEffect:   func(context.Context, *v1alpha1.PatchSet) (*patches.Set, error) { return c.set, nil },
		Superseded: l.superseded,
	}.Run(ctx, ps)
	setCondition(ps, outcome.Pruned)
	ps.Status.Pruning = outcome.Status().Pruning

	rec.Status = ps.Status
	if err := l.write(ctx, rec, map[string]any{stateKey: rec.state}); err != nil {
		return nil, err
	}
	return ps, pruneErr
}

func (l *leader) superseded(ctx context.Context, ps *v1alpha1.PatchSet) bool {
	v, err := l.View(ctx, false)
	return err != nil || v.Effect == nil || v.Effect.Generation > ps.Generation
}

func (l *leader) ensureSweep(ctx context.Context, c *checked, v View, ps *v1alpha1.PatchSet) error {
	if l.sweep != nil && l.sweep.checked == c && equality.Semantic.DeepEqual(l.sweep.effect, v.Effect) {
		return nil
	}
	l.stopSweep()
	ctx, stop := context.WithCancel(ctx)
	s, err := sweeper.Start(ctx, l.cluster, sweeper.Job{
		Limits: l.Limits, Set: v.Set, Hold: v.Hold, Write: v.write, Changed: l.changed,
		HasConversion: func(context.Context) (bool, error) { return l.HasConversion, nil },
		WhyNotCalled: func(context.Context) string {
			return "see whether the operator's mutating webhook is registered, and whether its namespaceSelector or objectSelector leaves the object out"
		},
	}, ps)
	if err != nil {
		stop()
		return err
	}
	l.sweep = &sweep{s, c, v.Effect, stop}
	return nil
}

func (l *leader) stopSweep() {
	if l.sweep != nil {
		l.sweep.stop()
		l.sweep = nil
	}
}
