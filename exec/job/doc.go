// Package job keeps jobs running: it takes their checkpoints, and stops, retries and restarts them.
package job
