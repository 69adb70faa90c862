package admit

import (
	"fmt"
	"net/http"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/crlift/crlift/internal/data/fields"
	"github.com/crlift/crlift/patches/internal/edit"
	"github.com/crlift/crlift/patches/internal/engine"
)

// overtaken is the error of a client-side apply whose object was migrated after kubectl had read it.
// As a conflict, it makes kubectl read the object again.
type overtaken struct{ manifest, stored stamp }

func (e overtaken) Error() string {
	return fmt.Sprintf("it went to %s while a manifest stamped %s was being applied; apply it again", e.stored.version, e.manifest.version)
}

func (e overtaken) Status() metav1.Status {
	return metav1.Status{Status: metav1.StatusFailure, Code: http.StatusConflict, Reason: metav1.StatusReasonConflict, Message: e.Error()}
}

// checkNotOvertaken denies values of an older manifest that arrive without its stamp. kubectl
// leaves out of its patch all that it has just read, and has no precondition.
func (a *admission) checkNotOvertaken() error {
	s, w := a.set, a.write
	record := annotation(w.Stored, UndoAnnotation)
	if record == "" || annotation(w.Object, UndoAnnotation) != record || !a.changesManifest() {
		return nil
	}
	manifest := lastApplied(w.Object)
	stamped, err := readStamp(manifest)
	if err != nil || !stamped.version.LessThan(a.storedAt.version) {
		return nil //nolint:nilerr // A manifest without a stamp claims no version.
	}
	differing, _ := fields.Diff(s.Scope.Only(s.Defaulted(manifest)), s.Scope.Only(w.Object), s.Root)
	sent, doc := a.request().changed.Without(differing), edit.New(w.Object, s.Root)
	if slices.ContainsFunc(a.passed(stamped, a.storedAt), func(e *engine.Entry) bool { return !e.EveryWrite && a.reads(e, doc, w.Object, sent) }) {
		return denial{overtaken{stamped, a.storedAt}}
	}
	return nil
}

// changesManifest reports whether the write changes what client-side apply has last sent.
func (a *admission) changesManifest() bool {
	return annotation(a.write.Object, lastAppliedAnnotation) != annotation(a.write.Stored, lastAppliedAnnotation)
}
