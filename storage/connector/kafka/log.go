package kafka

import (
	"context"
	"log/slog"

	"github.com/twmb/franz-go/pkg/kgo"
)

// clientLog passes on what the library says, as debug lines: whatever needs attention also comes back as an error.
type clientLog struct{ log *slog.Logger }

// Level leaves out the library's own debug lines, of which there are several for each request.
func (c clientLog) Level() kgo.LogLevel {
	if c.log != nil && c.log.Enabled(context.Background(), slog.LevelDebug) {
		return kgo.LogLevelInfo
	}
	return kgo.LogLevelNone
}

func (c clientLog) Log(_ kgo.LogLevel, message string, args ...any) {
	c.log.With("component", "kafka").Debug(message, args...)
}
