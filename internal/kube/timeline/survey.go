package timeline

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/crlift/crlift/internal/api/v1alpha1"
	"github.com/crlift/crlift/internal/data/fields"
	"github.com/crlift/crlift/internal/data/versions"
	"github.com/crlift/crlift/internal/kube/paging"
	"github.com/crlift/crlift/patches"
)

const (
	// pageSize is small because these pages hold whole objects.
	pageSize = 100
	// maxOlder bounds the UIDs in a status. If more objects predate a set within its second, all of that second do.
	maxOlder = 100
)

// A survey is what the objects show when a PatchSet first takes effect.
type survey struct {
	// The set's version, and the origin of an object that tells none.
	version, fallback string
	created           time.Time
	gated             bool

	stamps    sets.Set[string]
	unstamped []unstampedObject
	// ranBefore means that crlift has written to an object, under an earlier PatchSet.
	ranBefore bool
	// upgrade means that an object predates the set, or names an older version.
	upgrade bool
	// mayUpgrade means that an object's age is unknown.
	mayUpgrade bool
}

type unstampedObject struct {
	uid     types.UID
	created time.Time
	age     age
	// origin is what spec.unstamped says.
	origin string
}

// An age compares the creation of an object with that of the set.
type age int

const (
	olderThanSet age = iota
	newerThanSet
	unknownAge
)

func (h History) survey(ctx context.Context, ps *v1alpha1.PatchSet, set *patches.Set) (*survey, error) {
	s := &survey{version: set.Version(), created: ps.CreationTimestamp.Time, stamps: sets.New[string]()}
	// The gate may have been that of an earlier spec, which never took effect.
	s.gated = len(set.MigrateAfter()) > 0 || ps.Status.Waiting != "" || ps.Generation > 1
	s.fallback, _ = set.Origin(map[string]any{})
	resource := h.Objects.Resource(schema.ParseGroupResource(ps.Name).WithVersion(set.GroupVersionKind().Version))
	_, err := paging.Each(ctx, resource.List, metav1.ListOptions{Limit: pageSize}, func(obj *unstructured.Unstructured) error {
		// The sweep reports an object whose version is unknown.
		origin, _ := set.Origin(obj.Object)
		s.add(obj, origin, ageOf(obj, s.created, h.CreatedAt))
		return nil
	})
	if err != nil {
		return nil, fmt.Errorf("finding the versions of the objects: %w", err)
	}
	return s, nil
}

// ageOf orders the creations of one second by resourceVersion, since etcd numbers the
// writes of all custom resources in one sequence.
func ageOf(obj metav1.Object, setCreated time.Time, setResourceVersion string) age {
	order := obj.GetCreationTimestamp().Compare(setCreated)
	if order == 0 {
		var err error
		if order, err = resourceversion.CompareResourceVersion(obj.GetResourceVersion(), setResourceVersion); err != nil || order > 0 && wasUpdated(obj) {
			return unknownAge
		}
	}
	if order > 0 {
		return newerThanSet
	}
	return olderThanSet
}

func wasUpdated(obj metav1.Object) bool {
	writers := obj.GetManagedFields()
	return obj.GetGeneration() > 1 || len(writers) > 1 || slices.ContainsFunc(writers, func(w metav1.ManagedFieldsEntry) bool {
		return w.Time != nil && w.Time.After(obj.GetCreationTimestamp().Time)
	})
}

func (s *survey) add(obj metav1.Object, origin string, a age) {
	s.upgrade = s.upgrade || a == olderThanSet || origin != s.fallback && versions.Lower(origin, s.version)
	s.mayUpgrade = s.mayUpgrade || a == unknownAge
	if _, stamped := obj.GetAnnotations()[patches.VersionAnnotation]; !stamped {
		s.unstamped = append(s.unstamped, unstampedObject{obj.GetUID(), obj.GetCreationTimestamp().Time, a, origin})
		return
	}
	s.stamps.Insert(origin)
	s.ranBefore = s.ranBefore || stampedByWebhook(obj)
}

