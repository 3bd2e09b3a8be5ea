package parser

import "github.com/millrace-sql/millrace/sql/ast"

func (p *parser) createMaintenance(node *ast.CreateMaintenance) ast.Statement {
	p.Expect("on")
	if node.On = p.ObjectName(); p.Accept("(") {
		p.List(func() { node.Tasks = append(node.Tasks, p.maintenanceTask()) })
		p.Expect(")")
	}
	node.Options = p.optionalOptions()
	return node
}

// maintenanceTask reads a task and its triggers, which come in either order.
func (p *parser) maintenanceTask() ast.MaintenanceTask {
	task := ast.MaintenanceTask{Name: p.Name()}
	for range 2 {
		if task.When == nil && p.Accept("when") {
			task.When = p.Expr()
		}
		if task.Every == nil && p.Accept("every") {
			task.Every = p.Expr()
		}
	}
	return task
}

func (p *parser) vacuumIceberg() ast.Statement {
	node := &ast.VacuumIceberg{On: p.ObjectName()}
	if p.Is("(") {
		node.Tasks = p.Names()
	}
	node.Options = p.optionalOptions()
	return node
}
