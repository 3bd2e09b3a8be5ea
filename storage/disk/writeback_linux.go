package disk

import (
	"os"

	"golang.org/x/sys/unix"
)

// StartSync has the system begin to store what has been written to a file, so that its Sync has less to wait for.
func StartSync(file File) {
	if opened, ok := file.(*os.File); ok {
		_ = unix.SyncFileRange(int(opened.Fd()), 0, 0, unix.SYNC_FILE_RANGE_WRITE) // Sync reports any failure
	}
}
