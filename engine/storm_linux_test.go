package engine_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/headwater/headwater/internal/transport"
)

// A faultKind is one way for things to go wrong.
type faultKind struct {
	name string
	// excuse matches the errors that name this fault. Without one, no job may fail.
	excuse string
	// strike is what the driver does now and then. Other faults are the storage's.
	strike func(*storm)
}

var faultKinds = []faultKind{
	{"kill", `plugin \w+ stopped \(.*signal: killed`, func(s *storm) { s.signal(syscall.SIGKILL) }},
	{"freeze", `plugin \w+ stopped \(.*killed (after|when)`, func(s *storm) { s.signal(syscall.SIGSTOP) }},
	{"storage errors", errInjected.Error(), nil},
	{"short reads", `the storage sent \d+ bytes`, nil},
	{"slow storage", "", nil},
	{"full disk", "file too large", func(s *storm) { s.limit(unix.RLIMIT_FSIZE, func(int) int { return 100 << s.IntN(12) }) }},
	{"little shared memory", "", nil},
	// A plugin that cannot accept its host's connection seems to be frozen.
	{"few descriptors", "too many open files|killed (after it answered|when it did not)", func(s *storm) {
		s.limit(unix.RLIMIT_NOFILE, func(pid int) int { return max(len(namesIn(fmt.Sprintf("/proc/%d/fd", pid)))-3+s.IntN(6), 3) })
	}},
	{"damaged blocks", "damaged|after some had been delivered", func(s *storm) { s.damage(os.TempDir(), "headwater-spill-") }},
	{"damaged checkpoint", `checkpoint is damaged|\.checkpoint: .*(no such file|changed)`, func(s *storm) { s.damage(s.dir, ".checkpoint/") }},
}

// stormVariable holds the seed and the folder of a run, for its driver and its plugins.
const stormVariable = "HEADWATER_TEST_STORM"

// A storm is the faults of one seed, as one process of the run makes them. The
// seed fixes their kinds and rates; what each one hits also depends on timing.
type storm struct {
	seed   uint64
	dir    string
	kinds  []faultKind
	rate   float64 // the chance of a fault at each opportunity
	driver int

	sync.Mutex // guards the rest
	*rand.Rand
	limits map[int]unix.Rlimit // as they were, by resource
}

var theStorm = func() (s *storm) {
	seed, dir, ok := strings.Cut(os.Getenv(stormVariable), " ")
	if !ok {
		return nil
	}
	s = &storm{dir: dir, driver: os.Getpid(), limits: map[int]unix.Rlimit{}}
	if strings.HasPrefix(os.Args[0], "headwater-plugin-") {
		s.driver = os.Getppid()
	}
	s.seed, _ = strconv.ParseUint(seed, 10, 64)
	s.Rand = rand.New(rand.NewPCG(s.seed, 4))
	s.kinds, s.rate = []faultKind{faultKinds[s.seed%uint64(len(faultKinds))]}, oneOf(s.Rand, 0.05, 0.1, 0.2, 0.4)
	if s.IntN(3) == 0 {
		s.kinds = append(s.kinds, oneOf(s.Rand, faultKinds...))
	}
	// Each process draws other numbers, or else a restarted one would die at the same call.
	s.Rand = rand.New(rand.NewPCG(s.seed, uint64(s.tally("processes"))))
	return s
}()

func init() {
	if s := theStorm; s != nil && s.has("little shared memory") {
		reserve, room := transport.Reserve, []int{0, 64 << 10}[s.seed/uint64(len(faultKinds))%2]
		transport.Reserve = func(file *os.File, from, to int) error {
			if to > room {
				s.tally("faults")
				return syscall.ENOSPC
			}
			return reserve(file, from, to)
		}
	}
}

