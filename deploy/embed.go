// Package deploy holds the Helm charts, and gives the commands the files that
// they share with them.
package deploy

import "embed"

// Files holds the CRDs, under crlift-crds/files.
//
//go:embed crlift-crds/files/*.yaml
var Files embed.FS

// CRDs returns crlift's CustomResourceDefinitions as one YAML stream.
func CRDs() []byte {
	const dir = "crlift-crds/files"
	// Reading what is embedded cannot fail.
	entries, _ := Files.ReadDir(dir)
	var stream []byte
	for _, entry := range entries {
		// controller-gen starts each file with a document separator.
		crd, _ := Files.ReadFile(dir + "/" + entry.Name())
		stream = append(stream, crd...)
	}
	return stream
}

// Namespace is the one that Serve and Release name.
const Namespace = "crlift-system"

// Serve and Release are what the chart crlift renders by default, and what
// release.enabled adds. To refresh them: go test ./test/install -run Plain -update
var (
	//go:embed plain/serve.yaml
	Serve string
	//go:embed plain/release.yaml
	Release string
)
