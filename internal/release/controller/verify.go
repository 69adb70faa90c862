package controller

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/crlift/crlift/internal/api/v1alpha1"
	"github.com/crlift/crlift/internal/release"
	"github.com/crlift/crlift/internal/release/chart"
)

// drift is how the cluster differs from what a finished step installed.
type drift struct {
	what string
	// edited means that only such fields differ as a controller may insist on.
	edited bool
}

// reopenChanged reopens the finished steps that the cluster no longer matches, at the start of
// a retry. A step that cannot be compared now is left to verify: a later one may mend the cause.
func (r *run) reopenChanged(ctx context.Context) {
	for s := range r.steps() {
		limited, cancel := context.WithTimeout(ctx, kindGrace)
		if found, err := s.drift(limited); err == nil && found.what != "" {
			s.reopen(ctx, found)
		}
		cancel()
	}
}

// verify compares every step with the cluster, and reports whether all match. One that
// does not runs once more.
func (r *run) verify(ctx context.Context) (bool, error) {
	matches := true
	for s := range r.steps() {
		limited, cancel := s.limit(ctx, 0)
		found, err := s.drift(limited)
		cancel()
		switch {
		case err != nil:
			return false, fmt.Errorf("%s: checking what it installed: %w", s, err)
		case found.what == "":
			if s.status.Reason == v1alpha1.ReasonOverridden {
				s.status.Reason, s.status.Message = "", "the cluster matches it"
			}
		case !r.repeated.Has(s.String()):
			r.repeated.Insert(s.String())
			s.reopen(ctx, found)
			matches = false
		case found.edited:
			s.status.Reason, s.status.Message = v1alpha1.ReasonOverridden, found.what+" by someone else, and stays so"
			r.event(ctx, corev1.EventTypeWarning, v1alpha1.ReasonOverridden, s.String()+": "+s.status.Message)
		default:
			return false, s.fail(errors.New("something keeps undoing it: " + found.what))
		}
	}
	return matches, nil
}

func (s step) reopen(ctx context.Context, found drift) {
	s.of.event(ctx, corev1.EventTypeWarning, "StepRepeated", s.String()+": "+found.what)
	s.status.State, s.status.Message = v1alpha1.StatePending, found.what
	release.Summarize(s.phase, s.Self)
}

func (s step) drift(ctx context.Context) (drift, error) {
	if s.status.State != v1alpha1.StateSucceeded || s.status.Reason == v1alpha1.ReasonAlreadyInstalled || s.Wait != nil {
		return drift{}, nil
	}
	if found, err := s.crdDrift(ctx); found.what != "" || err != nil {
		return found, err
	}
	if s.Chart != nil {
		return s.chartDrift(ctx)
	}
	var content string
	objects, err := retryValue(ctx, nil, func() (objects []*unstructured.Unstructured, err error) {
		objects, content, err = s.manifests(ctx)
		return objects, err
	})
	if err != nil {
		return drift{}, err
	}
	if content != s.status.Content {
		return drift{what: "its ConfigMap was edited"}, nil
	}
	return s.objectDrift(ctx, objects)
}

// crdDrift goes by the record, which also has the bridges and the crds/ of a chart's dependencies.
func (s step) crdDrift(ctx context.Context) (drift, error) {
	for _, crd := range s.of.progress.CRDs {
		ref := release.CRDRef(crd.Name)
		if !s.claims(ref) || s.overtaken(func(later step) bool { return later.claims(ref) }) {
			continue
		}
		switch live, err := s.crd(ctx, crd.Name); {
		case err != nil:
			return drift{}, err
		case live == nil && crd.Fields != "":
			return drift{what: release.Describe(ref) + " was deleted"}, nil
		case live != nil && s.of.replaced(live):
			return drift{what: release.Describe(ref) + " was replaced"}, nil
		}
	}
	return drift{}, nil
}

func (s step) chartDrift(ctx context.Context) (drift, error) {
	if s.overtaken(func(later step) bool {
		return later.Chart != nil && later.HelmKey() == s.HelmKey() && !later.repeatsSelf()
	}) {
		return drift{}, nil
	}
	helm, err := retryValue(ctx, nil, func() (*chart.Release, error) { return s.helmRelease(ctx) })
	if err != nil {
		return drift{}, err
	}
	if _, latest := helm.Deployed(); !latest || !helm.MadeBy(s.Digest) {
		return drift{what: "the Helm release " + helm.String() + " is no longer at the step's revision"}, nil
	}
	// The self phase would leave a chart at its version alone.
	if s.Self {
		return drift{}, nil
	}
	templates, err := helm.Objects()
	definitions, definitionsErr := helm.OwnDefinitions()
	if err := errors.Join(err, definitionsErr); err != nil {
		return drift{}, err
	}
	return s.objectDrift(ctx, append(definitions, templates...))
}

func (s step) objectDrift(ctx context.Context, objects []*unstructured.Unstructured) (found drift, err error) {
	for _, obj := range objects {
		if _, err := s.of.cluster.IsObjectNamespaced(obj); meta.IsNoMatchError(err) {
			return drift{what: "the kind of " + describe(obj) + " is no longer served"}, nil
		}
		if err := s.setNamespace(ctx, obj); err != nil {
			return drift{}, err
		}
	}
	for _, obj := range release.Distinct(objects) {
		ref := release.RefOf(obj)
		// What runs to an end may be cleaned up.
		if !s.claims(ref) || isJob(obj) || obj.GetKind() == "Pod" || s.overtaken(func(later step) bool { return later.claims(ref) }) {
			continue
		}
		live, err := s.get(ctx, obj)
		switch {
		case err != nil:
			return drift{}, err
		case live == nil || live.GetDeletionTimestamp() != nil:
			return drift{what: describe(obj) + " was deleted"}, nil
		case slices.ContainsFunc(s.of.progress.Bridges, func(b v1alpha1.Bridge) bool { return release.CRDRef(b.Name) == ref }):
			// A bridge is not meant to match yet.
			continue
		}
		changed, err := retryValue(ctx, nil, func() (bool, error) { return s.applier(obj).Drifted(ctx, obj, live) })
		switch {
		// A refusal is for the step to report.
		case release.Transient(err) || ctx.Err() != nil:
			return drift{}, fmt.Errorf("comparing %s: %w", describe(obj), cmp.Or(err, ctx.Err()))
		case changed && release.OtherVersion(obj, live):
			return drift{what: describe(obj) + " was replaced"}, nil
		case changed && !found.edited:
			found = drift{what: describe(obj) + " was changed", edited: true}
		}
	}
	return found, nil
}

// overtaken reports whether any step after this one does something.
func (s step) overtaken(does func(later step) bool) bool {
	after := false
	for other := range s.of.steps() {
		if after && does(other) {
			return true
		}
		after = after || other.status == s.status
	}
	return false
}
