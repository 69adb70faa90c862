package serve

import (
	"context"
	"errors"
	"io"
	"log/slog"

	"github.com/go-logr/logr"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

// Logger writes JSON lines.
func Logger(w io.Writer) logr.Logger {
	return logr.FromSlogHandler(calm{slog.NewJSONHandler(w, nil)})
}

// calm keeps a healthy start and stop from logging errors. It drops those of work that we
// cancelled, and demotes client-go's report that another replica was first to take the lease.
type calm struct{ slog.Handler }

func (h calm) Handle(ctx context.Context, record slog.Record) error {
	if record.Level >= slog.LevelError {
		for attr := range record.Attrs {
			switch err, _ := attr.Value.Any().(error); {
			case errors.Is(err, context.Canceled):
				return nil
			case lostLeaseRace(err):
				record.Level = slog.LevelInfo
			}
		}
	}
	return h.Handler.Handle(ctx, record)
}

func lostLeaseRace(err error) bool {
	status, ok := errors.AsType[*apierrors.StatusError](err)
	return ok && lostRace(err) && status.ErrStatus.Details != nil && status.ErrStatus.Details.Kind == "leases"
}

func (h calm) WithAttrs(attrs []slog.Attr) slog.Handler {
	return calm{h.Handler.WithAttrs(attrs)}
}

func (h calm) WithGroup(name string) slog.Handler {
	return calm{h.Handler.WithGroup(name)}
}
