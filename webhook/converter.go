package webhook

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"runtime"
	"strings"

	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/crlift/crlift/internal/kube/owners"
	"github.com/crlift/crlift/patches"
)

// Converter is the conversion webhook of one CRD, and the admission webhook that
// guards writes to it. Only Conversion is required, and it must have been loaded
// with its CRD. A Converter is safe for concurrent use and has no side effects.
type Converter struct {
	Conversion *patches.Conversion

	// Reader fetches the object of a write to /scale, whose request holds only a number.
	// It should have no cache. Without it, such writes are not guarded.
	Reader client.Reader

	// Observe, if not nil, sees each object that ServeHTTP converts, from several goroutines at once.
	Observe func(patches.Converted)
	// Refused, if not nil, is told why ServeHTTP failed a request.
	Refused func(error)
}

// ServeHTTP answers a ConversionReview of apiextensions.k8s.io/v1. It converts
// objects while it reads them, so only their JSON piles up in memory.
func (c Converter) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.Method != http.MethodPost {
		w.Header().Set("Allow", http.MethodPost)
		c.refuse(w, http.StatusMethodNotAllowed, errors.New("a ConversionReview must be sent by POST"))
		return
	}
	if r.ContentLength > maxReview {
		c.refuse(w, http.StatusRequestEntityTooLarge, errReviewTooLarge)
		return
	}
	var converted []*json.RawMessage
	work, failed := errgroup.WithContext(r.Context())
	work.SetLimit(runtime.GOMAXPROCS(0))
	uid, err := readReview(r.Body, func(object map[string]any, apiVersion string) {
		index, encoded := len(converted), new(json.RawMessage)
		converted = append(converted, encoded)
		work.Go(func() (err error) {
			if err := failed.Err(); err != nil {
				return err
			}
			if *encoded, err = c.convert(object, apiVersion); err != nil {
				return fmt.Errorf("request.objects[%d]: %w", index, err)
			}
			return nil
		})
	})
	switch failure := work.Wait(); {
	case errors.Is(err, errReviewTooLarge), errors.Is(err, errObjectTooLarge):
		c.refuse(w, http.StatusRequestEntityTooLarge, err)
	case err != nil:
		c.refuse(w, http.StatusBadRequest, fmt.Errorf("reading the ConversionReview: %w", err))
	case failure != nil:
		c.noteRefusal(failure)
		writeReview(w, uid, metav1.Status{Status: metav1.StatusFailure, Message: failure.Error()}, nil)
	default:
		writeReview(w, uid, metav1.Status{Status: metav1.StatusSuccess}, converted)
	}
}

func (c Converter) convert(object map[string]any, apiVersion string) (_ []byte, err error) {
	// net/http recovers only in the request's own goroutine, and a rule may call the program's code.
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("panic: %v", cause)
		}
	}()
	group, version, _ := strings.Cut(apiVersion, "/")
	if want := c.Conversion.CRD().GroupKind().Group; group != want {
		return nil, fmt.Errorf("desiredAPIVersion %q is not a version of %s", apiVersion, want)
	}
	owners.FillEmptied(c.Conversion, object)
	converted, err := c.Conversion.Convert(object, version)
	if err != nil {
		return nil, err
	}
	if c.Observe != nil {
		c.Observe(converted)
	}
	return json.Marshal(converted.Object)
}

func (c Converter) refuse(w http.ResponseWriter, code int, err error) {
	c.noteRefusal(err)
	http.Error(w, err.Error(), code)
}

func (c Converter) noteRefusal(err error) {
	if c.Refused != nil {
		c.Refused(err)
	}
}
