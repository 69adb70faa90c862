package webhook

import (
	"bytes"
	"encoding/json"
	"slices"
	"strconv"
	"sync"
)

// An encoder writes decoded JSON. [json.Marshal] would spend a quarter of a review's time on
// reflecting over maps, but still gets every number and string that needs care.
type encoder struct {
	out []byte
	// names is a stack of the sorted keys of the maps that are being written.
	names []string
	err   error
}

var encoders = sync.Pool{New: func() any { return new(encoder) }}

func encodeObject(object map[string]any) ([]byte, error) {
	e := encoders.Get().(*encoder)
	defer encoders.Put(e)
	e.out, e.err = e.out[:0], nil
	e.value(object)
	return bytes.Clone(e.out), e.err
}

func (e *encoder) value(value any) {
	switch v := value.(type) {
	case map[string]any:
		e.fields(v)
	case []any:
		e.out = append(e.out, '[')
		for i, item := range v {
			if i > 0 {
				e.out = append(e.out, ',')
			}
			e.value(item)
		}
		e.out = append(e.out, ']')
	case string:
		e.text(v)
	case int64:
		e.out = strconv.AppendInt(e.out, v, 10)
	case bool:
		e.out = strconv.AppendBool(e.out, v)
	default:
		e.marshal(v)
	}
}

func (e *encoder) fields(fields map[string]any) {
	start := len(e.names)
	for name := range fields {
		e.names = append(e.names, name)
	}
	slices.Sort(e.names[start:])
	e.out = append(e.out, '{')
	for i, name := range e.names[start:] {
		if i > 0 {
			e.out = append(e.out, ',')
		}
		e.text(name)
		e.out = append(e.out, ':')
		e.value(fields[name])
	}
	e.out, e.names = append(e.out, '}'), e.names[:start]
}

func (e *encoder) text(text string) {
	for i := range len(text) {
		if c := text[i]; c < ' ' || c > '~' || c == '"' || c == '\\' {
			e.marshal(text)
			return
		}
	}
	e.out = append(append(append(e.out, '"'), text...), '"')
}

func (e *encoder) marshal(value any) {
	text, err := json.Marshal(value)
	if e.out = append(e.out, text...); err != nil {
		e.err = err
	}
}
