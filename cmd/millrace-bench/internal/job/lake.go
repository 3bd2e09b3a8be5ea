package job

// LakeWork is what a job does to an Iceberg table.
type LakeWork string

// Commits makes the table a file at a time, and Partitions in one commit. The others start from the table of Commits.
const (
	Commits    LakeWork = "commits"
	Partitions LakeWork = "partitions"
	Compact    LakeWork = "compact"
	Scan       LakeWork = "scan"
)

// LakeFiles is how many files each job's table has.
const LakeFiles = 1000

// Lakes returns the jobs on an Iceberg table of small files.
func Lakes() []Job {
	return []Job{
		{Name: "iceberg_commits", Lake: Commits, Divisor: 10, Description: "1,000 commits of one small file each"},
		{Name: "iceberg_partitions", Lake: Partitions, Divisor: 10, Description: "One commit of a small file to each of 1,000 partitions"},
		{Name: "iceberg_compact", Lake: Compact, Divisor: 10, Description: "Compacting the files of 1,000 commits. PyIceberg has no compaction, so it overwrites the table with its scan"},
		{Name: "iceberg_compact_large", Lake: Compact, Divisor: 1, Description: "The same with ten times the rows, to show whether memory grows with them"},
		{Name: "iceberg_scan", Lake: Scan, Divisor: 1, Description: "An aggregate of every column over the files of 1,000 commits"},
	}
}
