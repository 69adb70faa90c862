// Package activate decides when the spec of a PatchSet takes effect. It records
// revisions, and owns the Valid condition, status.inEffect and status.waiting.
package activate

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/dynamic"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/crlift/crlift/internal/api/v1alpha1"
	"github.com/crlift/crlift/internal/data/versions"
	"github.com/crlift/crlift/internal/kube/gate"
	"github.com/crlift/crlift/internal/kube/status"
	"github.com/crlift/crlift/internal/kube/timeline"
	"github.com/crlift/crlift/internal/patchset/catalog"
	"github.com/crlift/crlift/patches"
)

const conflictDelay = 50 * time.Millisecond

type reconciler struct {
	catalog *catalog.Catalog
	// live has no cache: the next record follows from the last, which must not be an old copy.
	live    client.Reader
	objects dynamic.Interface
	status  *status.Writer
	births  *births
}

func (r *reconciler) Reconcile(ctx context.Context, req reconcile.Request) (reconcile.Result, error) {
	ps := &v1alpha1.PatchSet{}
	if err := r.live.Get(ctx, req.NamespacedName, ps); client.IgnoreNotFound(err) != nil {
		return reconcile.Result{}, err
	} else if err != nil {
		return reconcile.Result{}, r.catalog.Collect(ctx, req.Name)
	}

	part := v1alpha1.PatchSetStatus{InEffect: ps.SweptEffect()}
	valid, syncErr := r.advance(ctx, ps, &part)
	if syncErr != nil {
		valid = metav1.Condition{Type: v1alpha1.ConditionValid, Status: metav1.ConditionUnknown, Reason: v1alpha1.ReasonSyncError, Message: syncErr.Error()}
	}
	part.Conditions = []metav1.Condition{valid}
	if err := r.write(ctx, ps, part); apierrors.IsConflict(err) {
		return reconcile.Result{RequeueAfter: conflictDelay}, nil
	} else if err != nil || syncErr != nil {
		return reconcile.Result{}, errors.Join(syncErr, err)
	}
	if now := part.InEffect; now != nil && (ps.Status.InEffect == nil || ps.Status.InEffect.Revision != now.Revision) {
		log.FromContext(ctx).Info("A spec took effect", "version", now.Version, "generation", now.Generation, "from", now.From)
	}
	if err := r.remember(ctx, ps.Name, part.InEffect); err != nil {
		return reconcile.Result{}, err
	}
	if part.Waiting != "" {
		return reconcile.Result{RequeueAfter: gate.PollInterval}, nil
	}
	keep := []string{catalog.RevisionName(ps)}
	if part.InEffect != nil {
		keep = append(keep, part.InEffect.Revision)
	}
	return reconcile.Result{}, r.catalog.Collect(ctx, ps.Name, keep...)
}

// write fails with a conflict if what part follows from has changed. The other controllers
// write this status too, and in a large cluster they do so during every list of the objects.
func (r *reconciler) write(ctx context.Context, ps *v1alpha1.PatchSet, part v1alpha1.PatchSetStatus) error {
	for latest := ps; ; {
		conflict := r.status.ApplyIfUnchanged(ctx, latest, part)
		if !apierrors.IsConflict(conflict) {
			return conflict
		}
		latest = &v1alpha1.PatchSet{}
		if err := r.live.Get(ctx, client.ObjectKeyFromObject(ps), latest); err != nil || differ(ps, latest) || !slices.Equal(ps.Unpruned(), latest.Unpruned()) {
			return conflict
		}
	}
}

