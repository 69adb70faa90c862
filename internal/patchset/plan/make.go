package plan

import (
	"context"
	"errors"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/crlift/crlift/internal/api/v1alpha1"
	"github.com/crlift/crlift/internal/kube/gate"
	"github.com/crlift/crlift/internal/kube/leftover"
	"github.com/crlift/crlift/internal/kube/prune"
	"github.com/crlift/crlift/internal/kube/timeline"
	"github.com/crlift/crlift/internal/patchset/catalog"
	"github.com/crlift/crlift/internal/release/bridge"
	"github.com/crlift/crlift/patches"
)

// pageSize is small because these pages hold whole objects.
const pageSize = 200

// Cluster is read with the rights of whoever asks for the plan. crlift need not be installed in it.
type Cluster struct {
	// Client has no cache, and PatchSets and ControllerRevisions in its scheme.
	Client  client.Client
	Objects dynamic.Interface
}

// Make predicts what applying set would do. The set has passed its check against
// final, a CRD that would be installed with it, or against the cluster's if final is nil.
func (c Cluster) Make(ctx context.Context, set *patches.Set, final *unstructured.Unstructured) (*Plan, error) {
	live, err := c.CRD(ctx, set.Name())
	if err != nil {
		return nil, err
	}
	crds := CRDs{Live: live, Final: final}
	if live != nil && final != nil && set.CheckDroppedFields(set.Schema()) != nil {
		if crds.Bridge, err = bridge.Between(live, final, bridge.Stored(ctx, c.Client, live)); err != nil {
			return nil, err
		}
	}
	return c.MakeUnder(ctx, set, crds)
}

// MakeUnder is Make for a caller that knows how the CRD changes.
func (c Cluster) MakeUnder(ctx context.Context, set *patches.Set, crds CRDs) (*Plan, error) {
	live := crds.Live
	ps, err := c.stored(ctx, set.Name())
	if err != nil {
		return nil, err
	}
	p := newPlan(set, ps)
	err = catalog.Revisions{Client: c.Client}.CheckDowngrade(ctx, ps, set)
	if downgrade, ok := errors.AsType[*catalog.DowngradeError](err); ok {
		p.Blockers = append(p.Blockers, fmt.Sprintf("version %s is lower than %s, so the PatchSet would be denied; "+
			"to roll the objects back, set spec.onDowngrade: Restore", downgrade.To, downgrade.From))
	} else if err != nil {
		return nil, err
	}
	if live == nil {
		return p, nil
	}
	setting, err := newSetting(set, crds)
	if err != nil {
		return nil, err
	}
	objects := servedAs{c.Objects, setting.served, set.GroupVersionKind().GroupVersion()}
	history, err := c.history(ctx, objects, live, ps, setting.set)
	if err != nil {
		return nil, err
	}
	p.From = append(p.From, history.From...)

	hidden, err := bridge.FindHidden(live, crds.Bridge, crds.Final, bridge.Stored(ctx, c.Client, live))
	if err != nil {
		return nil, err
	}
	t := newCollector(p, setting, history)
	if err := objects.each(ctx, set.Name(), func(obj *unstructured.Unstructured) { t.add(hidden.Reveal(obj)) }); err != nil {
		return nil, err
	}
	t.finish()

	targets := leftover.Targets(set.Leftovers(history.From...))
	for _, change := range (prune.Pruner{Client: c.Client, DryRun: true, Protect: leftover.Protect(set)}).Prune(ctx, targets) {
		if change.Action != prune.Absent {
			p.Leftovers = append(p.Leftovers, change)
		}
	}
	if p.InEffect != p.Version {
		p.Waits = append(p.Waits, c.waits(ctx, "migrateAfter", set.MigrateAfter())...)
	}
	if len(targets) > 0 {
		p.Waits = append(p.Waits, c.waits(ctx, "pruneAfter", set.PruneAfter())...)
	}
	return p, ctx.Err()
}

// CRD returns the cluster's CRD of a name, or nil.
func (c Cluster) CRD(ctx context.Context, name string) (*unstructured.Unstructured, error) {
	crds := schema.GroupVersionResource{Group: "apiextensions.k8s.io", Version: "v1", Resource: "customresourcedefinitions"}
	crd, err := c.Objects.Resource(crds).Get(ctx, name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return nil, nil
	} else if err != nil {
		return nil, fmt.Errorf("reading CRD %s: %w", name, err)
	}
	return crd, nil
}

// stored returns the cluster's PatchSet, or one as if it were created now.
func (c Cluster) stored(ctx context.Context, name string) (*v1alpha1.PatchSet, error) {
	ps := &v1alpha1.PatchSet{}
	err := c.Client.Get(ctx, client.ObjectKey{Name: name}, ps)
	if apierrors.IsNotFound(err) || meta.IsNoMatchError(err) {
		ps.Name, ps.CreationTimestamp = name, metav1.NewTime(future())
	} else if err != nil {
		return nil, fmt.Errorf("reading PatchSet %s: %w", name, err)
	}
	return ps, nil
}

// future is a time that every object predates, however far this machine's clock is from the server's.
func future() time.Time { return time.Now().AddDate(1000, 0, 0) }

func (c Cluster) history(ctx context.Context, objects servedAs, crd metav1.Object, ps *v1alpha1.PatchSet, set *patches.Set) (v1alpha1.InEffect, error) {
	history := timeline.History{Objects: objects, Now: future(), CreatedAt: ps.ResourceVersion}
	if objects.served == objects.target.Version {
		history.Metadata = c.Client
	}
	if ps.Status.InEffect == nil {
		var err error
		// Without the right to read it, the objects alone show whether crlift has run before.
		if history.Remembered, err = (catalog.Revisions{Client: c.Client}).Remembered(ctx, crd); err != nil && !apierrors.IsForbidden(err) {
			return v1alpha1.InEffect{}, err
		}
	}
	return history.Next(ctx, ps, set)
}

func newPlan(set *patches.Set, ps *v1alpha1.PatchSet) *Plan {
	p := &Plan{
		Name: set.Name(), Version: set.Version(), From: []string{}, Paused: []string{}, Blockers: []string{}, Waits: []string{},
		Diffs: []Diff{}, Failures: []Remark{}, Warnings: []Remark{}, Managers: []Manager{}, Leftovers: prune.Changes{},
	}
	if effect := ps.Status.InEffect; effect != nil {
		p.InEffect = effect.Version
	}
	if set.Suspended() {
		p.Waits = append(p.Waits, "spec.suspend: nothing happens until it is lifted")
	}
	return p
}

func (c Cluster) waits(ctx context.Context, field string, gates []patches.Gate) []string {
	var waits []string
	for _, item := range gates {
		why, err := gate.Item(ctx, c.Client, item.Kind, client.ObjectKey{Namespace: item.Namespace, Name: item.Name}, item.When)
		if err != nil {
			why = "cannot tell whether it holds: " + err.Error()
		}
		if why != "" {
			waits = append(waits, field+": "+why)
		}
	}
	return waits
}
