package model

import (
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/crlift/crlift/patches"
)

// A driver is a cluster with the first version's CRD, in which crlift runs in some way.
// Different objects are written at the same time.
type driver interface {
	// get returns nil for an object that does not exist.
	get(name string) (document, error)
	send(request) (document, error)
	// happen returns when the sweep has ended, with the number of objects that crlift names as failed.
	happen(event) (failed int, err error)
}

// run plays a history, and returns the first broken law with what led to it.
func (h history) run(d driver, counts *tally) error {
	subjects := make([]*subject, len(h.objects))
	for i := range subjects {
		subjects[i] = &subject{driver: d, op: &h.operator, counts: counts, name: fmt.Sprint("w", i), object: absent()}
	}
	each := func(do func(int, *subject) error) error {
		var group errgroup.Group
		group.SetLimit(4)
		failures := make([]error, len(subjects))
		for i, s := range subjects {
			group.Go(func() error { failures[i] = do(i, s); return failures[i] })
		}
		if group.Wait() == nil {
			return nil
		}
		i := slices.IndexFunc(failures, func(err error) bool { return err != nil })
		return subjects[i].tell(failures[i])
	}
	for phase := 0; ; phase++ {
		if err := each(func(i int, s *subject) error { return s.live(h.objects[i][phase]) }); err != nil || phase == len(h.events) {
			return err
		}
		e := h.events[phase]
		failed, err := d.happen(e)
		if err != nil {
			return fmt.Errorf("%s: %w", e, err)
		}
		counts.add(events, strings.TrimPrefix(string(e.accident), "a "))
		if err := each(func(_ int, s *subject) error { return s.witness(e) }); err != nil {
			return err
		}
		stuck := slices.DeleteFunc(slices.Clone(subjects), func(s *subject) bool { return !s.object.stuck })
		disagrees := func() bool { return len(stuck) != failed && !e.suspended && e.accident != lateSweep }
		// An event that leaves the set as it is finds a status which may not show the last writes yet.
		for tries := 0; disagrees() && phase > 0 && e == (event{set: h.events[phase-1].set}) && tries < 10; tries++ {
			time.Sleep(time.Second)
			if failed, err = d.happen(e); err != nil {
				return fmt.Errorf("%s: %w", e, err)
			}
		}
		if disagrees() {
			return append(stuck, subjects[0])[0].tell(fmt.Errorf("crlift names %d objects, and %d are stuck", failed, len(stuck)))
		}
	}
}

// A subject is one object in the cluster and in the reference.
type subject struct {
	driver
	op     *operator
	counts *tally
	name   string

	now    conditions
	object *object
	stored document
	backup struct {
		object *object
		stored document
	}
	// story is told only on failure, so its lines wait until then.
	story []func() string
}

