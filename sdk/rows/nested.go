package rows

import (
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unsafe"

	"github.com/apache/arrow/go/v15/arrow"

	"github.com/headwater/headwater/sdk/column"
)

type member struct {
	*coder
	name   string
	offset uintptr
}

func (m member) of(s span) span { return span{unsafe.Add(s.first, m.offset), s.stride, s.n} }

func structCoder(t reflect.Type, within []reflect.Type) (*coder, error) {
	c := &coder{isStruct: true}
	members, err := c.members(t, 0, within)
	if err != nil {
		return nil, err
	}
	var fields []arrow.Field
	for _, m := range members {
		if slices.ContainsFunc(fields, func(f arrow.Field) bool { return f.Name == m.name }) {
			return nil, fmt.Errorf("two fields are named %s", m.name)
		}
		fields, c.holds, c.skips = append(fields, column.Field(m.name, m.arrow)), c.holds || m.holds, c.skips || m.skips
	}
	c.arrow = arrow.StructOf(fields...)
	c.encode = func(v *column.Vector, from span) {
		for i := 0; i < len(members) && from.n > 0; i++ {
			members[i].encode(v.Children[i], members[i].of(from))
		}
		v.AddRows(from.n)
	}
	c.decode = func(to span, v *column.Vector) error {
		for i, m := range members {
			if err := m.decodeChecked(m.of(to), v.Children[i]); err != nil {
				return fmt.Errorf("%s: %w", m.name, err)
			}
		}
		return nil
	}
	return c, nil
}

func (c *coder) members(t reflect.Type, offset uintptr, within []reflect.Type) (members []member, err error) {
	for f := range t.Fields() {
		name := f.Tag.Get("column")
		if name == "-" || f.Name == "_" {
			c.skips = true
			continue
		}
		m := member{name: name, offset: offset + f.Offset}
		if m.coder, err = newCoder(f.Type, f.Tag.Get("type"), within); err != nil {
			return nil, fmt.Errorf("field %s: %w", f.Name, err)
		}
		if f.Anonymous && name == "" && m.isStruct {
			embedded, _ := c.members(f.Type, m.offset, within) // newCoder has checked them
			members = append(members, embedded...)
			continue
		}
		if name == "" {
			m.name = snakeCase(f.Name)
		}
		members = append(members, m)
	}
	return members, nil
}

var wordEnds = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`([\p{Ll}\d])(\p{Lu})|(\p{Lu})(\p{Lu}\p{Ll}{2})`)
})

// snakeCase turns HTTPStatus into http_status, and UserIDs into user_ids.
func snakeCase(name string) string {
	return strings.ToLower(wordEnds().ReplaceAllString(name, "${1}${3}_${2}${4}"))
}

// decodeAll returns the rows of v in new memory.
func (c *coder) decodeAll(v *column.Vector) (reflect.Value, span, error) {
	values := reflect.MakeSlice(reflect.SliceOf(c.goType), v.Len+1, v.Len+1) // so that a pointer to its end is within it
	all := span{values.UnsafePointer(), c.goType.Size(), v.Len}
	return values, all, c.decodeChecked(all, v)
}

func pointerCoder(t reflect.Type, tag string, within []reflect.Type) (*coder, error) {
	target, err := newCoder(t.Elem(), tag, within)
	if err != nil {
		return nil, err
	}
	return &coder{
		arrow: target.arrow, nullable: true, holds: true,
		encode: func(v *column.Vector, from span) {
			for i := range from.n {
				if p := *at[unsafe.Pointer](from, i); p != nil {
					target.encode(v, span{p, 0, 1})
				} else {
					v.AppendNulls(1)
				}
			}
		},
		decode: func(to span, v *column.Vector) error {
			if target.verbatim {
				pointToCopies(to, v, target.goType.Size())
				return nil
			}
			_, values, err := target.decodeAll(v.WithoutNulls())
			for i, next := 0, 0; i < v.Len; i++ {
				if *at[*byte](to, i) = nil; !v.IsNull(i) {
					*at[*byte](to, i) = at[byte](values, next)
					next++
				}
			}
			return err
		},
	}, nil
}

// pointToCopies decodes pointers to numbers, which share one copy of the column.
func pointToCopies(to span, v *column.Vector, size uintptr) {
	values := unsafe.Pointer(unsafe.SliceData(kept(v.Data[:uintptr(v.Len)*size])))
	for i := range uintptr(v.Len) {
		*(*unsafe.Pointer)(unsafe.Add(to.first, i*to.stride)) = unsafe.Add(values, i*size)
	}
	v.EachNull(func(row int) { *at[unsafe.Pointer](to, row) = nil })
}

