package sweeper

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/crlift/crlift/internal/api/v1alpha1"
	"github.com/crlift/crlift/internal/kube/clock"
	"github.com/crlift/crlift/internal/kube/rights"
	"github.com/crlift/crlift/internal/kube/status"
	"github.com/crlift/crlift/internal/kube/storage"
	"github.com/crlift/crlift/patches"
)

// requestTimeout is longer than the API server's own, so it only ends a dead connection.
const requestTimeout = 70 * time.Second

// holdInterval is how often to see whether the CRD still lets no object be written.
const holdInterval = 5 * time.Second

var errNotCalled = errors.New("the API server did not pass the object through crlift's webhook")

type visit struct {
	key                   types.NamespacedName
	refused, untranslated bool
}

type outcome struct {
	key types.NamespacedName
	record
	// resourceVersion and warnings are those of a patch that migrated the object.
	resourceVersion string
	warnings        []string
}

// visitDue visits every object that is due, and reports whether it migrated any.
func (s *Sweeper) visitDue(ctx context.Context) (_ bool, err error) {
	// Even an empty patch would erase for good what the CRD has stopped declaring.
	if s.job.Hold != nil {
		return false, nil //nolint:nilerr // A hold is a state of the job, which its progress reports.
	}
	retrying := time.Now().After(s.nextRetry)
	due := s.tracker.due(retrying)
	if s.hold = nil; len(due) > 0 {
		s.pruning, err = s.findPruning(ctx)
	}
	if errors.Is(err, storage.ErrUnconverted) || errors.As(err, new(*storage.BlindError)) {
		s.hold, s.nextRetry = err, time.Now().Add(holdInterval)
		return false, nil
	} else if err != nil {
		return false, err
	}
	// A restart that finds the same failures must not report a new migration.
	resumed := s.resumed
	s.resumed = false
	progress := func() {
		if s.tracker.counts[migrated] > 0 || s.tracker.counts[pending] > 0 && !resumed {
			s.publish(nil)
		}
	}
	progress()
	visits := make([]visit, len(due))
	for i, key := range due {
		last := s.tracker.records[key]
		visits[i] = visit{key, resumed || last.state == failed, last.untranslated}
	}
	s.whyNotCalled = sync.OnceValue(func() string { return s.job.WhyNotCalled(ctx) })
	outcomes := make(chan outcome, s.job.workers())
	go func() {
		defer close(outcomes)
		workqueue.ParallelizeUntil(ctx, s.job.workers(), len(due), func(i int) { outcomes <- s.visitOnceLoaded(ctx, visits[i]) })
	}()
	reported := time.Now()
	for o := range outcomes {
		if ctx.Err() != nil {
			continue
		}
		s.note(ctx, o)
		if time.Since(reported) > reportInterval {
			progress()
			reported = time.Now()
		}
	}

	if len(s.tracker.keys(func(r record) bool { return r.retry })) == 0 {
		s.nextRetry, s.retryWait = time.Time{}, 0
	} else if retrying {
		s.retryWait = min(max(2*s.retryWait, minBackoff), maxBackoff)
		s.nextRetry = time.Now().Add(s.retryWait)
	}
	return s.tracker.counts[migrated] > 0, nil
}

func (s *Sweeper) note(ctx context.Context, o outcome) {
	if last := s.tracker.records[o.key].lastError; o.state == failed && (last == nil || last.reason != o.lastError.reason) {
		log.FromContext(ctx).Info("Cannot migrate an object", "object", o.key.String(), "reason", o.lastError.reason)
	}
	s.tracker.update(o.key, o.record)
	if order, err := resourceversion.CompareResourceVersion(o.resourceVersion, cmp.Or(s.lastWrite, "1")); err == nil && order > 0 {
		s.lastWrite = o.resourceVersion
	}
	for _, warning := range o.warnings {
		report := v1alpha1.Report{Namespace: o.key.Namespace, Name: o.key.Name, Reason: status.Truncate(warning)}
		if len(s.warnings) < v1alpha1.MaxReports && !slices.Contains(s.warnings, report) {
			s.warnings = append(s.warnings, report)
		}
	}
}

// visitOnceLoaded lets the sweep start at once, and not when the webhook is sure to be loaded.
func (s *Sweeper) visitOnceLoaded(ctx context.Context, v visit) outcome {
	for {
		s.pacer.wait(ctx)
		o := s.visit(ctx, v)
		if !o.notCalled {
			return o
		}
		if time.Now().After(s.loadedAt) || !clock.Sleep(ctx, loadPoll) {
			if why := s.whyNotCalled(); why != "" {
				o.lastError.reason = status.Truncate(o.lastError.reason + "; " + why)
			}
			return o
		}
	}
}

