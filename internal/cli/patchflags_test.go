package cli

import (
	"errors"
	"os"
	"path/filepath"
	"testing"
)

func TestTheTerminationLogIsWrittenOnlyWhereItExists(t *testing.T) {
	path := filepath.Join(t.TempDir(), "termination-log")
	reportTermination(path, errors.New("bad patch"))
	if _, err := os.Stat(path); err == nil {
		t.Fatal("the log was created")
	}
	if err := os.WriteFile(path, []byte("an earlier and longer reason"), 0o600); err != nil {
		t.Fatal(err)
	}
	reportTermination(path, errors.New("bad patch"))
	if got, err := os.ReadFile(path); err != nil || string(got) != "bad patch\n" {
		t.Errorf("the log holds %q, %v", got, err)
	}
}
