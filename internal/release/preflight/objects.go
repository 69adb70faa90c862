package preflight

import (
	"context"
	"fmt"
	"slices"

	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/crlift/crlift/internal/api/v1alpha1"
	"github.com/crlift/crlift/internal/data/tree"
	"github.com/crlift/crlift/internal/release"
	"github.com/crlift/crlift/internal/release/apply"
)

func (s *step) checkObject(ctx context.Context, obj *unstructured.Unstructured) {
	ref := release.RefOf(obj)
	// Of a finished step, only what decides the end of a bridge is still of interest.
	done := s.status.State.Done()
	if done && !release.IsCRD(obj) && !release.IsPatchSet(ref) {
		return
	}
	if !done {
		defer func() { s.applied[ref] = manifest{obj, s} }()
	}
	live, err := s.get(ctx, obj)
	if err != nil {
		s.refused(ctx, obj, nil, err)
		// The kind that it defines is not known then.
		s.incomplete = s.incomplete || release.IsCRD(obj)
		return
	}
	if live != nil && !done {
		s.checkOwner(ctx, obj, live)
	}
	var change Change
	switch d := s.definitionOf(obj.GroupVersionKind().GroupKind()); {
	case release.IsCRD(obj):
		change = s.checkCRD(ctx, live, obj)
	case release.IsPatchSet(ref) && (!s.checkPatchSet(ctx, obj) || done || s.Progress.RollingBackFrom != ""),
		isConversion(ref) && !s.checkConversion(ctx, obj), s.unavailable.Has(obj.GroupVersionKind().GroupKind()):
		change = s.withoutDryRun(ctx, live, obj)
	case d != nil && d.differs:
		s.needToApply(ctx, obj, live)
		change = s.validate(ctx, d, live, obj)
	default:
		change = s.tryObject(ctx, live, obj)
	}
	if !done {
		s.shown.Changes = append(s.shown.Changes, change)
		s.takeEffect(obj, change.Action)
	}
}

// applier is the step's own, with which it compares objects and tries CRDs.
func (s *step) applier(obj *unstructured.Unstructured) apply.Applier {
	return apply.For(s.cluster.Client, s.Step, s.Progress, release.RefOf(obj))
}

// writer is the applier, but for a template of Helm 3.
func (s *step) writer(obj *unstructured.Unstructured) apply.Applier {
	a := s.applier(obj)
	a.ClientSide, a.Previous = s.clientSide && apply.HelmReleaseOf(obj).Name != "", s.previous[release.RefOf(obj)]
	return a
}

// predict stands in for a dry run that cannot be made, or has failed.
func (s *step) predict(live, obj *unstructured.Unstructured) *unstructured.Unstructured {
	if live != nil {
		if result, err := s.writer(obj).Predict(live, obj); err == nil {
			return result
		}
	}
	return apply.WithoutServerFields(obj)
}

func (s *step) tryObject(ctx context.Context, live, obj *unstructured.Unstructured) Change {
	_, result, err := s.writer(obj).DryRun(ctx, obj)
	if err == nil {
		return s.rerunFailedJob(ctx, live, obj, compare(live, result))
	}
	change := compare(live, s.predict(live, obj))
	if slices.ContainsFunc(change.Edits, isRemoval) {
		change.Note = "the server has not tried it, so its defaults may show as removed"
	}
	if live != nil && apierrors.IsInvalid(err) && s.writer(obj).ChangesImmutableField(ctx, obj) {
		return s.recreate(ctx, live, obj, change, err)
	}
	s.refused(ctx, obj, live, err)
	return change
}

// recreate deals with a change that is refused as an update only.
func (s *step) recreate(ctx context.Context, live, obj *unstructured.Unstructured, change Change, refusal error) Change {
	if !s.replacesJob(live, obj) {
		if !s.Recreates(release.RefOf(obj)) {
			s.block("%s changes an immutable field: %v; if it may be deleted and made anew, name it in the step's recreate", describe(obj), refusal)
			return change
		}
		if err := apply.CheckRecreate(obj, live); err != nil {
			s.block("%s cannot be recreated: %v", describe(obj), err)
		}
	}
	s.needOn(ctx, obj, "delete", "create")
	change.Action = Recreate
	return change
}

func (s *step) rerunFailedJob(ctx context.Context, live, obj *unstructured.Unstructured, change Change) Change {
	if live == nil || !isJob(obj) {
		return change
	}
	switch _, failure := release.Finished(live); {
	case failure == nil:
	case s.replacesJob(live, obj):
		change = s.recreate(ctx, live, obj, change, failure)
		change.Note = "it has failed"
	default:
		s.block("%s has failed: %v; delete it, so that it runs again", describe(obj), failure)
	}
	return change
}

