package preflight

import (
	"fmt"

	"k8s.io/apiextensions-apiserver/pkg/apihelpers"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// checkVersions describes what a CRD's clients lose of its API versions.
func (s *step) checkVersions(live, final *unstructured.Unstructured) (notes []string) {
	from, fromErr := typed(live)
	to, toErr := typed(final)
	if fromErr != nil || toErr != nil {
		return nil
	}
	for _, old := range from.Spec.Versions {
		unserved := old.Served && !apihelpers.HasServedCRDVersion(to, old.Name)
		if _, err := apihelpers.GetSchemaForVersion(to, old.Name); err != nil {
			notes = append(notes, fmt.Sprintf("version %s is removed", old.Name))
		} else if unserved {
			notes = append(notes, fmt.Sprintf("version %s is no longer served", old.Name))
		}
		if unserved {
			s.warn("the final CRD %s does not serve version %s; clients and manifests that use it will fail", to.Name, old.Name)
		}
	}
	was, _ := apihelpers.GetCRDStorageVersion(from)
	if now, err := apihelpers.GetCRDStorageVersion(to); err == nil && now != was {
		notes = append(notes, fmt.Sprintf("the storage version changes from %s to %s", was, now))
	}
	return notes
}
