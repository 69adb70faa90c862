package release

import (
	"bytes"
	"compress/gzip"
	"math/rand/v2"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"
)

func manifest(name string) []byte {
	return []byte("apiVersion: v1\nkind: ConfigMap\nmetadata: {name: " + name + "}\n")
}

func TestPackKeepsTheOrderUnderValidNames(t *testing.T) {
	files := []File{{"b/z z.yaml", manifest("first")}, {"a/z z.yaml", manifest("second")}, {strings.Repeat("é", 300), manifest("third")}}
	configMap, err := Pack("App.-My Step!"+strings.Repeat("x", 300), files)
	if err != nil {
		t.Fatal(err)
	}
	faults := validation.IsDNS1123Subdomain(configMap.Name)
	for key := range configMap.BinaryData {
		faults = append(faults, validation.IsConfigMapKey(key)...)
	}
	objects, content, err := Unpack(configMap)
	if err != nil || len(faults) > 0 {
		t.Fatal(err, faults)
	}
	var names []string
	for _, obj := range objects {
		names = append(names, obj.GetName())
	}
	if got := strings.Join(names, " "); got != "first second third" || !strings.HasSuffix(configMap.Name, content) {
		t.Errorf("got %s in %s, whose digest is %s", got, configMap.Name, content)
	}
}

func TestPackNamesTheLimit(t *testing.T) {
	noise := make([]byte, maxPacked+1)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
	if _, err := Pack("app", []File{{"a", noise}}); err == nil || !strings.Contains(err.Error(), "limit of a ConfigMap is 1024 KiB") {
		t.Errorf("got %v", err)
	}
}

func TestUnpackRefuses(t *testing.T) {
	var bomb bytes.Buffer
	writer, _ := gzip.NewWriterLevel(&bomb, gzip.BestSpeed)
	_, _ = writer.Write(make([]byte, maxUnpacked+1))
	_ = writer.Close()
	for data, want := range map[string]string{
		"# nothing\n":                 "holds no objects",
		bomb.String():                 "key a: the manifests exceed the limit of 64 MiB",
		bomb.String()[:100]:           "key a: the gzip data is damaged",
		"text":                        "key a: line 1: a Kubernetes object needs apiVersion and kind",
		"{apiVersion: v1, kind: Pod}": "the Pod needs metadata.name",
		"apiVersion: v1\nkind: List\nitems: [{}]":     "item 0: a Kubernetes object needs",
		string(manifest("a, annotations: {port: 1}")): "ConfigMap a: .metadata.annotations",
	} {
		_, _, err := Unpack(&corev1.ConfigMap{BinaryData: map[string][]byte{"a": []byte(data)}})
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40q: got %v, want %s", data, err, want)
		}
	}
}
