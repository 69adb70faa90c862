package controller

import (
	"context"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/crlift/crlift/internal/api/v1alpha1"
	"github.com/crlift/crlift/internal/kube/status"
	"github.com/crlift/crlift/internal/release"
	"github.com/crlift/crlift/internal/release/apply"
)

func (r *run) otherReleases(ctx context.Context) ([]v1alpha1.Release, error) {
	releases := &v1alpha1.ReleaseList{}
	if err := retry(ctx, nil, func() error { return r.reader.List(ctx, releases) }); err != nil {
		return nil, fmt.Errorf("listing Releases: %w", err)
	}
	return slices.DeleteFunc(releases.Items, func(other v1alpha1.Release) bool { return other.UID == r.release.UID }), nil
}

// respectOthers lets Releases share an object, but only the one that holds it change
// it. The others are told when it does.
func (s step) respectOthers(ctx context.Context, objects []*unstructured.Unstructured) error {
	if s.Self || len(objects) == 0 {
		return nil
	}
	others, err := s.of.otherReleases(ctx)
	if err != nil {
		return err
	}
	for _, other := range others {
		name, claimed := client.ObjectKeyFromObject(&other).String(), release.Claimed(other.Status.Phases...)
		var changed []v1alpha1.ObjectReference
		for _, obj := range objects {
			if !claimed.Has(release.RefOf(obj)) {
				continue
			}
			live, err := s.get(ctx, obj)
			if err != nil {
				return err
			} else if live == nil {
				continue
			}
			changes, err := retryValue(ctx, s.note, func() (bool, error) { return s.applier(obj).Changes(ctx, obj) })
			switch held := apply.HeldBy(&other, live, s.HelmKey()); {
			case err != nil:
				return fmt.Errorf("comparing %s: %w", describe(obj), err)
			case held && changes:
				return apply.HeldError(obj, &other, s.of.release)
			case held:
				apply.CopyOwner(obj, live)
			case changes:
				changed = append(changed, release.RefOf(obj))
			}
		}
		if len(changed) > 0 {
			message := fmt.Sprintf("the Release %s changes what the Release %s has too: %s", s.of.mark(), name, describeAll(changed))
			s.of.event(ctx, corev1.EventTypeWarning, "Shared", message)
			s.of.events.Eventf(&other, s.of.release, corev1.EventTypeWarning, "Shared", "Change", "%s", status.Note(message))
		}
	}
	return nil
}

// reportRemovals tells of the fields that went with a takeover, which a user may have added
// to the earlier manifest. It returns that part of the step's message.
func (s step) reportRemovals(ctx context.Context) string {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	var all []string
	for _, ref := range release.Sorted(sets.KeySet(s.taken)) {
		// The step has met any error in reading it.
		if live, _ := s.get(ctx, s.taken[ref]); live != nil {
			if gone := release.Removed(s.taken[ref], live); len(gone) > 0 {
				all = append(all, fmt.Sprintf("%s (%s)", describe(live), status.List(gone, v1alpha1.MaxReports)))
				s.of.event(ctx, corev1.EventTypeWarning, "FieldsRemoved", describe(live)+": the takeover removed "+strings.Join(gone, ", "))
			}
		}
	}
	if len(all) == 0 {
		return ""
	}
	return "; the takeover removed fields of " + status.List(all, v1alpha1.MaxReports)
}

// checkAdoption refuses a chart the objects that are new to it and are someone else's.
func (s step) checkAdoption(ctx context.Context, added []*unstructured.Unstructured) error {
	for _, obj := range added {
		live, err := s.get(ctx, obj)
		if err != nil {
			return err
		} else if live == nil {
			continue
		}
		letsGo := func(owner client.ObjectKey) bool { return s.of.letsGo(owner, release.RefOf(obj)) }
		if err := apply.CheckAdoption(live, s.HelmKey(), letsGo); err != nil {
			return err
		}
	}
	return nil
}

// letsGo reports whether a Helm release is or was this Release's, and does not have the object at this version.
func (r *run) letsGo(helm client.ObjectKey, ref v1alpha1.ObjectReference) bool {
	for s := range r.steps() {
		if s.Chart != nil && s.HelmKey() == helm {
			return !s.claims(ref)
		}
	}
	_, changed := r.previousRevision(helm)
	return changed || r.inherited.Has(ref)
}

// awaitedLater reports whether a step that has yet to run has the object, as far as can be told now.
func (s step) awaitedLater(ctx context.Context, ref v1alpha1.ObjectReference) bool {
	for later := range s.of.steps() {
		if later.status == s.status || later.status.State.Done() {
			continue
		}
		if slices.ContainsFunc(later.expected(ctx), func(obj *unstructured.Unstructured) bool {
			found := release.RefOf(obj)
			if ref.Namespace == "" {
				found.Namespace = ""
			} else if found.Namespace == "" {
				found.Namespace = later.namespace()
			}
			return found == ref
		}) {
			return true
		}
	}
	return false
}

// expected returns what a step will apply. One that cannot be read yet says why when it runs.
func (s step) expected(ctx context.Context) []*unstructured.Unstructured {
	if _, read := s.of.expected[s.Digest]; !read {
		_ = s.expect(ctx)
	}
	return s.of.expected[s.Digest]
}

func (s step) expect(ctx context.Context) (err error) {
	if s.Chart == nil {
		s.of.expected[s.Digest], _, err = s.manifests(ctx)
	} else {
		s.of.expected[s.Digest], err = s.chartObjects(ctx)
	}
	return err
}
