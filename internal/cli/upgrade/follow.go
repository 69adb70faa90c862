package upgrade

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/crlift/crlift/internal/api/v1alpha1"
	"github.com/crlift/crlift/internal/kube/clock"
	"github.com/crlift/crlift/internal/release"
)

const (
	pollInterval = 250 * time.Millisecond
	// silence is how long a controller may take to answer before we print a hint.
	silence = 10 * time.Second
)

// follow retries errors of the connection, since a Release may upgrade the API server itself.
func follow(ctx context.Context, c client.Reader, applied *v1alpha1.Release, out, errOut io.Writer) error {
	key, started := client.ObjectKeyFromObject(applied), time.Now()
	progress, remarks := &lines{out, map[string]string{}}, &lines{errOut, map[string]string{}}
	for {
		rel := &v1alpha1.Release{}
		err := c.Get(ctx, key, rel)
		ready := release.CurrentReady(rel)
		switch {
		case ctx.Err() != nil:
			return fmt.Errorf("%w; the Release %s goes on, and the same command follows it again", context.Cause(ctx), key)
		case apierrors.IsNotFound(err) || err == nil && (rel.UID != applied.UID || rel.DeletionTimestamp != nil):
			return fmt.Errorf("the Release %s was deleted", key)
		case apierrors.IsForbidden(err) || apierrors.IsUnauthorized(err):
			return err
		case err != nil:
			remarks.show("", "retrying: "+err.Error())
		case rel.Spec.Suspend && !rel.Status.Running:
			return fmt.Errorf("the Release %s is suspended", key)
		case rel.Generation != applied.Generation && !rel.Spec.Suspend:
			return fmt.Errorf("someone else has edited the Release %s", key)
		case ready == nil && time.Since(started) > silence:
			remarks.show("", "no controller has taken up the Release yet; is crlift-release running?")
		case ready != nil:
			for _, blocker := range rel.Status.Blockers {
				// A refusal names as many as its message has room for.
				if !release.Failed(ready) || !strings.Contains(ready.Message, blocker) {
					remarks.show(blocker, "predicted to fail: "+blocker)
				}
			}
			progress.showStatus(rel, ready)
			if release.Failed(ready) {
				return errors.New(ready.Message)
			}
			if ready.Status == metav1.ConditionTrue {
				return nil
			}
		}
		clock.Sleep(ctx, pollInterval)
	}
}

// lines prints a line on a subject whenever it differs from the last.
type lines struct {
	out  io.Writer
	last map[string]string
}

func (l *lines) show(subject, line string) {
	if l.last[subject] != line {
		l.last[subject] = line
		fmt.Fprintln(l.out, line)
	}
}

func (l *lines) showStatus(rel *v1alpha1.Release, ready *metav1.Condition) {
	// A spec that was refused outright leaves the phases of another version.
	phases := rel.Status.Phases
	if rel.Status.TargetVersion != rel.Spec.Version {
		return
	}
	width := 0
	for _, phase := range phases {
		width = max(width, len(phase.Name))
	}
	for i, phase := range phases {
		if phase.State != v1alpha1.StatePending || release.Failed(ready) {
			line := fmt.Sprintf("[%d/%d] %-*s  %-10s  %s", i+1, len(phases), width, phase.Name, phase.State, phase.Message)
			l.show(fmt.Sprint(i), strings.TrimSpace(line))
		}
	}
	// After the last phase, only Ready tells what happens to bridges and leftovers.
	if !release.Failed(ready) && !slices.ContainsFunc(phases, func(p v1alpha1.PhaseStatus) bool { return !p.State.Done() }) &&
		(ready.Reason != v1alpha1.ReasonInProgress || len(rel.Status.Bridges)+len(rel.Status.Leftovers) > 0) {
		l.show("", ready.Message)
	}
	// Nor do the phases tell what going back does before the first.
	if ready.Reason == v1alpha1.ReasonInProgress && rel.Status.RollingBackFrom != "" &&
		!slices.ContainsFunc(phases, func(p v1alpha1.PhaseStatus) bool { return p.State == v1alpha1.StateInProgress }) {
		l.show("", ready.Message)
	}
}
