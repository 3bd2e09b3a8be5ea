package exec

import (
	"github.com/millrace-sql/millrace/planner/bind"
	"github.com/millrace-sql/millrace/sql/ast"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/storage/catalog"
	"github.com/millrace-sql/millrace/udf"
)

// blockRequest defines a block as a function that has no name, so that nothing can call it.
func (s *statement) blockRequest(block *ast.Do) *udf.Request {
	spec := catalog.FunctionSpec{Language: "plpgsql", Body: block.Body.Text, Result: types.Text, Void: true}
	request := &udf.Request{Function: catalog.Function{FunctionSpec: spec}, Options: bind.Options(nil), BodyPos: block.Body.Pos}
	request.Binder = bodyBinder{s.newBinder(), &request.Function.FunctionSpec}
	return request
}

func (s *statement) do(block *ast.Do) error {
	rejections := newRejections(s)
	defer rejections.report()
	return s.pins.RunBlock(s.builtins(s.ctx), s.blockRequest(block), onCall(rejections.add))
}
