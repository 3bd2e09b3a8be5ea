package ast

// CreateSink starts a job that writes a query's result out.
type CreateSink struct {
	StatementInfo
	IfNotExists bool
	Name        ObjectName
	Columns     []Ident // new names for the first columns of Query
	Query       *Query  // SELECT * FROM relation, where the statement says FROM relation
	Emit        Emit
	Options     []Option
}

// JobAction is what an AlterJob does, spelled as in SQL.
type JobAction string

// The actions on a job.
const (
	PauseJob   JobAction = "PAUSE"
	ResumeJob  JobAction = "RESUME"
	UpgradeJob JobAction = "UPGRADE FUNCTIONS"
	RebuildJob JobAction = "REBUILD"
)

// AlterTarget is embedded in every ALTER of a relation or a sink.
type AlterTarget struct {
	Kind     ObjectKind
	IfExists bool
	Name     ObjectName
}

// AlterJob controls the job of a materialized view, a sink or a maintenance.
type AlterJob struct {
	StatementInfo
	AlterTarget
	Action JobAction
}

// AlterOptions is ALTER SOURCE, SINK or MAINTENANCE ... SET (...).
type AlterOptions struct {
	StatementInfo
	AlterTarget
	Options []Option
}

// AddColumns is ALTER SOURCE or ALTER TABLE ... ADD COLUMN, once or more.
type AddColumns struct {
	StatementInfo
	AlterTarget
	Columns []AddedColumn
}

// AddedColumn is one column of AddColumns.
type AddedColumn struct {
	ColumnDef
	IfNotExists bool
	Text        string // the column's declaration as it was written
}

// RollbackFunction makes an earlier revision of a function or an aggregate current.
type RollbackFunction struct {
	StatementInfo
	Kind     ObjectKind
	Target   DropTarget
	Revision *Literal // an integer, or nil for the one before the current
}

// VacuumFunctions removes old revisions, and artifacts that nothing refers to.
type VacuumFunctions struct {
	StatementInfo
	Keep *Literal // an integer, or nil
}

// Backup copies the data directory.
type Backup struct {
	StatementInfo
	Directory Literal // a string
}
