// Package hostlist reads lists of hosts as Slurm, MPICH, Open MPI, PBS, Grid Engine and
// people write them.
package hostlist

import (
	"errors"
	"fmt"
	"io"
	"net/netip"
	"regexp"
	"strconv"
	"strings"

	textunicode "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Limits on a list.
const (
	MaxHosts = 65536 // counting repeats
	maxSlots = 65536
	maxBytes = 8 << 20
	maxName  = 255
)

// Host is one name of a list. Two names may be one node.
type Host struct {
	Name  string
	Slots int
}

// List is hosts in the order of their first mention.
type List struct {
	Hosts []Host
	// Counted says that the list gives numbers of ranks, by counts or by repeating names.
	Counted bool
}

// Names lists the hosts' names.
func (l List) Names() []string {
	names := make([]string, len(l.Hosts))
	for i, host := range l.Hosts {
		names[i] = host.Name
	}
	return names
}

// Read reads a host file.
func Read(r io.Reader) (List, error) {
	decoded := transform.NewReader(r, textunicode.BOMOverride(transform.Nop))
	text, err := io.ReadAll(io.LimitReader(decoded, maxBytes+1))
	if err != nil {
		return List{}, err
	}
	if len(text) > maxBytes {
		return List{}, fmt.Errorf("longer than %d MiB", maxBytes>>20)
	}
	return Parse(string(text))
}

// Parse reads a list such as "n[01-04,07], login:2", or the lines of a host file.
func Parse(text string) (List, error) {
	p := parser{index: map[string]int{}}
	lines := strings.Split(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text), "\n")
	for i, line := range lines {
		if err := p.line(line); err != nil && len(lines) > 1 {
			return List{}, fmt.Errorf("line %d: %w", i+1, err)
		} else if err != nil {
			return List{}, err
		}
	}
	if len(p.list.Hosts) == 0 {
		return List{}, errors.New("no host is named")
	}
	return p.list, nil
}

type parser struct {
	list     List
	index    map[string]int // by name in lower case
	mentions int
}

var (
	spacedSign = regexp.MustCompile(`\s*([=*])\s*`)
	// A word ends at a space, a comma or a semicolon, but not inside brackets, even if they are left open.
	wordPattern = regexp.MustCompile(`(\[[^]]*\]?|[^[\s\v\x85\pZ,;])+`)
	withCount   = regexp.MustCompile(`^([^:]*|\[[^]]*\])[:*]([^:]*)$`)
	goodName    = regexp.MustCompile(`^(\w[\w.-]*@)?\w[\w.-]*$`)
	binding     = regexp.MustCompile(`^(undefined|<null>|\d+,\d+(:\d+,\d+)*)$`)
)

// entry is a name or a range, and the count that follows it.
type entry struct {
	pattern string
	slots   int
}

func (p *parser) line(line string) error {
	line, _, _ = strings.Cut(line, "#")
	var entries []entry
	for _, word := range wordPattern.FindAllString(spacedSign.ReplaceAllString(withoutQueue(line), "$1"), -1) {
		word = strings.Join(strings.Fields(word), "")
		if word = strings.Trim(word, `"'`); !isAddress(word) {
			word = strings.Trim(word, ":") // what is left of "host : 4"
		}
		if word == "" {
			continue
		}
		count, counted := word, strings.Trim(word, "0123456789") == ""
		if key, value, isSetting := strings.Cut(word, "="); isSetting {
			switch strings.ReplaceAll(strings.ToLower(key), "-", "_") {
			case "slots", "cpu", "count":
				count, counted = value, true
			case "max_slots":
				continue
			default:
				return fmt.Errorf("%q is not understood: after a host, only slots=N is", word)
			}
		} else if parts := withCount.FindStringSubmatch(word); parts != nil && !isAddress(word) {
			entries, count, counted = append(entries, entry{pattern: parts[1]}), parts[2], true
		} else if !counted {
			entries = append(entries, entry{pattern: word})
		}
		if counted {
			if err := setCount(entries, word, count); err != nil {
				return err
			}
		}
	}
	for _, e := range entries {
		if err := p.add(e); err != nil {
			return err
		}
	}
	return nil
}

// withoutQueue drops the queue and the binding from a line of Grid Engine's host file,
// such as "n1 4 all.q@n1 UNDEFINED". Either would otherwise pass for more hosts.
func withoutQueue(line string) string {
	fields := strings.Fields(strings.ToLower(line))
	if len(fields) < 3 || len(fields) > 4 || strings.Trim(fields[1], "0123456789") != "" {
		return line
	}
	host, _, _ := strings.Cut(fields[0], ".")
	_, queueHost, _ := strings.Cut(fields[2], "@")
	queueHost, _, _ = strings.Cut(queueHost, ".")
	if queueHost == host || len(fields) == 4 && binding.MatchString(fields[3]) {
		return strings.Join(strings.Fields(line)[:2], " ")
	}
	return line
}

func setCount(entries []entry, word, count string) error {
	slots, err := strconv.Atoi(count)
	switch {
	case err != nil || slots < 1 || slots > maxSlots:
		return fmt.Errorf("%q: want a count of ranks from 1 to %d", word, maxSlots)
	case len(entries) == 0:
		return fmt.Errorf("the count %q follows no host", word)
	case entries[len(entries)-1].slots != 0:
		return fmt.Errorf("%q is a second count for %s", word, entries[len(entries)-1].pattern)
	}
	entries[len(entries)-1].slots = slots
	return nil
}

func (p *parser) add(e entry) (err error) {
	names := []string{strings.Trim(e.pattern, "[]")}
	if !isAddress(e.pattern) {
		if names, err = expand(e.pattern, MaxHosts-p.mentions); err != nil {
			return err
		}
	}
	if p.mentions += len(names); p.mentions > MaxHosts {
		return errTooMany
	}
	for _, name := range names {
		if !isAddress(name) && (len(name) > maxName || !goodName.MatchString(name)) {
			return fmt.Errorf("%.64q is not a host name", name)
		}
		i, repeated := p.index[strings.ToLower(name)]
		if !repeated {
			i = len(p.list.Hosts)
			p.index[strings.ToLower(name)], p.list.Hosts = i, append(p.list.Hosts, Host{Name: name})
		}
		p.list.Hosts[i].Slots += max(e.slots, 1)
		p.list.Counted = p.list.Counted || repeated || e.slots > 0
	}
	return nil
}

func isAddress(word string) bool {
	address, err := netip.ParseAddr(strings.Trim(word, "[]"))
	return err == nil && address.Zone() == ""
}
