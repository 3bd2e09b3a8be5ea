package file

import (
	"fmt"
	"path/filepath"
	"strings"
	"time"
)

// SinkPrefix starts the name of every file that a sink publishes.
const SinkPrefix = "part-"

// SinkName returns the name of a sink's file that was begun at stamp, in microseconds since 1970.
func SinkName(stamp int64, owner, extension string) string {
	at := time.UnixMicro(stamp).UTC()
	return fmt.Sprintf("%s%s%06d-%s.%s", SinkPrefix, at.Format("20060102T150405"), at.Nanosecond()/1000, owner, extension)
}

// isSinkFile reports whether a file has a name that SinkName gives.
func isSinkFile(path string) bool {
	matches, _ := filepath.Match(SinkPrefix+strings.Repeat("[0-9]", 8)+"T"+strings.Repeat("[0-9]", 12)+"-*.*", filepath.Base(path)) // the pattern is sound
	return matches
}
