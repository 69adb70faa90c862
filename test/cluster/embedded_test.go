package cluster

import (
	"encoding/base64"
	"testing"

	"k8s.io/client-go/util/cert"
)

func TestEmbedded(t *testing.T) {
	c := newCluster(t)
	chain, key, err := cert.GenerateSelfSignedCertKey("widget-operator.widgets.svc", nil, nil)
	c.must(err)
	encode := base64.StdEncoding.EncodeToString

	c.applyCRD(c.read(example("embedded/crd.yaml")))
	c.apply(c.crlift("manifests", "--embedded", "widget-operator", "--namespace", "widgets", "--patches", example("embedded/patches.yaml")))
	c.apply(c.read("testdata/embedded.yaml", "$CHAIN", encode(chain), "$KEY", encode(key)))
	c.expectVersion2()
	c.expectReconciled("2.0.0")

	c.whileWriting("v1", func() {
		c.kubectl("scale", "-n", "widgets", "deployment/widget-operator", "--replicas=2")
		c.settle("widgets", operatorPods, 2)
	})
}
