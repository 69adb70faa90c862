// Package timeline works out what a version records when it takes effect: which versions
// the cluster comes from, and which was in effect when an unstamped object was created.
package timeline

import (
	"context"
	"errors"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/dynamic"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/crlift/crlift/internal/api/v1alpha1"
	"github.com/crlift/crlift/internal/data/versions"
	"github.com/crlift/crlift/patches"
)

// maxPeriods bounds the status. Objects of a forgotten period have an unknown version.
const maxPeriods = 8

// History is what a PatchSet's next status.inEffect follows from, besides the last.
type History struct {
	Objects dynamic.Interface
	// Metadata, if not nil, lists the objects at the set's API version, to Confirm the last record.
	Metadata client.Reader
	Now      time.Time
	// Remembered is what was in effect under a deleted PatchSet of the same CRD, or nil.
	Remembered *v1alpha1.InEffect
	// CreatedAt is the PatchSet's earliest known resourceVersion, if it is stored.
	CreatedAt string
}

// Next returns the versions and times of status.inEffect as they would be if set took effect
// now for ps. It only reads. For a set that is not stored yet, give a PatchSet with a name
// and the present time as its creation.
func (h History) Next(ctx context.Context, ps *v1alpha1.PatchSet, set *patches.Set) (v1alpha1.InEffect, error) {
	if ps.Status.InEffect != nil {
		return h.following(ctx, ps, set)
	}
	found, err := h.survey(ctx, ps, set)
	if err != nil {
		return v1alpha1.InEffect{}, err
	}
	return found.firstInEffect(h.Remembered), nil
}

// following is nextInEffect, less what an outdated record cannot know.
func (h History) following(ctx context.Context, ps *v1alpha1.PatchSet, set *patches.Set) (_ v1alpha1.InEffect, err error) {
	began := time.Now()
	if previous := ps.Status.InEffect; h.Metadata != nil && versions.Lower(previous.Version, set.Version()) {
		err = Confirm(ctx, h.Metadata, set, previous)
	}
	if !errors.Is(err, ErrOutdated) {
		return nextInEffect(ps, set.Version(), h.Now.Add(time.Since(began))), err
	}
	found, err := h.survey(ctx, ps, set)
	if err != nil {
		return v1alpha1.InEffect{}, err
	}
	next := nextInEffect(ps, set.Version(), h.Now.Add(time.Since(began)))
	// Nothing says when the record's version gave way, or whether its leftovers were removed since.
	if n := len(next.Periods); n > 1 {
		next.Periods = slices.Delete(next.Periods, n-2, n-1)
	}
	next.From = found.origins(&next)
	return next, nil
}

// nextInEffect returns the record for a version that follows the one in effect.
func nextInEffect(ps *v1alpha1.PatchSet, version string, now time.Time) v1alpha1.InEffect {
	previous := ps.Status.InEffect
	next := v1alpha1.InEffect{
		Version:  version,
		Timeline: previous.Timeline,
		From:     older(append(slices.Clone(ps.Unpruned()), previous.Version), version),
	}
	for _, highest := range []string{previous.Version, previous.RolledBackFrom} {
		if versions.Lower(version, highest) {
			next.RolledBackFrom = highest
		}
	}
	next.Periods = previous.KnownPeriods()
	if last := len(next.Periods) - 1; last < 0 || versions.Order(previous.Version, version) != 0 {
		// Creation times count in seconds, so the second of the change belongs to neither version.
		now = now.Truncate(time.Second)
		if last >= 0 {
			next.Periods[last].Until = new(metav1.NewTime(now))
		}
		next.Periods = withPeriod(next.Periods, version, now.Add(time.Second))
	}
	return next
}

func withPeriod(periods []v1alpha1.Period, version string, from time.Time) []v1alpha1.Period {
	periods = append(periods, v1alpha1.Period{Version: version, From: metav1.NewTime(from)})
	return periods[max(len(periods)-maxPeriods, 0):]
}

// older returns the versions below limit, in order and once each.
func older(all []string, limit string) []string {
	all = slices.DeleteFunc(all, func(v string) bool { return !versions.Lower(v, limit) })
	slices.SortStableFunc(all, versions.Order)
	return slices.Compact(all)
}
