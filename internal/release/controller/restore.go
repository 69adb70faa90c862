package controller

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/crlift/crlift/internal/api/v1alpha1"
	"github.com/crlift/crlift/internal/data/versions"
	"github.com/crlift/crlift/internal/kube/status"
	"github.com/crlift/crlift/internal/release"
	"github.com/crlift/crlift/internal/release/bridge"
	"github.com/crlift/crlift/patches"
	"github.com/crlift/crlift/schemas"
)

// restoration takes the objects of one CRD back to the form that they had under the last version that succeeded.
type restoration struct {
	step
	previous v1alpha1.PreviousPatchSet
	// old is the set in that version's steps, and live the cluster's. Either may be nil.
	old, live  *unstructured.Unstructured
	definition *unstructured.Unstructured

	// version is that of the set which restores them.
	version  string
	rewinder *release.Rewinder
}

func (r *restoration) restore(ctx context.Context) (err error) {
	if r.definition, err = r.crd(ctx, r.previous.Name); r.definition == nil {
		return err
	}
	if err := r.deleteOwnObjects(ctx, r.definition); err != nil {
		return err
	}
	if r.live, err = r.patchSet(ctx, r.previous.Name); err != nil {
		return err
	}
	if r.version, err = retryValue(ctx, nil, func() (string, error) { return r.earlierVersion(ctx) }); r.version == "" || err != nil {
		return err
	}
	if r.live == nil || versions.Lower(r.version, bridge.SetVersion(r.live)) {
		if err := r.lowerSet(ctx); err != nil {
			return err
		}
	}
	if !release.Restoring(r.live) {
		return nil
	}
	if err := r.await(ctx); err != nil || r.old == nil || release.AllowsRestore(r.old) {
		return err
	}
	return r.patchSpec(ctx, "remove", "/spec/onDowngrade", nil)
}

// earlierVersion returns the version that the objects go back to, or "" if no set has changed them.
func (r *restoration) earlierVersion(ctx context.Context) (string, error) {
	_, hasEntries, _ := unstructured.NestedFieldNoCopy(cmp.Or(r.live, &unstructured.Unstructured{}).Object, "spec", "patches")
	switch {
	case r.old != nil:
		return bridge.SetVersion(r.old), nil
	case r.live == nil && r.previous.Applied == "":
		return "", nil
	case r.previous.Version != "":
		return r.previous.Version, nil
	case r.live == nil:
	case release.Predates(r.live, r.of.release, r.of.progress):
		return "", nil
	case release.Restoring(r.live) && !hasEntries:
		// An earlier attempt has lowered it.
		return bridge.SetVersion(r.live), nil
	}
	return r.origin(ctx)
}

// origin returns the lowest version that the objects had before the first set came, or "" if that has changed none.
func (r *restoration) origin(ctx context.Context) (string, error) {
	first, set := cmp.Or(r.previous.Applied, bridge.SetVersion(r.live)), cmp.Or(r.live, &unstructured.Unstructured{}).Object
	from, _, _ := unstructured.NestedStringSlice(set, "status", "inEffect", "from")
	_, acted, _ := unstructured.NestedMap(set, "status", "inEffect")
	origins := sets.New(from...)
	err := r.eachStored(ctx, r.definition, release.ReadableVersion(r.definition), func(obj *unstructured.Unstructured) error {
		if stamp := obj.GetAnnotations()[patches.VersionAnnotation]; versions.Lower(stamp, first) {
			origins.Insert(stamp)
		} else if stamp != "" {
			acted = true
		}
		for to, from := range release.Migrations(obj) {
			if !versions.Lower(to, first) {
				origins.Insert(from)
			}
		}
		return nil
	})
	if !acted || err != nil {
		return "", err
	} else if origins.Len() == 0 {
		origins.Insert(first, r.of.progress.Version)
	}
	return slices.MinFunc(sets.List(origins), versions.Order), nil
}

// lowerSet puts the restoring set in place, also where the abandoned version's has been deleted.
func (r *restoration) lowerSet(ctx context.Context) error {
	spec := release.RestoringSpec(r.live, r.old, r.version)
	if r.live != nil {
		r.rewinder = r.newRewinder()
	} else if r.old == nil {
		spec["targetAPIVersion"] = cmp.Or(r.previous.TargetAPIVersion, release.ReadableVersion(r.definition))
	}
	if err := errors.Join(r.of.bridgeBack(ctx, r.previous.Name), r.of.takeRisks()); err != nil {
		return err
	}
	if r.live != nil {
		if r.old == nil && r.previous.Version != "" {
			r.of.event(ctx, corev1.EventTypeWarning, "Restoring", fmt.Sprintf("%s: no step has its version %s, so it goes back without entries; apply that version again", describe(r.live), r.version))
		}
		return r.patchSpec(ctx, "replace", "/spec", spec)
	}
	r.live = patchSetNamed(r.previous.Name)
	r.live.Object["spec"] = spec
	release.Mark([]*unstructured.Unstructured{r.live}, r.of.release)
	r.of.progress.Leftovers = append(r.of.progress.Leftovers, release.RefOf(r.live))
	release.TrimLeftovers(&r.of.progress)
	return retry(ctx, nil, func() error { return r.of.cluster.Create(ctx, r.live) })
}

