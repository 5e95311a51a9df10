package run

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/pfstest/pfstest/fsprobe"
	"github.com/pfstest/pfstest/internal/config/provenance"
	"github.com/pfstest/pfstest/internal/engine/hints"
	"github.com/pfstest/pfstest/internal/output"
	"github.com/pfstest/pfstest/internal/run/settings"
	"github.com/pfstest/pfstest/internal/words"
	"github.com/pfstest/pfstest/report"
)

// stillRunning is the exit code in reports that are saved before the end.
const stillRunning = -1

// NewResults is the results of a run that is just beginning.
func NewResults(s *settings.Settings) report.Run {
	return report.Run{
		Format: report.Format, Version: provenance.Version(), Started: time.Now(), ExitCode: stillRunning, Strict: s.Strict,
		Dir: s.Abs(s.Dir), Settings: s.Recorded(), Hints: s.Hints, Environment: provenance.Environment(), Specs: []report.Spec{},
	}
}

// describeSite records as much of the nodes and the mount as is known.
func (s *Session) describeSite() {
	s.results.Dir, s.results.Warning = s.site.Folder(), s.site.Warning
	s.results.Clients, s.results.Hints = s.site.Clients(), s.settings.Hints
	s.results.Settings["ranks"] = strconv.Itoa(s.settings.Ranks) // the hosts may have decided it
	first := 0
	for _, node := range s.site.Agents.Nodes {
		ranks := make([]int, node.Ranks)
		for i := range ranks {
			ranks[i] = first + i
		}
		first += node.Ranks
		s.results.Nodes = append(s.results.Nodes, report.Node{Name: node.Name, Ranks: words.Ranges(ranks), Kernel: node.Kernel, Address: node.Address})
	}
	s.results.Mount = s.site.Described()
}

// Described is the mount as results record it, or nil before the probe.
func (s *Site) Described() *report.Mount {
	m := s.Mount
	if m == nil {
		return nil
	}
	described := &report.Mount{
		Type: m.Type, Source: m.Source, Options: strings.Join(m.Options, ","), Driver: m.Driver, BlockSize: m.BlockSize,
		ClientVersion: m.Settings["clientVersion"], DefaultLayout: m.Layout.String(), Capabilities: map[string]bool{}, Warnings: m.Warnings,
	}
	if m.Model == fsprobe.CloseToOpen {
		described.Departures = []report.Departure{{Name: string(m.Model), Text: "the mount claims close-to-open consistency only"}}
	}
	for _, d := range m.Deviations {
		described.Departures = append(described.Departures, report.Departure{Name: string(d.Trait), Text: d.Text, Remedy: d.Remedy})
	}
	for _, finding := range m.Capabilities {
		described.Capabilities[string(finding.Capability)] = finding.Present
	}
	return described
}

func (s *Session) printOpening(warnings []string) {
	site := s.site
	if site.Dir == "" {
		s.out.View.Line("No folder given: using a temporary one in %s.", site.Folder())
	}
	work := cmp.Or(s.how.Work, words.Count(len(s.chosen), "spec"))
	if s.how.Words == nil {
		work = "exploring"
	}
	s.out.View.Line("%s (%s): %s, %s on %s, transport %s, wait %s, seed %d", site.Folder(), site.Mount.Type, work,
		words.Count(len(site.ClientOf), "rank"), words.Count(len(site.Agents.Nodes), "node"), site.Transport, site.Wait, site.Seed)
	site.showNodes()
	if s.results.Library != nil {
		s.out.View.Line("engine: %s", s.results.Library)
	}
	if site.PeerDir != "" && site.Clients() == 1 {
		warnings = append(warnings, "--peer-dir adds no client: it is the same mount, or no rank is odd")
	}
	for _, warning := range slices.Concat(warnings, site.Mount.Warnings) {
		s.out.View.Line("warning: %s", warning)
	}
	s.out.View.Line("")
}

// showHints tells what became of each of the user's hints, the first time that a spec used it.
func (s *Session) showHints(outcomes []report.Hint) {
	for _, hint := range outcomes {
		if s.settings.Hints[hint.Key] == hint.Asked && !slices.Contains(s.shownHints, hint.Key) {
			s.shownHints = append(s.shownHints, hint.Key)
			s.out.View.Line("%-9s %s", "hint", hint)
		}
	}
}

// ReadHintsFile puts the hints of $ROMIO_HINTS under those that flags gave.
func ReadHintsFile(s *settings.Settings) (warnings []string, err error) {
	if path := s.Abs(os.Getenv("ROMIO_HINTS")); path != "" {
		content, err := output.ReadFile(path, min(s.Stall, briefStall))
		if err != nil {
			return nil, fmt.Errorf("cannot read ROMIO_HINTS=%q: %w", path, err)
		}
		var fromFile map[string]string
		if fromFile, warnings, err = hints.ParseFile(path, string(content)); err != nil {
			return nil, err
		}
		s.Hints = hints.Merge(fromFile, s.Hints)
	}
	_, err = hints.Parse(s.Hints)
	return warnings, err
}
