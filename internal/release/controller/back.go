package controller

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/crlift/crlift/internal/api/v1alpha1"
	"github.com/crlift/crlift/internal/data/versions"
	"github.com/crlift/crlift/internal/kube/prune"
	"github.com/crlift/crlift/internal/release"
	"github.com/crlift/crlift/internal/release/apply"
	"github.com/crlift/crlift/internal/release/bridge"
)

// rememberSet records what going back needs to know of the PatchSet that obj is, or is the CRD of.
func (s step) rememberSet(ctx context.Context, obj *unstructured.Unstructured) error {
	progress, isSet := &s.of.progress, release.IsPatchSet(release.RefOf(obj))
	if !isSet && !release.IsCRD(obj) || s.Self || !versions.Lower(progress.Version, progress.TargetVersion) || progress.Version == "" {
		return nil
	}
	i := slices.IndexFunc(progress.PreviousPatchSets, func(set v1alpha1.PreviousPatchSet) bool { return set.Name == obj.GetName() })
	if i < 0 {
		live := patchSetNamed(obj.GetName())
		err := s.of.cluster.Get(ctx, client.ObjectKeyFromObject(live), live)
		switch {
		// An account that may not read the set could not take it back either.
		case !isSet && apierrors.IsForbidden(err), meta.IsNoMatchError(err):
			return nil
		case client.IgnoreNotFound(err) != nil:
			if live, err = s.patchSet(ctx, obj.GetName()); err != nil {
				return err
			}
		}
		i = len(progress.PreviousPatchSets)
		progress.PreviousPatchSets = append(progress.PreviousPatchSets, v1alpha1.PreviousPatchSet{Name: obj.GetName(), Version: bridge.SetVersion(live)})
	}
	if previous := &progress.PreviousPatchSets[i]; isSet && previous.Applied == "" {
		previous.Applied = bridge.SetVersion(obj)
		previous.TargetAPIVersion, _, _ = unstructured.NestedString(obj.Object, "spec", "targetAPIVersion")
	}
	return nil
}

// rewind does what going back needs besides the old version's steps, and before
// them: the old operator must not meet objects in the new form.
func (r *run) rewind(ctx context.Context) error {
	restorations, err := r.restorations(ctx)
	if err != nil {
		return fmt.Errorf("%s: %w", r.goingBack(), err)
	}
	var errs []error
	for _, objects := range restorations {
		if err := objects.within(ctx, objects.restore); err != nil {
			errs = append(errs, fmt.Errorf("PatchSet %s: %w", objects.previous.Name, err))
		}
	}
	if len(errs) > 0 {
		return fmt.Errorf("%s: %w", r.goingBack(), errors.Join(errs...))
	}
	for _, previous := range slices.Clone(r.progress.PreviousRevisions) {
		s := r.aside(&v1alpha1.Chart{Namespace: previous.Namespace, ReleaseName: previous.ReleaseName})
		if err := s.within(ctx, func(ctx context.Context) error { return s.restoreChart(ctx, previous) }); err != nil {
			return fmt.Errorf("%s: %w", r.goingBack(), err)
		}
	}
	return nil
}

// restorations returns one for each PatchSet that either version has to do with.
func (r *run) restorations(ctx context.Context) ([]*restoration, error) {
	var all []*restoration
	named := func(previous v1alpha1.PreviousPatchSet) *restoration {
		i := slices.IndexFunc(all, func(other *restoration) bool { return other.previous.Name == previous.Name })
		if i < 0 {
			i, all = len(all), append(all, &restoration{step: r.aside(nil), previous: previous})
		}
		return all[i]
	}
	for _, previous := range r.progress.PreviousPatchSets {
		named(previous)
	}
	// An earlier crlift recorded no sets.
	for _, ref := range r.progress.Leftovers {
		if release.IsPatchSet(ref) {
			named(v1alpha1.PreviousPatchSet{Name: ref.Name, Applied: r.progress.RollingBackFrom})
		}
	}
	for s := range r.steps() {
		if s.Self || s.repeatsSelf() {
			continue
		}
		// Without the step's objects, it is not known what to go back to.
		err := s.within(ctx, func(ctx context.Context) error { return retry(ctx, nil, func() error { return s.expect(ctx) }) })
		if err != nil {
			return nil, s.fail(err)
		}
		for _, obj := range s.expected(ctx) {
			if release.IsPatchSet(release.RefOf(obj)) {
				named(v1alpha1.PreviousPatchSet{Name: obj.GetName()}).old = obj
			}
		}
	}
	return all, nil
}

