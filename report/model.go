// Package report is the model of a run's results, as results.json stores it,
// and the views of it.
package report

import (
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"time"
)

// Format is the version of results.json that this package writes.
const Format = 1

// Run is everything that one run found.
type Run struct {
	Format  int       `json:"format"`
	Version string    `json:"version"` // of pfstest
	Started time.Time `json:"started"`
	Seconds float64   `json:"seconds"`
	// Complete is false in the copies that are saved while specs remain.
	Complete bool `json:"complete"`
	ExitCode int  `json:"exit_code"`
	Strict   bool `json:"strict,omitempty"`

	Dir string `json:"dir"`
	// Warning says that Dir is probably not on the mount that was meant.
	Warning string `json:"warning,omitempty"`
	// Settings holds the value of each of run's flags that shapes the run, by its name.
	Settings map[string]string `json:"settings"`
	Hints    map[string]string `json:"hints,omitempty"`
	// Environment holds the variables known to affect I/O, and no others.
	Environment map[string]string `json:"environment,omitempty"`
	Nodes       []Node            `json:"nodes,omitempty"`
	LeftOut     []Absence         `json:"left_out,omitempty"`
	Mount       *Mount            `json:"mount,omitempty"`
	Library     *Library          `json:"mpi_library,omitempty"` // under the MPI and HDF5 engines
	// Clients counts the separate mounts that the ranks used.
	Clients int `json:"clients"`

	// Guarantees say what a program may rely on across clients, as far as the results show.
	Guarantees []Guarantee `json:"guarantees,omitempty"`
	// Contract is what the mount was held to.
	Contract *Contract `json:"contract,omitempty"`
	// Staleness is what the spec STALE-01 measured.
	Staleness Staleness `json:"staleness,omitempty"`
	// Acceptance is set by pfstest accept, and so are Rates, which are for each second.
	Acceptance *Acceptance      `json:"acceptance,omitempty"`
	Rates      map[Rate]float64 `json:"rates,omitempty"`
	// Recoveries has a line for each time that the run went on after a mount was down, or was resumed.
	Recoveries []string `json:"recoveries,omitempty"`
	// InCommon says which node or target most of the failures share, in a sentence for each.
	InCommon []string `json:"in_common,omitempty"`
	// Health is set by pfstest health.
	Health *Health `json:"health,omitempty"`
	// Trace is set by pfstest watch --trace.
	Trace *Trace `json:"trace,omitempty"`
	// Blame is set by pfstest triage, in the whole and in each cell.
	Blame []Blame `json:"blame,omitempty"`

	// Problems are what went wrong outside any spec: a dead mount, an interrupt.
	Problems []Spec `json:"problems,omitempty"`
	Specs    []Spec `json:"specs,omitzero"`

	// Cells are the runs of a matrix. Their specs and problems are listed
	// above, each with its cell's name. See Merge and Split.
	Cells []*Run `json:"cells,omitempty"`
	Cell  string `json:"cell,omitempty"` // this run's name in its matrix
	// Digest changes with the cell's settings, so that a resumed matrix can tell.
	Digest string `json:"digest,omitempty"`
}

// Node is one machine that ran ranks.
type Node struct {
	Name    string `json:"name"`
	Ranks   string `json:"ranks"` // as ranges: "0-3,8"
	Kernel  string `json:"kernel"`
	Address string `json:"address,omitempty"` // the one that other nodes used
}

// Mount is what the probe found out about the filesystem under test.
type Mount struct {
	Type          string          `json:"type"`
	Source        string          `json:"source"`
	Options       string          `json:"options"`
	Driver        string          `json:"driver"`
	BlockSize     int64           `json:"block_size"`
	ClientVersion string          `json:"client_version,omitempty"`
	DefaultLayout string          `json:"default_layout,omitempty"`
	Capabilities  map[string]bool `json:"capabilities,omitempty"`
	Warnings      []string        `json:"warnings,omitempty"`
	Departures    []Departure     `json:"departures,omitempty"`
}

