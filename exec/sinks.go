package exec

import (
	"fmt"

	"github.com/millrace-sql/millrace/planner/bind"
	"github.com/millrace-sql/millrace/planner/physical"
	"github.com/millrace-sql/millrace/planner/plan"
	"github.com/millrace-sql/millrace/sql/ast"
	"github.com/millrace-sql/millrace/storage/catalog"
	"github.com/millrace-sql/millrace/storage/connector"
)

// destinationOf returns where the sink of a record, which create defines, writes.
func destinationOf(binder *bind.Binder, create *ast.CreateSink, record *catalog.Relation) (connector.Sink, error) {
	options := bind.OptionsAt(create.Options, record.Path)
	options.Duration(stateTTLSetting, 0)
	options.Duration("checkpoint_interval", 0)
	return binder.Destination(create, record, options)
}

// lowerSink returns the destination and the physical plan of a sink whose query has been bound.
func lowerSink(binder *bind.Binder, create *ast.CreateSink, record *catalog.Relation, query *bind.Query) (connector.Sink, *physical.View, error) {
	destination, err := destinationOf(binder, create, record)
	if err != nil {
		return nil, nil, err
	}
	_, updatable := destination.(connector.Updatable)
	view, err := physical.Sink(query.Root, query.Columns, &binder.IDs, create, updatable, folderOf(binder, true))
	return destination, view, err
}

func (s *statement) explainSink(create *ast.CreateSink) ([]string, error) {
	binder := s.newBinder()
	record, query, err := binder.Sink(create)
	if err != nil {
		return nil, err
	}
	destination, view, err := lowerSink(binder, create, record, query)
	if err != nil {
		return nil, err
	}
	return plan.ExplainUnder(fmt.Sprintf("Sink %s: %s", record.Name, destination.Describe()), view.Root), nil
}