func oneOf[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

func (s *storm) has(kind string) bool {
	return slices.ContainsFunc(s.kinds, func(k faultKind) bool { return k.name == kind })
}

// tally adds one to a count that the processes share, and returns what it was. The
// counts, like the switch below, are folders, which take no descriptor and no bytes.
func (s *storm) tally(what string) (n int) {
	for errors.Is(os.Mkdir(filepath.Join(s.dir, "storm", fmt.Sprint(what, n)), 0o700), fs.ErrExist) {
		n++
	}
	return n
}

func (s *storm) switchPath() string { return filepath.Join(s.dir, "storm", "raging") }

func (s *storm) raging() bool {
	_, err := os.Stat(s.switchPath())
	return err == nil
}

// hits reports whether a kind of fault is to happen now.
func (s *storm) hits(kind string) bool {
	hit := s.has(kind) && s.raging() && s.draw(1000) < int(1000*s.rate)
	if hit {
		s.tally("faults")
	}
	return hit
}

func (s *storm) draw(n int) int {
	s.Lock()
	defer s.Unlock()
	return s.IntN(n)
}

// strike is an opportunity for the driver's faults.
func (s *storm) strike(rate float64) {
	s.Lock()
	defer s.Unlock()
	for _, kind := range s.kinds {
		if kind.strike != nil && s.Float64() < rate && s.raging() {
			kind.strike(s)
		}
	}
}

// during runs some actions while the storm rages. Afterwards no new fault happens, and the limits are lifted.
func (s *storm) during(actions ...func()) error {
	if err := os.Mkdir(s.switchPath(), 0o700); err != nil {
		return err
	}
	var (
		striker sync.WaitGroup
		over    = make(chan struct{})
	)
	striker.Go(func() {
		for pause := time.Millisecond; ; pause += pause / 4 {
			select {
			case <-time.After(pause):
				s.strike(s.rate)
			case <-over:
				return
			}
		}
	})
	for _, act := range actions {
		s.strike(0.7)
		act()
	}
	close(over)
	striker.Wait()
	s.Lock()
	defer s.Unlock()
	err := os.Remove(s.switchPath())
	for resource, was := range s.limits {
		err = errors.Join(err, unix.Prlimit(0, resource, &was, nil))
		for _, pid := range childrenOf(s.driver) {
			_ = unix.Prlimit(pid, resource, &was, nil) // it may have ended
		}
	}
	return err
}

// maxFreezes bounds the time that a run spends waiting for heartbeats.
const maxFreezes = 3

// signal sends a signal to one of the run's plugins.
func (s *storm) signal(signal syscall.Signal) {
	if plugins := childrenOf(s.driver); len(plugins) > 0 && (signal != syscall.SIGSTOP || s.tally("freezes") < maxFreezes) {
		s.tally("faults")
		_ = syscall.Kill(oneOf(s.Rand, plugins...), signal) // it may have ended
	}
}

// limit lowers a limit of the driver or of a plugin.
func (s *storm) limit(resource int, to func(pid int) int) {
	was, known := s.limits[resource]
	if !known {
		_ = unix.Getrlimit(resource, &was)
		s.limits[resource] = was
	}
	pid := oneOf(s.Rand, append(childrenOf(s.driver), s.driver)...)
	if unix.Prlimit(pid, resource, &unix.Rlimit{Cur: uint64(to(pid)), Max: was.Max}, nil) == nil {
		s.tally("faults")
	}
}

// damage spoils one, or all, of the files under dir whose paths have a mark.
func (s *storm) damage(dir, mark string) {
	var files []string
	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error { // files come and go meanwhile
		if err == nil && entry.Type().IsRegular() && strings.Contains(path, mark) {
			files = append(files, path)
		}
		return nil
	})
	if len(files) == 0 {
		return
	}
	if s.tally("faults"); s.IntN(3) > 0 {
		files = []string{oneOf(s.Rand, files...)}
	}
	how := s.IntN(5)
	for _, path := range files {
		f, err := os.OpenFile(path, os.O_RDWR, 0)
		if err != nil {
			continue
		}
		size, _ := f.Seek(0, io.SeekEnd)
		switch at, b := s.Int64N(size+1), []byte{0}; how {
		case 0:
			_, _ = f.ReadAt(b, at)
			_, _ = f.WriteAt([]byte{b[0] ^ 1<<s.IntN(8)}, at)
		case 1:
			_, _ = f.WriteAt(make([]byte, size), 0)
		case 2:
			_ = f.Truncate(at)
		case 3:
			_ = os.Remove(path)
		case 4:
			_ = os.RemoveAll(filepath.Dir(path))
		}
		_ = f.Close()
	}
}

func namesIn(dir string) (names []string) {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names
}

// childrenOf returns the plugins of a driver. One that is yet to start its program does not count.
func childrenOf(parent int) (pids []int) {
	for _, name := range namesIn("/proc") {
		pid, err := strconv.Atoi(name)
		if group, _ := syscall.Getpgid(pid); err != nil || group != pid { // each plugin leads a group
			continue
		}
		stat, _ := os.ReadFile("/proc/" + name + "/stat")
		fields := strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:]))
		if len(fields) > 1 && fields[1] == strconv.Itoa(parent) {
			if command, _ := os.ReadFile("/proc/" + name + "/cmdline"); bytes.HasPrefix(command, []byte("headwater-plugin-")) {
				pids = append(pids, pid)
			}
		}
	}
	return pids
}
