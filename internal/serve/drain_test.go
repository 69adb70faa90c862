package serve

import (
	"net/http"
	"net/http/httptest"
	"testing"
	"testing/synctest"
	"time"

	ctrlwebhook "sigs.k8s.io/controller-runtime/pkg/webhook"
)

func TestDrainLastsWhileRequestsCome(t *testing.T) {
	for requests, want := range map[int]time.Duration{0: quietTime, 8: 8*time.Second + quietTime, 60: maxDrainTime} {
		synctest.Test(t, func(t *testing.T) {
			s := &drainingServer{Server: ctrlwebhook.NewServer(ctrlwebhook.Options{})}
			s.Register("/", http.NotFoundHandler())
			closes := func() bool {
				response := httptest.NewRecorder()
				s.WebhookMux().ServeHTTP(response, httptest.NewRequest(http.MethodPost, "/", nil))
				return response.Header().Get("Connection") == "close"
			}
			if closes() {
				t.Error("a connection is closed before the drain")
			}
			start, took := time.Now(), make(chan time.Duration, 1)
			go func() {
				s.drain()
				took <- time.Since(start)
			}()
			for range requests {
				if time.Sleep(time.Second); !closes() {
					t.Error("a connection stays open in the drain")
				}
			}
			if got := <-took; got != want {
				t.Errorf("with %d requests the drain took %v, want %v", requests, got, want)
			}
		})
	}
}