func (r *run) goingBack() string { return "going back from " + r.progress.RollingBackFrom }

// aside returns a step that the spec does not list.
func (r *run) aside(ref *v1alpha1.Chart) step {
	return step{Step: release.Step{Step: v1alpha1.Step{Name: "restore", Chart: ref}}, of: r,
		phase: &v1alpha1.PhaseStatus{Name: "rollback"}, status: &v1alpha1.StepStatus{}}
}

// deleteOwnObjects deletes the objects of a CRD that only the abandoned version has. They
// need no older form, and its operator is still there to finalize them.
func (s step) deleteOwnObjects(ctx context.Context, crd *unstructured.Unstructured) error {
	group, _, _ := unstructured.NestedString(crd.Object, "spec", "group")
	kind, _, _ := unstructured.NestedString(crd.Object, "spec", "names", "kind")
	own := slices.DeleteFunc(slices.Clone(s.of.progress.Leftovers), func(ref v1alpha1.ObjectReference) bool {
		return ref.Group != group || ref.Kind != kind || s.awaitedLater(ctx, ref)
	})
	if len(own) == 0 {
		return nil
	}
	changes, err := s.of.deleteLeftovers(ctx, own)
	return cmp.Or(err, changes.With(prune.Failed).Err())
}

// bridgeBack applies the old version's CRD, as a bridge, so that the server keeps the fields that are restored.
func (r *run) bridgeBack(ctx context.Context, name string) error {
	for _, s := range slices.Backward(slices.Collect(r.steps())) {
		for _, crd := range definitionsIn(s.expected(ctx)) {
			if crd.GetName() != name {
				continue
			}
			crd = crd.DeepCopy()
			live, err := s.get(ctx, crd)
			if err != nil {
				return err
			}
			if live != nil && s.Chart != nil && apply.HelmReleaseOf(live) == s.HelmKey() {
				apply.CopyOwner(crd, live)
			}
			_, err = s.applyAll(ctx, []*unstructured.Unstructured{crd}, false)
			return err
		}
	}
	return nil
}

// restoreChart takes back a Helm release that only the abandoned version has a step for.
// The objects of one that it installed are among the leftovers.
func (s step) restoreChart(ctx context.Context, previous v1alpha1.HelmRevision) error {
	if release.Deploys(s.of.phases, s.HelmKey()) {
		return nil
	}
	unlock, err := s.lockHelmRelease(ctx)
	if err != nil {
		return err
	}
	defer unlock()
	helm, err := s.idleHelmRelease(ctx)
	if err != nil || !helm.Installed() {
		return err
	}
	// A rollback of ours that did not succeed looks like a person's revision.
	if _, settled := helm.Deployed(); helm.LastByStep() || !settled && previous.Revision > 0 {
		if err := helm.RollBack(ctx, previous.Revision, s.supervisor(new([]v1alpha1.ObjectReference))); err != nil || previous.Revision == 0 {
			return err
		}
	} else {
		s.of.event(ctx, corev1.EventTypeWarning, "Kept", fmt.Sprintf("kept the Helm release %s: someone else made its revision %d", helm, helm.Revision()))
	}
	s.of.progress.PreviousRevisions = slices.DeleteFunc(s.of.progress.PreviousRevisions, func(other v1alpha1.HelmRevision) bool { return other == previous })
	return nil
}

func (r *run) previousRevision(helm client.ObjectKey) (revision int, changed bool) {
	for _, previous := range r.progress.PreviousRevisions {
		if previous.Namespace == helm.Namespace && previous.ReleaseName == helm.Name {
			return previous.Revision, true
		}
	}
	return 0, false
}