// newRewinder returns nil if the set does not load. The objects that would have needed it are then named.
func (r *restoration) newRewinder() *release.Rewinder {
	crd, ends, err := compile(r.definition)
	if err != nil {
		return nil
	}
	var old *schemas.CRD
	if ends != nil {
		old = ends.Old
	}
	rewinder, _ := release.NewRewinder(r.live, r.version, crd, old)
	return rewinder
}

func (r *restoration) patchSpec(ctx context.Context, op, path string, value any) error {
	return retry(ctx, nil, func() error {
		return r.patch(ctx, r.live, types.JSONPatchType, []map[string]any{{"op": op, "path": path, "value": value}})
	})
}

func (r *restoration) patch(ctx context.Context, obj *unstructured.Unstructured, format types.PatchType, patch any) error {
	data, err := json.Marshal(patch)
	if err != nil {
		return err
	}
	return r.of.cluster.Patch(ctx, obj, client.RawPatch(format, data))
}

// await waits until the sweep has done all that it can.
func (r *restoration) await(ctx context.Context) error {
	report := func(ctx context.Context, why string) {
		_ = r.of.save(ctx, fmt.Sprintf("%s: waiting for %s: %s", r.of.goingBack(), describe(r.live), why))
	}
	var set *unstructured.Unstructured
	err := poll(ctx, report, func() (_ string, err error) {
		if set, err = r.patchSet(ctx, r.previous.Name); set == nil {
			return "", cmp.Or(err, errors.New("it was deleted"))
		} else if release.Stuck(set) {
			return "", nil
		}
		return release.Migrating(set), nil
	})
	if err != nil {
		return err
	}
	var sweep v1alpha1.Migration
	counts, _, _ := unstructured.NestedMap(set.Object, "status", "migration")
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(counts, &sweep); err != nil {
		return err
	}
	for _, warning := range sweep.Warnings {
		r.of.event(ctx, corev1.EventTypeWarning, "Restoring", warning.String())
	}
	if !release.Stuck(set) {
		return nil
	}
	return retry(ctx, nil, func() error { return r.restoreRest(ctx, sweep.Failures) })
}

// restoreRest rewrites the objects that were created under the abandoned version, and names those that stay ahead.
func (r *restoration) restoreRest(ctx context.Context, failures []v1alpha1.Report) error {
	apiVersion := release.ReadableVersion(r.definition)
	if r.rewinder != nil {
		apiVersion = r.rewinder.APIVersion()
	}
	var ahead []string
	err := r.eachStored(ctx, r.definition, apiVersion, func(obj *unstructured.Unstructured) error {
		if !r.ahead(obj) {
			return nil
		}
		name := nameOf(obj)
		if i := slices.IndexFunc(failures, func(f v1alpha1.Report) bool { return f.Key() == name }); i >= 0 {
			name += " (" + failures[i].Reason + ")"
		}
		if r.rewinder != nil && len(release.Migrations(obj)) == 0 {
			err := r.rewrite(ctx, obj)
			if err == nil || release.Transient(err) || apierrors.IsNotFound(err) {
				return client.IgnoreNotFound(err)
			}
			name = nameOf(obj) + " (" + err.Error() + ")"
		}
		ahead = append(ahead, name)
		return nil
	})
	if err != nil || len(ahead) == 0 {
		return err
	}
	return fmt.Errorf("%s cannot go back; write each in its old form with the annotation %s=%s, unpause or delete it, then retry: %s",
		status.Count(len(ahead), "object"), patches.VersionAnnotation, r.version, status.List(ahead, v1alpha1.MaxReports))
}

func (r *restoration) ahead(obj *unstructured.Unstructured) bool {
	stamp := obj.GetAnnotations()[patches.VersionAnnotation]
	return stamp != "" && versions.Lower(r.version, stamp)
}

func (r *restoration) rewrite(ctx context.Context, obj *unstructured.Unstructured) error {
	older, err := r.rewinder.OlderForm(obj)
	if err != nil {
		return err
	}
	owners := older.GetManagedFields()
	if err := r.of.cluster.Update(ctx, older); err != nil || len(owners) == 0 {
		return err
	}
	// The update has taken the moved fields from their owners, whose next apply would conflict.
	return r.patch(ctx, older, types.MergePatchType, map[string]any{"metadata": map[string]any{"managedFields": owners}})
}
