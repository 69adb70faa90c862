// Version 2.0.0 of the example operator.
package main

import (
	_ "embed"

	"github.com/crlift/crlift/test/example/operator"
)

//go:generate go run github.com/crlift/crlift/cmd/crlift gen --crd crd.yaml --out default.json

var (
	//go:embed crd.yaml
	crd []byte
	//go:embed patches.yaml
	patches []byte
	//go:embed default.json
	defaultCR []byte
)

func main() {
	operator.Operator{
		CRD:           crd,
		Patches:       patches,
		DefaultCR:     defaultCR,
		ReplicasField: []string{"spec", "scale", "replicas"},
	}.Main()
}
