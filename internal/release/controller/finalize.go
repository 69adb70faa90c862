package controller

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/crlift/crlift/internal/api/v1alpha1"
	"github.com/crlift/crlift/internal/release"
	"github.com/crlift/crlift/internal/release/bridge"
)

// statusPatience is how long an operator may take to rewrite one more status.
const statusPatience = 30 * time.Second

// bridgedCRD is a bridge on its way to the final CRD. It acts as the last step that has the CRD.
type bridgedCRD struct {
	step
	pending     v1alpha1.Bridge
	live, final *unstructured.Unstructured
	retired     bool
}

// finishBridges takes all bridges through one stage before the next, so that no
// CRD becomes final until all can.
func (r *run) finishBridges(ctx context.Context) error {
	var all []*bridgedCRD
	for _, pending := range slices.Clone(r.progress.Bridges) {
		b, err := r.bridgedCRD(ctx, pending)
		if err != nil {
			return fmt.Errorf("CRD %s: %w", pending.Name, err)
		} else if b != nil {
			all = append(all, b)
		}
	}
	for _, stage := range []struct {
		run func(*bridgedCRD, context.Context) error
		// A check goes on after a failure, to name all that is in the way.
		checks bool
	}{
		{run: (*bridgedCRD).awaitMigration},
		{run: (*bridgedCRD).checkObjects, checks: true},
		{run: (*bridgedCRD).retireVersions},
		{run: func(b *bridgedCRD, ctx context.Context) error {
			// Rewriting takes a while, in which users have gone on writing the old form.
			if slices.ContainsFunc(all, func(other *bridgedCRD) bool { return other.retired }) {
				return b.checkObjects(ctx)
			}
			return nil
		}, checks: true},
		{run: (*bridgedCRD).applyFinal},
	} {
		var errs []error
		for _, b := range all {
			if err := b.within(ctx, func(ctx context.Context) error { return stage.run(b, ctx) }); err != nil {
				errs = append(errs, fmt.Errorf("CRD %s: %w", b.pending.Name, err))
			}
			if len(errs) > 0 && !stage.checks {
				break
			}
		}
		if len(errs) > 0 {
			return errors.Join(errs...)
		}
	}
	r.progress.Bridges = nil
	return nil
}

func (r *run) bridgedCRD(ctx context.Context, pending v1alpha1.Bridge) (*bridgedCRD, error) {
	for _, s := range slices.Backward(slices.Collect(r.steps())) {
		if !s.claims(release.CRDRef(pending.Name)) {
			continue
		}
		limited, cancel := s.limit(ctx, 0)
		crds, err := retryValue(limited, s.note, func() ([]*unstructured.Unstructured, error) { return s.definitions(limited) })
		cancel()
		i := slices.IndexFunc(crds, func(crd *unstructured.Unstructured) bool { return crd.GetName() == pending.Name })
		if err != nil || i < 0 {
			return nil, cmp.Or(err, fmt.Errorf("%s no longer holds it", s))
		}
		return &bridgedCRD{step: s, pending: pending, final: crds[i]}, nil
	}
	return r.adoptBridge(ctx, pending)
}

// refresh reads the bridge, and fails if it is no longer in place.
func (b *bridgedCRD) refresh(ctx context.Context) (err error) {
	if b.live, err = b.get(ctx, b.final); b.live == nil {
		return cmp.Or(err, errors.New("it was deleted"))
	} else if b.of.replaced(b.live) {
		return errReplaced
	}
	return nil
}

func (b *bridgedCRD) awaitMigration(ctx context.Context) error {
	err := poll(ctx, b.note, func() (string, error) { return b.migrating(ctx) })
	if err != nil && errors.Is(ctx.Err(), context.DeadlineExceeded) {
		// Name the objects that were not migrated, under a fresh timeout.
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), requestTimeout)
		defer cancel()
		harms, readErr := b.harms(ctx)
		return errors.Join(err, readErr, bridgeStays(harms))
	}
	return err
}

