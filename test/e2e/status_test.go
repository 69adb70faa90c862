package e2e

import (
	"errors"
	"testing"
	"time"
)

func TestStatusDoubtsAKilledLeader(t *testing.T) {
	f := versioned{newFixture(t)}
	f.set(v1, "True")
	expectError(t, errors.New(f.crlift("status", f.name, "--wait", "--timeout", "1m")), "1.0.0: Ready")
	replica.Kill()
	t.Cleanup(func() { must(t, replica.Launch()) })
	// So long, a renewal counts as fresh.
	time.Sleep(3 * time.Second)
	expectError(t, errors.New(f.crlift("status", f.name, "--wait", "--timeout", "3s")), "renews the Lease", "exit status 1")
}
