package release_test

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"

	"github.com/crlift/crlift/internal/kube/testenv"
	"github.com/crlift/crlift/test/harness"
)

// upgrading is a run of `crlift upgrade`.
type upgrading struct {
	w              *world
	stdout, stderr output
	exitCode       func() int
}

// output can be read while its command runs.
type output struct {
	mutex sync.Mutex
	text  strings.Builder
}

func (o *output) Write(data []byte) (int, error) {
	o.mutex.Lock()
	defer o.mutex.Unlock()
	return o.text.Write(data)
}

func (o *output) String() string {
	o.mutex.Lock()
	defer o.mutex.Unlock()
	return o.text.String()
}

// shows waits until the command has printed text.
func (u *upgrading) shows(text string) {
	u.w.Helper()
	testenv.Eventually(u.w, func() error {
		if !strings.Contains(u.stdout.String(), text) {
			return fmt.Errorf("missing %q in: %s", text, &u.stdout)
		}
		return nil
	})
}

func (w *world) upgrade(version, spec string) *upgrading {
	w.Helper()
	w.write("release.yaml", releaseOf(version, spec))
	u := &upgrading{w: w}
	binary, err := harness.Binary("crlift")
	must(w.T, err)
	cmd := exec.Command(binary, "upgrade", "-f", filepath.Join(w.dir, "release.yaml"), "--kubeconfig", w.kubeconfig, "--timeout", testenv.Patience.String())
	cmd.Stdout, cmd.Stderr = &u.stdout, &u.stderr
	must(w.T, cmd.Start())
	u.exitCode = func() int { _ = cmd.Wait(); return cmd.ProcessState.ExitCode() }
	w.Cleanup(func() { _ = cmd.Process.Kill(); u.exitCode() })
	return u
}

func (u *upgrading) succeeds(output ...string) {
	u.w.Helper()
	u.ends(0, &u.stdout, output)
}

func (u *upgrading) fails(output ...string) {
	u.w.Helper()
	u.ends(1, &u.stderr, output)
}

func (u *upgrading) ends(want int, printed *output, parts []string) {
	u.w.Helper()
	if got := u.exitCode(); got != want {
		u.w.Fatalf("crlift upgrade: exit code %d, want %d\n%s%s", got, want, &u.stdout, &u.stderr)
	}
	u.w.Logf("crlift upgrade:\n%s%s", &u.stdout, &u.stderr)
	u.w.contains(printed.String(), parts...)
}
