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
	// Format is the version of this layout. Within a format, fields may be added, and none is removed or changes its meaning.
	Format int `json:"format"`
	// Version is the build of pfstest.
	Version string `json:"version"`
	// Started is when the run began.
	Started time.Time `json:"started"`
	// Seconds is how long it took.
	Seconds float64 `json:"seconds"`
	// Complete is false in the copies that are saved while specs remain, and so after SIGKILL.
	Complete bool `json:"complete"`
	// ExitCode is the command's exit code. Read it only if Complete is true.
	ExitCode int `json:"exit_code"`
	// Strict says that deviations count as failures.
	Strict bool `json:"strict,omitempty"`

	// Dir is the folder under test.
	Dir string `json:"dir"`
	// Warning says that Dir lies under a mount point of /etc/fstab that is not mounted.
	Warning string `json:"warning,omitempty"`
	// Settings holds the value of each flag that shapes the run, by its name, with the defaults.
	Settings map[string]string `json:"settings"`
	// Hints holds the hints from --hint and $ROMIO_HINTS.
	Hints map[string]string `json:"hints,omitempty"`
	// Environment holds the variables that are known to affect I/O, and no others: LD_PRELOAD, LD_LIBRARY_PATH, LOADEDMODULES, and the
	// settings of the Go runtime, MPI libraries, HDF5 and PnetCDF. A name that marks a secret is never recorded. A matrix adds the variables
	// that it varies.
	Environment map[string]string `json:"environment,omitempty"`
	// Nodes lists the machines that ran ranks.
	Nodes []Node `json:"nodes,omitempty"`
	// LeftOut lists the nodes that the run went on without, under --min-nodes.
	LeftOut []Absence `json:"left_out,omitempty"`
	// Mount is what the probe found out about the filesystem.
	Mount *Mount `json:"mount,omitempty"`
	// Library is the library that did the I/O, under --engine mpi, hdf5 or pnetcdf. For pfstest watch it has the versions that the command
	// loaded.
	Library *Library `json:"mpi_library,omitempty"`
	// Clients counts the separate mounts that the ranks used.
	Clients int `json:"clients"`

	// Guarantees says what a program may rely on across clients, as far as the results show.
	Guarantees []Guarantee `json:"guarantees,omitempty"`
	// Contract is what the mount was held to.
	Contract *Contract `json:"contract,omitempty"`
	// Staleness is what the spec STALE-01 measured, by aspect. A soak keeps that of its first round.
	Staleness Staleness `json:"staleness,omitempty"`
	// Acceptance is the conclusion of pfstest accept.
	Acceptance *Acceptance `json:"acceptance,omitempty"`
	// Rates is what pfstest accept measured, for each second.
	Rates map[Rate]float64 `json:"rates,omitempty"`
	// Recoveries has a line for each time that the run went on after a mount was down, or was resumed.
	Recoveries []string `json:"recoveries,omitempty"`
	// InCommon says which node or target most of the failures share, in a sentence for each.
	InCommon []string `json:"in_common,omitempty"`
	// Health is what pfstest health found.
	Health *Health `json:"health,omitempty"`
	// Trace is what pfstest watch --trace found.
	Trace *Trace `json:"trace,omitempty"`
	// Blame lists the answers of pfstest triage, in the whole and in each cell.
	Blame []Blame `json:"blame,omitempty"`

	// Problems lists what went wrong outside any spec, such as a dead mount, an interrupt or a fault in setting up.
	Problems []Spec `json:"problems,omitempty"`
	// Specs has one result for each chosen spec.
	Specs []Spec `json:"specs,omitzero"`

	// Cells lists the runs of a matrix. Their results are not in them, but in the Specs and Problems of the whole, each with its cell's name.
	Cells []*Run `json:"cells,omitempty"`
	// Cell is this run's name in its matrix.
	Cell string `json:"cell,omitempty"`
	// Digest changes with the cell's settings, so that a resumed matrix can tell.
	Digest string `json:"digest,omitempty"`
}

// Node is one machine that ran ranks.
type Node struct {
	// Name is its hostname.
	Name string `json:"name"`
	// Ranks is its ranks, as ranges: "0-3,8".
	Ranks string `json:"ranks"`
	// Kernel is its kernel's release.
	Kernel string `json:"kernel"`
	// Address is the address at which other nodes reached it.
	Address string `json:"address,omitempty"`
}

// Mount is what the probe found out about the filesystem under test.
type Mount struct {
	// Type is the type of filesystem, as findmnt shows it.
	Type string `json:"type"`
	// Source is the device or the server that is mounted.
	Source string `json:"source"`
	// Options is the mount's options.
	Options string `json:"options"`
	// Driver is the driver of pfstest that served it.
	Driver string `json:"driver"`
	// BlockSize is the filesystem's block size, in bytes.
	BlockSize int64 `json:"block_size"`
	// ClientVersion is the version of the filesystem's client, where it tells one.
	ClientVersion string `json:"client_version,omitempty"`
	// DefaultLayout is the striping that a new file gets, in words.
	DefaultLayout string `json:"default_layout,omitempty"`
	// Capabilities says of each thing that the probe tried whether the mount can do it.
	Capabilities map[string]bool `json:"capabilities,omitempty"`
	// Warnings has a line for each thing that the probe warns of.
	Warnings []string `json:"warnings,omitempty"`
	// Departures lists the ways in which the mount is documented to depart from POSIX.
	Departures []Departure `json:"departures,omitempty"`
}

