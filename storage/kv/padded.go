package kv

import "github.com/cockroachdb/pebble/vfs"

const (
	// smallSyncBytes is the most that a commit writes for which the sync, and not the write, is the cost.
	smallSyncBytes = 4 << 10
	// smallSyncsBeforePadding keeps a store that commits only now and then from paying for it.
	smallSyncsBeforePadding = 64
	paddingBytes            = 256 << 10
)

// paddedLog writes zeros ahead of a run of small commits. Their syncs then overwrite blocks that the file has,
// and need not wait for the file system's journal. Pebble reuses its logs, so it never takes a log's size for its end.
type paddedLog struct {
	vfs.File
	// size is that of the file, synced and written are offsets in it.
	size, synced, written int64
	smallSyncs            int
}

// padded returns file, which is about to be written from its start, as a paddedLog if it is a log.
func padded(name string, file vfs.File) vfs.File {
	if !isLog(name) {
		return file
	}
	info, err := file.Stat()
	if err != nil {
		return file
	}
	return &paddedLog{File: file, size: info.Size()}
}

func (f *paddedLog) Write(p []byte) (int, error) {
	n, err := f.File.Write(p)
	f.written += int64(n)
	f.size = max(f.size, f.written)
	return n, err
}

func (f *paddedLog) SyncData() error {
	if f.smallSyncs++; f.written-f.synced > smallSyncBytes {
		f.smallSyncs = 0
	}
	if f.synced = f.written; f.smallSyncs >= smallSyncsBeforePadding && f.size == f.written {
		n, _ := f.WriteAt(make([]byte, paddingBytes), f.size) // the log is whole without them
		f.size, f.smallSyncs = f.size+int64(n), 0
	}
	return f.File.SyncData()
}
