package cluster

import (
	"slices"
	"strings"

	"github.com/headwater/headwater/engine/event"
	"github.com/headwater/headwater/engine/internal/scheduler"
	"github.com/headwater/headwater/sdk"
)

// names returns what a source may call a worker's host: storage tends to give
// a name where the placer gives an address.
func (m *member) names() []string {
	return slices.Compact([]string{strings.ToLower(m.Host), strings.ToLower(m.Hostname)})
}

// rack needs the driver's lock. Racks are learnt from the hints of sources.
func (d *Driver) rack(m *member) string {
	for _, name := range m.names() {
		if rack := d.racks[name]; rack != "" {
			return rack
		}
	}
	return ""
}

// placements puts tasks' preferences in the placer's terms. It names only hosts
// that have a worker, since waiting for another would be in vain; failing
// those, it names the hosts on the same racks.
func (d *Driver) placements(tasks []scheduler.Task) []Placement {
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, t := range tasks {
		for _, hint := range t.Hosts {
			d.racks[strings.ToLower(hint.Host)] = hint.Rack
		}
	}
	byName, byRack := map[string][]string{}, map[string][]string{}
	for _, m := range d.members {
		for _, name := range m.names() {
			byName[name] = append(byName[name], m.Host)
		}
		if rack := d.rack(m); rack != "" {
			byRack[rack] = append(byRack[rack], m.Host)
		}
	}
	placements := make([]Placement, len(tasks))
	for i, t := range tasks {
		p := &placements[i]
		for _, m := range d.living(t.Workers) {
			p.Workers = append(p.Workers, m.Member)
		}
		if len(p.Workers) > 0 {
			continue
		}
		for _, m := range d.living(t.Near) {
			p.Hosts = append(p.Hosts, m.Host)
		}
		for _, hint := range t.Hosts {
			p.Hosts = append(p.Hosts, byName[strings.ToLower(hint.Host)]...)
		}
		if len(p.Hosts) == 0 {
			for _, hint := range t.Hosts {
				p.Hosts = append(p.Hosts, byRack[hint.Rack]...)
			}
			if len(p.Hosts) > rackHosts {
				p.Hosts = nil
			}
		}
		slices.Sort(p.Hosts)
		p.Hosts = slices.Compact(p.Hosts)
	}
	return placements
}

// rackHosts is the most hosts that are worth naming for their rack. A cluster
// without a topology is all one rack.
const rackHosts = 64

// living needs the driver's lock.
func (d *Driver) living(workers []string) (members []*member) {
	for _, name := range workers {
		if m := d.members[name]; m != nil {
			members = append(members, m)
		}
	}
	return members
}

// locality says how near a worker is to a task's input.
func (d *Driver) locality(t scheduler.Task, m *member) event.Locality {
	d.mu.Lock()
	defer d.mu.Unlock()
	rack := d.rack(m)
	switch {
	case slices.Contains(t.Workers, m.Name):
		return event.ProcessLocal
	case slices.ContainsFunc(d.living(slices.Concat(t.Workers, t.Near)), func(other *member) bool { return other.Host == m.Host }),
		slices.ContainsFunc(t.Hosts, func(hint sdk.Location) bool { return slices.Contains(m.names(), strings.ToLower(hint.Host)) }):
		return event.NodeLocal
	case len(t.Workers)+len(t.Near)+len(t.Hosts) == 0:
		return event.NoPreference
	case rack != "" && slices.ContainsFunc(t.Hosts, func(hint sdk.Location) bool { return hint.Rack == rack }):
		return event.RackLocal
	}
	return event.Anywhere
}
