package model

import (
	"maps"
	"reflect"
	"slices"
	"strings"
)

// An object is the reference's idea of one: what its users have asked for, in no
// version's form. A migration therefore changes nothing but at.
type object struct {
	exists, paused, terminating bool
	// predates crlift, and so may lack a stamp.
	predates bool
	// stuck has been seen to stay ahead of the set.
	stuck bool
	// at is the version of its form, and born the oldest that it has been written for.
	at, born  version
	cells     map[slot]cell
	manifests map[*client]write
	// stampOwners have written the stamp since crlift last moved it.
	stampOwners map[*client]bool
}

type slot struct {
	*setting
	key string
}

// nested reports whether the value lies, in some form, in a map or list that can have an owner of its own.
func (s slot) nested() bool {
	return s.key != "" || slices.ContainsFunc(s.forms, func(f form) bool { return strings.Contains(f.path, "/") })
}

// A cell is the smallest thing with owners. Its map is never changed in place.
type cell struct {
	value int
	// born is the oldest version in whose form the value has been written; for a default, that of the CRD.
	born   version
	owners map[*client]claim
	// optional marks a value that the write at hand may or may not remove.
	optional bool
	// enclosed marks a key of a map or list that a plain write has made. The API server
	// can remove that whole and leave it its owner, with whom the next apply conflicts.
	enclosed bool
	// stray marks a default that the API server took from the CRD of another version.
	stray bool
}

// A claim is how a manager owns a cell. The API server settles owners before it
// calls crlift, from fields that may be in different forms, so some claims are open.
type claim int

const (
	none claim = iota
	// stale can only cause a conflict: it is on a default, or on a field that has moved without its owners.
	stale
	open
	sure
)

// conditions are those of the cluster.
type conditions struct {
	installed, suspended bool
	set                  version
}

// A loud answer is a denial, or an object that is left and named.
type loud string

const (
	conflict          loud = "denied: an apply without force meets another owner"
	conflictAsOld     loud = "denied: a forced apply meets another applier through an old name or stamp"
	stampConflict     loud = "denied: an apply without force meets another owner of the stamp"
	stampAhead        loud = "denied: the stamp is above the set's version"
	raisedWhileHeld   loud = "denied: the write raises the stamp of a held object"
	loweredWhileHeld  loud = "denied: an old stamp on an object whose rollback is held"
	loweredWhileStuck loud = "denied: an old stamp without the values that cannot go back"
	editBeforeUndo    loud = "denied: an edit that would stop a rollback that is due"
	mixedList         loud = "denied: another stamp on an atomic list that keeps stored items"
	nullList          loud = "refused by the API server: an apply empties a list or a map in which another manager owns a field"
	bothNames         loud = "denied: a backup holds another webhook's default under the old name, and a value under the new"
	staysAhead        loud = "named: the object cannot be rolled back"
)

// A prediction says what a write may lead to.
type prediction struct {
	next *object
	// versions are those at which the object may end.
	versions []version
	// denials are the reasons for which the write may, or must, be denied.
	denials  []loud
	mustDeny bool
}

func (p *prediction) allow(reason loud, possible bool) {
	if possible {
		p.denials = append(p.denials, reason)
	}
}

func absent() *object {
	return &object{cells: map[slot]cell{}, manifests: map[*client]write{}, stampOwners: map[*client]bool{}}
}

func (o *object) clone() *object {
	c := *o
	c.cells, c.manifests, c.stampOwners = maps.Clone(o.cells), maps.Clone(o.manifests), maps.Clone(o.stampOwners)
	return &c
}

func (o *object) values(s *setting) values {
	vs := values{}
	for _, key := range s.shape.keys() {
		if n := o.cells[slot{s, key}].value; n != 0 {
			vs[key] = n
		}
	}
	return vs
}

// usesMetadata reports whether a value is stored in a label or an annotation.
func (o *object) usesMetadata() bool {
	for at, c := range o.cells {
		if c.value != 0 && strings.HasPrefix(at.form(o.at).path, "..") {
			return true
		}
	}
	return false
}

func (o *object) held(c conditions) bool {
	return o.paused || o.terminating || c.suspended || !c.installed
}

