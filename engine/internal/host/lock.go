package host

import (
	"errors"
	"fmt"
	"maps"
	"slices"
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
