package serve

import (
	"net/http"
	"sync/atomic"
	"time"

	ctrlwebhook "sigs.k8s.io/controller-runtime/pkg/webhook"
)

const (
	// quietTime without a request shows that the Service has stopped routing to a replica.
	quietTime = 5 * time.Second
	// maxDrainTime leaves ten of a pod's 30 seconds for the requests that are under way.
	maxDrainTime = 20 * time.Second
)

// drainingServer is a webhook server that can send its callers to other replicas before it stops.
type drainingServer struct {
	ctrlwebhook.Server
	draining atomic.Bool
	// called is set by each request while draining.
	called atomic.Pointer[time.Time]
}

func (s *drainingServer) Register(path string, hook http.Handler) {
	s.Server.Register(path, http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		if s.draining.Load() {
			// An open connection outlives the pod's endpoint, and the API server
			// does not retry a call that it sends just as we close that connection.
			w.Header().Set("Connection", "close")
			s.called.Store(new(time.Now()))
		}
		hook.ServeHTTP(w, req)
	}))
}

// drain returns once requests have stopped coming, or after maxDrainTime.
func (s *drainingServer) drain() {
	start := time.Now()
	s.called.Store(&start)
	s.draining.Store(true)
	for {
		left := min(quietTime-time.Since(*s.called.Load()), maxDrainTime-time.Since(start))
		if left <= 0 {
			return
		}
		time.Sleep(left)
	}
}
