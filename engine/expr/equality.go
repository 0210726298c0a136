package expr

// AsEquality returns the sides of e, if it is "left = right".
func (e *Expr) AsEquality() (left, right *Expr, ok bool) {
	if e.op != "=" {
		return nil, nil, false
	}
	return e.args[0], e.args[1], true
}
