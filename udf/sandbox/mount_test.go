package sandbox

import (
	"io/fs"
	"testing"
	"testing/fstest"

	"github.com/tetratelabs/wazero/experimental/sys"
	"github.com/tetratelabs/wazero/experimental/sysfs"
)

func TestMountDescribesLinksAndRefusesWrites(t *testing.T) {
	mount := &readOnly{sysfs.AdaptFS{FS: fstest.MapFS{"file": {}, "link": {Mode: fs.ModeSymlink, Data: []byte("nowhere")}}}}
	if info, errno := mount.Lstat("/link"); errno != 0 || info.Mode.Type() != fs.ModeSymlink {
		t.Errorf("the link is %v, %v", info.Mode, errno)
	}
	if target, errno := mount.Readlink("link"); target != "nowhere" {
		t.Errorf("the link leads to %q, %v", target, errno)
	}
	for flag, want := range map[sys.Oflag]sys.Errno{sys.O_RDONLY: 0, sys.O_WRONLY: sys.EROFS, sys.O_RDWR: sys.EROFS, sys.O_TRUNC: sys.EROFS} {
		if _, errno := mount.OpenFile("file", flag, 0); errno != want {
			t.Errorf("opening with %b: got %v, want %v", flag, errno, want)
		}
	}
}
