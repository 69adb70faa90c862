package serve

import (
	"context"
	"regexp"
	"strings"
	"testing"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

func TestOnlyFaultsAreLoggedAsErrors(t *testing.T) {
	leases := coordinationv1.Resource("leases")
	for err, want := range map[error]string{
		context.Canceled: "",
		apierrors.NewAlreadyExists(leases, LeaseName):                      "INFO",
		apierrors.NewConflict(leases, LeaseName, nil):                      "INFO",
		apierrors.NewForbidden(leases, LeaseName, nil):                     "ERROR",
		apierrors.NewConflict(corev1.Resource("secrets"), SecretName, nil): "ERROR",
	} {
		var log strings.Builder
		Logger(&log).WithValues("lock", LeaseName).Error(err, "Failed")
		if got := regexp.MustCompile(`INFO|ERROR`).FindString(log.String()); got != want {
			t.Errorf("%v: the level is %q, want %q", err, got, want)
		}
	}
}
