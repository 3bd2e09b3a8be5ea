// Package maintenance decides when the upkeep tasks of an Iceberg table run, and keeps their history.
//
// A maintenance is a job whose dataflow reads a monitor, and whose output is a Scheduler. That adds each row
// to the counters of every task, and evaluates the task's condition on those sums. One goroutine beside the flow runs
// the tasks that are due, so that a long one holds up neither polls nor checkpoints. The counters commit with the
// monitor's position, and those that a task has started on count until it has succeeded: a crash repeats a run, and loses none.
//
// VACUUM ICEBERG calls the same Runner, without a Scheduler.
//
// A key of the history is kv.SpaceUpkeep and the run's number, in 8 big-endian bytes. Its value is JSON.
package maintenance
