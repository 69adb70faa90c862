package probe

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/go-logr/logr/funcr"
	"sigs.k8s.io/controller-runtime/pkg/log"
)

func TestOnlyAFailureIsLogged(t *testing.T) {
	var lines []string
	ctx := log.IntoContext(t.Context(), funcr.New(func(_, line string) { lines = append(lines, line) }, funcr.Options{}))
	for _, want := range []error{nil, errors.New("no certificate")} {
		check := Logged(func(*http.Request) error { return want })
		if got := check(httptest.NewRequestWithContext(ctx, http.MethodGet, "/readyz", nil)); !errors.Is(got, want) {
			t.Errorf("got %v, want %v", got, want)
		}
	}
	if len(lines) != 1 || !strings.Contains(lines[0], "no certificate") {
		t.Errorf("logged %q", lines)
	}
}
