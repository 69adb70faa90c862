package controller

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	ctrl "sigs.k8s.io/controller-runtime"

	"github.com/crlift/crlift/internal/api/v1alpha1"
	"github.com/crlift/crlift/internal/kube/status"
	"github.com/crlift/crlift/internal/release"
)

// step is a step of a run, with its place in the progress.
type step struct {
	release.Step
	of     *run
	phase  *v1alpha1.PhaseStatus
	status *v1alpha1.StepStatus
	// taken has the objects that the step has taken over while it runs, as they were before.
	taken map[v1alpha1.ObjectReference]*unstructured.Unstructured
}

// outcome is how a step ended, unless it failed.
type outcome struct {
	state   v1alpha1.State
	message string
}

func (r *run) step(phase, index int) step {
	status := &r.progress.Phases[phase]
	return step{Step: r.phases[phase].Steps[index], of: r, phase: status, status: &status.Steps[index]}
}

func (r *run) steps() iter.Seq[step] {
	return func(yield func(step) bool) {
		for i, phase := range r.phases {
			for j := range phase.Steps {
				if !yield(r.step(i, j)) {
					return
				}
			}
		}
	}
}

func (s step) String() string { return fmt.Sprintf("phase %s, step %s", s.phase.Name, s.Name) }

func (s step) run(ctx context.Context) error {
	resumed := s.status.State == v1alpha1.StateInProgress
	s.status.Reason, s.taken = "", map[v1alpha1.ObjectReference]*unstructured.Unstructured{}
	if !resumed || s.status.StartedAt == nil {
		s.status.StartedAt = new(metav1.Now())
	}
	if err := s.set(ctx, v1alpha1.StateInProgress, "started"); err != nil {
		return err
	}
	limited, cancel := s.limit(ctx, time.Since(s.status.StartedAt.Time))
	defer cancel()
	var ended outcome
	var err error
	switch {
	case s.Chart != nil:
		ended, err = s.deployChart(limited, resumed)
	case s.Wait != nil:
		ended, err = s.observe(limited)
	default:
		ended, err = s.applyManifests(limited, resumed)
	}
	removals := s.reportRemovals(ctx)
	if err != nil {
		return s.fail(explainTimeout(limited, err))
	}
	ended.message += removals
	s.forgetBridges()
	s.of.event(ctx, corev1.EventTypeNormal, "Step"+string(ended.state), s.String()+": "+ended.message)
	return s.set(ctx, ended.state, ended.message)
}

func (s step) limit(ctx context.Context, elapsed time.Duration) (context.Context, context.CancelFunc) {
	return context.WithTimeoutCause(ctx, s.Remaining(elapsed), fmt.Errorf("timed out after %v", s.Limit()))
}

// within does work under the step's whole timeout.
func (s step) within(ctx context.Context, work func(context.Context) error) error {
	limited, cancel := s.limit(ctx, 0)
	defer cancel()
	if err := work(limited); err != nil {
		return explainTimeout(limited, err)
	}
	return nil
}

// explainTimeout names the limit in an error that a request got from its context.
func explainTimeout(ctx context.Context, err error) error {
	if cause := context.Cause(ctx); cause != nil && !errors.Is(err, cause) {
		return fmt.Errorf("%w: %w", cause, err)
	}
	return err
}

// fail marks the step. The run records that, unless it was interrupted.
func (s step) fail(cause error) error {
	s.status.State, s.status.Message = v1alpha1.StateFailed, oneLine(cause)
	release.Summarize(s.phase, s.Self)
	return fmt.Errorf("%s: %w", s, cause)
}

func (s step) set(ctx context.Context, state v1alpha1.State, message string) error {
	s.status.State, s.status.Message = state, status.Truncate(message)
	release.Summarize(s.phase, s.Self)
	// Between two of its steps, a phase does not go back to waiting.
	if s.phase.State == v1alpha1.StatePending {
		s.phase.State = v1alpha1.StateInProgress
	}
	return s.save(ctx)
}

func (s step) save(ctx context.Context) error {
	// Only going back has a step write before it has started.
	if s.status.StartedAt == nil && s.of.progress.RollingBackFrom != "" {
		return s.of.save(ctx, s.of.goingBack())
	}
	return s.of.save(ctx, s.String()+": "+s.status.Message)
}

// note tells users what the step waits for. The step does not depend on that.
func (s step) note(ctx context.Context, message string) {
	if s.status.State != v1alpha1.StateInProgress {
		s.of.note(ctx, message)
	} else if err := s.set(ctx, v1alpha1.StateInProgress, message); err != nil && ctx.Err() == nil {
		ctrl.LoggerFrom(ctx).Error(err, "Cannot report progress")
	}
}

// claim records objects as the step's before it writes them, so that none is
// forgotten if the process ends in between.
func (s step) claim(ctx context.Context, objects []*unstructured.Unstructured) error {
	if err := release.Claim(&s.of.progress, s.Step, s.status, objects); err != nil {
		return err
	}
	return s.save(ctx)
}

func (s step) claims(ref v1alpha1.ObjectReference) bool {
	return slices.Contains(s.status.Inventory, ref) || slices.Contains(s.status.ChartObjects, ref)
}

// reserved reports whether an object belongs to the self phase, and the step does not.
func (s step) reserved(obj *unstructured.Unstructured) bool {
	if s.Self || s.of.release.Spec.Self == nil {
		return false
	}
	return s.of.step(0, 0).claims(release.RefOf(obj)) || s.of.step(0, 1).claims(release.RefOf(obj))
}
