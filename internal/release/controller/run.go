package controller

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/rest"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/crlift/crlift/internal/api/v1alpha1"
	"github.com/crlift/crlift/internal/kube/status"
	"github.com/crlift/crlift/internal/release"
	"github.com/crlift/crlift/internal/release/chart"
)

// requestTimeout bounds one attempt at a request.
const requestTimeout = 2 * time.Minute

// run is one pass over a Release. It spans a reconcile for each step.
type run struct {
	*reconciler
	release *v1alpha1.Release
	// abandon cancels the context of the present reconcile.
	abandon context.CancelCauseFunc

	// phases and progress.Phases have the same shape.
	phases   []release.Phase
	progress v1alpha1.Progress

	// account and cluster act as the Release's service account.
	account *rest.Config
	cluster client.WithWatch

	// archives holds the charts fetched so far, by the digest of their step.
	archives map[string]chart.Archive

	// expected holds what steps that have yet to run will apply, by their digest.
	expected map[string][]*unstructured.Unstructured
	// inherited are the objects that the steps had when the run began.
	inherited sets.Set[v1alpha1.ObjectReference]
	// repeated names the steps that verify has reopened.
	repeated sets.Set[string]
	// unbridged names the CRDs that a step writes in their final form.
	unbridged sets.Set[string]

	// checked is set once the preflight has run, and rewound once rewind has.
	checked, rewound bool
}

// execute does the next piece of work, and leaves progress.Running set if there is
// more. It returns an error only if it could not record the outcome.
func (r *run) execute(ctx context.Context) error {
	if r.cluster == nil {
		if err := r.plan(); err != nil {
			return r.stop(ctx, v1alpha1.ReasonInvalidSpec, err)
		}
		if err := r.start(ctx); err != nil {
			return err
		}
	}
	done, err := r.advance(ctx)
	if interrupted(ctx) {
		return ctx.Err()
	}
	switch err := errors.Join(r.takeRisks(), err); {
	case err != nil:
		return r.stop(ctx, v1alpha1.ReasonFailed, err)
	case !done:
		return nil
	}
	release.Succeed(&r.progress)
	ready, err := r.succeeded(ctx, r.release, r.progress)
	if err != nil {
		return err
	}
	r.event(ctx, corev1.EventTypeNormal, v1alpha1.ReasonSucceeded, "all phases of version "+r.progress.Version+" succeeded")
	return r.record(ctx, ready)
}

func (r *run) plan() error {
	if err := release.CheckVersion(r.release); err != nil {
		r.progress = r.release.Status.Progress
		r.progress.ObservedRetry = r.release.Annotations[v1alpha1.RetryAnnotation]
		return err
	}
	phases, err := release.Plan(r.release)
	r.phases, r.progress, r.archives = phases, release.Resume(r.release, phases), map[string]chart.Archive{}
	r.expected, r.inherited = map[string][]*unstructured.Unstructured{}, release.Claimed(r.release.Status.Phases...)
	r.repeated, r.unbridged = sets.New[string](), sets.New[string]()
	if fault, ok := errors.AsType[*release.SpecError](err); ok {
		for i, phase := range phases {
			if phase.Name == fault.Phase {
				r.progress.Phases[i].State, r.progress.Phases[i].Message = v1alpha1.StateFailed, status.Truncate(fault.Err.Error())
			}
		}
	}
	return err
}

func (r *run) start(ctx context.Context) error {
	if err := r.connect(); err != nil {
		return err
	}
	if !r.release.Status.Running {
		r.reopenChanged(ctx)
	}
	if last := r.release.Status; last.TargetVersion == last.Version && last.RollingBackFrom == "" && r.progress.TargetVersion != last.Version {
		r.progress.UpgradeStartedAt = new(metav1.Now())
	}
	r.progress.Running = true
	if err := r.save(ctx, "starting"); err != nil {
		return err
	}
	// The spec is locked from here on. An earlier edit cancels this run and starts another.
	return r.confirm(ctx)
}

