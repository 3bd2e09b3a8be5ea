package collector

import (
	"fmt"
	"os"
	"strings"

	"golang.org/x/sys/unix"
)

// shrinkImage unmaps the pages of the executable, which come back from the page cache as they are used, and then in small pages.
// The libraries' initializers touch all parts of it, and a kernel that maps files in huge pages keeps some 70 MB resident for that.
func shrinkImage() {
	executable, _ := os.Executable()
	mappings, _ := os.ReadFile("/proc/self/smaps") // without either, nothing matches
	var start, end uintptr
	var isImage bool
	for line := range strings.Lines(string(mappings)) {
		var from, to uintptr
		var access string
		if _, err := fmt.Sscanf(line, "%x-%x %s", &from, &to, &access); err == nil {
			start, end = from, to
			isImage = strings.HasSuffix(line, " "+executable+"\n") && !strings.Contains(access, "w")
		} else if isImage && strings.HasPrefix(line, "Anonymous:") && strings.HasSuffix(line, " 0 kB\n") {
			// No page differs from the file, as one with relocations would.
			for _, advice := range []uintptr{unix.MADV_NOHUGEPAGE, unix.MADV_DONTNEED} {
				_, _, _ = unix.Syscall(unix.SYS_MADVISE, start, end-start, advice)
			}
		}
	}
}