// advance moves part as far as the spec of ps allows, and returns the Valid condition.
func (r *reconciler) advance(ctx context.Context, ps *v1alpha1.PatchSet, part *v1alpha1.PatchSetStatus) (metav1.Condition, error) {
	switch {
	case catalog.AwaitsReview(ps):
		return invalid(v1alpha1.ReasonNotReviewed, catalog.ReviewAdvice(ps)), nil
	case ps.DeletionTimestamp != nil:
		// The webhook skips such a set so that its finalizers can always be removed, so nobody reviews its writers.
		return invalid(v1alpha1.ReasonPending, "the PatchSet is being deleted, so no new spec takes effect"), nil
	}
	if err := r.catalog.Record(ctx, ps); err != nil {
		return metav1.Condition{}, err
	}
	revision := catalog.RevisionName(ps)
	object, err := catalog.Content(ps.Spec.Raw)
	if err != nil {
		return metav1.Condition{}, err
	}
	if part.InEffect != nil {
		part.InEffect.Suspended = catalog.Suspends(object)
	}
	checked, err := r.catalog.Check(ctx, r.live, ps.Name, object)
	if err != nil {
		return metav1.Condition{}, err
	}
	valid := validity(ps.Name, checked)
	if valid.Status != metav1.ConditionTrue || part.InEffect != nil && part.InEffect.Revision == revision {
		return valid, nil
	}

	set := checked.Set
	if err := r.checkDowngrade(ctx, ps, set); errors.As(err, new(*catalog.DowngradeError)) {
		return invalid(v1alpha1.ReasonCheckFailed, err.Error()), nil
	} else if err != nil {
		return valid, err
	}
	// A version passes its gate once. Its workload may be unavailable later, when a fix or a pause is most needed.
	if part.InEffect == nil || versions.Order(part.InEffect.Version, set.Version()) != 0 {
		if part.Waiting, err = r.waiting(ctx, set); err != nil || part.Waiting != "" {
			return valid, err
		}
	}
	next, err := r.next(ctx, ps, set)
	if err != nil {
		return valid, err
	}
	next.Generation, next.Revision = ps.Generation, revision
	next.APIVersion, next.Suspended = set.GroupVersionKind().Version, catalog.Suspends(object)
	part.InEffect = &next
	return valid, nil
}

func (r *reconciler) next(ctx context.Context, ps *v1alpha1.PatchSet, set *patches.Set) (_ v1alpha1.InEffect, err error) {
	history := timeline.History{Objects: r.objects, Metadata: r.live, Now: time.Now(), CreatedAt: r.births.resourceVersion(ps)}
	if ps.Status.InEffect == nil {
		crd := catalog.CRDMetadata()
		if err := r.live.Get(ctx, client.ObjectKey{Name: ps.Name}, crd); err != nil {
			return v1alpha1.InEffect{}, fmt.Errorf("reading CRD %s: %w", ps.Name, err)
		}
		if history.Remembered, err = r.catalog.Remembered(ctx, crd); err != nil {
			return v1alpha1.InEffect{}, err
		}
	}
	return history.Next(ctx, ps, set)
}

// remember keeps effect for a later PatchSet of the same CRD.
func (r *reconciler) remember(ctx context.Context, name string, effect *v1alpha1.InEffect) error {
	if effect == nil {
		return nil
	}
	crd := catalog.CRDMetadata()
	if err := r.live.Get(ctx, client.ObjectKey{Name: name}, crd); err != nil {
		return client.IgnoreNotFound(err)
	}
	return r.catalog.Remember(ctx, crd, effect)
}

// checkDowngrade repeats the webhook's check, so that a spec which was stored
// past it cannot roll objects back unless a spec allows that.
func (r *reconciler) checkDowngrade(ctx context.Context, ps *v1alpha1.PatchSet, set *patches.Set) error {
	refusal := r.catalog.CheckDowngrade(ctx, ps, set)
	if refusal == nil {
		return nil
	}
	// The webhook also accepts Restore in the spec that this one replaced.
	if allowed, err := r.catalog.Restores(ctx, ps, ps.Generation-1); allowed || err != nil {
		return err
	}
	return refusal
}

func (r *reconciler) waiting(ctx context.Context, set *patches.Set) (string, error) {
	why, err := gate.All(ctx, r.live, set.MigrateAfter())
	return status.Truncate(why), err
}

func validity(name string, checked *catalog.Checked) metav1.Condition {
	switch err := catalog.CheckName(name); {
	case err != nil:
		return invalid(v1alpha1.ReasonCheckFailed, err.Error())
	case checked.Findings.HasErrors():
		return invalid(v1alpha1.ReasonCheckFailed, checked.Errors())
	case !checked.HasCRD():
		return invalid(v1alpha1.ReasonCRDNotFound, fmt.Sprintf("CRD %s is not installed", name))
	case !checked.Served():
		return invalid(v1alpha1.ReasonCheckFailed, fmt.Sprintf("CRD %s does not serve API version %s", name, checked.Set.GroupVersionKind().Version))
	}
	return status.Condition(v1alpha1.ConditionValid, true, v1alpha1.ConditionValid, "the spec passes the check against the cluster's CRD")
}

func invalid(reason, message string) metav1.Condition {
	return status.Condition(v1alpha1.ConditionValid, false, reason, message)
}