func (r *run) connect() (err error) {
	r.account = release.Account(r.config, r.release)
	r.account.Timeout = requestTimeout
	r.cluster, err = client.NewWithWatch(r.account, client.Options{FieldOwner: name})
	return err
}

// advance runs the next step, or else what follows the last phase.
func (r *run) advance(ctx context.Context) (done bool, err error) {
	next, found := r.next()
	if !next.Self && r.progress.RollingBackFrom != "" && !r.rewound {
		r.rewound = true
		return false, r.rewind(ctx)
	}
	if !found {
		return r.conclude(ctx)
	}
	// After the self phase, so that the newest crlift does the check.
	if !next.Self && !r.checked {
		r.checked = true
		if err := r.preflight(ctx); err != nil {
			return false, err
		}
	}
	return false, next.run(ctx)
}

// conclude takes no step that cannot be undone before the cluster is seen to match.
func (r *run) conclude(ctx context.Context) (done bool, err error) {
	if matches, err := r.verify(ctx); !matches {
		return false, err
	}
	bridged := len(r.progress.Bridges) > 0
	if err := r.finish(ctx); errors.Is(err, errReplaced) {
		return false, nil
	} else if err != nil || !bridged {
		return true, err
	}
	// A migration may have taken long.
	return r.verify(ctx)
}

// next returns the first step that is not done, and skips the empty phases before it.
func (r *run) next() (step, bool) {
	for i, phase := range r.phases {
		if len(phase.Steps) == 0 {
			release.Summarize(&r.progress.Phases[i], false)
		}
		for j := range phase.Steps {
			if s := r.step(i, j); !s.status.State.Done() {
				return s, true
			}
		}
	}
	return step{}, false
}

// stop records that the Release will not go on until it is edited or retried.
func (r *run) stop(ctx context.Context, reason string, cause error) error {
	r.progress.Running = false
	message := oneLine(cause)
	r.event(ctx, corev1.EventTypeWarning, reason, message)
	return r.record(ctx, status.Condition(v1alpha1.ConditionReady, false, reason, message))
}

// save records the progress, and what the run is doing.
func (r *run) save(ctx context.Context, doing string) error {
	return r.record(ctx, status.Condition(v1alpha1.ConditionReady, false, v1alpha1.ReasonInProgress, doing))
}

func (r *run) record(ctx context.Context, ready metav1.Condition) error {
	return retry(ctx, nil, func() error {
		// The server would give this status to a successor of the same name.
		if err := r.confirm(ctx); err != nil {
			return err
		}
		return r.write(ctx, r.release, r.progress, ready)
	})
}

// confirm abandons the run if its Release is gone, was suspended, or was edited before its spec was locked.
func (r *run) confirm(ctx context.Context) error {
	now := &metav1.PartialObjectMetadata{}
	now.SetGroupVersionKind(v1alpha1.GroupVersion.WithKind("Release"))
	if err := r.reader.Get(ctx, client.ObjectKeyFromObject(r.release), now); client.IgnoreNotFound(err) != nil {
		return err
	}
	switch {
	case now.UID != r.release.UID || now.DeletionTimestamp != nil:
		r.abandon(chart.ErrAbandoned)
	case now.Generation != r.release.Generation:
		r.abandon(nil)
	}
	return ctx.Err()
}

func (r *run) event(ctx context.Context, eventType, reason, message string) {
	ctrl.LoggerFrom(ctx).Info(message, "reason", reason, "version", r.release.Spec.Version)
	note := status.Note(message)
	// The recorder folds events into a series unless their actions differ.
	action, _, _ := strings.Cut(note, ":")
	r.events.Eventf(r.release, nil, eventType, reason, fmt.Sprintf("%.120s", action), "%s", note)
}

func oneLine(err error) string {
	return status.Truncate(strings.ReplaceAll(strings.TrimSpace(err.Error()), "\n", "; "))
}
