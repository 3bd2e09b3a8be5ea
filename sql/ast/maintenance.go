package ast

// CreateMaintenance starts a job that keeps the Iceberg table of a source or a sink in shape.
type CreateMaintenance struct {
	StatementInfo
	IfNotExists bool
	Name, On    ObjectName
	Tasks       []MaintenanceTask // empty for all
	Options     []Option
}

// MaintenanceTask is task [WHEN condition] [EVERY interval].
type MaintenanceTask struct {
	Name        Ident
	When, Every Expr
}

// VacuumIceberg runs tasks once on the Iceberg table of a source or a sink.
type VacuumIceberg struct {
	StatementInfo
	On      ObjectName
	Tasks   []Ident // empty for all
	Options []Option
}