// Spec is the result of one spec.
type Spec struct {
	// ID is the spec's permanent id.
	ID string `json:"id"`
	// Text is what the spec requires.
	Text string `json:"text"`
	// Level is how binding that is.
	Level Level `json:"level,omitempty"`
	// Source is where the requirement comes from.
	Source string `json:"source,omitempty"`
	// Labels lists the spec's labels, for --label-filter.
	Labels []string `json:"labels,omitempty"`
	// Aliases lists the names of like tests in other suites.
	Aliases []string `json:"aliases,omitempty"`
	// Verdict is what the spec found.
	Verdict Verdict `json:"verdict"`
	// Summary is one line, enough to act on. A pass has none.
	Summary string `json:"summary,omitempty"`
	// Facts lists further lines of evidence. Their wording may change between releases.
	Facts []Fact `json:"facts,omitempty"`
	// Seconds is how long the spec took.
	Seconds float64 `json:"seconds"`
	// CrossedClients says that the ranks used more than one client of the filesystem.
	CrossedClients bool `json:"crossed_clients"`
	// Repeat is the shell command that runs it again, with the variables that affect I/O.
	Repeat string `json:"repeat,omitempty"`

	// Cell is the name of its cell, in a matrix.
	Cell string `json:"cell,omitempty"`
	// Known is the reason that a baseline or --allow-stock gives for this spec going wrong. Such a result does not count against the run.
	// With the verdict pass or slow, it marks an unexpected pass.
	Known string `json:"known,omitempty"`
	// Soak is how the spec fared over the rounds of a repeated run.
	Soak *Soak `json:"soak,omitempty"`

	// Checked is what a pass rests on. Results of earlier releases have none.
	Checked *Checked `json:"checked,omitempty"`
	// Signature is the same for results that went wrong in the same way. It holds no rank, node, offset or time.
	Signature string `json:"signature,omitempty"`
	// AlsoSeen is the other ways in which it went wrong: on other ranks, or in other cases.
	AlsoSeen []Fault `json:"also_seen,omitempty"`
	// Flaky says that it went wrong in some tries, and was right in others.
	Flaky bool `json:"flaky,omitempty"`
	// Finding is the observation that decided a fail, or a deviation that a tolerance or an excuse made of one.
	Finding *Finding `json:"finding,omitempty"`
	// AtFault is the layer at fault, for a result that went wrong.
	AtFault string `json:"at_fault,omitempty"`
	// Nodes lists the nodes that had a part in what went wrong, as far as is known.
	Nodes []string `json:"nodes,omitempty"`
	// Targets lists the storage targets that had a part in it.
	Targets []string `json:"targets,omitempty"`
	// ServerSilent says that a server was asked at the time of a hang, and did not answer.
	ServerSilent bool `json:"server_silent,omitempty"`
	// MountSilent says that a mount answered no call at all afterwards, which an outage would explain.
	MountSilent bool `json:"mount_silent,omitempty"`
	// Survivors lists the processes that outlived SIGKILL.
	Survivors []Survivors `json:"survivors,omitempty"`
	// ExitStatus is that of a watched command which exited by itself.
	ExitStatus int `json:"exit_status,omitempty"`

	// Bandwidth is what a case of pfstest bench --out measured.
	Bandwidth *Bandwidth `json:"bandwidth,omitempty"`
	// Hints says what became of each hint.
	Hints []Hint `json:"hints,omitempty"`
	// WrongData is where the wrong bytes were.
	WrongData *WrongData `json:"wrong_data,omitempty"`
	// Diagnosis is the evidence for a hang or a timeout.
	Diagnosis *Diagnosis `json:"diagnosis,omitempty"`
	// Output is what the ranks printed.
	Output []Output `json:"output,omitempty"`
	// Generated describes the finding of a generated program under a library.
	Generated *Generated `json:"generated,omitempty"`
	// Stock compares what may be a library's fault with the library's stock release.
	Stock *Stock `json:"stock,omitempty"`
	// Reproducer holds the files that show the finding without the run, if together they fit in 512 KiB.
	Reproducer *Reproducer `json:"reproducer,omitempty"`
}

// Reproducer is the text of a C file, and of a saved program for explore --replay.
type Reproducer struct {
	// Name is the name of both files, without ".c" or ".json".
	Name string `json:"name"`
	// C is the text of the C file.
	C string `json:"c"`
	// Program is the text of the saved program.
	Program string `json:"program,omitempty"`
}