func stampedByWebhook(obj metav1.Object) bool {
	// Only a webhook writes a field that then has no manager.
	return obj.GetAnnotations()[patches.UndoAnnotation] != "" || !slices.ContainsFunc(obj.GetManagedFields(), ownsStamp)
}

func ownsStamp(entry metav1.ManagedFieldsEntry) bool {
	var content map[string]any
	return entry.FieldsV1 != nil && json.Unmarshal(entry.FieldsV1.GetRawBytes(), &content) == nil &&
		fields.Manager{Fields: fields.Parse(content)}.OwnsAnnotation(patches.VersionAnnotation)
}

// firstInEffect returns a PatchSet's first record. It keeps the objects' versions, which a migration will overwrite.
func (s *survey) firstInEffect(remembered *v1alpha1.InEffect) v1alpha1.InEffect {
	effect := v1alpha1.InEffect{Version: s.version, Timeline: s.timeline(remembered)}
	effect.From = s.origins(&effect)
	return effect
}

// origins returns the older versions that the objects are known to be written for.
func (s *survey) origins(effect *v1alpha1.InEffect) []string {
	from := s.stamps.Clone()
	for _, o := range s.unstamped {
		if version, known := effect.VersionAt(o.uid, o.created); version != "" {
			from.Insert(version)
		} else if known || o.origin != s.fallback {
			from.Insert(o.origin)
		}
	}
	return older(sets.List(from), s.version)
}

func (s *survey) timeline(remembered *v1alpha1.InEffect) v1alpha1.Timeline {
	if remembered == nil && !s.ranBefore {
		return s.adoption()
	}
	// Without a record, any unstamped object may be from after an upgrade.
	t := v1alpha1.Timeline{FirstVersion: s.version, Since: metav1.Unix(0, 0)}
	if remembered != nil {
		t = remembered.Timeline
		if t.Periods = remembered.KnownPeriods(); len(t.Periods) > 0 {
			if versions.Order(remembered.Version, s.version) == 0 {
				return t
			}
			// Nothing says when that version gave way to this one.
			t.Periods = t.Periods[:len(t.Periods)-1]
		}
	}
	start, before, unknown := s.start(s.gated)
	if len(before) > 0 || unknown {
		start = start.Add(time.Second)
	}
	t.Periods = withPeriod(t.Periods, s.version, start)
	return t
}

// adoption is the timeline of a CRD that has had no PatchSet.
func (s *survey) adoption() v1alpha1.Timeline {
	if s.gated && s.mayUpgrade && !s.upgrade {
		// The gate may have waited for an old operator, or only for the new one.
		end, _, _ := s.start(true)
		return v1alpha1.Timeline{FirstVersion: s.version, Since: metav1.NewTime(s.created.Add(-time.Second)), Periods: withPeriod(nil, s.version, end.Add(time.Second))}
	}
	start, before, unknown := s.start(s.gated && s.upgrade)
	t := v1alpha1.Timeline{FirstVersion: s.version, Since: metav1.NewTime(start), Older: before}
	switch {
	case len(before) > maxOlder:
		t.Older, start = nil, start.Add(time.Second)
	case unknown:
		t.Since, start = metav1.NewTime(start.Add(-time.Second)), start.Add(time.Second)
	}
	t.Periods = withPeriod(nil, s.version, start)
	return t
}

// start returns the second from which new objects are written for the set's version, the
// objects of that second that came before, and whether others of it may have. waited means
// that a gate waited for an old operator to go: objects were written for that one until now.
func (s *survey) start(waited bool) (start time.Time, before []types.UID, unknown bool) {
	start = s.created
	for _, o := range s.unstamped {
		if waited && o.created.After(start) {
			start = o.created
		}
	}
	for _, o := range s.unstamped {
		switch {
		case !o.created.Equal(start):
		case waited || o.age == olderThanSet:
			before = append(before, o.uid)
		case o.age == unknownAge:
			unknown = true
		}
	}
	return start, before, unknown
}