// Spec is the result of one spec.
type Spec struct {
	ID      string   `json:"id"`
	Text    string   `json:"text"`
	Level   Level    `json:"level,omitempty"`
	Source  string   `json:"source,omitempty"`
	Labels  []string `json:"labels,omitempty"`
	Aliases []string `json:"aliases,omitempty"`
	Verdict Verdict  `json:"verdict"`
	// Summary is one line, enough to act on. A pass has none.
	Summary string `json:"summary,omitempty"`
	// Facts follow the summary, one labelled line each.
	Facts   []Fact  `json:"facts,omitempty"`
	Seconds float64 `json:"seconds"`
	// CrossedClients says that the ranks used more than one client of the filesystem.
	CrossedClients bool   `json:"crossed_clients"`
	Repeat         string `json:"repeat,omitempty"` // a shell command

	Cell string `json:"cell,omitempty"` // in a matrix
	// Known is the reason that a baseline gives for this spec going wrong. A
	// result that has one does not count against the run.
	Known string `json:"known,omitempty"`
	Soak  *Soak  `json:"soak,omitempty"`

	// Checked is what a pass rests on. Results of earlier releases have none.
	Checked *Checked `json:"checked,omitempty"`
	// Signature is the same for results that went wrong in the same way. It holds no rank, node, offset or time.
	Signature string `json:"signature,omitempty"`
	// AlsoSeen is the other ways in which it went wrong: on other ranks, or in other cases.
	AlsoSeen []Fault `json:"also_seen,omitempty"`
	// Flaky says that it went wrong in some tries, and was right in others.
	Flaky bool `json:"flaky,omitempty"`
	// Finding is set for a fail, and for a deviation that a tolerance or an excuse made of one.
	Finding *Finding `json:"finding,omitempty"`
	// AtFault is a Blame's Layer, for a result that went wrong.
	AtFault string `json:"at_fault,omitempty"`
	// Nodes and Targets are those that had a part in what went wrong, as far as is known.
	Nodes   []string `json:"nodes,omitempty"`
	Targets []string `json:"targets,omitempty"`
	// ServerSilent says that a server was asked at the time of a hang, and did not answer.
	ServerSilent bool `json:"server_silent,omitempty"`
	// MountSilent says that a mount answered no call at all afterwards, which an outage would explain.
	MountSilent bool        `json:"mount_silent,omitempty"`
	Survivors   []Survivors `json:"survivors,omitempty"`
	// ExitStatus is that of a watched command which exited by itself.
	ExitStatus int `json:"exit_status,omitempty"`

	Bandwidth *Bandwidth `json:"bandwidth,omitempty"`
	Hints     []Hint     `json:"hints,omitempty"`
	WrongData *WrongData `json:"wrong_data,omitempty"`
	Diagnosis *Diagnosis `json:"diagnosis,omitempty"`
	Output    []Output   `json:"output,omitempty"`
	// Generated and Stock are set under a library: the first for a generated program, and the second for what may be the library's fault.
	Generated *Generated `json:"generated,omitempty"`
	Stock     *Stock     `json:"stock,omitempty"`
	// Reproducer holds the files that show the finding without the run, so that they last as long as the result.
	Reproducer *Reproducer `json:"reproducer,omitempty"`
}

// Reproducer is the text of a C file, and of a saved program for explore --replay. Their files are Name.c and Name.json.
type Reproducer struct {
	Name    string `json:"name"`
	C       string `json:"c"`
	Program string `json:"program,omitempty"`
}

// Survivors are the processes of a node that outlived SIGKILL.
type Survivors struct {
	Node string `json:"node"`
	PIDs string `json:"pids"` // as ranges: "70-73,81"
}

// Bandwidth is the medians of one case of pfstest bench.
type Bandwidth struct {
	Write float64 `json:"write_mib_s"`
	Read  float64 `json:"read_mib_s"`
}

// Fact is a labelled line of evidence, such as "mount": "answers on n02".
type Fact struct {
	Label string `json:"label"`
	Text  string `json:"text"`
}

// Add appends a fact.
func (s *Spec) Add(label, format string, args ...any) {
	s.Facts = append(s.Facts, Fact{label, fmt.Sprintf(format, args...)})
}

// Hint is what became of a hint that a spec or the user gave.
type Hint struct {
	Key    string `json:"key"`
	Asked  string `json:"asked"`
	Status string `json:"status"`
	Value  string `json:"value,omitempty"` // in effect, or read back
	Reason string `json:"reason,omitempty"`
}

// Output is what a rank printed. It never decides a verdict.
type Output struct {
	Rank    int    `json:"rank"`
	Text    string `json:"text"`
	Dropped int64  `json:"dropped_bytes,omitempty"` // past the cap
}