func (s *Sweeper) visit(ctx context.Context, v visit) outcome {
	key := v.key
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	// Whoever changed a stuck object went through the webhook, so a patch would rarely help.
	if v.refused {
		if r := s.diagnose(ctx, key); r.state != unreachable && !r.notCalled {
			return outcome{key: key, record: r}
		}
	}
	if r := s.examine(ctx, key); r != nil {
		return outcome{key: key, record: *r}
	}
	// The patch is empty on purpose: the webhook makes the change, so the
	// migrated fields stay with their owners and later applies do not conflict.
	var warnings []string
	reply, err := s.metadata.Namespace(key.Namespace).Patch(context.WithValue(ctx, warningsKey{}, &warnings),
		key.Name, types.MergePatchType, []byte("{}"), metav1.PatchOptions{FieldManager: FieldManager})
	switch {
	case err != nil && s.storageRefuses(ctx, key, err):
		reason := status.Truncate("the API server cannot store the migrated object: " + err.Error())
		return outcome{key: key, record: record{state: failed, retry: true, lastError: &lastError{reason: reason}}}
	case err != nil:
		return outcome{key: key, record: classifyError(key, err, apierrors.IsForbidden(err) && s.mayPatch(ctx, key))}
	case s.job.Set.Current(reply) && !v.untranslated:
		return outcome{key: key, record: record{state: migrated}, resourceVersion: reply.ResourceVersion, warnings: warnings}
	}
	return outcome{key: key, record: s.diagnose(ctx, key)}
}

// diagnose asks the engine why an object stays behind. If it finds no reason, the fault is not the object's.
func (s *Sweeper) diagnose(ctx context.Context, key types.NamespacedName) record {
	obj, err := s.objects.Resource(s.resource).Namespace(key.Namespace).Get(ctx, key.Name, metav1.GetOptions{})
	switch {
	case err != nil:
		return classifyError(key, err, false)
	case obj.GetDeletionTimestamp() != nil:
		return record{state: deleting}
	case s.job.Set.Current(obj) && !s.isUntranslated(obj):
		return record{state: migrated}
	}
	switch err := s.job.Set.Admit(s.job.Write(obj.Object, obj.Object)).Err; {
	case err == nil && s.job.Set.Current(obj):
		// Some retired fields reach the webhook only in a write that changes spec.
		return record{state: failed, retry: true, notCalled: true, lastError: &lastError{reason: reasonUntranslated}}
	case err == nil:
		return classifyError(key, errNotCalled, false)
	case errors.Is(err, patches.ErrPaused):
		// Metadata does not show that pauseWhen holds, so the verdict is kept until the object changes.
		return record{state: paused, lastError: &lastError{obj.GetResourceVersion(), err.Error()}}
	default:
		return record{state: failed, lastError: &lastError{obj.GetResourceVersion(), status.Truncate(err.Error())}}
	}
}

// storageRefuses reports whether a patch failed in etcd, as one with too large a result does. The API
// server passes that on as a 500 without a reason, and a dry run stops just short of etcd.
func (s *Sweeper) storageRefuses(ctx context.Context, key types.NamespacedName, err error) bool {
	reply, ok := errors.AsType[*apierrors.StatusError](err)
	if !ok || reply.Status().Code != http.StatusInternalServerError || reply.Status().Reason != metav1.StatusReasonUnknown {
		return false
	}
	_, err = s.metadata.Namespace(key.Namespace).Patch(ctx, key.Name, types.MergePatchType, []byte("{}"),
		metav1.PatchOptions{FieldManager: FieldManager, DryRun: []string{metav1.DryRunAll}})
	return err == nil
}

// mayPatch is false if the server cannot tell, so that no object counts as failed.
func (s *Sweeper) mayPatch(ctx context.Context, key types.NamespacedName) bool {
	allowed, _ := rights.Allowed(ctx, s.client, "patch", s.resource.GroupResource(), key)
	return allowed
}

// classifyError says whether the object is to blame for a failed request. authorized means that crlift has the right to send it.
func classifyError(key types.NamespacedName, err error, authorized bool) record {
	// It may also be a namespace that is not found.
	if reply, ok := errors.AsType[*apierrors.StatusError](err); ok && apierrors.IsNotFound(err) {
		if details := reply.Status().Details; details != nil && details.Name == key.Name {
			return record{state: deleting}
		}
	}
	r := record{state: unreachable, retry: true, notCalled: errors.Is(err, errNotCalled), lastError: &lastError{reason: status.Truncate(err.Error())}}
	// Another admission control refuses the result, and may be changed. Our own lack of a right is not the object's fault.
	if apierrors.IsInvalid(err) || apierrors.IsBadRequest(err) || apierrors.IsRequestEntityTooLargeError(err) ||
		apierrors.IsForbidden(err) && authorized {
		r.state = failed
	}
	return r
}

type warningsKey struct{}

// warningCollector hands crlift's warnings to the request that caused them.
type warningCollector struct{}

func (warningCollector) HandleWarningHeaderWithContext(ctx context.Context, _ int, _, text string) {
	warnings, _ := ctx.Value(warningsKey{}).(*[]string)
	if text, ours := strings.CutPrefix(text, "crlift: "); ours && warnings != nil {
		*warnings = append(*warnings, text)
	}
}
