package status

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/crlift/crlift/internal/kube/clock"
	"github.com/crlift/crlift/internal/serve"
)

const (
	// freshLease is a little more than the leader takes between renewals.
	freshLease = 3 * time.Second
	// renewalWait is how long to watch an older Lease: the leader may be slow, or its clock differ from ours.
	renewalWait = 5 * time.Second
)

// installation is what shows whether crlift serve stands behind a status.
type installation struct {
	webhooks admissionv1.MutatingWebhookConfiguration
	led      bool
	// The errors are of the reads, of which a user may be allowed either.
	webhooksErr, leasesErr error
}

// home returns crlift's namespace, or "" for all if no Service tells it.
func home(ctx context.Context, c client.Reader) string {
	var configuration admissionv1.ValidatingWebhookConfiguration
	if c.Get(ctx, client.ObjectKey{Name: serve.PatchSetConfiguration}, &configuration) == nil {
		for _, w := range configuration.Webhooks {
			if service := w.ClientConfig.Service; service != nil {
				return service.Namespace
			}
		}
	}
	return ""
}

func readInstallation(ctx context.Context, c client.Reader) (i installation) {
	i.webhooksErr = client.IgnoreNotFound(c.Get(ctx, client.ObjectKey{Name: serve.ObjectConfiguration}, &i.webhooks))
	i.led, i.leasesErr = led(ctx, c, home(ctx, c))
	return i
}

// led reports whether a replica has just renewed the Lease, or does so while we watch.
// A killed one goes on holding it until it expires.
func led(ctx context.Context, c client.Reader, namespace string) (bool, error) {
	first := map[types.UID]time.Time{}
	for began := time.Now(); ; {
		var leases coordinationv1.LeaseList
		if err := c.List(ctx, &leases, client.InNamespace(namespace), client.MatchingFields{"metadata.name": serve.LeaseName}); err != nil {
			return false, err
		}
		for _, lease := range leases.Items {
			if ptr.Deref(lease.Spec.HolderIdentity, "") == "" || lease.Spec.RenewTime == nil {
				continue
			}
			renewed := lease.Spec.RenewTime.Time
			if before, seen := first[lease.UID]; seen && !renewed.Equal(before) || time.Since(renewed).Abs() < freshLease {
				return true, nil
			}
			first[lease.UID] = renewed
		}
		if len(first) == 0 || time.Since(began) > renewalWait || !clock.Sleep(ctx, pollInterval) {
			return false, nil
		}
	}
}

// doubt says why a Ready condition cannot be relied on, or "". set is empty for a Conversion.
func (i installation) doubt(set string) string {
	switch {
	case i.leasesErr == nil && !i.led:
		return "the status may be stale: no replica of crlift serve renews the Lease " + serve.LeaseName
	case set != "" && i.webhooksErr == nil && !slices.ContainsFunc(i.webhooks.Webhooks, func(w admissionv1.MutatingWebhook) bool { return w.Name == set }):
		return "nothing stamps or migrates its objects: MutatingWebhookConfiguration " + serve.ObjectConfiguration + " has no webhook for it"
	}
	return ""
}

// confirm takes Ready from the sets and Conversions that no running crlift stands behind. Its error is for what it could not read.
func (o Overview) confirm(ctx context.Context, c client.Reader) error {
	var found installation
	read := sync.OnceFunc(func() { found = readInstallation(ctx, c) })
	question := func(s *Summary, set string) {
		if s.State != Ready {
			return
		}
		read()
		if doubt := found.doubt(set); doubt != "" {
			s.State, s.Message = Progressing, doubt
		}
	}
	for i := range o.PatchSets {
		question(&o.PatchSets[i].Summary, o.PatchSets[i].Name)
	}
	for i := range o.Conversions {
		question(&o.Conversions[i].Summary, "")
	}
	if err := errors.Join(found.leasesErr, found.webhooksErr); err != nil {
		return fmt.Errorf("cannot tell whether crlift serve runs: %w", err)
	}
	return nil
}
