// Package probe makes a failed readiness check say why.
package probe

import (
	"net/http"

	"sigs.k8s.io/controller-runtime/pkg/healthz"
	"sigs.k8s.io/controller-runtime/pkg/log"
)

// Logged logs the error of each failed check. controller-runtime withholds
// it from the kubelet, and logs it only at debug level.
func Logged(check healthz.Checker) healthz.Checker {
	return func(req *http.Request) error {
		err := check(req)
		if err != nil {
			log.FromContext(req.Context()).Info("Not ready", "reason", err.Error())
		}
		return err
	}
}
