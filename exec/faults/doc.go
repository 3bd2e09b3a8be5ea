// Package faults has only tests: of what an engine keeps when its disk fails, fills up or loses
// power, of backups, and of directories that earlier builds wrote. They are apart from those of
// package exec because a halted engine, like a dead process, never ends its goroutines.
package faults
