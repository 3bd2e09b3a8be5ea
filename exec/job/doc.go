// Package job keeps jobs running: it takes their checkpoints, and stops, retries and restarts them.
//
// A job is a series of runs, each from the last checkpoint. A checkpoint is a barrier that gathers the
// sources' positions and the operators' changes, and cuts the output. Beside the flow, it then commits in
// one atomic, synced write, after the views that the job reads have committed what it has seen of them.
// When a run fails, its view goes back to the checkpoint, and so do the jobs that read that view.
//
// A key starts with kv.SpaceJobs and the job's ID, in 8 big-endian bytes. Then:
//
//	'c'  → the last checkpoint, as JSON
//	's'  → whether the job is paused or has failed, as JSON
//
// The ID 0 has an empty value, there and in kv.SpaceViews, by which a visit of the first release is noticed.
package job