// A slice is the layout of any Go slice.
type slice struct {
	data     unsafe.Pointer
	len, cap int
}

// eachList calls f with each row of a list or map and the range of its
// elements among those of v.WithoutNulls(), or -1 for a null.
func eachList(v, present *column.Vector, f func(row, from, to int) error) error {
	first, next := int(present.Offsets[0]), 0
	for row := range v.Len {
		from, to := -1, -1
		if !v.IsNull(row) {
			from, to = int(present.Offsets[next])-first, int(present.Offsets[next+1])-first
			next++
		}
		if err := f(row, from, to); err != nil {
			return err
		}
	}
	return nil
}

func listCoder(t reflect.Type, tag string, within []reflect.Type) (*coder, error) {
	element, err := newCoder(t.Elem(), tag, within)
	if err != nil {
		return nil, err
	}
	fixed, size := t.Kind() == reflect.Array, t.Elem().Size()
	return &coder{
		arrow: arrow.ListOf(element.arrow), nullable: !fixed, holds: !fixed || element.holds,
		encode: func(v *column.Vector, from span) {
			for i := range from.n {
				if fixed {
					element.encode(v.Children[0], span{unsafe.Pointer(at[byte](from, i)), size, t.Len()})
				} else if s := at[slice](from, i); s.len > 0 {
					element.encode(v.Children[0], span{s.data, size, s.len})
				}
				v.EndRow()
			}
		},
		decode: func(lists span, v *column.Vector) error {
			present := v.WithoutNulls()
			values, elements, err := element.decodeAll(present.Elements())
			if err != nil {
				return err
			}
			return eachList(v, present, func(row, from, to int) error {
				switch {
				case fixed && to-from != t.Len():
					return fmt.Errorf("an array of %d elements cannot go in a Go %s", to-from, t)
				case fixed:
					reflect.Copy(reflect.NewAt(t, unsafe.Pointer(at[byte](lists, row))).Elem(), values.Slice(from, to))
				case from < 0:
					*at[slice](lists, row) = slice{}
				default:
					*at[slice](lists, row) = slice{unsafe.Pointer(at[byte](elements, from)), to - from, to - from}
				}
				return nil
			})
		},
	}, nil
}

func mapCoder(t reflect.Type, tag string, within []reflect.Type) (*coder, error) {
	key, err := newCoder(t.Key(), "", within)
	if err != nil {
		return nil, err
	}
	if key.nullable {
		return nil, fmt.Errorf("the key of %s may be nil", t)
	}
	value, err := newCoder(t.Elem(), tag, within)
	if err != nil {
		return nil, err
	}
	mapAt := func(s span, i int) reflect.Value { return reflect.NewAt(t, unsafe.Pointer(at[byte](s, i))).Elem() }
	return &coder{
		arrow: arrow.MapOf(key.arrow, value.arrow), nullable: true, holds: true,
		encode: func(v *column.Vector, from span) {
			k, e, entries := reflect.New(t.Key()), reflect.New(t.Elem()), column.New(v.Children[0].Type)
			for i := range from.n {
				entries.Reset()
				var order []int32
				for each := mapAt(from, i).MapRange(); each.Next(); entries.AddRows(1) {
					k.Elem().SetIterKey(each)
					e.Elem().SetIterValue(each)
					key.encode(entries.Children[0], span{k.UnsafePointer(), 0, 1})
					value.encode(entries.Children[1], span{e.UnsafePointer(), 0, 1})
					order = append(order, int32(entries.Len))
				}
				// Equal maps must make equal rows.
				slices.SortFunc(order, func(a, b int32) int { return column.CompareRows(entries, int(a), entries, int(b)) })
				v.Children[0].AppendRows(entries, order)
				v.EndRow()
			}
		},
		decode: func(maps span, v *column.Vector) error {
			present := v.WithoutNulls()
			entries := present.Elements()
			keys, _, keyErr := key.decodeAll(entries.Children[0])
			values, _, err := value.decodeAll(entries.Children[1])
			if err = errors.Join(keyErr, err); err != nil {
				return err
			}
			return eachList(v, present, func(row, from, to int) error {
				m := mapAt(maps, row)
				if m.SetZero(); from >= 0 {
					m.Set(reflect.MakeMapWithSize(t, to-from))
				}
				for i := from; i < to; i++ {
					m.SetMapIndex(keys.Index(i), values.Index(i))
				}
				return nil
			})
		},
	}, nil
}
