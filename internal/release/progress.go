package release

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/crlift/crlift/internal/api/v1alpha1"
)

// CurrentReady returns the Ready condition if it answers the current spec and the
// last request to retry, and else nil.
func CurrentReady(rel *v1alpha1.Release) *metav1.Condition {
	ready := meta.FindStatusCondition(rel.Status.Conditions, v1alpha1.ConditionReady)
	if ready == nil || ready.ObservedGeneration != rel.Generation ||
		rel.Status.ObservedRetry != rel.Annotations[v1alpha1.RetryAnnotation] {
		return nil
	}
	return ready
}

// Failed reports whether a Ready condition says that the Release has stopped short.
func Failed(ready *metav1.Condition) bool {
	return ready != nil && (ready.Reason == v1alpha1.ReasonFailed || ready.Reason == v1alpha1.ReasonInvalidSpec)
}

// Resume returns the progress from which a run of the phases starts. A step keeps
// its state unless it failed or changed; what a changed or removed step applied
// is a leftover until a step claims it again.
func Resume(rel *v1alpha1.Release, phases []Phase) v1alpha1.Progress {
	old := rel.Status.Progress.DeepCopy()
	next := *old
	next.TargetVersion, next.RollingBackFrom = rel.Spec.Version, RollingBackFrom(rel)
	next.ObservedRetry = rel.Annotations[v1alpha1.RetryAnnotation]
	next.Phases = nil
	if !old.Running {
		next.Blockers = nil
	}
	// Between two versions, a CRD is anyone's to change.
	if old.Version == old.TargetVersion && old.RollingBackFrom == "" && next.TargetVersion != old.TargetVersion {
		next.CRDs = nil
	}

	type key struct{ phase, step, digest string }
	before := map[key]v1alpha1.StepStatus{}
	for _, phase := range old.Phases {
		for _, step := range phase.Steps {
			before[key{phase.Name, step.Name, step.Digest}] = migrateReason(step)
			next.Leftovers = append(next.Leftovers, step.Inventory...)
			// Helm would leave the crds/, and the charts, that only the abandoned version has.
			if next.RollingBackFrom == old.TargetVersion {
				next.Leftovers = append(next.Leftovers, step.ChartObjects...)
			}
		}
	}
	for _, phase := range phases {
		status := v1alpha1.PhaseStatus{Name: phase.Name, State: v1alpha1.StatePending}
		for _, step := range phase.Steps {
			kept, found := before[key{phase.Name, step.Name, step.Digest}]
			if !found || kept.State == v1alpha1.StateFailed {
				kept = v1alpha1.StepStatus{Name: step.Name, State: v1alpha1.StatePending, Digest: step.Digest}
			}
			status.Steps = append(status.Steps, kept)
		}
		if len(status.Steps) > 0 {
			Summarize(&status, phase.Steps[0].Self)
		}
		next.Phases = append(next.Phases, status)
	}
	TrimLeftovers(&next)
	return next
}

// Suspend returns the progress of a Release that has been stopped. The step that
// was running starts over, with its whole timeout.
func Suspend(rel *v1alpha1.Release) v1alpha1.Progress {
	next := *rel.Status.Progress.DeepCopy()
	next.Running, next.ObservedRetry = false, rel.Annotations[v1alpha1.RetryAnnotation]
	for i := range next.Phases {
		phase := &next.Phases[i]
		for j := range phase.Steps {
			if step := &phase.Steps[j]; step.State == v1alpha1.StateInProgress {
				step.State, step.Message, step.StartedAt = v1alpha1.StatePending, "suspended", nil
			}
		}
		if phase.State == v1alpha1.StateInProgress {
			Summarize(phase, false)
		}
	}
	return next
}

// Succeed makes progress that of a Release whose target version is in place.
func Succeed(progress *v1alpha1.Progress) {
	progress.Version, progress.Running, progress.RollingBackFrom = progress.TargetVersion, false, ""
	progress.PreviousRevisions, progress.PreviousPatchSets, progress.Blockers, progress.UpgradeStartedAt = nil, nil, nil, nil
	for i := range progress.CRDs {
		progress.CRDs[i].Defaults = nil
	}
}

