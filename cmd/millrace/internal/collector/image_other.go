//go:build !linux

package collector

func shrinkImage() {}
