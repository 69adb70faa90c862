package convert

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"

	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	"k8s.io/apimachinery/pkg/util/validation"
	kjson "sigs.k8s.io/json"

	"github.com/crlift/crlift/internal/data/tree"
)

// Annotation holds what an object's version cannot.
const Annotation = "crlift.dev/preserved"

const (
	recordFormat = 1
	// incomplete is the annotation of an object whose record does not fit.
	incomplete = `{"format":1,"incomplete":true}`
	// A record is compressed before it must be, to leave room for other annotations.
	maxPlainRecord = 32 << 10
	maxRecord      = 16 << 20
)

var errAnnotationsFull = fmt.Errorf("the annotations would exceed the limit of %d KiB", apivalidation.TotalAnnotationSizeLimitB>>10)

// A record is the content of the annotation.
type record struct {
	Format int `json:"format"`
	// Versions has the delta of each version, from its neighbour on the way to the object's.
	Versions map[string]*delta `json:"versions,omitempty"`
	// Gzip is a whole record, compressed.
	Gzip       []byte `json:"gzip,omitempty"`
	Incomplete bool   `json:"incomplete,omitempty"`
}

func ignored(err error) string {
	return fmt.Sprintf("the annotation %s is ignored: %v", Annotation, err)
}

// recordOf returns the record of an object. It is empty if there is none, or a damaged one.
func recordOf(object map[string]any) (record, error) {
	var rec record
	var err error
	if value, ok := annotationsOf(object)[Annotation]; ok {
		text, _ := value.(string)
		if rec, err = parseRecord([]byte(text)); err != nil {
			rec = record{}
		}
	}
	if rec.Versions == nil {
		rec.Versions = map[string]*delta{}
	}
	return rec, err
}

func parseRecord(text []byte) (record, error) {
	rec, err := decodeRecord(text)
	if err == nil && rec.Gzip != nil {
		if text, err = decompress(rec.Gzip); err == nil {
			rec, err = decodeRecord(text)
		}
	}
	if err != nil {
		return rec, err
	}
	for version, d := range rec.Versions {
		if !d.wellFormed() || d.Fields == nil || d.Fields["apiVersion"] != nil || d.Fields["kind"] != nil {
			return rec, fmt.Errorf("its part for %s is malformed", tree.Brief(version))
		}
	}
	return rec, nil
}

func decodeRecord(text []byte) (rec record, err error) {
	if err := kjson.UnmarshalCaseSensitivePreserveInts(text, &rec); err != nil {
		return rec, fmt.Errorf("it is damaged: %w", err)
	}
	if rec.Format != recordFormat {
		return rec, fmt.Errorf("it has format %d, and this crlift reads format %d", rec.Format, recordFormat)
	}
	return rec, nil
}

func decompress(data []byte) ([]byte, error) {
	reader, err := gzip.NewReader(bytes.NewReader(data))
	if err == nil {
		data, err = io.ReadAll(io.LimitReader(reader, maxRecord+1))
	}
	if err != nil {
		return nil, fmt.Errorf("it is damaged: %w", err)
	}
	if len(data) > maxRecord {
		return nil, fmt.Errorf("it exceeds the limit of %d MiB", maxRecord>>20)
	}
	return data, nil
}

func (d *delta) wellFormed() bool {
	if d == nil || len(d.Value) > 1 || d.Keys != nil && len(d.Keys) == 0 {
		return false
	}
	for _, inner := range d.Fields {
		if !inner.wellFormed() {
			return false
		}
	}
	for i, it := range d.Items {
		switch {
		case it.Delta != nil && !it.Delta.wellFormed(), len(it.Traits)%traitSize != 0,
			it.ID == "" && (it.Delta == nil || len(it.Delta.Value) == 0),
			it.ID != "" && i > 0 && d.Items[i-1].ID == "":
			return false
		}
	}
	return true
}

// attach returns object, which has no annotation, with that of rec. It reports whether that is incomplete.
func (rec record) attach(object map[string]any) (map[string]any, bool) {
	if len(rec.Versions) == 0 && !rec.Incomplete {
		return object, false
	}
	room := roomIn(object)
	text := tree.JSON(record{Format: recordFormat, Versions: rec.Versions, Incomplete: rec.Incomplete})
	if len(text) > min(room, maxPlainRecord) && len(text) <= maxRecord {
		var packed bytes.Buffer
		writer := gzip.NewWriter(&packed)
		_, _ = io.WriteString(writer, text)
		_ = writer.Close()
		if short := tree.JSON(record{Format: recordFormat, Gzip: packed.Bytes()}); len(short) < len(text) {
			text = short
		}
	}
	switch {
	case len(text) <= room:
		return withAnnotation(object, text), rec.Incomplete
	case len(incomplete) <= room:
		return withAnnotation(object, incomplete), true
	}
	return object, true
}