func (s *step) replacesJob(live, obj *unstructured.Unstructured) bool {
	return isJob(obj) && s.Chart == nil && apply.MarkOf(live) == client.ObjectKeyFromObject(s.Release).String()
}

func isJob(obj *unstructured.Unstructured) bool {
	return obj.GroupVersionKind().GroupKind() == release.JobKind
}

func (s *step) withoutDryRun(ctx context.Context, live, obj *unstructured.Unstructured) Change {
	if !s.status.State.Done() {
		s.needToApply(ctx, obj, live)
	}
	return compare(live, s.predict(live, obj))
}

// checkOwner predicts whether the step may take an object that exists.
func (s *step) checkOwner(ctx context.Context, obj, live *unstructured.Unstructured) {
	ref := release.RefOf(obj)
	for _, other := range s.Others {
		if s.Self || !release.Claimed(other.Status.Phases...).Has(ref) || !apply.HeldBy(&other, live, s.HelmKey()) {
			continue
		}
		if changes, err := s.applier(obj).Changes(ctx, obj); changes && err == nil {
			s.block("%v", apply.HeldError(obj, &other, s.Release))
		}
		apply.CopyOwner(obj, live)
		return
	}
	if _, applied := s.applied[ref]; applied || s.Chart == nil || apply.HelmReleaseOf(obj).Name == "" || s.previous[ref] != nil {
		return
	}
	// What this Release's own charts let go of shows only as they run.
	own := func(helm client.ObjectKey) bool {
		return release.Deploys(s.Phases, helm) || release.Claimed(s.Release.Status.Phases...).Has(ref) || s.Progress.RollingBackFrom != ""
	}
	if err := apply.CheckAdoption(live, s.HelmKey(), own); err != nil {
		s.block("%v", err)
	}
}

func (s *step) checkHooks(ctx context.Context, hooks []*unstructured.Unstructured) {
	hooks = slices.DeleteFunc(hooks, func(hook *unstructured.Unstructured) bool { return s.setNamespace(hook) != nil })
	if !s.claim(hooks) {
		return
	}
	for _, hook := range hooks {
		if release.IsCRD(hook) {
			s.checkObject(ctx, hook)
			continue
		}
		kind := hook.GroupVersionKind().GroupKind()
		if d := s.definitionOf(kind); s.needOn(ctx, hook, "get", "create", "delete") && (d == nil || !d.differs) && !s.unavailable.Has(kind) {
			// Helm deletes the hook's last run first. The server validates a create before it finds the name taken.
			if err := s.cluster.Client.Create(ctx, apply.WithoutServerFields(hook)); client.IgnoreAlreadyExists(err) != nil {
				s.refused(ctx, hook, nil, err)
			}
		}
		s.shown.Changes = append(s.shown.Changes, Change{Object: release.RefOf(hook), Action: Hook})
		s.takeEffect(hook, Create)
	}
}

// takeEffect notes how an object changes what the later ones meet.
func (s *step) takeEffect(obj *unstructured.Unstructured, action Action) {
	if action == Create {
		s.created.Insert(obj.GetName())
	}
	if action == Unchanged {
		return
	}
	switch kind := obj.GroupVersionKind(); {
	case kind.Group == "apps" || kind.Group == "batch" || kind.Group == "operators.coreos.com":
		s.runsOperator, s.changesAdmission = true, true
	case kind.Group == "admissionregistration.k8s.io", kind.Group == v1alpha1.GroupVersion.Group,
		kind.Group == "" && slices.Contains([]string{"Namespace", "ServiceAccount", "ResourceQuota", "LimitRange"}, kind.Kind):
		s.changesAdmission = true
	case kind.Group == rbacv1.GroupName:
		subjects, _ := obj.Object["subjects"].([]any)
		s.grantsRights = s.grantsRights || slices.ContainsFunc(subjects, func(subject any) bool {
			return tree.Field(subject, "kind") != rbacv1.ServiceAccountKind || tree.Field(subject, "name") == s.Release.Spec.ServiceAccountName
		})
	}
}

func (s *step) finding(message string, objects ...string) Finding {
	return Finding{Phase: s.shown.Phase, Step: s.Name, Message: message, Objects: objects}
}

// record adds a blocker, or a warning if what comes before it may cure it.
func (c *checker) record(f Finding, curable bool) {
	if curable {
		add(&c.report.Warnings, f)
	} else {
		add(&c.report.Blockers, f)
	}
}

func (s *step) block(format string, args ...any) {
	s.record(s.finding(fmt.Sprintf(format, args...)), false)
}
func (s *step) warn(format string, args ...any) {
	s.record(s.finding(fmt.Sprintf(format, args...)), true)
}
