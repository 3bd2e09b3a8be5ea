package catalog

import (
	"fmt"
	"slices"
	"strings"

	"github.com/millrace-sql/millrace/sql/expr"
	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/sql/types"
)

// Object is a *Relation or a *Function.
type Object interface {
	// String gives the kind and the name, for messages.
	fmt.Stringer
	uses() Uses
	isIn(Uses) bool
	remove(*Tx)
}

func (r *Relation) String() string   { return string(r.Kind) + " " + r.Name }
func (r *Relation) uses() Uses       { return r.Uses }
func (r *Relation) isIn(u Uses) bool { return slices.Contains(u.Relations, r.Name) }

func (r *Relation) remove(tx *Tx) { tx.apply(Edit{RemoveRelation: r.Name}) }

func (f *Function) String() string   { return f.Noun() + " " + f.Signature().String() }
func (f *Function) uses() Uses       { return f.Uses }
func (f *Function) isIn(u Uses) bool { return u.HasFunction(f.Signature()) }

func (f *Function) remove(tx *Tx) { tx.apply(Edit{RemoveFunction: new(f.Signature())}) }

// HasFunction reports whether u lists the function.
func (u *Uses) HasFunction(signature expr.Signature) bool {
	return slices.ContainsFunc(u.Functions, signature.Equal)
}

// AddFunction lists a function, once.
func (u *Uses) AddFunction(signature expr.Signature) {
	if !u.HasFunction(signature) {
		u.Functions = append(u.Functions, signature)
	}
}

// AddRelation lists a relation, once.
func (u *Uses) AddRelation(name string) {
	if !slices.Contains(u.Relations, name) {
		u.Relations = append(u.Relations, name)
	}
}

// Dependent is an object that cannot exist without another.
type Dependent struct{ Object, On Object }

// Dependents returns the other objects that refer to the targets, directly or not.
func (s *Snapshot) Dependents(targets ...Object) []Dependent {
	var others []Object
	for _, r := range s.Relations() {
		others = append(others, r)
	}
	for _, f := range s.Functions() {
		others = append(others, f)
	}
	others = slices.DeleteFunc(others, func(o Object) bool { return slices.Contains(targets, o) })

	var found []Dependent
	for queue := slices.Clone(targets); len(queue) > 0; queue = queue[1:] {
		others = slices.DeleteFunc(others, func(o Object) bool {
			depends := queue[0].isIn(o.uses())
			if depends {
				found = append(found, Dependent{Object: o, On: queue[0]})
				queue = append(queue, o)
			}
			return depends
		})
	}
	return found
}

// ModuleCaller returns an object that calls f outside of any plan, and so needs it to be a module; or nil.
func (s *Snapshot) ModuleCaller(f *Function) Object {
	for _, d := range s.Dependents(f) {
		caller, isFunction := d.Object.(*Function)
		r, isRelation := d.Object.(*Relation)
		if d.On == f && (isFunction && !caller.Planned || isRelation && (r.Kind == KindSource || r.Kind == KindTable)) {
			return d.Object
		}
	}
	return nil
}

// Drop removes the targets and their dependents. Dependents block the drop
// unless it cascades, and a cascade stops at a source, a table or a sink: it never removes one.
func (tx *Tx) Drop(targets []Object, dependents []Dependent, cascade bool) error {
	var blockers, reasons []string
	hint := "Use DROP ... CASCADE to drop dependent views and functions too."
	for _, d := range dependents {
		r, isRelation := d.Object.(*Relation)
		stays := isRelation && r.Kind != KindView && r.Kind != KindMaterializedView && r.Kind != KindMaintenance
		switch {
		case isRelation && r.Kind == KindMaintenance && len(blockers) == 0:
			hint = "Use DROP ... CASCADE to drop its maintenance too."
		case stays && r.Job != nil:
			hint = "CASCADE does not remove a sink, whose position would be lost. Drop that first."
		case stays:
			hint = "CASCADE does not remove a source or a table whose columns call a function. Drop that first."
		}
		if stays || !cascade {
			blockers = append(blockers, d.Object.String())
			reasons = append(reasons, fmt.Sprintf("%s depends on %s", d.Object, d.On))
		}
	}
	if len(blockers) > 0 {
		return sqlerr.New(sqlerr.DependentObjectsStillExist, "cannot drop %s because other objects depend on it: %s",
			targets[0], strings.Join(blockers, ", ")).WithDetail("%s", strings.Join(reasons, "\n")).WithHint("%s", hint)
	}
	for _, target := range targets {
		target.remove(tx)
	}
	for _, d := range dependents {
		d.Object.remove(tx)
	}
	return nil
}

// CheckUses fails if a relation that a definition was bound against, in an
// earlier snapshot, has since been dropped or reshaped. Functions need no such
// check: the statement holds pins on them.
func (tx *Tx) CheckUses(uses Uses, boundIn *Snapshot) error {
	for _, name := range uses.Relations {
		now, then := tx.Relation(name), boundIn.Relation(name)
		if now == nil || now.Rows != then.Rows || !HasColumns(now.Columns, then.Columns) {
			return sqlerr.New(sqlerr.UndefinedTable, "relation %q was dropped while the statement ran", name)
		}
		if now.Kind == KindSource && now != then {
			return Changed(now)
		}
	}
	return nil
}

// HasColumns reports whether columns starts with all of wanted.
func HasColumns(columns, wanted []types.Field) bool {
	return len(columns) >= len(wanted) && slices.Equal(columns[:len(wanted)], wanted)
}
