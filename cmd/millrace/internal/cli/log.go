package cli

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"os"
	"strings"

	"github.com/spf13/pflag"

	"github.com/millrace-sql/millrace/exec/logging"
)

// openLog makes the log that the flags ask for.
func (in *invocation) openLog(flags *pflag.FlagSet, to io.Writer) error {
	options := &slog.HandlerOptions{Level: in.logLevel}
	switch in.logFormat {
	case "text":
		in.engine.Logger = slog.New(slog.NewTextHandler(to, options))
	case "json":
		options.ReplaceAttr = durationsInSeconds
		in.engine.Logger = slog.New(slog.NewJSONHandler(to, options))
		in.engine.Halt = in.halt
		if in.headless {
			in.settings.Log = in.engine.Logger
		}
	default:
		return fmt.Errorf("--log-format must be text or json, not %q", in.logFormat)
	}
	in.engine.IsService = in.headless && (!in.settings.Quiet || flags.Changed("log-level") || flags.Changed("log-format"))
	return nil
}

func durationsInSeconds(_ []string, attr slog.Attr) slog.Attr {
	if attr.Value.Kind() == slog.KindDuration {
		return slog.Float64(attr.Key, attr.Value.Duration().Seconds())
	}
	return attr
}

// adoptLibraries has what libraries write to the standard loggers go to log, which then is the invocation's.
func (in *invocation) adoptLibraries(log *slog.Logger) {
	in.engine.Logger = log
	slog.SetLogLoggerLevel(slog.LevelWarn)
	slog.SetDefault(log.With("component", "library"))
}

// tell logs an event in the life of the process.
func (in *invocation) tell(event string, args ...any) {
	in.engine.Logger.Log(context.Background(), in.engine.EventLevel(), event, args...)
}

// tellShutdown says why a service stops, which ctx knows if it is not that the work is done.
func (in *invocation) tellShutdown(ctx context.Context, status int) {
	reason := "the scripts and the jobs have ended"
	if cause := context.Cause(ctx); cause != nil {
		reason = strings.TrimPrefix(cause.Error(), "ERROR:  ")
	} else if status != ExitSuccess {
		reason = "an error"
	}
	in.tell("shutting down", "reason", reason)
}

// halt is exec.Config.Halt.
func (in *invocation) halt(cause error) {
	logging.WithError(in.engine.Logger, cause).Error("the store failed, and the process stops",
		"hint", "Every write that has returned is safe. Mend the disk, and open the data directory again.")
	os.Exit(ExitFailure)
}
