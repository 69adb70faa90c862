package embedded

import (
	"context"
	"fmt"
	"maps"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/crlift/crlift/internal/api/v1alpha1"
	"github.com/crlift/crlift/internal/data/versions"
	"github.com/crlift/crlift/internal/kube/sweeper"
	"github.com/crlift/crlift/internal/kube/timeline"
	"github.com/crlift/crlift/patches"
)

// View is what a replica knows when it judges a write.
type View struct {
	Set *patches.Set
	// Begun is false until a leader has made the ConfigMap.
	Begun bool
	// Effect is nil until a version has taken effect.
	Effect *v1alpha1.InEffect
	// Arriving is a version that some replica serves and that has yet to take effect, or "".
	Arriving string
	// Hold, if not nil, is why objects that are behind must not be migrated.
	Hold error
	// Refusal, if not nil, is why writes must wait for another CRD.
	Refusal error

	// stamp is that of the version in effect.
	stamp map[string]string
}

// View answers from the cache while the replica's version is in effect and no other
// is near. Otherwise, or if fresh is set, it asks the API server.
func (r *Replica) View(ctx context.Context, fresh bool) (View, error) {
	if !fresh {
		if v, err := r.view(ctx, r.cluster.GetCache()); err != nil || v.inEffect() && v.Arriving == "" {
			return v, err
		}
	}
	return r.view(ctx, r.cluster.GetAPIReader())
}

func (r *Replica) view(ctx context.Context, reader client.Reader) (View, error) {
	c, err := r.check(ctx)
	if err != nil {
		return View{}, err
	}
	rec, err := r.read(ctx, reader, c.crd.UID)
	if err != nil {
		return View{}, err
	}
	v := newView(c, rec)
	if !v.Superseded() {
		r.preceded.Store(true)
	}
	if !v.Early() {
		r.confirmed.Store(0)
	}
	return v, nil
}

// confirmTime outlasts a write's timeout, so that its repetition finds the answer.
const confirmTime = time.Minute

// Stamp returns the annotations of a new object for a view that is Early. It fails if the
// ConfigMap is an old copy: under its version, a manifest in the new form would be converted again.
func (r *Replica) Stamp(ctx context.Context, v View) (map[string]string, error) {
	r.confirming.Lock()
	defer r.confirming.Unlock()
	if r.confirmed.Load() != v.Effect.Generation {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), confirmTime)
		defer cancel()
		if err := timeline.Confirm(ctx, r.cluster.GetAPIReader(), v.Set, v.Effect); err != nil {
			return nil, fmt.Errorf("ConfigMap %s: %w", r.key, err)
		}
		r.confirmed.Store(v.Effect.Generation)
	}
	stamp := map[string]string{patches.VersionAnnotation: v.Effect.Version}
	maps.Copy(stamp, v.stamp)
	return stamp, nil
}

func newView(c *checked, rec *record) View {
	v := View{Set: c.set, Begun: rec != nil, Refusal: c.refusal}
	if rec != nil {
		v.Effect, v.stamp, v.Arriving = rec.Status.InEffect, rec.Stamp, rec.arriving.live()
	}
	switch {
	case !v.inEffect():
		v.Hold = fmt.Errorf("version %s has not taken effect yet", c.set.Version())
	case v.Effect.Suspended || c.set.Suspended():
		v.Hold = sweeper.ErrSuspended
	case c.invalid != nil:
		v.Hold = c.invalid
	default:
		v.Hold = c.set.CheckDroppedFields(c.set.Schema())
	}
	return v
}

func (v View) inEffect() bool {
	return v.Effect != nil && versions.Order(v.Effect.Version, v.Set.Version()) == 0
}

// Early reports whether a lower version than the replica's is in effect.
func (v View) Early() bool {
	return v.Effect != nil && versions.Lower(v.Effect.Version, v.Set.Version())
}

// Superseded reports whether a higher version than the replica's is in effect.
func (v View) Superseded() bool {
	return v.Effect != nil && versions.Lower(v.Set.Version(), v.Effect.Version)
}

// Restore reports whether objects that are ahead must be rolled back.
func (v View) Restore() bool { return v.inEffect() && v.Effect.RolledBackFrom != "" }

func (v View) write(object, stored map[string]any) patches.Write {
	return patches.Write{Object: object, Stored: stored, CreatedUnder: v.Effect.VersionAt, Restore: v.Restore(), Hold: v.Hold}
}
