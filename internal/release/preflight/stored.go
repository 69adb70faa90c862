package preflight

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"k8s.io/apiextensions-apiserver/pkg/apihelpers"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/crlift/crlift/internal/api/v1alpha1"
	"github.com/crlift/crlift/internal/data/tree"
	"github.com/crlift/crlift/internal/patchset/plan"
	"github.com/crlift/crlift/internal/release/apply"
	"github.com/crlift/crlift/internal/release/bridge"
	"github.com/crlift/crlift/patches"
)

// checkStoredObjects migrates the stored objects in memory, and judges them by the final CRDs.
func (c *checker) checkStoredObjects(ctx context.Context) {
	for _, name := range sets.List(sets.KeySet(c.crds).Union(sets.KeySet(c.sets))) {
		d, set := c.crds[name], c.sets[name]
		switch {
		case d != nil && d.impossible && d.during != nil && set == nil:
			// Whoever clears the way for a bridge should not then meet the next blocker.
			harms, _ := bridge.Incompatible(d.Live, d.Live, d.Final, d.step.afterSteps(ctx, d))
			d.step.harmed(name, harms, c.incomplete)
		case set != nil && set.Set == nil, d != nil && (d.failed || d.Live == nil):
		case set != nil:
			set.step.migrate(ctx, set.Set, d)
		case d.Bridge != nil:
			d.step.withoutOwnSet(ctx, d)
		}
		if d != nil && d.Bridge != nil {
			d.step.checkRetirement(ctx, d)
			c.checkManifestsByFinal(d)
		}
	}
}

// checkManifestsByFinal reports the Release's own objects that only fit the bridge. The
// comparison before Ready would apply them again, and fail.
func (c *checker) checkManifestsByFinal(d *definition) {
	final, err := compile(d.Final)
	if err != nil {
		return
	}
	own := c.rewrittenObjects(final.GroupKind())
	for _, name := range slices.Sorted(maps.Keys(own)) {
		own[name].step.declaring(final, own[name].Unstructured)
	}
}

// migrate predicts the sweep of a set. d is nil if no step applies its CRD.
func (s *step) migrate(ctx context.Context, set *patches.Set, d *definition) {
	ctx, cancel := context.WithTimeout(ctx, s.Limit())
	defer cancel()
	var crds plan.CRDs
	var err error
	if d != nil {
		crds = d.CRDs
	} else {
		crds.Live, err = s.cluster.CRD(ctx, set.Name())
	}
	var p *plan.Plan
	if err == nil {
		p, err = s.cluster.MakeUnder(ctx, set, crds)
	}
	if err != nil {
		// Only a bridge needs the account to read the objects; the sweep has crlift's own rights.
		s.unread(set.Name(), err, crds.Bridge != nil)
		return
	}
	s.report.Migrations = append(s.report.Migrations, p)
	for _, blocker := range p.Blockers {
		s.block("PatchSet %s: %s", p.Name, blocker)
	}
	rewritten := s.rewrittenObjects(set.GroupVersionKind().GroupKind())
	for _, failure := range p.Failures {
		for _, name := range failure.Objects {
			s.record(s.finding(fmt.Sprintf("PatchSet %s: %s", p.Name, failure.Reason), name), rewritten[name].step != nil)
		}
	}
	if len(p.Paused) > 0 {
		s.record(s.finding(fmt.Sprintf("PatchSet %s would not be Migrated while objects are paused", p.Name), p.Paused...), false)
	}
	s.harmed(p.Name, p.Statuses, false)
}

// withoutOwnSet judges the objects of a bridged CRD for which the Release brings no PatchSet.
func (s *step) withoutOwnSet(ctx context.Context, d *definition) {
	ctx, cancel := context.WithTimeout(ctx, s.Limit())
	defer cancel()
	name := d.Final.GetName()
	wanted := &unstructured.Unstructured{}
	wanted.SetGroupVersionKind(v1alpha1.GroupVersion.WithKind("PatchSet"))
	wanted.SetName(name)
	stored, err := s.get(ctx, wanted)
	if err != nil {
		s.unread(name, err, true)
		return
	}
	mayBeMigrated := s.incomplete
	if stored != nil {
		pending := v1alpha1.Bridge{Name: name, PatchSetVersion: bridge.SetVersion(stored)}
		if i := slices.IndexFunc(s.Progress.Bridges, func(b v1alpha1.Bridge) bool { return b.Name == name }); i >= 0 {
			pending = s.Progress.Bridges[i]
		}
		switch bridge.RoleOf(stored, s.Release, s.Progress, pending) {
		case bridge.Current:
			if set := s.load(stored, d); set != nil {
				s.migrate(ctx, set, d)
			}
			return
		case bridge.Outdated:
			mayBeMigrated = mayBeMigrated || s.runsOperator
			s.record(s.finding(fmt.Sprintf("the final CRD %s needs a newer PatchSet than %s, and no step has one", name, bridge.SetVersion(stored))), mayBeMigrated)
		}
	}
	harms, err := bridge.Incompatible(d.Live, d.Bridge, d.Final, s.afterSteps(ctx, d))
	if err != nil {
		s.unread(name, err, true)
	}
	s.harmed(name, harms, mayBeMigrated)
}

