package secret

import (
	"context"
	"log/slog"
)

// Logger returns a logger that writes to log without the values that m hides.
func (m *Masker) Logger(log *slog.Logger) *slog.Logger {
	return slog.New(maskingHandler{log.Handler(), m})
}

type maskingHandler struct {
	slog.Handler
	masker *Masker
}

func (h maskingHandler) Handle(ctx context.Context, record slog.Record) error {
	masked := slog.NewRecord(record.Time, record.Level, h.masker.Mask(record.Message), record.PC)
	for attr := range record.Attrs {
		masked.AddAttrs(h.mask(attr))
	}
	return h.Handler.Handle(ctx, masked)
}

func (h maskingHandler) mask(attr slog.Attr) slog.Attr {
	text := attr.Value.Resolve().String()
	if masked := h.masker.Mask(text); masked != text {
		return slog.String(attr.Key, masked)
	}
	return attr
}

func (h maskingHandler) WithAttrs(attrs []slog.Attr) slog.Handler {
	masked := make([]slog.Attr, len(attrs))
	for i, attr := range attrs {
		masked[i] = h.mask(attr)
	}
	return maskingHandler{h.Handler.WithAttrs(masked), h.masker}
}

func (h maskingHandler) WithGroup(name string) slog.Handler {
	return maskingHandler{h.Handler.WithGroup(name), h.masker}
}
