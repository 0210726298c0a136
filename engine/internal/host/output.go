package host

import (
	"bufio"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
)

const (
	maxLine = 1 << 20
	// A crash is reported with the last tailLines, each cut to tailWidth.
	tailLines, tailWidth = 12, 400
)

// greetingPattern matches go-plugin's handshake, even after a line left unfinished.
var greetingPattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`1\|(\d+)\|(unix|tcp)\|.*`) })

// An output sorts what a process prints. The handshake alone goes to go-plugin,
// so printing before it breaks nothing. The rest is logged, and its end kept.
// Its results may be read once read has returned.
type output struct {
	plugin   *plugin
	greeting *io.PipeReader
	greet    *io.PipeWriter

	protocol string
	lines    []string
	fatal    bool // whether lines start with a Go crash, whose start tells the most
}

func newOutput(p *plugin) *output {
	o := &output{plugin: p}
	o.greeting, o.greet = io.Pipe()
	return o
}

// giveUp ends go-plugin's wait for the handshake.
func (o *output) giveUp() { _ = o.greet.Close() }

func (o *output) read(lines *bufio.Scanner) {
	defer o.giveUp()
	lines.Buffer(nil, 2*maxLine)
	lines.Split(func(data []byte, atEOF bool) (int, []byte, error) {
		return bufio.ScanLines(data, atEOF || len(data) >= maxLine)
	})
	for lines.Scan() {
		line := lines.Text()
		if o.protocol == "" {
			if match := greetingPattern().FindStringSubmatch(line); match != nil {
				o.protocol, line = match[1], strings.TrimSuffix(line, match[0])
				_, _ = io.WriteString(o.greet, match[0]+"\n")
				o.giveUp()
			}
		}
		if line != "" {
			o.keep(o.plugin.host.secrets.scrub(line))
		}
	}
}

func (o *output) keep(line string) {
	if strings.HasPrefix(line, "panic: ") || strings.HasPrefix(line, "fatal error: ") {
		o.lines, o.fatal = o.lines[:0], true
	}
	o.plugin.host.log(o.plugin.name, line)
	if len(o.lines) == tailLines {
		if o.fatal {
			return
		}
		o.lines = slices.Delete(o.lines, 0, 1)
	}
	o.lines = append(o.lines, strings.ToValidUTF8(line[:min(len(line), tailWidth)], ""))
}

func (o *output) tail() string { return strings.Join(o.lines, "\n") }

// version returns the protocol version in the handshake, if there was one.
func (o *output) version() (int, bool) {
	version, err := strconv.Atoi(o.protocol)
	return version, err == nil
}
