package serve

import (
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/metrics"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/crlift/crlift/internal/api/v1alpha1"
	"github.com/crlift/crlift/internal/serve/certs"
)

var (
	factory = promauto.With(metrics.Registry)

	admissions = factory.NewCounterVec(prometheus.CounterOpts{
		Name: "crlift_admissions_total",
		Help: "Admission requests by outcome.",
	}, []string{"patchset", "webhook", "outcome"})
	admissionSeconds = factory.NewHistogramVec(prometheus.HistogramOpts{
		Name:    "crlift_admission_duration_seconds",
		Help:    "Time taken to judge an admission request.",
		Buckets: prometheus.ExponentialBuckets(0.0001, 3, 12),
	}, []string{"patchset", "webhook"})
	migrations = factory.NewCounterVec(prometheus.CounterOpts{
		Name: "crlift_migrations_total",
		Help: "Writes in which the webhook moved an object to the version in effect, dry runs apart. A later admission step may still refuse one.",
	}, []string{"patchset"})
	migrationFailures = factory.NewCounterVec(prometheus.CounterOpts{
		Name: "crlift_migration_failures_total",
		Help: "Writes of an object that the webhook could not migrate, dry runs and pauses apart.",
	}, []string{"patchset"})
	conditions = factory.NewGaugeVec(prometheus.GaugeOpts{
		Name: "crlift_patchset_condition",
		Help: "1 if a condition is true of a PatchSet's current spec. Only the leader reports it.",
	}, []string{"patchset", "condition"})
)

func countAdmission(set, hook string, response admission.Response, start time.Time) {
	outcome := "error"
	switch {
	case response.Allowed && len(response.Warnings) == 0:
		outcome = "allowed"
	case response.Allowed:
		outcome = "warned"
	case response.Result.Code == http.StatusForbidden, response.Result.Code == http.StatusConflict:
		outcome = "denied"
	}
	admissions.WithLabelValues(set, hook, outcome).Inc()
	admissionSeconds.WithLabelValues(set, hook).Observe(time.Since(start).Seconds())
}

func exportConditions(ps *v1alpha1.PatchSet) {
	for _, name := range append([]string{v1alpha1.ConditionReady}, v1alpha1.Stages...) {
		value := 0.0
		if c := ps.Condition(name); c != nil && c.Status == metav1.ConditionTrue {
			value = 1
		}
		conditions.WithLabelValues(ps.Name, name).Set(value)
	}
}

func exportExpiry(rotator *certs.Rotator) {
	factory.NewGaugeFunc(prometheus.GaugeOpts{
		Name: "crlift_certificate_expiry_timestamp_seconds",
		Help: "When the serving certificate in use expires.",
	}, func() float64 { return float64(rotator.Expiry().Unix()) })
}
