package csv

import (
	"errors"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/headwater/headwater/sdk/files/internal/lines"
)

type options struct {
	lines.Options
	lines.TypeOptions
	Delimiter character `option:"delimiter" help:"the character between fields; found among , ; tab and | unless given"`
	Quote     character `option:"quote" default:"\"" help:"the character around a field that holds special ones, or none"`
	Escape    character `option:"escape" help:"the character before a quote within quotes: the quote itself, or a backslash"`
	Header    choice    `option:"header" default:"auto" help:"whether each file starts with the names of its columns"`
	SkipRows  int       `option:"skip_rows" default:"-1" help:"the lines above the header; -1 skips what looks like a title"`
	Trim      choice    `option:"trim" default:"auto" help:"whether blanks around fields are dropped; auto if the header has some"`
	Null      string    `option:"null" help:"text that stands for null, as an empty field does"`
	Decimal   string    `option:"decimal" help:"the decimal mark, a point or a comma; digits may then be in groups"`
	EmptyRows string    `option:"empty_rows" default:"auto" oneof:"auto,skip,keep" help:"whether a row of empty fields is a row of nulls"`
	ShortRows string    `option:"short_rows" default:"error" oneof:"error,pad" help:"whether fields missing at the end of a row are null"`
	TotalRows string    `option:"total_rows" default:"auto" oneof:"auto,skip,keep" help:"whether a row that starts with Total or the like is data; auto stops at one that ends a file"`

	SkipAfterHeader int `option:"skip_after_header" default:"-1" help:"the lines between the header and the rows; -1 stops at what looks like units"`
}

func (o *options) check() error {
	switch {
	case o.Decimal != "" && o.Decimal != "." && o.Decimal != ",":
		return errors.New(`option decimal: want "." or ","`)
	case o.Delimiter != 0 && o.Delimiter == o.Quote:
		return errors.New("the options delimiter and quote must differ")
	}
	return nil
}

func (o *options) decimal() byte { return (o.Decimal + "\x00")[0] }

// A character is one ASCII character, or 0 for none.
type character byte

func (c *character) UnmarshalText(text []byte) error {
	switch s := string(text); {
	case s == `\t` || strings.EqualFold(s, "tab"):
		*c = '\t'
	case s == "" || strings.EqualFold(s, "none"):
		*c = 0
	case len(s) == 1 && s[0] < utf8.RuneSelf && s != "\n" && s != "\r":
		*c = character(s[0])
	default:
		return errors.New("want one ASCII character other than a line break, or tab")
	}
	return nil
}

// A choice is a boolean that the file may be left to decide.
type choice uint8

const (
	auto choice = iota
	yes
	no
)

func (c *choice) UnmarshalText(text []byte) error {
	switch value, err := strconv.ParseBool(string(text)); {
	case strings.EqualFold(string(text), "auto"):
		*c = auto
	case err != nil:
		return errors.New("want true, false or auto")
	case value:
		*c = yes
	default:
		*c = no
	}
	return nil
}
