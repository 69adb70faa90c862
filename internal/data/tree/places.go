package tree

import "slices"

// Enclosing returns, sorted, the outermost places that contain the pointers and
// lie in maps in each of the objects. A place ends where one of them has a list, a scalar or nothing.
func Enclosing(pointers []Pointer, objects ...map[string]any) []Pointer {
	places := make([]Pointer, len(pointers))
	for i, p := range pointers {
		for _, fields := range objects {
			for depth := 1; depth < len(p); depth++ {
				if fields, _ = fields[p[depth-1]].(map[string]any); fields == nil {
					p = p[:depth]
				}
			}
		}
		places[i] = p
	}
	slices.SortFunc(places, slices.Compare)
	outermost := places[:0]
	for _, p := range places {
		if n := len(outermost); n == 0 || !outermost[n-1].Contains(p) {
			outermost = append(outermost, p)
		}
	}
	return outermost
}

// Put sets the field at p, or removes it if value is [Absent]. Either way its parents become maps.
func Put(object map[string]any, p Pointer, value any) {
	parents, name := p.Split()
	for _, step := range parents {
		inner, _ := object[step].(map[string]any)
		if inner == nil {
			inner = map[string]any{}
			object[step] = inner
		}
		object = inner
	}
	if object[name] = value; IsAbsent(value) {
		delete(object, name)
	}
}
