package patches

import (
	"errors"

	"github.com/crlift/crlift/schemas"
)

// Check is [Load], and then runs the entries on the default CR, on objects that
// it builds to make each of them act, and on the examples. It returns all that
// it finds, warnings too.
//
// The set is nil if the file is malformed. A set with other errors still stamps
// and guards objects, but migrates none that is behind. Without crds, only what
// needs no schema is checked, and the set can only be asked about itself.
func Check(file []byte, opts Options, crds ...*schemas.CRD) (*Set, Findings) {
	l := load(file, opts, crds)
	if s := l.set; s != nil && s.schema != nil && s.version != nil {
		l.runTrials()
	}
	findings := l.sorted()
	if !l.whole {
		return nil, findings
	}
	if findings.HasErrors() {
		l.set.invalid = errors.New("the PatchSet has errors")
	}
	return l.set, findings
}