// reversible reports whether every value has been seen in a form that leads back to v.
func (o *object) reversible(v version) bool {
	for at, c := range o.cells {
		born := min(c.born, o.at)
		if c.stray {
			// Nothing tells crlift that the CRD has gone back already.
			born = o.at
		}
		if (c.value != 0 || at.fallback != 0) && at.computed(v, born) {
			return false
		}
	}
	return o.born <= v
}

// settle predicts a write that changes no value, such as the sweep's.
func (o *object) settle(c conditions) prediction {
	switch {
	case o.held(c):
		return prediction{next: o, versions: []version{o.at}}
	case o.at > c.set && !o.reversible(c.set):
		return prediction{next: o, versions: []version{c.set, o.at}}
	}
	return prediction{next: o, versions: []version{c.set}}
}

// arrive notes the version at which the object was found.
func (o *object) arrive(v version) {
	if v != o.at {
		clear(o.stampOwners)
	}
	for at, c := range o.cells {
		// Nothing tells the new default from a user's choice of it.
		c.stray = c.stray || c.value == 0 && c.born > v && !at.computed(v, c.born)
		if v < o.at {
			c.born = min(c.born, v)
		}
		o.cells[at] = c
	}
	o.at, o.born = v, min(o.born, v)
}

func (o *object) predict(op *operator, w write, c conditions) prediction {
	if !o.exists {
		o = absent()
		if o.at = w.stamped; w.stamped == unstamped {
			o.at = c.set
		}
		o.born, o.predates = o.at, !c.installed
	}
	p := prediction{next: o.clone()}
	next := p.next
	next.exists = true
	for _, s := range op.settings {
		for _, key := range s.shape.keys() {
			e := effect{slot: slot{s, key}, cell: o.cells[slot{s, key}], write: w, before: o, conditions: c, prediction: &p}
			e.run()
			next.cells[e.slot] = e.cell
		}
	}
	switch w.client.mode {
	case applies, appliesLocally:
		next.manifests[w.client] = w
	case replaces:
		delete(next.manifests, kubectlApply)
	}
	for at, now := range next.cells {
		if now.value == 0 && now.born == c.set && o.at > c.set {
			now.stray = true
			next.cells[at] = now
		}
	}
	if p.versions = next.settle(c).versions; w.client == scaler {
		p.versions = []version{o.at}
		return p
	}

	restamped, ahead, held := w.stamped != unstamped && w.stamped != o.at, o.at > c.set, o.held(c)
	p.allow(stampAhead, w.stamped > c.set && (restamped || !o.exists))
	p.allow(editBeforeUndo, ahead && !held && !restamped && !o.stuck && !next.reversible(c.set))
	rivals := len(o.stampOwners) > 1 || len(o.stampOwners) == 1 && !o.stampOwners[w.client]
	p.allow(stampConflict, rivals && w.stamped != unstamped && w.client.mode == applies && !w.force)
	switch {
	case !restamped:
	case held && w.stamped > o.at:
		p.allow(raisedWhileHeld, true)
		p.versions = append(p.versions, w.stamped)
	case held:
		p.allow(loweredWhileHeld, ahead)
	case ahead:
		p.allow(loweredWhileStuck, !next.reversible(c.set))
		p.versions = []version{c.set}
		if w.client.mode == replaces && w.stamped < c.set {
			// The undo record starts anew.
			next.born = max(next.born, w.stamped)
		}
	}
	for s := range w.values {
		// crlift does not always see that a value under another name replaces one that cannot go back.
		p.allow(loweredWhileStuck, restamped && ahead && !o.reversible(c.set) && !s.form(w.forms[s]).samePlace(s.form(o.at)))
		p.allow(mixedList, restamped && w.client.mode == edits && keepsItems(s, w, o))
	}
	return p
}

func keepsItems(s *setting, w write, o *object) bool {
	sent, _ := w.content(s, o).([]any)
	stored, _ := s.render(s.form(o.at), o.values(s)).([]any)
	return s.shape == atomicList && s.form(w.forms[s]).path == s.form(o.at).path && slices.ContainsFunc(sent, func(a any) bool {
		return slices.ContainsFunc(stored, func(b any) bool { return reflect.DeepEqual(a, b) })
	})
}
