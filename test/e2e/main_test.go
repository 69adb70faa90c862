// Package e2e tests the built crlift serve against a real API server. The tests
// share both, and keep apart by each having its own API group.
package e2e

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"testing"

	"github.com/crlift/crlift/test/harness"
)

var (
	cluster *harness.Cluster
	replica *harness.Replica
)

func TestMain(m *testing.M) {
	// The tests wait far more than they compute. A -parallel on the command line still wins.
	_ = flag.Set("test.parallel", "8")
	code, err := run(m)
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		code = 1
	}
	os.Exit(code)
}

func run(m *testing.M) (_ int, err error) {
	if cluster, err = harness.Start(); err != nil {
		return 0, err
	}
	defer func() { err = errors.Join(err, cluster.Stop()) }()
	if replica, err = cluster.NewReplica(); err != nil {
		return 0, err
	}
	if err := replica.Launch(); err != nil {
		return 0, err
	}
	return m.Run(), replica.Stop()
}

// alone stops the shared replica for a test, which must not be parallel.
func alone(t *testing.T) {
	t.Helper()
	must(t, replica.Stop())
	t.Cleanup(func() { must(t, replica.Launch()) })
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