func annotationsOf(object map[string]any) map[string]any {
	metadata, _ := object["metadata"].(map[string]any)
	annotations, _ := metadata["annotations"].(map[string]any)
	return annotations
}

// roomIn returns how long the annotation's value can be beside the object's others.
func roomIn(object map[string]any) int {
	room := apivalidation.TotalAnnotationSizeLimitB - len(Annotation)
	for name, value := range annotationsOf(object) {
		if text, _ := value.(string); name != Annotation {
			room -= len(name) + len(text)
		}
	}
	return room
}

// WithoutAnnotation returns object without [Annotation], and without the parents that only it needed.
func WithoutAnnotation(object map[string]any) map[string]any {
	if _, ok := annotationsOf(object)[Annotation]; !ok {
		return object
	}
	return withAnnotation(object, tree.Absent)
}

func withAnnotation(object map[string]any, value any) map[string]any {
	root, metadata, annotations := asDraftMap(object), asDraftMap(object["metadata"]), asDraftMap(annotationsOf(object))
	setField(annotations, Annotation, value)
	metadata["annotations"], root["metadata"] = map[string]any(annotations), map[string]any(metadata)
	if len(annotations) == 0 {
		delete(metadata, "annotations")
	}
	if len(metadata) == 0 {
		delete(root, "metadata")
	}
	return root
}

// checkMetadata refuses a restored object whose metadata the server would not take from a conversion.
func checkMetadata(restored, converted map[string]any) error {
	now, isObject := restored["metadata"].(map[string]any)
	was, _ := converted["metadata"].(map[string]any)
	if equal(restored["metadata"], converted["metadata"]) {
		return nil
	}
	if !isObject && restored["metadata"] != nil {
		return errors.New("it replaces metadata")
	}
	for _, part := range tree.Keys(now, was) {
		if equal(now[part], was[part]) {
			continue
		}
		values, isMap := now[part].(map[string]any)
		if part != "labels" && part != "annotations" || !isMap && now[part] != nil {
			return fmt.Errorf("it changes metadata.%s", part)
		}
		for _, name := range slices.Sorted(maps.Keys(values)) {
			text, isText := values[name].(string)
			switch {
			case equal(values[name], tree.Field(was[part], name)):
			case !isText, IsReserved(name), CheckKey(part, name) != nil, part == "labels" && checkLabel(name, text) != nil:
				return fmt.Errorf("it cannot set %q in metadata.%s", name, part)
			}
		}
	}
	if roomIn(restored) < -len(Annotation) {
		return errAnnotationsFull
	}
	return nil
}

// IsReserved reports whether a label or an annotation belongs to crlift or to kubectl.
func IsReserved(name string) bool {
	return strings.HasPrefix(name, "crlift.dev/") || strings.HasPrefix(name, "kubectl.kubernetes.io/")
}

// CheckKey returns why name cannot be a key in part, which is "labels" or "annotations".
func CheckKey(part, name string) error {
	if part == "annotations" {
		name = strings.ToLower(name)
	}
	if faults := validation.IsQualifiedName(name); len(faults) > 0 {
		return errors.New(faults[0])
	}
	return nil
}

func checkLabel(name, value string) error {
	if faults := validation.IsValidLabelValue(value); len(faults) > 0 {
		return fmt.Errorf("%s cannot be the label %s: %s", tree.Brief(value), name, faults[0])
	}
	return nil
}

// Preserved is a value that lives only in the annotation.
type Preserved struct {
	Version string
	Path    tree.Pointer
	Value   any
	// Harmless is set if the value is only a spelling, a default or empty. It is
	// known only for the versions that the conversion has passed.
	Harmless bool
}

func (rec record) preserved() []Preserved {
	var found []Preserved
	var collect func(version string, d *delta, p tree.Pointer)
	collect = func(version string, d *delta, p tree.Pointer) {
		if len(d.Value) > 0 {
			found = append(found, Preserved{version, slices.Clone(p), d.Value[0], d.harmless})
		}
		for _, name := range slices.Sorted(maps.Keys(d.Fields)) {
			collect(version, d.Fields[name], append(p, name))
		}
		for _, it := range d.Items {
			if it.Delta != nil {
				collect(version, it.Delta, append(p, strconv.Itoa(it.At)))
			}
		}
	}
	for _, version := range slices.Sorted(maps.Keys(rec.Versions)) {
		collect(version, rec.Versions[version], make(tree.Pointer, 0, 8))
	}
	return found
}
