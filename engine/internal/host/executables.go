package host

// Executables returns the files of the outside plugins that may run. It starts none.
func (h *Host) Executables() (paths []string) {
	for _, p := range h.plugins() {
		if p.path != "" && p.verify() == nil {
			paths = append(paths, p.path)
		}
	}
	return paths
}
