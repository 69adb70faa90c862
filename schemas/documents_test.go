package schemas

import (
	"errors"
	"reflect"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

func TestDocumentsAsPeopleSaveThem(t *testing.T) {
	const clean = "name: é\nsizes: [800.0, 9007199254740993, 0.5]\n"
	want := map[string]any{"name": "é", "sizes": []any{int64(800), int64(9007199254740993), 0.5}}
	utf16 := func(order unicode.Endianness, mark unicode.BOMPolicy) string {
		encoded, err := unicode.UTF16(order, mark).NewEncoder().String(strings.ReplaceAll(clean, "\n", "\r\n"))
		if err != nil {
			t.Fatal(err)
		}
		return encoded
	}
	for name, text := range map[string]string{
		"clean":               clean,
		"byte-order mark":     "\uFEFF" + clean,
		"CRLF":                strings.ReplaceAll(clean, "\n", "\r\n"),
		"UTF-16LE":            utf16(unicode.LittleEndian, unicode.UseBOM),
		"UTF-16BE":            utf16(unicode.BigEndian, unicode.UseBOM),
		"UTF-16 with no mark": utf16(unicode.LittleEndian, unicode.IgnoreBOM),
		"empty documents":     "---\n# licence\n---\n" + clean + "---\n...\n",
		"directive":           "%YAML 1.1\n---\n" + clean,
		"flow style":          "{name: é, sizes: [800, 9007199254740993, 0.5]}",
		"merge key":           "<<: {name: x, sizes: [800, 9007199254740993, 0.5]}\nname: é\n",
		"JSON with tabs":      "{\n\t\"name\": \"\\u00e9\",\n\t\"sizes\": [8e2, 9007199254740993, 0.5]\n}",
	} {
		if docs, err := Documents([]byte(text)); err != nil || len(docs) != 1 || !reflect.DeepEqual(docs[0].Value, want) {
			t.Errorf("%s: %v, %v", name, docs, err)
		}
	}
}

func TestDocumentsNameThePlaceOfAFault(t *testing.T) {
	bomb := "a0: &a0 [x, x, x, x, x, x, x, x, x]\n"
	for _, level := range "12345678" {
		bomb += "a" + string(level) + ": &a" + string(level) + " [" + strings.Repeat("*a"+string(level-1)+", ", 9) + "]\n"
	}
	for text, want := range map[string]string{
		"a: 1\n---\nb: 1\nb: 2\n":       `line 4: duplicate key "b"`,
		"{\"a\": 1,\n \"a\": 2}":        `line 2: duplicate key "a"`,
		"{\"a\": [1,\n 2}":              "line 2: invalid character",
		"{\"a\": [1,\n":                 "line 1: the JSON ends",
		"{\n  // a note\n  \"a\": 1\n}": "has // comments",
		"a: 1\n\tb: 2\n":                "indented with spaces",
		"a: 1\nb:\u00a02\nc: 3\n":       "no-break space",
		"a: 1\nb: \xe9\n":               "line 2: the file is neither UTF-8 nor UTF-16",
		"  a: 1\nb: 2\n":                "did not find expected",
		bomb:                            "excessive aliasing",
		strings.Repeat("[", 201) + strings.Repeat("]", 201): "limit of 200 levels",
		strings.Repeat(`{"a":`, 20000):                      "limit of 200 levels",
	} {
		_, err := Documents([]byte(text))
		if _, ok := errors.AsType[*SyntaxError](err); !ok || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40q: %v, want %s", text, err, want)
		}
	}
}

func FuzzLoadCRDs(f *testing.F) {
	f.Add([]byte(gadgetCRD("size: {type: integer, default: 1}")))
	f.Add([]byte(`{"kind": "List", "items": [{"kind": "CustomResourceDefinition", "apiVersion": "apiextensions.k8s.io/v1"}]}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		crds, err := LoadCRDs(data)
		if (err == nil) == (len(crds) == 0) {
			t.Fatalf("%d CRDs and the error %v", len(crds), err)
		}
		for _, crd := range crds {
			if version, err := crd.Version(crd.StorageVersion()); err == nil {
				object := map[string]any{"spec": map[string]any{}}
				version.Default(object)
				version.Prune(object)
				version.Validate(object, nil)
			}
		}
	})
}
