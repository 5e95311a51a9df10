package explore

import (
	"cmp"
	"fmt"
	"hash/crc32"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pfstest/pfstest/internal/explore/shrink"
	"github.com/pfstest/pfstest/internal/output"
	"github.com/pfstest/pfstest/internal/verdict/knownbugs"
	"github.com/pfstest/pfstest/internal/words"
	"github.com/pfstest/pfstest/report"
)

const (
	// stepsShown bounds the report of a program that could not be shrunk.
	stepsShown = 16
	// A replay or a reproducer runs a program often enough to miss with no more than this chance.
	missChance = 0.001
	// LeastTries is what a finding gets that has shown in every run.
	LeastTries = 10
	// longestName keeps the name of a finding that could not be shrunk fit for a file.
	longestName = 100
	// longestStored bounds the files that a result holds itself. A shrunk program's are about a fiftieth of it.
	longestStored = 512 << 10
)

// sign is a symptom, and the traits that shrinking could not take from it.
type sign struct {
	symptom string
	traits  []string
}

// cause is a fault, by the sign that names it and by those of its twins.
type cause struct {
	sign
	twins    []sign
	findings int
	result   report.Spec
	files    []output.File
	// minimal says that shrinking went to its end, and steady that the result went wrong in every run.
	minimal, steady bool
	// earlier says that it is from the corpus, where it has this id.
	earlier bool
	id      string
	// inCorpus says that its files have been written there.
	inCorpus bool
}

// differsFrom reports whether the cause's further traits set it apart from one with fewer. Among programs
// that go wrong only at times, shrinking may leave a trait by chance.
func (k *cause) differsFrom(plainer *cause) bool { return k.minimal && (k.steady || plainer.steady) }

// name holds no size, rank or seed, so that a later run gives the same one.
func (k *cause) name() string {
	if k.earlier {
		return k.id
	}
	return k.sign.name()
}

func (s sign) name() string {
	name := strings.Join(append([]string{ID, s.symptom}, s.traits...), "-")
	if len(name) > longestName {
		return fmt.Sprintf("%s-%08x", name[:strings.LastIndex(name[:longestName], "-")], crc32.ChecksumIEEE([]byte(name)))
	}
	return name
}

func (k *cause) signs() []sign { return append([]sign{k.sign}, k.twins...) }

func (k *cause) accountsFor(symptom string, traits []string) bool {
	return slices.ContainsFunc(k.signs(), func(s sign) bool {
		return symptom == s.symptom && !slices.ContainsFunc(s.traits, func(trait string) bool { return !slices.Contains(traits, trait) })
	})
}

// generated is what a library's record knows the cause by.
func (c *campaign[P]) generated(a attempt[P], shrunk, rare bool) {
	if c.OfLibrary {
		a.Result.Generated = &report.Generated{Symptom: a.Symptom, Traits: c.language().Traits(a.program, a.Failure), Steps: c.length(a), Shrunk: shrunk, Rare: rare, LosesData: a.LosesData}
		// A heap that a stock fault has broken can end a later, innocent program.
		if i := slices.IndexFunc(a.Earlier, func(traits []string) bool { return knownbugs.MayBeStock(*c.site.Library, Crash, traits) }); i >= 0 && !shrunk {
			a.Result.Generated.Traits = a.Earlier[i]
		}
	}
}

// accountFor finds the cause with the most traits, of those that might account for a finding.
func (c *campaign[P]) accountFor(symptom string, traits []string) (best *cause) {
	for _, k := range c.causes {
		if k.accountsFor(symptom, traits) && (best == nil || len(k.traits) > len(best.traits)) {
			best = k
		}
	}
	return best
}

func (c *campaign[P]) named(name string) *cause {
	if i := slices.IndexFunc(c.causes, func(k *cause) bool { return k.name() == name }); i >= 0 {
		return c.causes[i]
	}
	return nil
}

// causeOf prefers the cause that a finding in the same circumstances turned out to have.
func (c *campaign[P]) causeOf(a attempt[P]) *cause {
	traits := c.language().Traits(a.program, a.Failure)
	if k := c.named(c.explained[a.Circumstances]); k != nil && k.accountsFor(a.Symptom, traits) {
		return k
	}
	return c.accountFor(a.Symptom, traits)
}

// describe fills in the result for a finding, and returns its reproducer and its saved program.
func (c *campaign[P]) describe(result *report.Spec, name string, a attempt[P], rate shrink.Rate) []output.File {
	*result = a.Result
	clients := c.runner.Clients(a.program)
	result.ID, result.Level, result.CrossedClients, result.Flaky = name, cmp.Or(result.Level, report.Must), len(clients) > 1, rate.Shown < rate.Runs
	if result.Text = strings.ReplaceAll(a.Symptom, "-", " "); result.Finding != nil && result.Finding.Kind != report.Unclassified {
		result.Text = result.Finding.String()
	}
	result.Facts = slices.DeleteFunc(slices.Clone(result.Facts), func(f report.Fact) bool { return f.Label == "step" })
	steps := c.language().Steps(a.program, a.Failure)
	if more := len(steps) - stepsShown; more > 0 {
		steps = append([]string{fmt.Sprintf("(%d more)", more)}, steps[more:]...)
	}
	result.Add("steps", "%s", strings.Join(steps, "\n"))
	shows := rate.String()
	if rate.Shown == 0 {
		shows = fmt.Sprintf("once, and not in %d more runs", rate.Runs)
	}
	result.Add("shows", "%s", shows)

	tries := max(rate.Tries(missChance), LeastTries)
	source, saved := filepath.Join(output.Reproducers, name+".c"), filepath.Join(output.Reproducers, name+".json")
	result.Add("C file", "%s", filepath.Join(c.session.OutFolder(), source))
	result.Repeat = c.site.Replay(filepath.Join(c.session.OutFolder(), saved))
	comment := append([]string{name + ": " + result.Text, "", "Expected: " + a.Expected, "Seen:     " + a.Seen, "It showed " + shows + ".", ""}, system(c.session.Results)...)
	program := savedProgram[P]{Format: savedFormat, Engine: c.Engine, Name: name, Seen: a.Seen, Tries: tries, Clients: c.names(clients), OnlyWith: a.onlyWith, Program: a.program}
	program.Unshrunk = result.Generated != nil && !result.Generated.Shrunk
	files := []output.File{
		{Name: source, Data: []byte(c.language().Reproducer(a.program, a.Failure, comment, tries))},
		{Name: saved, Data: program.encode()},
	}
	if len(files[0].Data)+len(files[1].Data) <= longestStored {
		result.Reproducer = &report.Reproducer{Name: name, C: string(files[0].Data), Program: string(files[1].Data)}
	}
	return files
}

// system describes, in lines for a reproducer, what a run was made on.
func system(run report.Run) []string {
	var kernels []string
	for _, node := range run.Nodes {
		kernels = append(kernels, node.Kernel)
	}
	slices.Sort(kernels)
	lines := []string{
		strings.TrimSpace(fmt.Sprintf("Mount:    %s (%s) %s", run.Mount.Type, run.Mount.Options, run.Mount.ClientVersion)),
		fmt.Sprintf("Kernel:   Linux %s, on %s", strings.Join(slices.Compact(kernels), " and "), words.Count(len(run.Nodes), "node")),
	}
	if run.Library != nil {
		lines = append(lines, fmt.Sprintf("Library:  %s", run.Library))
	}
	return append(lines, fmt.Sprintf("Found by: pfstest %s, with seed %s", run.Version, run.Settings["seed"]))
}
