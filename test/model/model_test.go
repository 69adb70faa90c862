// Package model tests the laws of admission on random histories.
//
// The reference (reference_test.go, effect_test.go) holds what an object's users
// have asked for, in no version's form, and shares no code with crlift. After
// each write and event, the stored object must be those values in the form of its
// stamp, with their owners; or crlift must have been loud where the reference allows it.
//
// To cover more, add a change and a setting to settings_test.go, a client to
// clients_test.go, or a driver for another way to run crlift.
package model

import (
	"flag"
	"fmt"
	"os"
	"strconv"
	"testing"

	"pgregory.net/rapid"

	"github.com/crlift/crlift/test/harness"
)

var (
	soak = flag.Bool("soak", false, "run over 100,000 writes")
	seed = flag.Uint64("seed", 1, "where the random histories start")
)

const maxFailures = 10

// replay is set if the command line has the seed of a failure.
var replay bool

func TestMain(m *testing.M) {
	check(flag.Set("rapid.nofailfile", "true"))
	check(flag.Set("rapid.shrinktime", "1s"))
	flag.Parse()
	replay = flag.Lookup("rapid.seed").Value.String() != "0"
	os.Exit(m.Run())
}

// explore checks a property on batches of seeded cases, until done. A soak goes on after a batch that fails.
func explore(t *testing.T, batch int, done func() bool, property func(*rapid.T)) {
	check(flag.Set("rapid.checks", strconv.Itoa(batch)))
	for round, failures := uint64(0), 0; ; round++ {
		if !replay {
			check(flag.Set("rapid.seed", fmt.Sprint(*seed<<32+round<<16)))
		}
		passed := t.Run(fmt.Sprint(round), rapid.MakeCheck(property))
		if !passed {
			failures++
		}
		if replay || done() || !passed && !*soak || failures == maxFailures {
			return
		}
	}
}

// play runs histories until they hold the number of writes for a short run, or for a soak.
func play(t *testing.T, z size, batch, short, long int, start func(*rapid.T, *operator) driver) {
	told := false
	counts, want := &tally{}, map[bool]int{false: short, true: long}[*soak]
	explore(t, batch, func() bool { told = false; return counts.total(writes) >= want }, func(r *rapid.T) {
		h := z.histories().Draw(r, "history")
		if err := h.run(start(r, &h.operator), counts); err != nil {
			// A race on the real server may not happen again.
			if !told {
				told = true
				t.Log("before shrinking:", err)
			}
			r.Log(failure{h, err})
			r.Fatal("a law is broken")
		}
	})
	t.Log(counts)
}

func TestTwin(t *testing.T) {
	z := size{
		settings: [2]int{1, 3}, events: [2]int{1, 7}, objects: [2]int{1, 8}, steps: [2]int{0, 5},
		accidents: []accident{smooth, smooth, lateSweep},
	}
	play(t, z, 100, 8_000, 90_000, func(_ *rapid.T, op *operator) driver { return newTwin(op) })
}

func TestServe(t *testing.T) {
	server := startServer(t)
	runner := served{server.Serve(t)}
	t.Run("laws", func(t *testing.T) { testLaws(t, server, runner) })
	t.Run("agreement", func(t *testing.T) { testAgreement(t, server, runner) })
}

func testLaws(t *testing.T, server *harness.Cluster, runner runner) {
	z := size{
		settings: [2]int{5, 8}, events: [2]int{6, 6}, objects: [2]int{16, 16}, steps: [2]int{2, 5},
		accidents: []accident{smooth, smooth, killed, recreated, smooth, reinstalled}, inTurn: true,
	}
	if *soak {
		z.objects = [2]int{50, 50}
	}
	play(t, z, 1, 300, 10_000, func(history *rapid.T, op *operator) driver {
		c := newCluster(t, server, runner, op)
		history.Cleanup(func() { runner.withdraw(c) })
		return c
	})
}