// afterSteps returns the stored objects, with the manifests in place of those that a step applies.
func (s *step) afterSteps(ctx context.Context, d *definition) bridge.Objects {
	return func(version string, visit func(*unstructured.Unstructured) error) error {
		rewritten := s.rewrittenObjects(d.during.GroupKind())
		err := bridge.Stored(ctx, s.cluster.Client, d.Live)(version, func(obj *unstructured.Unstructured) error {
			if rewritten[path.Join(obj.GetNamespace(), obj.GetName())].step != nil {
				return nil
			}
			return visit(obj)
		})
		for _, name := range slices.Sorted(maps.Keys(rewritten)) {
			if obj := rewritten[name]; !d.during.HasConversionWebhook() || obj.GroupVersionKind().Version == version {
				err = cmp.Or(err, visit(apply.WithoutServerFields(obj.Unstructured)))
			}
		}
		return err
	}
}

func (c *checker) rewrittenObjects(kind schema.GroupKind) map[string]manifest {
	objects := map[string]manifest{}
	for ref, obj := range c.applied {
		if ref.Group == kind.Group && ref.Kind == kind.Kind {
			objects[path.Join(ref.Namespace, ref.Name)] = obj
		}
	}
	return objects
}

// harmed has a finding for each field, so that none hides behind another of the same object.
func (s *step) harmed(crd string, harms []bridge.Harm, mayBeMigrated bool) {
	for _, harm := range harms {
		reasons, curable := sets.New[string](), mayBeMigrated
		for _, pointer := range harm.Erased {
			reasons.Insert("erases " + anyIndex(pointer))
		}
		for _, fault := range harm.Refused {
			reasons.Insert("refuses " + fault)
		}
		if harm.InStatus {
			reasons, curable = sets.New(harm.Why+", until an operator rewrites the status"), s.runsOperator || s.incomplete
		} else if reasons.Len() == 0 {
			reasons.Insert(harm.Why)
		}
		for _, why := range sets.List(reasons) {
			s.record(s.finding(fmt.Sprintf("the final CRD %s %s", crd, why), harm.Object), curable)
		}
	}
}

func anyIndex(pointer string) string {
	steps := strings.Split(pointer, "/")
	for i, step := range steps {
		if tree.IsIndex(step) {
			steps[i] = tree.Every
		}
	}
	return strings.Join(steps, "/")
}

// unread reports objects that could not be judged. needed says that the Release must read them too.
func (s *step) unread(crd string, err error, needed bool) {
	if _, unreadable := errors.AsType[*bridge.UnreadableError](err); unreadable || !needed || !apierrors.IsForbidden(err) {
		s.warn("the objects of %s cannot be judged ahead: %v", crd, err)
		return
	}
	s.record(s.finding(err.Error()), s.grantsRights)
}

// checkRetirement checks what a rewrite at the storage version needs.
func (s *step) checkRetirement(ctx context.Context, d *definition) {
	if d.failed || !bridge.Retires(d.Live, d.Bridge, d.Final) {
		return
	}
	s.need(ctx, schema.ParseGroupResource(d.Final.GetName()), client.ObjectKey{}, "get", "patch")
	// The bridge was made from it.
	live, _ := typed(d.Live)
	for _, version := range live.Status.StoredVersions {
		if !apihelpers.HasServedCRDVersion(live, version) {
			s.warn("objects of %s may be stored at version %s, which is not served; values that only it has are not judged ahead", live.Name, version)
		}
	}
	if !slices.Equal(live.Status.StoredVersions, []string{d.during.StorageVersion()}) {
		if err := s.cluster.Client.Status().Patch(ctx, d.Live.DeepCopy(), client.RawPatch(types.MergePatchType, []byte("{}"))); apierrors.IsForbidden(err) {
			s.record(s.finding(err.Error()), s.grantsRights)
		}
	}
}