func (s *subject) live(steps []step) error {
	for _, step := range steps {
		if step.chore != "" {
			if err := s.do(step.chore); err != nil {
				return err
			}
			continue
		}
		w, before := plan(s.op, step, s.object, s.now), s.object
		accepted, err := s.write(w)
		// Without a stamp, the same text means something else to an object that has moved on.
		if accepted && w.twice && w.client != creator && (!before.exists || before.at == s.object.at || w.stamped != unstamped) {
			err = s.repeat(w, before.exists && before.at == s.object.at && !before.terminating)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (s *subject) write(w write) (accepted bool, err error) {
	r := w.client.request(w.body(s.op, s.name, s.object), s.stored)
	r.manager, r.force = w.client.manager, w.force && w.client.mode == applies
	s.counts.add(writes, w.client.name)
	if accepted, err = s.try(r, s.object.predict(s.op, w, s.now)); accepted && w.stamped != unstamped {
		s.object.stampOwners[w.client] = true
	}
	return accepted, err
}

// repeat checks that a write changes nothing the second time. The owners may
// differ if the first time also created or migrated the object, and one that is
// being deleted can lose its undo record. A client that edits by item then sends another request.
func (s *subject) repeat(w write, wholly bool) error {
	before, at := s.stored, s.object.at
	if _, err := s.write(w); err != nil || s.op.injected() != nil || at != s.object.at || !wholly && w.client.byItem {
		return err
	}
	a, b := any(timeless(before)), any(timeless(s.stored))
	if !wholly {
		a, b = answerOf(before), answerOf(s.stored)
	}
	if !reflect.DeepEqual(a, b) {
		return fmt.Errorf("the repeated write changed the object (-before +after):\n%s", cmp.Diff(a, b))
	}
	return nil
}

func (s *subject) try(r request, p prediction) (accepted bool, _ error) {
	r.name = s.name
	stored, err := s.send(r)
	s.note(r, stored, err)
	if err != nil {
		switch {
		case leavesNullList(err):
			s.counts.add(louds, string(nullList))
		case !s.now.installed && apierrors.IsConflict(err):
			// Without crlift, that is for the API server to say.
			s.counts.add(louds, string(conflict))
		case len(p.denials) == 0 || !apierrors.IsConflict(err) && !apierrors.IsForbidden(err):
			return false, fmt.Errorf("the write must be accepted; it may be %q", p.denials)
		default:
			s.counts.add(louds, string(p.reason(apierrors.IsConflict(err))))
		}
		if stored, err = s.get(s.name); err == nil && !reflect.DeepEqual(stored, s.stored) {
			err = fmt.Errorf("the denied write changed the object:\n%s", cmp.Diff(s.stored, stored))
		}
		return false, err
	} else if p.mustDeny {
		return false, errors.New("the write must be denied, since it changes a value of another applier without force")
	}
	s.object, s.stored = p.next, stored
	err = p.judge(s.op, stored, s.now)
	return err == nil, err
}

// leavesNullList recognises a fault of the API server's own, which test/e2e shows without crlift.
func leavesNullList(err error) bool {
	cause, ok := apierrors.StatusCause(err, metav1.CauseTypeTypeInvalid)
	return ok && (strings.HasSuffix(cause.Message, `must be of type array: "null"`) || strings.HasSuffix(cause.Message, `must be of type object: "null"`))
}

// reason picks the denial that fits the status of the reply.
func (p prediction) reason(isConflict bool) loud {
	return p.denials[max(0, slices.IndexFunc(p.denials, func(l loud) bool {
		return isConflict == (l == conflict || l == conflictAsOld || l == stampConflict)
	}))]
}

func (s *subject) witness(e event) (err error) {
	s.now = conditions{installed: true, set: e.set, suspended: e.suspended}
	s.stored, err = s.get(s.name)
	s.note(e, s.stored, err)
	if err != nil || !s.object.exists {
		return err
	}
	p := s.object.settle(s.now)
	if e.accident == lateSweep {
		p.versions = []version{s.object.at}
	}
	if err = p.judge(s.op, s.stored, s.now); s.object.stuck {
		s.counts.add(louds, string(staysAhead))
	}
	return err
}

func (s *subject) do(c chore) error {
	next := s.object.clone()
	mark := func(metadata document) error {
		s.counts.add(writes, "metadata patch")
		_, err := s.try(request{verb: verbMerge, manager: "admin", body: encode(document{"metadata": metadata})}, next.settle(s.now))
		return err
	}
	switch {
	case c == restore && s.backup.object != nil:
		return s.restore(mark)
	case !s.object.exists:
	case c == backUp:
		s.backup.object, s.backup.stored = next, s.stored
		s.story = append(s.story, func() string { return "back up" })
	case c == pause:
		next.paused = !next.paused
		return mark(document{"annotations": document{patches.PausedAnnotation: map[bool]any{true: "true"}[next.paused]}})
	case c == terminate && !s.object.terminating:
		if err := mark(document{"finalizers": []any{"example.com/cleanup"}}); err != nil {
			return err
		}
		s.object.terminating = true
		_, err := s.try(request{verb: verbDelete}, s.object.settle(s.now))
		return err
	}
	return nil
}

// restore deletes the object and creates it from the backup, which has no owners.
func (s *subject) restore(mark func(document) error) (err error) {
	if s.object.terminating {
		err = mark(document{"finalizers": nil})
	} else if s.object.exists {
		_, err = s.send(request{verb: verbDelete, name: s.name})
	}
	if err != nil {
		return err
	}
	s.object, s.stored = absent(), nil

	next, body := s.backup.object.clone(), s.op.blank(s.name)
	body["spec"] = runtime.DeepCopyJSONValue(s.backup.stored["spec"])
	meta(body).SetLabels(meta(s.backup.stored).GetLabels())
	meta(body).SetAnnotations(meta(s.backup.stored).GetAnnotations())
	if meta(body).GetAnnotations()[patches.VersionAnnotation] == "" {
		// An object without a stamp would be taken for a new one.
		put(body, first.String(), "metadata", "annotations", patches.VersionAnnotation)
	}
	next.terminating, next.stampOwners = false, map[*client]bool{creator: true}
	maps.DeleteFunc(next.manifests, func(c *client, _ write) bool { return c.mode == applies })
	for at, c := range next.cells {
		c.owners = map[*client]claim{creator: map[bool]claim{true: sure, false: open}[c.value != 0]}
		c.enclosed = at.nested()
		next.cells[at] = c
	}
	p := next.settle(s.now)
	p.allow(stampAhead, next.at > s.now.set)
	if added := s.op.injected(); added != nil && !added.form(next.at).samePlace(added.form(first)) {
		spec, _ := body["spec"].(document)
		p.allow(bothNames, spec[added.name] != nil)
	}
	s.counts.add(writes, "restored backup")
	_, err = s.try(request{verb: verbCreate, manager: creator.manager, body: encode(body)}, p)
	return err
}

// A tally counts what has been tried.
type tally struct {
	mu     sync.Mutex
	counts [3]map[string]int
}

const (
	writes = iota
	events
	louds
)

func (t *tally) add(table int, kind string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.counts[table] == nil {
		t.counts[table] = map[string]int{}
	}
	t.counts[table][kind]++
}

func (t *tally) total(table int) (n int) {
	for _, count := range t.counts[table] {
		n += count
	}
	return n
}

func (t *tally) String() string {
	var text strings.Builder
	for table, title := range []string{"writes", "events", "loud answers"} {
		fmt.Fprintf(&text, "\n%7d %s", t.total(table), title)
		for _, kind := range slices.Sorted(maps.Keys(t.counts[table])) {
			if kind != "" {
				fmt.Fprintf(&text, "\n%11d %s", t.counts[table][kind], kind)
			}
		}
	}
	return text.String()
}