// WrongData maps the bytes of a file that one rank found wrong.
type WrongData struct {
	File        string     `json:"file"`
	Reader      int        `json:"reader"`
	StripeSize  int64      `json:"stripe_size,omitempty"`
	StripeCount int        `json:"stripe_count,omitempty"`
	Ranges      []BadRange `json:"ranges"`
	More        int        `json:"more,omitempty"` // ranges left out
}

// BadRange is a run of bytes that are wrong in the same way.
type BadRange struct {
	Offset int64  `json:"offset"`
	Length int64  `json:"length"`
	Writer int    `json:"writer"` // the rank that should have written it, or -1
	Found  string `json:"found"`  // "zeros", "older data (pattern 1)", ...
}

// Count is the number of specs with a verdict.
func (r *Run) Count(verdict Verdict) int {
	n := 0
	for _, spec := range r.Specs {
		if spec.Verdict == verdict {
			n++
		}
	}
	return n
}

// Judge returns the exit code that the results call for.
func (r *Run) Judge() int {
	if len(r.Cells) > 0 {
		return r.judgeCells()
	}
	code, checked := ExitOK, false
	for _, problem := range r.Problems {
		code = max(code, problem.ExitCode(r.Strict))
	}
	for _, spec := range r.Specs {
		code = max(code, spec.ExitCode(r.Strict))
		checked = checked || spec.Verdict.Checked()
	}
	if code == ExitOK && (!checked || r.Trace != nil && (r.Trace.Safety == NotChecked || r.Trace.Calls == 0)) || r.Acceptance != nil && r.Acceptance.Answer == Undecided {
		return ExitNothingChecked
	}
	return code
}

// WriteJSON writes results.json.
func (r *Run) WriteJSON(w io.Writer) error {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	whole := *r
	if whole.Specs == nil {
		whole.Specs = []Spec{} // only a cell leaves the key out
	}
	return encoder.Encode(whole)
}

// OpenMPI is the family of the libraries that derive from Open MPI.
const OpenMPI = "openmpi"

// Library is the MPI library that did a run's collective I/O.
type Library struct {
	Version string `json:"version"`
	Family  string `json:"family,omitempty"` // OpenMPI, or "" for any other
	// Component is "ompio" or "romio", as seen on the mount, or "" if that is not known.
	Component string `json:"component,omitempty"`
	// Driver is ROMIO's driver for the filesystem, if it names one.
	Driver string `json:"driver,omitempty"`
	// HDF5 is the version of the HDF5 above it, under the HDF5 engine.
	HDF5 string `json:"hdf5,omitempty"`
	// PnetCDF is the same under the PnetCDF engine.
	PnetCDF string `json:"pnetcdf,omitempty"`
}

// Above is the library above MPI with its version, or "".
func (l Library) Above() string { return l.HDF5 + l.PnetCDF }

func (l Library) String() string {
	return strings.TrimPrefix(l.Above()+" on "+l.Version, " on ") + ", I/O component " + l.Choice()
}

// Choice names the component and its driver.
func (l Library) Choice() string {
	switch {
	case l.Component == "":
		return "unknown"
	case l.Driver == "":
		return l.Component
	}
	return l.Component + " with its " + l.Driver + " driver"
}

// Soak is how one spec fared over the rounds of a repeated run.
type Soak struct {
	Rounds int `json:"rounds"` // in which the spec was checked
	Bad    int `json:"bad"`
	// Low and High bound the true rate of bad rounds, with 95% confidence.
	Low    float64     `json:"rate_low"`
	High   float64     `json:"rate_high"`
	Groups []SoakGroup `json:"groups,omitempty"`
}

// SoakGroup is the rounds that went wrong in the same way.
type SoakGroup struct {
	Signature string `json:"signature"`
	Count     int    `json:"count"`
	Round     int    `json:"first_round"`
	Seed      int64  `json:"first_seed"`
	First     Spec   `json:"first"`
}

// String reads as "5 of 20 rounds went wrong: 25% (95% interval 8.7% to 49.1%)".
func (s *Soak) String() string {
	return fmt.Sprintf("%d of %d rounds went wrong: %.3g%% (95%% interval %.3g%% to %.3g%%)",
		s.Bad, s.Rounds, 100*float64(s.Bad)/float64(max(s.Rounds, 1)), 100*s.Low, 100*s.High)
}
