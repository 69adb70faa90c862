package webhook

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/crlift/crlift/internal/kube/embedded"
	"github.com/crlift/crlift/patches"
	"github.com/crlift/crlift/schemas"
)

// shipped is what an operator's files hold.
type shipped struct {
	crds        []*schemas.CRD
	sets        []embedded.Config
	conversions []*patches.Conversion
	seen        sets.Set[string]
}

// load is the boot check. It needs no cluster, so a bad file stops a rollout before it touches an object.
func (o Options) load() (*shipped, error) {
	if o.Files == nil {
		return nil, errors.New("crlift needs Options.Files")
	}
	s := &shipped{seen: sets.New[string]()}
	if err := o.each("CRDs", o.CRDs, s.addCRDs); err != nil {
		return nil, err
	}
	return s, o.each("Patches", o.Patches, func(name string, file []byte) error {
		opts := o.Check
		opts.Filename = name
		return s.addFile(file, opts)
	})
}

// each visits the files that an option names. There must be some.
func (o Options) each(option, pattern string, visit func(name string, file []byte) error) error {
	names, err := fs.Glob(o.Files, pattern)
	if err != nil {
		return fmt.Errorf("reading Options.%s: %w", option, err)
	} else if len(names) == 0 {
		return fmt.Errorf("no file matches Options.%s, which is %q", option, pattern)
	}
	for _, name := range names {
		file, err := fs.ReadFile(o.Files, name)
		if err != nil {
			return err
		}
		if err := visit(name, file); err != nil {
			return err
		}
	}
	return nil
}

func (s *shipped) addCRDs(name string, file []byte) error {
	found, err := schemas.LoadCRDs(file)
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	s.crds = append(s.crds, found...)
	return nil
}

func (s *shipped) addFile(file []byte, opts patches.Options) error {
	docs, err := schemas.Documents(file)
	if err != nil || len(docs) == 0 {
		// The check says what is wrong, and where.
		return s.addSet(file, opts)
	}
	for _, doc := range docs {
		add := s.addSet
		if content, _ := doc.Value.(map[string]any); content["kind"] == "Conversion" {
			add = s.addConversion
		}
		// Findings name the lines of the file.
		if err := add(append(bytes.Repeat([]byte("\n"), doc.Line-1), doc.Text...), opts); err != nil {
			return err
		}
	}
	return nil
}

func (s *shipped) addSet(text []byte, opts patches.Options) error {
	set, findings := patches.Check(text, opts, s.crds...)
	if err := findings.Err(); err != nil {
		return err
	}
	s.sets = append(s.sets, embedded.Config{Set: set, Load: func(crd *schemas.CRD) (*patches.Set, error) { return loadFor(crd, set, text, opts) }})
	return s.once("set for "+set.Name(), opts)
}

// loadFor loads the text of a set again, for the cluster's CRD. A set that does not fit is
// returned with the error, if it can judge writes by that CRD.
func loadFor(crd *schemas.CRD, own *patches.Set, text []byte, opts patches.Options) (_ *patches.Set, err error) {
	// A set that named no API version keeps working when the next release adds a second.
	object, version := own.Object(), own.GroupVersionKind().Version
	if spec, _ := object["spec"].(map[string]any); spec["targetAPIVersion"] == nil && !slices.Equal(crd.Versions(), []string{version}) {
		spec["targetAPIVersion"] = version
		if text, err = json.Marshal(object); err != nil {
			return nil, err
		}
	}
	// Writes wait for this, so the trials of Check are left out where that can be.
	set, err := patches.Load(text, opts, crd)
	if err != nil {
		set, _ = patches.Check(text, opts, crd)
	}
	return set, err
}

func (s *shipped) addConversion(text []byte, opts patches.Options) error {
	conversion, findings := patches.CheckConversion(text, opts, s.crds...)
	if err := findings.Err(); err != nil {
		return err
	}
	s.conversions = append(s.conversions, conversion)
	return s.once("Conversion for "+conversion.Name(), opts)
}

func (s *shipped) once(what string, opts patches.Options) error {
	if s.seen.Has(what) {
		return fmt.Errorf("%s has a second %s", opts.Filename, what)
	}
	s.seen.Insert(what)
	return nil
}
