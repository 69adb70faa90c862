package cli

import (
	"errors"
	"fmt"
)

const (
	exitOK     = 0
	exitFailed = 1 // findings, or the work failed
	exitUsage  = 2 // a wrong call or an unreadable file
)

// errReported ends a verb with exit code 1 after it has printed the reason itself.
var errReported = errors.New("failed")

// errReportedUnreadable does the same with exit code 2.
var errReportedUnreadable = errors.New("unreadable")

// usageError ends a verb with exit code 2.
type usageError struct{ error }

func (e usageError) Unwrap() error { return e.error }

func usagef(format string, args ...any) error {
	return usageError{fmt.Errorf(format, args...)}
}
