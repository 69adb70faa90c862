package admit

import (
	"fmt"

	"github.com/crlift/crlift/internal/data/tree"
	"github.com/crlift/crlift/internal/data/versions"
)

// The annotations of a migrated object, which package patches documents.
const (
	VersionAnnotation = "crlift.dev/version"
	AppliedAnnotation = "crlift.dev/applied"
	UndoAnnotation    = "crlift.dev/undo"
	PausedAnnotation  = "crlift.dev/paused"
)

// A stamp says which entries an object has had.
type stamp struct {
	version versions.Version
	applied string
}

// Current reports whether a stamp is the set's version.
func (s *Set) Current(stamp string) bool {
	v, err := versions.Parse(stamp)
	return err == nil && v.Equal(s.Version)
}

// Stamp returns the annotations that say that an object is written for the set's version.
func (s *Set) Stamp() map[string]string {
	st := s.currentStamp()
	stamp := map[string]string{VersionAnnotation: st.version.String()}
	if st.applied != "" {
		stamp[AppliedAnnotation] = st.applied
	}
	return stamp
}

// Origin returns the version that a stored object comes from: its stamp, else
// what spec.unstamped says. The error wraps [ErrUnknownVersion].
func (s *Set) Origin(obj map[string]any) (string, error) {
	st, err := s.storedStamp(Write{Stored: obj})
	if err != nil {
		return "", err
	}
	return st.version.String(), nil
}

func (s *Set) storedStamp(w Write) (stamp, error) {
	if isStamped(w.Stored) {
		return readStamp(w.Stored)
	}
	return s.unstampedVersion(w)
}

func readStamp(obj map[string]any) (stamp, error) {
	st, err := parseStamp(VersionAnnotation, annotations(obj)[VersionAnnotation])
	st.applied = annotation(obj, AppliedAnnotation)
	return st, err
}

func parseStamp(where string, value any) (stamp, error) {
	text, ok := value.(string)
	if !ok {
		return stamp{}, fmt.Errorf("%w: %s is %s, not a string", ErrUnknownVersion, where, tree.Brief(value))
	}
	v, err := versions.Parse(text)
	if err != nil {
		return stamp{}, fmt.Errorf("%w: %s: %w", ErrUnknownVersion, where, err)
	}
	return stamp{version: v}, nil
}

func (st stamp) write(obj map[string]any) {
	annotate(obj, VersionAnnotation, st.version.String())
	annotate(obj, AppliedAnnotation, st.applied)
}

func isStamped(obj map[string]any) bool {
	_, ok := annotations(obj)[VersionAnnotation]
	return ok
}

func annotations(obj map[string]any) map[string]any {
	metadata, _ := obj["metadata"].(map[string]any)
	all, _ := metadata["annotations"].(map[string]any)
	return all
}

func annotation(obj map[string]any, key string) string {
	text, _ := annotations(obj)[key].(string)
	return text
}

// annotate sets an annotation, or removes it if value is empty.
func annotate(obj map[string]any, key, value string) {
	if value == "" {
		delete(annotations(obj), key)
		return
	}
	for _, step := range []string{"metadata", "annotations"} {
		next, ok := obj[step].(map[string]any)
		if !ok {
			next = map[string]any{}
			obj[step] = next
		}
		obj = next
	}
	obj[key] = value
}
