package webhook

import (
	"context"
	"fmt"
	"net/http"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/crlift/crlift/internal/api/v1alpha1"
	"github.com/crlift/crlift/internal/kube/embedded"
	"github.com/crlift/crlift/patches"
)

// addConversions serves from the operator's own files alone, so reads work as soon as the server listens.
func (u *Upgrade) addConversions(mgr manager.Manager, conversions []*patches.Conversion) error {
	if len(conversions) == 0 {
		return nil
	}
	live, err := client.New(mgr.GetConfig(), client.Options{Scheme: v1alpha1.NewScheme(), HTTPClient: mgr.GetHTTPClient()})
	if err != nil {
		return err
	}
	for _, conversion := range conversions {
		crd := conversion.Name()
		u.converters[crd] = Converter{Conversion: conversion, Reader: live}
		mgr.GetWebhookServer().Register(ConvertPath+crd, u.converters[crd])
		u.progress.of(crd).hasStorage = true
		if err := mgr.Add(&embedded.Storage{
			Client: live, Conversion: conversion,
			MayRewrite: func() bool { return u.progress.swept(crd) },
			Report: func(ctx context.Context, c metav1.Condition) error {
				return u.progress.report(ctx, crd, func(w *work) { w.storage = &c })
			},
		}); err != nil {
			return err
		}
	}
	return nil
}

func (u *Upgrade) guard(ctx context.Context, req admission.Request) admission.Response {
	converter, found := u.converters[crdOf(req)]
	if !found {
		return retryLater(noConversion(crdOf(req)))
	}
	return converter.Mutate(ctx, req)
}

// cannotConvert makes the API server ask again on a new connection, which in a
// rolling update may lead to a replica that has the Conversion.
func cannotConvert(w http.ResponseWriter, req *http.Request) {
	w.Header().Set("Retry-After", "0")
	w.Header().Set("Connection", "close")
	// Of a 503, the API server would not show the text.
	http.Error(w, noConversion(strings.TrimPrefix(req.URL.Path, ConvertPath)), http.StatusNotImplemented)
}

func noConversion(crd string) string {
	return fmt.Sprintf("this replica of the operator has no Conversion for %s", crd)
}
