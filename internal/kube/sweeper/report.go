package sweeper

import (
	"errors"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/crlift/crlift/internal/api/v1alpha1"
	"github.com/crlift/crlift/internal/kube/status"
)

// snapshot is a sweeper's state at one moment. It never changes.
type snapshot struct {
	// listed is false if the counts mean nothing yet.
	listed bool
	counts [states]int32

	failed, unreachable, paused, warnings []v1alpha1.Report

	err string
	// hold is why the CRD lets no object be written.
	hold error
}

func newSnapshot(l *tracker, warnings []v1alpha1.Report, err error) *snapshot {
	t := &snapshot{counts: l.counts, failed: l.first(failed), unreachable: l.first(unreachable), paused: l.first(paused), warnings: slices.Clone(warnings)}
	if err != nil {
		t.err = err.Error()
	}
	return t
}

func (t *snapshot) migration(version string) *v1alpha1.Migration {
	m := &v1alpha1.Migration{
		Version:  version,
		Current:  t.counts[current] + t.counts[migrated],
		Failed:   t.counts[failed],
		Paused:   t.counts[paused],
		Deleting: t.counts[deleting],
		Failures: t.failed,
		Warnings: t.warnings,
	}
	m.Total = m.Current + m.Failed + m.Paused + t.counts[pending] + t.counts[unreachable]
	return m
}

// progress is the Migrated condition of the version in effect.
func progress(t *snapshot, version string, hold error) metav1.Condition {
	m := t.migration(version)
	switch behind := m.Total - m.Current; {
	case t.err != "":
		return NotMigrated(v1alpha1.ReasonSyncError, t.err)
	case behind > 0 && errors.Is(hold, ErrSuspended):
		return NotMigrated(v1alpha1.ReasonSuspended, fmt.Sprintf("spec.suspend holds back %d of %d objects", behind, m.Total))
	case behind > 0 && hold != nil:
		return NotMigrated(v1alpha1.ReasonHeld, hold.Error())
	case t.counts[unreachable] > 0:
		return NotMigrated(v1alpha1.ReasonSyncError, fmt.Sprintf("%d of %d objects will be retried; %s", t.counts[unreachable], m.Total, t.unreachable[0]))
	case t.counts[pending]+t.counts[migrated] > 0:
		return NotMigrated(v1alpha1.ReasonMigrating, fmt.Sprintf("%d of %d objects are at %s", m.Current, m.Total, version))
	case m.Failed > 0:
		return NotMigrated(v1alpha1.ReasonObjectsFailed, fmt.Sprintf("%d of %d objects cannot be migrated; %s", m.Failed, m.Total, t.failed[0]))
	case m.Paused > 0:
		return NotMigrated(v1alpha1.ReasonObjectsPaused, fmt.Sprintf("%d of %d objects are paused, which holds back pruning; the first is %s", m.Paused, m.Total, t.paused[0].Key()))
	}
	return status.Condition(v1alpha1.ConditionMigrated, true, v1alpha1.ConditionMigrated, "every object is at "+version)
}

// NotInEffect is the Migrated condition of a spec that is not in effect.
func NotInEffect(ps *v1alpha1.PatchSet) metav1.Condition {
	valid := ps.Condition(v1alpha1.ConditionValid)
	switch {
	case valid != nil && valid.Status != metav1.ConditionTrue:
		return NotMigrated(valid.Reason, valid.Message)
	case valid != nil && ps.Status.Waiting != "":
		return NotMigrated(v1alpha1.ReasonWaitingForGate, "migrateAfter: "+ps.Status.Waiting)
	}
	return NotMigrated(v1alpha1.ReasonPending, "the spec has not taken effect yet")
}

// NotMigrated is a Migrated condition that is false.
func NotMigrated(reason, message string) metav1.Condition {
	return status.Condition(v1alpha1.ConditionMigrated, false, reason, message)
}
