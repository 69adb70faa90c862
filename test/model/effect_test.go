package model

import "maps"

// An effect is what a write does to one cell: what it would do if there were only one version.
type effect struct {
	slot       slot
	cell       cell
	write      write
	before     *object
	conditions conditions
	prediction *prediction
}

func (e *effect) run() {
	e.cell.owners = maps.Clone(e.cell.owners)
	if e.cell.owners == nil {
		e.cell.owners = map[*client]claim{}
	}
	sent, named := e.write.values[e.slot.setting]
	n, keyNamed := sent[e.slot.key]
	e.cell.enclosed = e.cell.enclosed || named && e.slot.nested() && e.write.client.mode != applies
	switch mode := e.write.client.mode; {
	case n != 0 && mode == applies:
		e.conflicts(n)
		e.set(n)
		e.cell.owners[e.write.client] = sure
	case n != 0:
		e.set(n)
	case !e.before.exists, mode == replaces:
		e.remove()
	case mode == applies:
		e.release(named)
	case keyNamed, named && e.slot.shape.isList():
		e.remove()
	case mode == appliesLocally:
		e.prune(named)
	}
}

func (e *effect) stored() form { return e.slot.form(e.before.at) }

func (e *effect) written() form { return e.slot.form(e.write.forms[e.slot.setting]) }

// looksChanged reports whether the API server may take the stored value, in another form, for a change.
func (e *effect) looksChanged() bool {
	return e.slot.movesOnce() || e.incomparable() || e.written() != e.stored() && e.written().path == e.stored().path
}

// incomparable reports whether the write is in an old form, and the stored value has none that the set could compare.
func (e *effect) incomparable() bool {
	return e.written() != e.stored() && e.slot.computed(e.conditions.set, min(e.before.cells[e.slot].born, e.before.at))
}

// others returns the strongest claims of the other managers: of all, and of those that apply.
func (e *effect) others() (all, appliers claim) {
	for owner, c := range e.cell.owners {
		if owner == e.write.client {
			continue
		}
		if all = max(all, c); owner.mode == applies {
			appliers = max(appliers, c)
		}
	}
	return all, appliers
}

func (e *effect) weakenOthers(to claim) {
	for owner, c := range e.cell.owners {
		if owner != e.write.client {
			e.cell.owners[owner] = min(c, to)
		}
	}
}

func (e *effect) conflicts(n int) {
	all, appliers := e.others()
	changes := n != e.cell.value
	if e.write.force {
		old := e.written() != e.stored() || e.write.stamped != unstamped && e.write.stamped != e.before.at
		e.prediction.allow(conflictAsOld, (changes || e.incomparable()) && old && appliers > none)
		return
	}
	e.prediction.allow(conflict, all > none && (changes || e.looksChanged()))
	e.prediction.allow(conflict, e.cell.enclosed && len(e.before.values(e.slot.setting)) == 0)
	if changes && appliers == sure && !e.slot.movesOnce() {
		e.prediction.mustDeny = true
	}
}

// displaced is the claim that is left to an owner whose value another has changed.
func (e *effect) displaced() claim {
	switch {
	case e.slot.movesOnce():
		return stale
	case e.slot.shape == mapList && e.cell.value != 0:
		// It still owns the item, which the API server removes as a whole.
		return open
	}
	return none
}

func (e *effect) set(n int) {
	me, v := e.write.client, e.write.forms[e.slot.setting]
	if n != e.cell.value {
		if me.byItem && keepsItems(e.slot.setting, e.write, e.before) {
			v = max(v, e.cell.born)
		}
		gained := sure
		if others, _ := e.others(); me == scaler && max(others, e.cell.owners[me]) < sure {
			// The API server gives /scale the field only if it has an owner.
			gained = open
		}
		e.cell.value, e.cell.born, e.cell.stray = n, v, false
		e.weakenOthers(e.displaced())
		e.cell.owners[me] = gained
		return
	}
	// The older set cannot tell that an applied item of a set is the old name of a stored one.
	unrelated := me.mode == applies && e.slot.shape == setList && e.before.at > e.conditions.set
	// Nor is the record revised to say that an unchanged list has had its item appended.
	unrelated = unrelated || e.stored().lastItem != ""
	if !unrelated && (!me.byItem || e.written().path != e.stored().path) {
		e.cell.born = min(e.cell.born, v)
	}
	if e.written() != e.stored() {
		e.cell.owners[me] = max(e.cell.owners[me], open)
	}
	if e.looksChanged() || e.written() != e.stored() && (me.mode == replaces || e.nullsStored()) {
		e.weakenOthers(open)
	}
}

func (e *effect) remove() {
	e.cell = e.cell.removed(e.slot, e.conditions)
	if e.slot.fallback != 0 && e.write.client.mode != applies {
		// The API server counts a default as part of any other write.
		e.cell.owners[e.write.client] = stale
	}
}

func (c cell) removed(at slot, now conditions) cell {
	owners := map[*client]claim{}
	for owner, had := range c.owners {
		if at.movesOnce() || at.fallback != 0 && c.value == 0 {
			owners[owner] = stale
		} else if at.shape == mapList && c.optional && had == open {
			// The bare item may have stayed, with this owner.
			owners[owner] = open
		}
	}
	return cell{born: now.set, owners: owners, enclosed: c.enclosed}
}

// release is for a cell that a server-side apply does not name.
func (e *effect) release(settingNamed bool) {
	me := e.write.client
	mine := e.cell.owners[me]
	others, _ := e.others()
	previous := e.before.manifests[me]
	_, hadSetting := previous.values[e.slot.setting]
	delete(e.cell.owners, me)
	// Only the same stamp again tells where a value was before a one-time move.
	followed := !e.slot.movesOnce() || previous.stamped != unstamped && previous.stamped == e.write.stamped
	switch {
	case e.cell.value == 0:
	case mine == sure && others == none && followed:
		e.remove()
	case mine >= open && (others < sure || e.slot.shape == mapList || e.slot.movesOnce()):
		e.cell.optional = true
	case hadSetting && !settingNamed && others < sure && e.slot.key != "":
		// The API server removes a map or list with all in it that has no owner.
		e.cell.optional = true
	}
}

// nullsStored reports whether kubectl nulls the stored field, because its manifest now has another name for it.
func (e *effect) nullsStored() bool {
	v, had := e.before.manifests[e.write.client].forms[e.slot.setting]
	return e.write.client.mode == appliesLocally && had && e.slot.form(v).path == e.stored().path && e.written().path != e.stored().path
}

// prune is for a cell that a client-side apply does not name. kubectl nulls
// what its last manifest had: a key, or else the whole setting.
func (e *effect) prune(settingNamed bool) {
	previous := e.before.manifests[e.write.client]
	had, hadSetting := previous.values[e.slot.setting]
	if !hadSetting || e.cell.value == 0 {
		return
	}
	v, at := previous.forms[e.slot.setting], e.before.at
	direct := e.slot.form(v).path == e.stored().path
	// The set must know the way from the last manifest's field to the stored one.
	followed := v <= at && at <= e.conditions.set && (!e.slot.movesOnce() || previous.stamped != unstamped && previous.stamped == e.write.stamped)
	switch mine := had[e.slot.key] != 0; {
	case direct && (mine || !settingNamed), mine && followed:
		e.remove()
	case mine, !settingNamed, e.nullsStored():
		e.cell.optional = true
	}
}
