package patches

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/crlift/crlift/patches/internal/admit"
)

// The annotations of a migrated object.
const (
	// VersionAnnotation (crlift.dev/version) is the stamp: the version that the content is written for.
	VersionAnnotation = admit.VersionAnnotation
	// AppliedAnnotation (crlift.dev/applied) lists the entries that must not act again although their range holds the stamp.
	AppliedAnnotation = admit.AppliedAnnotation
	// UndoAnnotation (crlift.dev/undo) holds what a rollback needs.
	UndoAnnotation = admit.UndoAnnotation
	// PausedAnnotation (crlift.dev/paused), set to "true" by a user, keeps the object from being migrated.
	PausedAnnotation = admit.PausedAnnotation
)

// Write is a create or an update.
type Write struct {
	// Object is what is written, and Stored what it replaces: nil on a create.
	Object, Stored map[string]any
	// FirstVersion is the version of unstamped objects that were created after
	// Since, which is when the set was.
	FirstVersion string
	Since        time.Time
	// CreatedUnder, if not nil, takes their place for a set that has had several versions. It
	// returns the version that was in effect when an unstamped object was created, or none
	// if the object predates the set. Where that is not known, only unstamped.versionFrom counts.
	CreatedUnder func(uid types.UID, created time.Time) (version string, known bool)
	// Restore rolls back an object that is ahead, as the set's own onDowngrade: Restore does.
	Restore bool
	// Hold is a reason not to migrate an object that is behind.
	Hold error
	// APIVersion is the version that the client used, such as v1beta1, if it is not the set's.
	// Without a conversion webhook, the API server prunes the result with its schema.
	APIVersion string
}

// Admit decides what a write stores, and whether to deny it. Given its own
// result as the Object, it changes nothing more. It removes no field for being
// undeclared, since the server's CRD may be newer than the set's.
func (s *Set) Admit(w Write) Result {
	if w.Hold == nil {
		w.Hold = s.hold
	}
	return newResult(s.admitter.Admit(admit.Write(w)))
}

// Migrate brings a stored object to the set's version. The caller writes
// Result.Object back if Result.Changed is set.
func (s *Set) Migrate(stored map[string]any) Result {
	return s.Admit(Write{Object: stored, Stored: stored})
}

// MigrateManifest migrates a document that is kept in Git. Its version is its
// stamp, else from, else what spec.unstamped says. It gets no undo record, and
// unlike a stored object it can still hold the set's droppedFields.
func (s *Set) MigrateManifest(doc map[string]any, from string) Result {
	return newResult(s.admitter.MigrateManifest(doc, from))
}

// Current reports whether obj is stamped with the set's version.
func (s *Set) Current(obj metav1.Object) bool {
	return s.admitter.Current(obj.GetAnnotations()[VersionAnnotation])
}

// Stamp returns the annotations that say that an object is written for the set's version.
// A program gives them to the objects that it creates, which then keep their meaning under any version in effect.
func (s *Set) Stamp() map[string]string { return s.admitter.Stamp() }

// Origin returns the version that a stored object comes from: its stamp, else
// what spec.unstamped says. The error wraps [ErrUnknownVersion].
func (s *Set) Origin(obj map[string]any) (string, error) { return s.admitter.Origin(obj) }

// Trigger returns CEL for a webhook's matchConditions that is true where a
// rename or everyWrite entry may act on a current object, or client-side apply
// has taken a retired field out of its manifest. Its cost is bounded: a list or a
// manifest that is too long to test makes it true whenever the write changes that.
func (s *Set) Trigger() string { return s.admitter.Trigger() }

// ContentChanged returns CEL for a webhook's matchConditions that is true where a
// write changes spec, or a label or an annotation that entries write.
func (s *Set) ContentChanged() string { return s.admitter.ContentChanged() }
