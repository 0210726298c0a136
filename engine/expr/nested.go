package expr

import (
	"github.com/apache/arrow/go/v15/arrow"

	"github.com/headwater/headwater/engine/expr/internal/kernel"
	"github.com/headwater/headwater/sdk/column"
)

func defineNested() {
	functions[opField] = &function{fewest: 1, most: 1, check: checkField, cheap: true, kernel: func(e *Expr) kernel.Func {
		index, _ := structOf(e.args[0].typ).FieldIdx(e.name)
		if e.args[0].typ.ID() == arrow.LIST {
			return kernel.Fields(index)
		}
		return kernel.Field(index)
	}}
	defineElement(opIndex, 0)
	defineElement("element_at", 1)
	functions["size"] = &function{fewest: 1, most: 1, kernel: stateless(kernel.Size), check: func(c *call) *Expr {
		if t := c.args[0].typ; column.LayoutOf(t) != column.List && t.ID() != arrow.NULL {
			c.mismatch(0, "an array or a map")
		}
		return c.returns(integer)
	}}
	functions["array_contains"] = &function{fewest: 2, most: 2, kernel: stateless(kernel.ListContains), check: func(c *call) *Expr {
		list, ok := c.args[0].typ.(*arrow.ListType)
		if !ok {
			c.mismatch(0, "an array")
		}
		t := c.common([]*Expr{null(list.Elem()), c.args[1]})
		c.args = []*Expr{cast(c.args[0], arrow.ListOf(t)), cast(c.args[1], t)}
		return c.returns(boolean)
	}}
	for index, name := range []string{"map_keys", "map_values"} {
		functions[name] = &function{fewest: 1, most: 1, kernel: func(*Expr) kernel.Func { return kernel.Fields(index) }, check: func(c *call) *Expr {
			t, ok := c.args[0].typ.(*arrow.MapType)
			if !ok {
				c.mismatch(0, "a map")
			}
			return c.returns(arrow.ListOf(t.Elem().(*arrow.StructType).Field(index).Type))
		}}
	}
	functions["array"] = &function{most: many, kernel: fresh(kernel.MakeList), seesNulls: true, check: func(c *call) *Expr {
		return c.returns(arrow.ListOf(c.unify(0, 1)))
	}}
	functions["map"] = &function{most: many, kernel: fresh(kernel.MakeMap), seesNulls: true, canFail: always, check: func(c *call) *Expr {
		if len(c.args)%2 != 0 {
			c.fail("takes keys and values in pairs")
		}
		return c.returns(arrow.MapOf(c.unify(0, 2), c.unify(1, 2)))
	}}
	functions["named_struct"] = &function{
		most: many, check: checkNamedStruct, seesNulls: true,
		kernel: func(e *Expr) kernel.Func { return kernel.MakeStruct(len(e.args) / 2) },
	}
}

// structOf returns a struct, or that of a list of structs, or nil.
func structOf(t arrow.DataType) *arrow.StructType {
	if list, ok := t.(*arrow.ListType); ok {
		t = list.Elem()
	}
	s, _ := t.(*arrow.StructType)
	return s
}

func checkField(c *call) *Expr {
	of := c.args[0]
	if of.typ.ID() == arrow.MAP {
		element := *c.as(opIndex, of, written(stringLiteral(c.name), c.offset))
		element.label = c.name
		return &element
	}
	s := structOf(of.typ)
	if s == nil {
		fail(c.offset, "%s has no fields, so no %s", describe(of), quoteName(c.name))
	}
	f := s.Field(resolve(c.offset, "field", c.name, s.Fields()))
	if c.name = f.Name; of.typ.ID() == arrow.LIST {
		return c.returns(arrow.ListOf(f.Type))
	}
	return c.returns(f.Type)
}

// defineElement adds a way to index a list, counting from first, or a map.
func defineElement(name string, first int32) {
	functions[name] = &function{
		fewest: 2, most: 2,
		check: func(c *call) *Expr {
			if field, ok := c.args[1].asString(); ok && name == opIndex && c.args[0].typ.ID() == arrow.STRUCT {
				c.op, c.name, c.args = opField, field, c.args[:1]
				return checkField(c)
			}
			switch t := c.args[0].typ.(type) {
			case *arrow.MapType:
				key := c.common([]*Expr{null(t.KeyType()), c.args[1]})
				c.args = []*Expr{cast(c.args[0], arrow.MapOf(key, t.ItemType())), cast(c.args[1], key)}
				return c.returns(t.ItemType())
			case *arrow.ListType:
				if id := c.args[1].typ.ID(); !arrow.IsInteger(id) && id != arrow.NULL {
					c.mismatch(1, "a whole number")
				}
				c.need(1, integer)
				return c.returns(t.Elem())
			}
			c.mismatch(0, "an array or a map")
			return nil
		},
		kernel: func(e *Expr) kernel.Func {
			if e.args[0].typ.ID() == arrow.MAP {
				return kernel.Lookup()
			}
			return kernel.Element(first)
		},
		canFail: func(e *Expr) bool { return e.args[0].typ.ID() == arrow.LIST },
	}
}

func checkNamedStruct(c *call) *Expr {
	var fields []arrow.Field
	seen := map[string]bool{}
	for i := 0; i < len(c.args); i += 2 {
		name, ok := c.args[i].asString()
		if !ok || name == "" || seen[name] || i+1 == len(c.args) {
			c.mismatch(i, "a new name in quotes before each value")
		}
		fields, seen[name] = append(fields, column.Field(name, c.args[i+1].typ)), true
	}
	return c.returns(arrow.StructOf(fields...))
}
