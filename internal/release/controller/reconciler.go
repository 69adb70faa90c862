// Package controller is crlift-release. It runs each Release from where its
// status says it stopped, and keeps nothing else, so any replica can take over.
package controller

import (
	"context"
	"fmt"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/events"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"

	"github.com/crlift/crlift/internal/api/v1alpha1"
	"github.com/crlift/crlift/internal/kube/clock"
	"github.com/crlift/crlift/internal/kube/status"
	"github.com/crlift/crlift/internal/release"
	"github.com/crlift/crlift/internal/release/rollout"
)

// workers bounds the steps that run at once.
const workers = 64

// reconciler uses the controller's own rights, and only on Releases.
type reconciler struct {
	config *rest.Config
	// reader has no cache: progress that is out of date would repeat a step.
	reader client.Reader
	writer *status.Writer
	events events.EventRecorder
	// helmLocks holds a *sync.Mutex for each Helm release, which Releases may share.
	helmLocks sync.Map
	// runs holds the *run of each Release that is between two steps. One that is lost starts anew from the status.
	runs sync.Map
}

func setup(mgr ctrl.Manager) error {
	return ctrl.NewControllerManagedBy(mgr).
		For(&v1alpha1.Release{}).
		WithOptions(controller.Options{MaxConcurrentReconciles: workers}).
		Complete(&reconciler{
			config: mgr.GetConfig(),
			reader: mgr.GetAPIReader(),
			writer: status.NewWriter(mgr.GetClient(), name),
			events: mgr.GetEventRecorder(name),
		})
}

func (r *reconciler) Reconcile(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
	paused, _ := r.runs.LoadAndDelete(request.NamespacedName)
	rel := &v1alpha1.Release{}
	if err := r.reader.Get(ctx, request.NamespacedName, rel); err != nil || rel.DeletionTimestamp != nil {
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	switch ready := release.CurrentReady(rel); {
	case rel.Spec.Suspend:
		suspended := status.Condition(v1alpha1.ConditionReady, false, v1alpha1.ReasonSuspended, "spec.suspend is set")
		return ctrl.Result{}, r.write(ctx, rel, release.Suspend(rel), suspended)
	case ready == nil || ready.Reason == v1alpha1.ReasonInProgress:
		current, _ := paused.(*run)
		if current == nil || current.release.UID != rel.UID || current.release.Generation != rel.Generation {
			current = &run{reconciler: r}
		}
		current.release = rel
		return r.proceed(ctx, current)
	case release.Failed(ready):
		return ctrl.Result{}, nil
	}
	ready, err := r.succeeded(ctx, rel, rel.Status.Progress)
	if err != nil {
		return ctrl.Result{}, err
	}
	return ctrl.Result{}, r.write(ctx, rel, rel.Status.Progress, ready)
}

// proceed runs one step of a Release, unless that is suspended or deleted or the process stops.
func (r *reconciler) proceed(ctx context.Context, current *run) (ctrl.Result, error) {
	ctx, current.abandon = context.WithCancelCause(ctx)
	var watcher wait.Group
	defer watcher.Wait()
	defer current.abandon(nil)
	watcher.Start(func() {
		for clock.Sleep(ctx, longestPause) {
			_ = current.confirm(ctx)
		}
	})

	err := current.execute(ctx)
	switch {
	case interrupted(ctx):
		ctrl.LoggerFrom(ctx).Info("Stopped before the end")
		return ctrl.Result{}, nil
	case err != nil || !current.progress.Running:
		return ctrl.Result{}, err
	}
	r.runs.Store(client.ObjectKeyFromObject(current.release), current)
	return ctrl.Result{RequeueAfter: firstPause}, nil
}

// succeeded returns the Ready condition of a Release that has run to its end.
func (r *reconciler) succeeded(ctx context.Context, rel *v1alpha1.Release, progress v1alpha1.Progress) (metav1.Condition, error) {
	why, err := rollout.Waiting(ctx, r.reader, rel)
	if why != "" || err != nil {
		return status.Condition(v1alpha1.ConditionReady, false, v1alpha1.ReasonWorkloadsNotReady, why), err
	}
	message := fmt.Sprintf("version %s is installed", progress.Version)
	if len(progress.Leftovers) > 0 {
		message += "; not deleted, since they may hold data: " + describeAll(progress.Leftovers)
	}
	for _, phase := range progress.Phases {
		for _, step := range phase.Steps {
			if step.Reason == v1alpha1.ReasonOverridden {
				message += "; " + step.Message
			}
		}
	}
	return status.Condition(v1alpha1.ConditionReady, true, v1alpha1.ReasonSucceeded, status.Truncate(message)), nil
}

func (r *reconciler) write(ctx context.Context, rel *v1alpha1.Release, progress v1alpha1.Progress, ready metav1.Condition) error {
	return r.writer.Apply(ctx, rel, v1alpha1.ReleaseStatus{ObservedGeneration: rel.Generation, Progress: progress, Conditions: []metav1.Condition{ready}})
}

func describeAll(refs []v1alpha1.ObjectReference) string {
	names := make([]string, len(refs))
	for i, ref := range refs {
		names[i] = release.Describe(ref)
	}
	return status.List(names, v1alpha1.MaxReports)
}