// Survivors are the processes of a node that outlived SIGKILL.
type Survivors struct {
	// Node is the node's name.
	Node string `json:"node"`
	// PIDs is their process ids, as ranges: "70-73,81".
	PIDs string `json:"pids"`
}

// Bandwidth is the medians of one case of pfstest bench.
type Bandwidth struct {
	// Write is the bandwidth of writes, in MiB a second.
	Write float64 `json:"write_mib_s"`
	// Read is the bandwidth of reads, in MiB a second.
	Read float64 `json:"read_mib_s"`
}

// Fact is a labelled line of evidence, such as "mount": "answers on n02".
type Fact struct {
	// Label is what the line is about, in a word or two.
	Label string `json:"label"`
	// Text is the line itself.
	Text string `json:"text"`
}

// Add appends a fact.
func (s *Spec) Add(label, format string, args ...any) {
	s.Facts = append(s.Facts, Fact{label, fmt.Sprintf(format, args...)})
}

// Hint is what became of a hint that a spec or the user gave.
type Hint struct {
	// Key is the hint's name, as it was given.
	Key string `json:"key"`
	// Asked is the value that was given.
	Asked string `json:"asked"`
	// Status is what became of it: "applied", "adjusted", "not applied", "unsupported here" or "unknown".
	Status string `json:"status"`
	// Value is the value that is in effect, or that was read back.
	Value string `json:"value,omitempty"`
	// Reason says why, unless it was applied.
	Reason string `json:"reason,omitempty"`
}

// Output is what a rank printed. It never decides a verdict.
type Output struct {
	// Rank is the rank that printed it.
	Rank int `json:"rank"`
	// Text is what it printed, up to a cap.
	Text string `json:"text"`
	// Dropped counts the bytes past the cap.
	Dropped int64 `json:"dropped_bytes,omitempty"`
}

// WrongData maps the bytes of a file that one rank found wrong.
type WrongData struct {
	// File is the file's name.
	File string `json:"file"`
	// Reader is the rank that read it.
	Reader int `json:"reader"`
	// StripeSize is the size of the file's stripes in bytes, if it has any.
	StripeSize int64 `json:"stripe_size,omitempty"`
	// StripeCount is the number of its stripes.
	StripeCount int `json:"stripe_count,omitempty"`
	// Ranges lists the wrong bytes.
	Ranges []BadRange `json:"ranges"`
	// More counts the ranges that are left out.
	More int `json:"more,omitempty"`
}

// BadRange is a run of bytes that are wrong in the same way.
type BadRange struct {
	// Offset is where it starts in the file.
	Offset int64 `json:"offset"`
	// Length is its size in bytes.
	Length int64 `json:"length"`
	// Writer is the rank that should have written it, or -1.
	Writer int `json:"writer"`
	// Found is what was there instead, such as "zeros" or "older data (pattern 1)".
	Found string `json:"found"`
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
	// Version is the MPI library's name and release.
	Version string `json:"version"`
	// Family is "openmpi" for a library that derives from Open MPI, and empty for any other.
	Family string `json:"family,omitempty"`
	// Component is "ompio" or "romio", as seen on the mount. It is empty if that is not known.
	Component string `json:"component,omitempty"`
	// Driver is ROMIO's driver for the filesystem, if it names one.
	Driver string `json:"driver,omitempty"`
	// HDF5 is the version of the HDF5 above it, under the HDF5 engine.
	HDF5 string `json:"hdf5,omitempty"`
	// PnetCDF is the version of the PnetCDF above it, under the PnetCDF engine.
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
	// Rounds counts the rounds in which the spec was checked.
	Rounds int `json:"rounds"`
	// Bad counts those that went wrong.
	Bad int `json:"bad"`
	// Low is the lower end of the 95% Clopper-Pearson interval for the share of bad rounds, which takes rounds to be independent.
	Low float64 `json:"rate_low"`
	// High is the upper end of that interval.
	High float64 `json:"rate_high"`
	// Groups sorts the bad rounds by signature.
	Groups []SoakGroup `json:"groups,omitempty"`
}

// SoakGroup is the rounds that went wrong in the same way.
type SoakGroup struct {
	// Signature is how they went wrong.
	Signature string `json:"signature"`
	// Count is how many did.
	Count int `json:"count"`
	// Round is the first such round.
	Round int `json:"first_round"`
	// Seed is that round's seed.
	Seed int64 `json:"first_seed"`
	// First is that round's result, with its evidence.
	First Spec `json:"first"`
}

// String reads as "5 of 20 rounds went wrong: 25% (95% interval 8.7% to 49.1%)".
func (s *Soak) String() string {
	return fmt.Sprintf("%d of %d rounds went wrong: %.3g%% (95%% interval %.3g%% to %.3g%%)",
		s.Bad, s.Rounds, 100*float64(s.Bad)/float64(max(s.Rounds, 1)), 100*s.Low, 100*s.High)
}
