//go:build !linux

package disk

// StartSync leaves all the work to the file's Sync, on a system that cannot begin it early.
func StartSync(File) {}
