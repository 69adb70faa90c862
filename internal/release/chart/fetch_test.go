package chart

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"

	chartv2 "helm.sh/helm/v4/pkg/chart/v2"
	chartutil "helm.sh/helm/v4/pkg/chart/v2/util"

	"github.com/crlift/crlift/internal/api/v1alpha1"
)

func TestFetchFromAnHTTPRepository(t *testing.T) {
	path, err := chartutil.Save(&chartv2.Chart{Metadata: &chartv2.Metadata{APIVersion: "v2", Name: "app", Version: "1.0.0"}}, t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	archive, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	mirror := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if login := r.Header.Get("Authorization"); login != "" {
			t.Errorf("another host got the login %q", login)
		}
		_, _ = w.Write(archive)
	}))
	defer mirror.Close()
	repository := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if username, password, _ := r.BasicAuth(); username != "reader" || password != "s3cret" {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		switch r.URL.Path {
		case "/stable/index.yaml":
			fmt.Fprintf(w, `entries:
  app: [{version: 1.0.0+other, urls: [missing.tgz]}, {version: 1.0.0, urls: [app.tgz]}, {version: 2.0.0, urls: [app.tgz]}]
  mirrored: [{version: 1.0.0, urls: ["%s"]}]
  moved: [{version: 1.0.0, urls: [moved.tgz]}]
  tampered: [{version: 1.0.0, urls: [app.tgz], digest: "00"}]
  huge: [{version: 1.0.0, urls: [huge.tgz]}]`, mirror.URL)
		case "/stable/app.tgz":
			_, _ = w.Write(archive)
		case "/stable/moved.tgz":
			http.Redirect(w, r, mirror.URL, http.StatusFound)
		case "/stable/huge.tgz":
			w.Header().Set("Content-Length", fmt.Sprint(maxDownload+1))
		default:
			fmt.Fprint(w, "<html>private</html>")
		}
	}))
	defer repository.Close()

	login := map[string][]byte{"username": []byte("reader"), "password": []byte("s3cret")}
	docker := func(host string) map[string][]byte {
		return map[string][]byte{".dockerconfigjson": fmt.Appendf(nil, `{"auths": {%q: {"auth": %q}}}`, host, base64.StdEncoding.EncodeToString([]byte("reader:s3cret")))}
	}
	for _, test := range []struct {
		chart  string
		secret map[string][]byte
		want   string
	}{
		{"stable app 1.0.0", login, ""},
		{"stable/ app v1.0.0", docker(repository.URL + "/v1/"), ""},
		{"stable mirrored 1.0.0", login, ""},
		{"stable moved 1.0.0", login, ""},
		{"stable app 1.0.0", nil, "401 Unauthorized"},
		{"stable app 1.0.0", docker("registry.example"), "has no login for 127.0.0.1"},
		{"stable app 1.0.0", map[string][]byte{"token": nil}, "it needs username and password"},
		{"stable app 1.0.0", map[string][]byte{"ca.crt": nil}, "ca.crt holds no PEM certificate"},
		{"stable app 1.0", login, "the index does not list it"},
		{"stable app 2.0.0", login, "the archive holds version 1.0.0"},
		{"stable tampered 1.0.0", login, "does not have the digest"},
		{"stable huge 1.0.0", login, "exceeds the limit of 64 MiB"},
		{"other app 1.0.0", login, "index.yaml is not the index of a chart repository"},
	} {
		words := strings.Fields(test.chart)
		_, err := Fetch(t.Context(), &v1alpha1.Chart{Repository: repository.URL + "/" + words[0], Name: words[1], Version: words[2]}, test.secret)
		if (err == nil) != (test.want == "") || err != nil && !strings.Contains(err.Error(), test.want) {
			t.Errorf("%s: got %v, want %q", test.chart, err, test.want)
		}
	}
}
