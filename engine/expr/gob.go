package expr

import (
	"bytes"
	"encoding/gob"

	"github.com/apache/arrow/go/v15/arrow"

	"github.com/headwater/headwater/sdk/column"
	"github.com/headwater/headwater/sdk/sqltext"
)

// wireExpr is an Expr with exported fields, and names for types.
type wireExpr struct {
	Op, Name, Type, To, Text, Label string
	Args                            []wireExpr
	Value                           *wireVector
	Flags                           flags
	Offset                          int
	Implicit                        bool
}

type wireVector struct {
	Len         int
	Valid, Data []byte
	Offsets     []int32
	Children    []*wireVector
	Narrow      bool
}

func nameOrEmpty(t arrow.DataType) string {
	if t == nil {
		return ""
	}
	return sqltext.TypeName(t)
}

func (e *Expr) toWire() wireExpr {
	w := wireExpr{
		Op: e.op, Name: e.name, Type: nameOrEmpty(e.typ), To: nameOrEmpty(e.to), Text: e.text, Label: e.label,
		Args: mapped(e.args, (*Expr).toWire), Flags: e.flags, Offset: e.offset, Implicit: e.implicit,
	}
	if e.value != nil {
		w.Value = vectorToWire(e.value)
	}
	return w
}

func vectorToWire(v *column.Vector) *wireVector {
	if v.Dict != nil {
		v = v.Plain(column.New(v.Type))
	}
	return &wireVector{v.Len, v.Valid, v.Data, v.Offsets, mapped(v.Children, vectorToWire), v.Narrow}
}

func (w *wireVector) fill(v *column.Vector) *column.Vector {
	v.Len, v.Valid, v.Offsets, v.Narrow = w.Len, w.Valid, w.Offsets, w.Narrow
	v.Data = column.Resize(v.Data, len(w.Data)) // which aligns it
	copy(v.Data, w.Data)
	for i, child := range w.Children {
		child.fill(v.Children[i])
	}
	return v
}

func typeNamed(name string) arrow.DataType {
	if name == "" {
		return nil
	}
	t, err := sqltext.ParseType(name)
	if err != nil {
		fail(0, "%v", err)
	}
	return t
}

func (w wireExpr) toExpr() *Expr {
	e := Expr{
		op: w.Op, name: w.Name, typ: typeNamed(w.Type), to: typeNamed(w.To), text: w.Text, label: w.Label,
		args: mapped(w.Args, wireExpr.toExpr), flags: w.Flags, offset: w.Offset, implicit: w.Implicit,
	}
	if w.Value != nil {
		e.value = w.Value.fill(column.New(e.typ))
	}
	return build(e)
}

func encode(value any) ([]byte, error) {
	var buffer bytes.Buffer
	err := gob.NewEncoder(&buffer).Encode(value)
	return buffer.Bytes(), err
}

// GobEncode implements [gob.GobEncoder].
func (e *Expr) GobEncode() ([]byte, error) { return encode(e.toWire()) }

// GobDecode implements [gob.GobDecoder].
func (e *Expr) GobDecode(data []byte) (err error) {
	defer catch(&err)
	var w wireExpr
	if err = gob.NewDecoder(bytes.NewReader(data)).Decode(&w); err == nil {
		*e = *w.toExpr()
	}
	return err
}

type wireAggregate struct {
	Function, Type, Name string
	Distinct             bool
	Arg                  *Expr
}

// GobEncode implements [gob.GobEncoder].
func (a Aggregate) GobEncode() ([]byte, error) {
	return encode(wireAggregate{a.Function, nameOrEmpty(a.Type), a.Name, a.Distinct, a.Arg})
}

// GobDecode implements [gob.GobDecoder].
func (a *Aggregate) GobDecode(data []byte) (err error) {
	defer catch(&err)
	var w wireAggregate
	if err = gob.NewDecoder(bytes.NewReader(data)).Decode(&w); err == nil {
		*a = Aggregate{w.Function, w.Distinct, w.Arg, typeNamed(w.Type), w.Name}
	}
	return err
}