// migrateReason fills in the reason of a step that was stored before steps had one.
func migrateReason(step v1alpha1.StepStatus) v1alpha1.StepStatus {
	if step.Reason == "" && step.State == v1alpha1.StateSucceeded && strings.HasPrefix(step.Message, "left alone: ") {
		step.Reason = v1alpha1.ReasonAlreadyInstalled
	}
	return step
}

// Claimed returns the objects of some phases' steps.
func Claimed(phases ...v1alpha1.PhaseStatus) sets.Set[v1alpha1.ObjectReference] {
	claimed := sets.New[v1alpha1.ObjectReference]()
	for _, phase := range phases {
		for _, step := range phase.Steps {
			claimed.Insert(step.Inventory...).Insert(step.ChartObjects...)
		}
	}
	return claimed
}

// maxProgress leaves room in etcd's 1.5 MiB for the spec and the nodes. A status
// that cannot be written could not even say that the Release has failed.
const maxProgress = 768 << 10

// Claim lists objects in the status of their step, which is part of progress. It changes
// nothing if the progress would then be too large to be stored.
func Claim(progress *v1alpha1.Progress, step Step, status *v1alpha1.StepStatus, objects []*unstructured.Unstructured) error {
	list := &status.Inventory
	if step.Chart != nil {
		list = &status.ChartObjects
	}
	refs := sets.New(*list...)
	for _, obj := range objects {
		if obj.GetName() != "" {
			refs.Insert(RefOf(obj))
		}
	}
	before, leftovers := *list, progress.Leftovers
	*list = Sorted(refs)
	TrimLeftovers(progress)
	// The records of CRDs come out of the room that is left, so that the preflight need not predict them.
	counted := *progress
	counted.CRDs, counted.PreviousPatchSets = nil, nil
	if encoded, _ := json.Marshal(counted); len(encoded) > maxProgress {
		*list, progress.Leftovers = before, leftovers
		return fmt.Errorf("the list of the Release's objects would exceed the limit of %d KiB; split the Release", maxProgress>>10)
	}
	return nil
}

// TrimLeftovers lists each leftover once, and none that a step has claimed.
func TrimLeftovers(progress *v1alpha1.Progress) {
	progress.Leftovers = Sorted(sets.New(progress.Leftovers...).Difference(Claimed(progress.Phases...)))
}

// Sorted lists references in a fixed order.
func Sorted(refs sets.Set[v1alpha1.ObjectReference]) []v1alpha1.ObjectReference {
	return slices.SortedFunc(slices.Values(refs.UnsortedList()), func(a, b v1alpha1.ObjectReference) int {
		return cmp.Or(cmp.Compare(a.Group, b.Group), cmp.Compare(a.Kind, b.Kind),
			cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
	})
}

// Summarize derives the state and the message of a phase from its steps.
func Summarize(phase *v1alpha1.PhaseStatus, self bool) {
	for _, state := range []v1alpha1.State{v1alpha1.StateFailed, v1alpha1.StateInProgress} {
		if i := slices.IndexFunc(phase.Steps, func(s v1alpha1.StepStatus) bool { return s.State == state }); i >= 0 {
			phase.State, phase.Message = state, fmt.Sprintf("step %s: %s", phase.Steps[i].Name, phase.Steps[i].Message)
			return
		}
	}
	states, unchanged := map[v1alpha1.State]int{}, 0
	for _, step := range phase.Steps {
		states[step.State]++
		if step.Reason == v1alpha1.ReasonAlreadyInstalled {
			unchanged++
		}
	}
	total, skipped, pending := len(phase.Steps), states[v1alpha1.StateSkipped], states[v1alpha1.StatePending]
	phase.Message = fmt.Sprintf("%d of %d steps succeeded", states[v1alpha1.StateSucceeded], total)
	if skipped > 0 {
		phase.Message += fmt.Sprintf(", %d skipped", skipped)
	}
	switch {
	case total == 0:
		phase.State, phase.Message = v1alpha1.StateSkipped, "no steps"
	case pending == total:
		phase.State, phase.Message = v1alpha1.StatePending, ""
	case pending > 0:
		phase.State = v1alpha1.StatePending
	case skipped == total:
		phase.State = v1alpha1.StateSkipped
	default:
		phase.State = v1alpha1.StateSucceeded
	}
	if self && phase.State.Done() {
		phase.Message = fmt.Sprintf("%d upgraded, %d already at its version, %d skipped (not installed)", total-skipped-unchanged, unchanged, skipped)
	}
}
