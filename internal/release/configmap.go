package release

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

const (
	maxUnpacked = 64 << 20
	maxPacked   = corev1.MaxSecretSize // also the limit of a ConfigMap
)

var (
	errTooLarge = fmt.Errorf("the manifests exceed the limit of %d MiB", maxUnpacked>>20)

	gzipMagic = []byte{0x1f, 0x8b}
	notInKey  = regexp.MustCompile(`[^-._a-zA-Z0-9]+`)
	notInName = regexp.MustCompile(`[^a-z0-9]+`)
)

// File is a file of manifests.
type File struct {
	Name string
	Data []byte
}

// Pack returns an immutable ConfigMap that holds the files in their order. Its
// name starts with prefix and ends in the digest of its content, so that a
// change to a file is a change to the step.
func Pack(prefix string, files []File) (*corev1.ConfigMap, error) {
	packed := map[string][]byte{}
	var keyed []File
	size, unpacked := 0, 0
	for i, file := range files {
		key := fmt.Sprintf("%04d-%.200s.gz", i+1, notInKey.ReplaceAllString(filepath.Base(file.Name), "-"))
		var buffer bytes.Buffer
		writer := gzip.NewWriter(&buffer)
		_, err := writer.Write(file.Data)
		if err := errors.Join(err, writer.Close()); err != nil {
			return nil, err
		}
		packed[key] = buffer.Bytes()
		keyed = append(keyed, File{key, file.Data})
		size, unpacked = size+buffer.Len(), unpacked+len(file.Data)
	}
	if unpacked > maxUnpacked {
		return nil, errTooLarge
	}
	if size > maxPacked {
		return nil, fmt.Errorf("the manifests compress to %d KiB, and the limit of a ConfigMap is %d KiB; split the step", size>>10, maxPacked>>10)
	}
	prefix = strings.Trim(fmt.Sprintf("%.200s", notInName.ReplaceAllString(strings.ToLower(prefix), "-")), "-")
	return &corev1.ConfigMap{
		ObjectMeta: metav1.ObjectMeta{Name: prefix + "-" + digestFiles(keyed)},
		Immutable:  new(true),
		BinaryData: packed,
	}, nil
}

// Unpack returns the objects of a ConfigMap in the order of its keys, and the
// digest of its content. One without any is an error, since applying it would
// make a leftover of all that the step applied before.
func Unpack(configMap *corev1.ConfigMap) ([]*unstructured.Unstructured, string, error) {
	data := map[string][]byte{}
	maps.Copy(data, configMap.BinaryData)
	for key, text := range configMap.Data {
		data[key] = []byte(text)
	}
	var objects []*unstructured.Unstructured
	var files []File
	room := maxUnpacked
	for _, key := range slices.Sorted(maps.Keys(data)) {
		file, err := inflate(data[key], room)
		var found []*unstructured.Unstructured
		if err == nil {
			found, err = Objects(file)
		}
		if err != nil {
			return nil, "", fmt.Errorf("ConfigMap %s, key %s: %w", configMap.Name, key, err)
		}
		room -= len(file)
		files, objects = append(files, File{key, file}), append(objects, found...)
	}
	if len(objects) == 0 {
		return nil, "", fmt.Errorf("ConfigMap %s holds no objects", configMap.Name)
	}
	return objects, digestFiles(files), nil
}

func inflate(data []byte, room int) ([]byte, error) {
	if bytes.HasPrefix(data, gzipMagic) {
		reader, err := gzip.NewReader(bytes.NewReader(data))
		if err == nil {
			data, err = io.ReadAll(io.LimitReader(reader, int64(room)+1))
		}
		if err != nil {
			return nil, fmt.Errorf("the gzip data is damaged: %w", err)
		}
	}
	if len(data) > room {
		return nil, errTooLarge
	}
	return data, nil
}

// digestFiles ignores compression, whose output differs between releases of Go.
func digestFiles(files []File) string {
	var index []byte
	for _, file := range files {
		index = fmt.Appendf(index, "%s %s\n", digest(file.Data), file.Name)
	}
	return digest(index)
}
