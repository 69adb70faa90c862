package chart

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"

	"helm.sh/helm/v4/pkg/action"
	"helm.sh/helm/v4/pkg/kube"
	"helm.sh/helm/v4/pkg/release/common"
	releasev1 "helm.sh/helm/v4/pkg/release/v1"
)

// byStep reports whether a step of any Release made a revision, and not a person.
func byStep(revision *releasev1.Release) bool {
	return strings.HasSuffix(revision.Labels[stepLabel], mark("", revision.Version))
}

// LastByStep reports whether a step of any Release made the last revision.
func (r *Release) LastByStep() bool { return r.Installed() && byStep(r.last()) }

// Busy names the operation that someone's helm command has begun and not ended,
// or returns "". One that began longer than patience ago counts as abandoned.
func (r *Release) Busy(patience time.Duration) string {
	if !r.Installed() {
		return ""
	}
	last := r.last()
	upgrading := last.Info.Status.IsPending() && !byStep(last) && time.Since(last.Info.LastDeployed) <= patience
	// An uninstall makes no revision of its own.
	if uninstalling := last.Info.Status == common.StatusUninstalling && time.Since(last.Info.Deleted) <= patience; !upgrading && !uninstalling {
		return ""
	}
	return fmt.Sprintf("revision %d is %s", last.Version, last.Info.Status)
}

// InPlace returns the number of the revision that an upgrade starts from, or 0.
func (r *Release) InPlace() int {
	switch {
	case !r.Installed():
		return 0
	case r.deployed() == nil:
		return r.last().Version
	}
	return r.deployed().Version
}

// Remember keeps a revision in the history. If back is set, the release goes back to
// it: its values count as the ones that are set.
func (r *Release) Remember(revision int, back bool) {
	for _, stored := range r.history {
		if stored.Version == revision {
			r.previous, r.back = stored, back
		}
	}
}

func (r *Release) historyLimit() int {
	if r.previous == nil {
		return maxHistory
	}
	return max(maxHistory, r.last().Version-r.previous.Version+2)
}

// RollBack is `helm rollback`, or for revision 0 erases the history and leaves the objects to the caller.
func (r *Release) RollBack(ctx context.Context, revision int, by Supervisor) error {
	if revision == 0 {
		for _, stored := range r.history {
			if _, err := r.config.Releases.Delete(stored.Name, stored.Version); err != nil {
				return fmt.Errorf("deleting revision %d of the Helm release %s: %w", stored.Version, r, err)
			}
		}
		return nil
	}
	if err := r.failPending(); err != nil {
		return err
	}
	client := &supervised{ctx: ctx, by: by, serverSide: r.serverSide(), checked: true}
	defer r.supervise(client)()
	rollback := action.NewRollback(r.config)
	rollback.Version, rollback.WaitStrategy = revision, kube.StatusWatcherStrategy
	rollback.ServerSideApply, rollback.ForceConflicts = strconv.FormatBool(client.serverSide), client.serverSide
	if err := rollback.Run(r.ref.ReleaseName); err != nil {
		return fmt.Errorf("helm release %s: %w", r, err)
	}
	return nil
}
