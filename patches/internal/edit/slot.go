package edit

import (
	"bytes"
	"encoding/json"

	jsonpatch "github.com/evanphx/json-patch/v5"
)

// A slot is the one place in a map or a list that an operation acts on.
//
// It is all that json-patch gets to see, with a token in place of each value.
// The library decides what the operation does there; it never parses the rest
// of the object, and never meets the paths and values that it mishandles.
type slot struct {
	value            any
	occupied, inList bool
}

const (
	oldToken = "1"
	newToken = "2"
)

// patch returns the values that op takes out of the slot and puts into it.
func (s slot) patch(op Op, value any) (removed, added []any, err error) {
	operation := jsonpatch.Operation{"op": raw(`"` + string(op) + `"`), "path": raw(`"/0"`), "value": raw(newToken)}
	result, err := jsonpatch.Patch{operation}.ApplyWithOptions([]byte(s.document()), &jsonpatch.ApplyOptions{})
	if err != nil {
		return nil, nil, err
	}
	if s.occupied && !bytes.Contains(result, []byte(oldToken)) {
		removed = []any{s.value}
	}
	if bytes.Contains(result, []byte(newToken)) {
		added = []any{value}
	}
	return removed, added, nil
}

func (s slot) document() string {
	switch {
	case s.inList && s.occupied:
		return `[` + oldToken + `]`
	case s.inList:
		return `[]`
	case s.occupied:
		return `{"0":` + oldToken + `}`
	}
	return `{}`
}

func raw(text string) *json.RawMessage { return new(json.RawMessage(text)) }
