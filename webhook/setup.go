package webhook

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"sync/atomic"

	"k8s.io/client-go/tools/events"
	"sigs.k8s.io/controller-runtime/pkg/healthz"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/crlift/crlift/internal/api/v1alpha1"
	"github.com/crlift/crlift/internal/kube/embedded"
	"github.com/crlift/crlift/internal/kube/probe"
	"github.com/crlift/crlift/internal/kube/sweeper"
	"github.com/crlift/crlift/patches"
)

// The paths at which [Setup] serves all of an operator's CRDs.
const (
	MutatePath   = "/crlift/mutate"
	ValidatePath = "/crlift/validate"
	// GuardPath is that of [Converter.Mutate].
	GuardPath = "/crlift/guard"
	// ConvertPath is followed by the name of the CRD.
	ConvertPath = "/crlift/convert/"
)

const namespaceFile = "/var/run/secrets/kubernetes.io/serviceaccount/namespace"

// Options say what [Setup] runs. Files, Patches and CRDs are required.
type Options struct {
	// Files is usually an embed.FS.
	Files fs.FS
	// Patches and CRDs name files in it, as patterns of [fs.Glob]. Patches may hold several
	// PatchSets and Conversions.
	Patches, CRDs string
	// Check has the Go functions of entries, and the versions for a file in HCO's format.
	Check patches.Options

	// Namespace keeps a ConfigMap for each set. The default is the pod's.
	Namespace string

	// SweepConcurrency is how many objects of a set are patched at a time; the default
	// is 16. SweepRate, if positive, is the most that are patched in a second.
	SweepConcurrency int
	SweepRate        float64

	// OnProgress, if not nil, is called on the leader when the progress of a set changes. The upgrade waits for it.
	OnProgress func(Progress)
	// SkipOperatorCondition leaves OLM's condition Upgradeable to the operator.
	SkipOperatorCondition bool
}

// Upgrade is what [Setup] has added to a manager.
type Upgrade struct {
	replicas   map[string]*embedded.Replica
	converters map[string]Converter
	progress   *reporter
	events     events.EventRecorder
	ready      atomic.Bool
}

// Setup gives an operator all of crlift, with no PatchSet and no second Deployment.
// It checks the files, and returns their findings as a [patches.Findings] if one is an error.
//
// Every replica then serves admission and conversion from the manager's webhook server,
// and has the readiness check "crlift". The leader migrates the stored objects, removes
// the leftovers, and moves the objects of a Conversion to the storage version. The webhook
// configurations, the CRDs' spec.conversion and the certificate stay the operator's.
// `crlift manifests --embedded` prints the rights that it needs.
func Setup(mgr manager.Manager, opts Options) (*Upgrade, error) {
	files, err := opts.load()
	if err != nil {
		return nil, err
	}
	if opts.Namespace == "" {
		name, err := os.ReadFile(namespaceFile)
		if err != nil {
			return nil, fmt.Errorf("outside a pod, set Options.Namespace: %w", err)
		}
		opts.Namespace = string(name)
	}
	u := &Upgrade{
		replicas: map[string]*embedded.Replica{}, converters: map[string]Converter{}, events: mgr.GetEventRecorder("crlift"),
		progress: &reporter{notify: opts.OnProgress, work: map[string]*work{}},
	}
	if !opts.SkipOperatorCondition {
		if u.progress.olm, err = embedded.FindOperatorCondition(mgr, opts.Namespace); err != nil {
			return nil, err
		}
	}
	if err := u.addConversions(mgr, files.conversions); err != nil {
		return nil, err
	}
	for _, config := range files.sets {
		set := config.Set
		config.Namespace, config.Limits = opts.Namespace, sweeper.Limits{Concurrency: opts.SweepConcurrency, Rate: opts.SweepRate}
		if c, found := u.converters[set.Name()]; found {
			config.HasConversion = c.Conversion.HasSteps()
		}
		config.Report = func(ctx context.Context, ps *v1alpha1.PatchSet) error {
			return u.progress.report(ctx, set.Name(), func(w *work) { w.set = new(progressOf(set, ps)) })
		}
		u.progress.of(set.Name()).hasSet = true
		if u.replicas[set.Name()], err = embedded.Add(mgr, config); err != nil {
			return nil, err
		}
	}
	server := mgr.GetWebhookServer()
	server.Register(MutatePath, &admission.Webhook{Handler: u.handler(true)})
	server.Register(ValidatePath, &admission.Webhook{Handler: u.handler(false)})
	server.Register(GuardPath, &admission.Webhook{Handler: admission.HandlerFunc(u.guard)})
	server.Register(ConvertPath, http.HandlerFunc(cannotConvert))
	return u, mgr.AddReadyzCheck("crlift", probe.Logged(u.readiness(server.StartedChecker())))
}

// Set returns the set of a CRD, or nil. A reconciler skips objects that are not [patches.Set.Current].
func (u *Upgrade) Set(crd string) *patches.Set {
	if r := u.replicas[crd]; r != nil {
		return r.Set
	}
	return nil
}

// readiness reads none of the CRDs' objects, since that may need this replica's conversion
// webhook. Once ready, a replica stays so: a later failure would hit all, and leave no webhook.
func (u *Upgrade) readiness(listening healthz.Checker) healthz.Checker {
	return func(req *http.Request) error {
		if u.ready.Load() {
			return nil
		}
		failures := []error{listening(req), u.progress.claim(req.Context())}
		for _, r := range u.replicas {
			failures = append(failures, r.Prepare(req.Context()))
		}
		err := errors.Join(failures...)
		u.ready.CompareAndSwap(false, err == nil)
		return err
	}
}
