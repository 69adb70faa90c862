package status

import (
	"context"
	"errors"
	"fmt"
	"path"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/crlift/crlift/internal/api/v1alpha1"
	"github.com/crlift/crlift/internal/kube/clock"
)

// ErrNotFound means that nothing has the name that was asked for.
var ErrNotFound = errors.New("no PatchSet or Release")

// Query says what to read.
type Query struct {
	// Name is that of a PatchSet or of Releases, or NAMESPACE/NAME. Empty means all.
	Name string
	// Home is where to look for Releases if the user may not list them everywhere.
	Home string
	// Chart holds sets that may not be stored yet.
	Chart Chart
}

// Read returns what matches the query. A user who may see only one of the two
// kinds gets that one, and a note on the other.
func (q Query) Read(ctx context.Context, c client.Reader) (o Overview, notes []string, err error) {
	namespace, name := path.Split(q.Name)
	namespace = path.Dir(namespace)
	var selection []client.ListOption
	if name != "" {
		selection = append(selection, client.MatchingFields{"metadata.name": name})
	}

	var sets v1alpha1.PatchSetList
	var releases v1alpha1.ReleaseList
	var conversions v1alpha1.ConversionList
	var setsErr, releasesErr, conversionsErr error
	if namespace != "." {
		releasesErr = c.List(ctx, &releases, append(selection, client.InNamespace(namespace))...)
	} else {
		setsErr, conversionsErr = c.List(ctx, &sets, selection...), c.List(ctx, &conversions, selection...)
		releasesErr = c.List(ctx, &releases, selection...)
		if apierrors.IsForbidden(releasesErr) && c.List(ctx, &releases, append(selection, client.InNamespace(q.Home))...) == nil {
			releasesErr, notes = nil, append(notes, "you may list Releases only in namespace "+q.Home)
		}
	}
	o = Overview{PatchSets: []PatchSet{}, Releases: []Release{}}
	if namespace == "." && setsErr == nil {
		o.PatchSets = q.Chart.summarize(sets.Items, name, func() bool { return q.Chart.rollingOut(ctx, c) })
	}
	for i := range releases.Items {
		o.Releases = append(o.Releases, ofRelease(&releases.Items[i]))
	}
	for i := range conversions.Items {
		o.Conversions = append(o.Conversions, ofConversion(&conversions.Items[i]))
	}
	if err := o.confirm(ctx, c); apierrors.IsForbidden(err) {
		notes = append(notes, oneLine(err.Error()))
	} else if err != nil {
		return o, nil, err
	}
	if apierrors.IsForbidden(conversionsErr) {
		// A role that was made for the other two kinds is enough.
		notes, conversionsErr = append(notes, conversionsErr.Error()), nil
	}

	if meta.IsNoMatchError(setsErr) && meta.IsNoMatchError(releasesErr) {
		return o, nil, errors.New("crlift is not installed in this cluster: it serves neither PatchSets nor Releases")
	}
	for _, err := range []error{setsErr, releasesErr, conversionsErr} {
		switch {
		case err == nil, meta.IsNoMatchError(err):
		case apierrors.IsForbidden(err) && !o.Empty():
			notes = append(notes, err.Error())
		default:
			return o, nil, err
		}
	}
	if q.Name != "" && o.Empty() {
		return o, nil, fmt.Errorf("%w is named %s", ErrNotFound, q.Name)
	}
	return o, notes, nil
}

const (
	pollInterval = 500 * time.Millisecond
	// failureGrace lets a controller notice a repair that was made just before.
	failureGrace = 5 * time.Second
)

// Wait follows an overview until all of it is ready, part of it has failed or
// ctx ends, and returns the last one. It outlasts a restart of the API server.
func (q Query) Wait(ctx context.Context, c client.Reader, last Overview, progress *Progress) (Overview, error) {
	defer progress.Clear()
	var problem error
	for healthy := time.Now(); ; {
		progress.Show(last, problem)
		switch state := last.State(); {
		case state == Ready:
			return last, nil
		case state != Failed || problem != nil:
			healthy = time.Now()
		case time.Since(healthy) >= failureGrace:
			return last, nil
		}
		clock.Sleep(ctx, pollInterval)
		next, _, err := q.Read(ctx, c)
		switch {
		case ctx.Err() != nil:
			return last, context.Cause(ctx)
		case errors.Is(err, ErrNotFound), apierrors.IsUnauthorized(err):
			return last, err
		case err == nil && next.Empty():
			return last, errors.New("every PatchSet and Release was deleted")
		case err == nil:
			last = next
		}
		problem = err
	}
}
