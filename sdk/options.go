package sdk

import (
	"encoding"
	"errors"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
)

// Options are the settings that a user gave, as text.
type Options map[string]string

// Configurable is a [Source], [Sink] or [Driver] that takes options. The engine
// refuses an option that nothing involved declares, and hands each part only
// its own.
type Configurable interface {
	// Options returns a pointer to a new struct that declares them:
	//
	//	type options struct {
	//		PageSize int    `option:"page_size" default:"100" help:"rows a request"`
	//		Order    string `option:"order" default:"asc" oneof:"asc,desc"`
	//		Token    string `option:"token,required,secret" help:"API token"`
	//	}
	//
	// A field is a string, bool, signed integer, float64, time.Duration, [Size] or an
	// encoding.TextUnmarshaler. The fields of an embedded struct count too.
	// It may return a []any of such pointers, to declare the options of each.
	Options() any
}

// A Size is a number of bytes, which users may write as 4096, 64KiB or 2GB.
type Size int64

// UnmarshalText parses a size.
func (s *Size) UnmarshalText(text []byte) error {
	n, err := humanize.ParseBytes(string(text))
	if err != nil || n > math.MaxInt64 {
		return errors.New("want a size such as 4096, 64KiB or 2GB")
	}
	*s = Size(n)
	return nil
}

// An Option describes one field of a [Configurable]'s struct.
type Option struct {
	Name, Type, Default, Help string
	// OneOf lists the values allowed, if they are few.
	OneOf            []string
	Required, Secret bool

	field reflect.Value
}

func declared(into any) []Option {
	var options []Option
	if several, ok := into.([]any); ok {
		for _, one := range several {
			options = append(options, declared(one)...)
		}
		return options
	}
	value := reflect.ValueOf(into).Elem()
	for _, f := range reflect.VisibleFields(value.Type()) {
		tag, ok := f.Tag.Lookup("option")
		if !ok {
			continue
		}
		flags := strings.Split(tag, ",")
		options = append(options, Option{
			Name: flags[0], Type: typeName(f.Type), Default: f.Tag.Get("default"), Help: f.Tag.Get("help"),
			OneOf:    strings.FieldsFunc(f.Tag.Get("oneof"), func(r rune) bool { return r == ',' }),
			Required: slices.Contains(flags[1:], "required"), Secret: slices.Contains(flags[1:], "secret"),
			field: value.FieldByIndex(f.Index),
		})
	}
	return options
}

func typeName(t reflect.Type) string {
	switch zero := reflect.Zero(t); {
	case t == reflect.TypeFor[Size]():
		return "size"
	case t == reflect.TypeFor[time.Duration]():
		return "duration"
	case reflect.PointerTo(t).Implements(reflect.TypeFor[encoding.TextUnmarshaler]()):
		return "text"
	case t.Kind() == reflect.Bool:
		return "boolean"
	case zero.CanInt():
		return "integer"
	case zero.CanFloat():
		return "number"
	}
	return "text"
}

// Decode fills into, a pointer to a struct tagged as for [Configurable], with
// the options and the defaults. It ignores options that the struct does not
// declare. Its error is [Permanent], and never holds a secret.
func (o Options) Decode(into any) error {
	var errs []error
	for _, option := range declared(into) {
		text, given := o[option.Name]
		switch {
		case !given && option.Required:
			errs = append(errs, fmt.Errorf("the option %s is required", option.Name))
		case !given && option.Default == "":
		case !given:
			errs = append(errs, option.set(option.Default))
		default:
			errs = append(errs, option.set(text))
		}
	}
	return Permanent(errors.Join(errs...))
}

// Check reports whether text suits the option's Type and OneOf. Its error never
// holds a secret.
func (o Option) Check(text string) error {
	o.field = reflect.ValueOf(new(string)).Elem()
	for _, field := range []any{new(bool), new(int64), new(float64), new(time.Duration), new(Size)} {
		if value := reflect.ValueOf(field).Elem(); typeName(value.Type()) == o.Type {
			o.field = value
		}
	}
	return o.set(text)
}

func (o Option) set(text string) error {
	err := o.parse(text)
	switch {
	case err == nil:
		return nil
	case o.Secret:
		return fmt.Errorf("option %s: the value is not a valid %s", o.Name, o.Type)
	}
	return fmt.Errorf("option %s is %q: %w", o.Name, text, err)
}

func (o Option) parse(text string) error {
	if len(o.OneOf) > 0 {
		at := slices.IndexFunc(o.OneOf, func(allowed string) bool { return strings.EqualFold(allowed, text) })
		if at < 0 {
			return fmt.Errorf("want one of %s", strings.Join(o.OneOf, ", "))
		}
		text = o.OneOf[at]
	}
	if u, ok := o.field.Addr().Interface().(encoding.TextUnmarshaler); ok {
		return u.UnmarshalText([]byte(text))
	}
	var (
		value any = text
		err   error
		want  string
	)
	switch o.Type {
	case "duration":
		value, err = time.ParseDuration(text)
		want = "a duration such as 30s"
	case "boolean":
		value, err = strconv.ParseBool(text)
		want = "true or false"
	case "integer":
		value, err = strconv.ParseInt(text, 10, o.field.Type().Bits())
		want = "a whole number"
	case "number":
		value, err = strconv.ParseFloat(text, 64)
		want = "a number"
	}
	if err != nil {
		return errors.New("want " + want)
	}
	if !reflect.ValueOf(value).CanConvert(o.field.Type()) {
		return fmt.Errorf("an option cannot be of the Go type %s", o.field.Type())
	}
	o.field.Set(reflect.ValueOf(value).Convert(o.field.Type()))
	return nil
}
