package sweeper

import (
	"cmp"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/crlift/crlift/internal/api/v1alpha1"
	"github.com/crlift/crlift/patches"
)

type state uint8

const (
	current     state = iota
	pending           // behind, and not tried yet
	migrated          // current by the reply to our patch, but not yet by a list
	paused            // behind, and annotated as paused
	failed            // the set or the API server refuses to migrate it
	unreachable       // our request failed for a cause outside the object
	deleting          // being deleted, and not counted
	states
)

// record is what we know of an object that is not simply current.
type record struct {
	state state
	// due means that it must be visited; retry, that a visit may go differently although it has not changed.
	due, retry bool
	// notCalled means that the last patch did not reach the webhook.
	notCalled bool
	// untranslated means that it has a current stamp, but holds a retired field.
	untranslated bool
	lastError    *lastError
}

type lastError struct{ resourceVersion, reason string }

// tracker counts the objects of one CRD. It stores no record for a current one.
type tracker struct {
	isCurrent func(metav1.Object) bool
	counts    [states]int32
	records   map[types.NamespacedName]record
}

func newTracker(isCurrent func(metav1.Object) bool) *tracker {
	return &tracker{isCurrent: isCurrent, records: map[types.NamespacedName]record{}}
}

// observe takes in an event of a watch, or an item of a list as Added.
// earlier is the tracker that holds past errors, which may be t.
func (t *tracker) observe(event watch.EventType, obj metav1.Object, earlier *tracker) {
	key := types.NamespacedName{Namespace: obj.GetNamespace(), Name: obj.GetName()}
	next := t.classify(obj, earlier.records[key])
	if event != watch.Added {
		t.remove(key)
	}
	if event != watch.Deleted {
		t.insert(key, next)
	}
}

func (t *tracker) classify(obj metav1.Object, last record) record {
	switch {
	case obj.GetDeletionTimestamp() != nil:
		return record{state: deleting}
	case t.isCurrent(obj) && !last.untranslated:
		return record{state: current}
	case obj.GetAnnotations()[patches.PausedAnnotation] == "true" && !last.untranslated:
		return record{state: paused}
	case last.lastError != nil:
		// It keeps its last error until the next visit, or the status would flicker.
		last.due = last.due || !last.retry && last.lastError.resourceVersion != obj.GetResourceVersion()
		return last
	}
	return record{state: pending, due: true, untranslated: last.untranslated}
}

// update stores the outcome of a visit.
func (t *tracker) update(key types.NamespacedName, outcome record) {
	outcome.untranslated = t.records[key].untranslated && outcome.state != migrated
	t.remove(key)
	t.insert(key, outcome)
}

func (t *tracker) remove(key types.NamespacedName) {
	t.counts[t.records[key].state]--
	delete(t.records, key)
}

func (t *tracker) insert(key types.NamespacedName, r record) {
	t.counts[r.state]++
	if r.state != current {
		t.records[key] = r
	}
}

// due returns, by name, the objects to visit now.
func (t *tracker) due(retries bool) []types.NamespacedName {
	return t.keys(func(r record) bool { return r.due || retries && r.retry })
}

func (t *tracker) keys(match func(record) bool) []types.NamespacedName {
	var keys []types.NamespacedName
	for key, r := range t.records {
		if match(r) {
			keys = append(keys, key)
		}
	}
	slices.SortFunc(keys, func(a, b types.NamespacedName) int {
		return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
	})
	return keys
}

// first names the first objects in a state, with their reasons.
func (t *tracker) first(s state) []v1alpha1.Report {
	var reports []v1alpha1.Report
	keys := t.keys(func(r record) bool { return r.state == s })
	for _, key := range keys[:min(len(keys), v1alpha1.MaxReports)] {
		report := v1alpha1.Report{Namespace: key.Namespace, Name: key.Name}
		if v := t.records[key].lastError; v != nil {
			report.Reason = v.reason
		}
		reports = append(reports, report)
	}
	return reports
}