// migrating says why the CRD's PatchSet holds back the final CRD, or "".
func (b *bridgedCRD) migrating(ctx context.Context) (string, error) {
	set, err := b.patchSet(ctx, b.pending.Name)
	if set == nil {
		return "", err
	}
	switch bridge.RoleOf(set, b.of.release, b.of.progress, b.pending) {
	case bridge.Abandoned:
		return "", nil
	case bridge.Outdated:
		// The version that a Release goes back to has had this set all along.
		if b.of.progress.RollingBackFrom == "" {
			return fmt.Sprintf("waiting for %s: it is still at version %s, and the final CRD needs a newer set", describe(set), bridge.SetVersion(set)), nil
		}
	}
	if why := release.Migrating(set); why != "" {
		return fmt.Sprintf("waiting for %s: %s", describe(set), why), b.refresh(ctx)
	}
	return "", nil
}

// checkObjects fails if the final CRD would harm a stored object. Where only statuses
// are in the way, it waits for as long as the operator keeps rewriting them.
func (b *bridgedCRD) checkObjects(ctx context.Context) error {
	var fewest int
	var since time.Time
	return poll(ctx, b.note, func() (string, error) {
		harms, err := b.harms(ctx)
		if len(harms) == 0 || err != nil {
			return "", err
		}
		if since.IsZero() || len(harms) < fewest {
			fewest, since = len(harms), time.Now()
		}
		if time.Since(since) > statusPatience || slices.ContainsFunc(harms, func(h bridge.Harm) bool { return !h.InStatus }) {
			return "", bridgeStays(harms)
		}
		return "waiting for the operator to rewrite the status of " + bridge.Describe(harms), nil
	})
}

func (b *bridgedCRD) harms(ctx context.Context) ([]bridge.Harm, error) {
	if err := b.refresh(ctx); err != nil {
		return nil, err
	}
	// A default of the abandoned version is no loss: the next upgrade sets it again.
	stored := func(version string, visit func(*unstructured.Unstructured) error) error {
		return b.eachStored(ctx, b.live, version, func(obj *unstructured.Unstructured) error {
			release.RemoveDefaults(obj, b.live, b.of.written(b.pending.Name).Defaults)
			return visit(obj)
		})
	}
	return retryValue(ctx, b.note, func() ([]bridge.Harm, error) { return bridge.Incompatible(b.live, b.live, b.final, stored) })
}

func bridgeStays(harms []bridge.Harm) error {
	if len(harms) == 0 {
		return nil
	}
	return fmt.Errorf("the bridge stays, since the final CRD would erase or refuse values of %s; migrate or edit them, then retry", bridge.Describe(harms))
}

// retireVersions retries as a whole, since it is idempotent and a webhook may be restarting.
func (b *bridgedCRD) retireVersions(ctx context.Context) (err error) {
	b.retired, err = retryValue(ctx, b.note, func() (bool, error) { return bridge.RetireVersions(ctx, b.of.cluster, b.live, b.final) })
	return err
}

func (b *bridgedCRD) applyFinal(ctx context.Context) error {
	if err := b.refresh(ctx); err != nil {
		return err
	}
	// A crash must not leave our own write looking like someone else's.
	b.of.written(b.pending.Name).Fields = ""
	if err := b.of.save(ctx, afterPhases+": applying the final CRD "+b.pending.Name); err != nil {
		return err
	}
	if err := b.dropWebhook(ctx, b.live, b.final); err != nil {
		return err
	}
	if err := b.apply(ctx, b.final); err != nil {
		return err
	}
	b.remember(b.final)
	if err := retry(ctx, b.note, func() error { return bridge.Unmark(ctx, b.of.cluster, b.final) }); err != nil {
		return fmt.Errorf("removing the annotation %s: %w", bridge.Annotation, err)
	}
	if b.retired {
		if err := retry(ctx, b.note, func() error { return bridge.MoveOwnership(ctx, b.of.cluster, b.final) }); err != nil {
			return err
		}
	}
	done := "CRD " + b.pending.Name + " has its final form"
	b.of.event(ctx, corev1.EventTypeNormal, "Finalized", done)
	b.of.progress.Bridges = slices.DeleteFunc(b.of.progress.Bridges, func(other v1alpha1.Bridge) bool { return other.Name == b.pending.Name })
	return b.of.save(ctx, afterPhases+": "+done)
}
