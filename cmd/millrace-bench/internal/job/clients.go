package job

// The names of the jobs in Clients.
const (
	PointQueries  = "point_queries"
	SingleInserts = "single_inserts"
	BulkLoad      = "bulk_load"
	LargeResult   = "large_result"
)

// Clients returns the jobs that an application gives a database. millrace-bench-client does them.
func Clients() []Job {
	return []Job{
		{Name: PointQueries, Divisor: 1000, Description: "A prepared SELECT of one row by its key, from a table of ten rows for each query"},
		{Name: SingleInserts, Divisor: 10_000, Description: "A prepared INSERT of one row, each its own durable transaction"},
		{Name: BulkLoad, Divisor: 20, Description: "One load into an empty table: a binary COPY to a server, and Arrow records to the driver"},
		{Name: LargeResult, Divisor: 10, Description: "A SELECT of a whole table, with each value scanned into a Go variable"},
	}
}
