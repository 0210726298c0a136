package host

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"
)

// CheckLock reports each plugin of [Config.Lock] that is missing or differs. A
// bundled plugin of the same name would otherwise stand in for one unnoticed.
func (h *Host) CheckLock() error {
	var errs []error
	for _, name := range slices.Sorted(maps.Keys(h.config.Lock)) {
		if p, err := h.named(name); err != nil || p.isBundled() {
			errs = append(errs, fmt.Errorf("plugin %s is in the lock, but no folder of HEADWATER_PLUGIN_PATH has %s%[1]s", name, executablePrefix))
		} else {
			errs = append(errs, p.verify())
		}
	}
	return errors.Join(errs...)
}

// Used reports whether a request has led to the named plugin.
func (h *Host) Used(name string) bool {
	p, err := h.named(name)
	return err == nil && p.used.Load()
}

// verify checks an outside plugin against the lock, before it runs at all.
func (p *plugin) verify() error {
	if p.host.config.Lock == nil || p.path == "" {
		return nil
	}
	want, listed := p.host.config.Lock[p.name]
	if !listed {
		return fmt.Errorf("plugin %s is not in the lock; if it is wanted, lock the plugins again", p.origin())
	}
	got, err := hashFile(p.path)
	if err == nil && !strings.EqualFold(got, want) {
		err = fmt.Errorf("plugin %s has the SHA-256 %s, but the lock has %s; if the change is wanted, lock the plugins again", p.origin(), got, want)
	}
	return err
}

func hashFile(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	hash := sha256.New()
	_, err = io.Copy(hash, file)
	return hex.EncodeToString(hash.Sum(nil)), err
}
