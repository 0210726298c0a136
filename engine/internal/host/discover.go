package host

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/headwater/headwater/internal/handshake"
	"github.com/headwater/headwater/sdk"
)

const executablePrefix = "headwater-plugin-"

// discover lists the plugins. Of those that share a name, an attached one comes
// first, then the earliest on the path, then the bundled one.
func (h *Host) discover() []*plugin {
	byName := map[string]*plugin{}
	for _, bundled := range h.config.Bundled {
		p := &plugin{host: h, name: bundled.Name}
		p.known.Store(&knowledge{description: bundled.Describe(), fresh: true})
		byName[p.name] = p
	}
	for _, folder := range slices.Backward(h.folders()) {
		entries, _ := os.ReadDir(folder) // as in PATH, a folder need not exist
		for _, entry := range entries {
			name, ok := strings.CutPrefix(entry.Name(), executablePrefix)
			if !ok || name == "" {
				continue
			}
			// Sources, notes and checksums may lie beside the executables.
			path := filepath.Join(folder, entry.Name())
			if file, err := os.Stat(path); err == nil && !file.IsDir() && (file.Mode()&0o111 != 0 || !strings.Contains(name, ".")) {
				byName[name] = &plugin{host: h, name: name, path: path, version: sdk.LocalVersion(file)}
				byName[name].loadDescription()
			}
		}
	}
	for name, socket := range h.attached() {
		byName[name] = &plugin{host: h, name: name, socket: socket}
	}
	return slices.SortedFunc(maps.Values(byName), func(a, b *plugin) int { return strings.Compare(a.name, b.name) })
}

// folders returns the plugin path. Unlike in PATH, an empty entry is not the
// working directory.
func (h *Host) folders() (folders []string) {
	path := h.config.Path
	if path == nil {
		path = filepath.SplitList(os.Getenv("HEADWATER_PLUGIN_PATH"))
		if config, err := os.UserConfigDir(); len(path) == 0 && err == nil {
			path = []string{filepath.Join(config, "headwater", "plugins")}
		}
	}
	for _, folder := range path {
		if absolute, err := filepath.Abs(folder); folder != "" && err == nil {
			folders = append(folders, absolute)
		}
	}
	return folders
}

func (h *Host) attached() map[string]string {
	if h.config.Attach != nil {
		return h.config.Attach
	}
	sockets := map[string]string{}
	for entry := range strings.SplitSeq(os.Getenv(handshake.AttachVariable), ",") {
		if name, socket, ok := strings.Cut(entry, "="); ok {
			sockets[name] = socket
		}
	}
	return sockets
}

// Executables returns the files of the outside plugins that may run. It starts none.
func (h *Host) Executables() (paths []string) {
	for _, p := range h.plugins() {
		if p.path != "" && p.verify() == nil {
			paths = append(paths, p.path)
		}
	}
	return paths
}
