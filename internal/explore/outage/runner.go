// Package outage is the kind of program that is in flight while the user's own command takes a server or a client down.
package outage

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/pfstest/pfstest/internal/engine"
	"github.com/pfstest/pfstest/internal/explore"
	"github.com/pfstest/pfstest/internal/explore/outage/generate"
	"github.com/pfstest/pfstest/internal/explore/outage/task"
	posix "github.com/pfstest/pfstest/internal/explore/posix/task"
	"github.com/pfstest/pfstest/internal/explore/random"
	"github.com/pfstest/pfstest/internal/explore/shrink"
	"github.com/pfstest/pfstest/internal/history/program"
	"github.com/pfstest/pfstest/internal/run"
	"github.com/pfstest/pfstest/internal/run/settings"
	"github.com/pfstest/pfstest/internal/verdict/acceptance"
	"github.com/pfstest/pfstest/internal/words"
)

// Name is the kind's name in saved programs.
const Name = "outage"

var options = explore.Options[program.Across]{Engine: Name, ID: acceptance.OutagesID, WellFormed: program.Across.Validate}

// Explore is the command. It returns the exit code.
func Explore(ctx context.Context, s *settings.Settings, replay []string) (int, error) {
	o := options
	o.Replay = replay
	return explore.Run(ctx, s, o, start)
}

// Within explores as one step of another command, until a time.
func Within(ctx context.Context, r *run.Run, end time.Time) error {
	return explore.Within(ctx, r, end, options, start)
}

const (
	// The programs that wait for one outage are between these many, by how long they take beside it.
	fewestWaiting, firstWaiting, mostWaiting = 24, 72, 900
	// usualRepeating programs keep calls in flight. There are more only when such a one is being shrunk.
	usualRepeating, mostRepeating = 10, 48
	// mostWaiters leaves threads to a FUSE daemon that spends one on each wait for a lock.
	mostWaiters = 6
	// A waiting program, and a round of a repeating one, put about this much on the disk.
	waitingBytes, roundBytes = 256 << 10, 16 << 10
	usualDisk                = 512 << 20
	mostClients              = 16
)

// command is one of the user's, and what its outages have done.
type command struct {
	program.Outage
	text string
	evidence
}

func (c *command) String() string {
	if c.Of == program.None {
		return "none, since the fault shows without one"
	}
	return fmt.Sprintf("--%s-outage %s", c.Of, words.Quote(c.text))
}

// Runner makes programs, and runs each batch of them across one outage.
type Runner struct {
	site      *run.Site
	generator *generate.Generator
	timing    random.Dice
	commands  []*command
	clients   []*client
	// victims are those that a client outage may take down. turn counts the batches that were generated, and so chooses among them.
	victims []*client
	turn    int

	// waiting is how many such programs the next batch has, and most how many there is room for.
	waiting, most int
	// light says that the batch under way is smaller than that.
	light     bool
	sequences []generate.Sequence // of the generated programs that have not run yet
	avoided   [][]string
	batchTime time.Duration
	tally
}

func start(ctx context.Context, site *run.Site) (*Runner, error) {
	e := &Runner{site: site, timing: random.New(uint64(site.Seed) + 1), tally: newTally()}
	for side, texts := range [][]string{site.ServerOutages, site.ClientOutages} {
		for i, text := range texts {
			e.commands = append(e.commands, &command{Outage: program.Outage{Of: []program.Side{program.Server, program.Client}[side], Command: i}, text: text})
		}
	}
	here, _ := os.Hostname()
	for number := range site.Clients() {
		rank := slices.Index(site.ClientOf, number)
		c := &client{Client: site.Client(number), number: number, node: site.Agents.AllRanks()[rank], mount: rank % len(site.Scratch)}
		if e.clients = append(e.clients, c); !sameHost(c.Node, here) {
			e.victims = append(e.victims, c)
		}
	}
	if e.victims == nil { // Otherwise this node is spared, since the run would end with it.
		e.victims = e.clients
	}
	t := posix.Target(site.Mount, site.Contract(), []int{0, min(site.Clients()-1, 1)}, site.Stripe())
	e.generator = generate.New(generate.Target{Rules: t.Rules, Stripe: t.Stripe, Lacks: t.Lacks, Engine: cmp.Or(site.EngineName, engine.OwnName)}, uint64(site.Seed))
	if strings.HasPrefix(site.Mount.Type, "fuse.") || site.Mount.Type == "fuse" {
		e.generator.Refused[program.Syncfs] = "Linux does not pass it on to a FUSE daemon, so it flushes nothing there"
	}
	if e.most = int(min(site.RoomForPrograms(usualDisk)/2/waitingBytes, mostWaiting)); e.most < fewestWaiting {
		return nil, fmt.Errorf("outages need %s on disk, within --max-bytes and a quarter of the free space", words.Size(2*fewestWaiting*waitingBytes))
	}
	e.waiting = min(firstWaiting, e.most)
	return e, e.secure(ctx)
}

func sameHost(a, b string) bool {
	a, _, _ = strings.Cut(a, ".")
	b, _, _ = strings.Cut(b, ".")
	return strings.EqualFold(a, b)
}

func (e *Runner) secure(ctx context.Context) error {
	return run.Change(ctx, e.site, "sync the scratch folder", task.Secure, e.site.Scratch[0])
}

func (e *Runner) command(o program.Outage) *command {
	if o.Of == program.None {
		return &command{Outage: o}
	} else if i := slices.IndexFunc(e.commands, func(c *command) bool { return c.Outage == o }); i >= 0 {
		return e.commands[i]
	}
	return nil
}

// Language is for this site's commands.
func (e *Runner) Language() explore.Language[program.Across] { return language{e} }

// Generate takes the commands in turn, and with each round of them the next victim.
func (e *Runner) Generate() (programs []program.Across) {
	c, waiting, repeating := e.commands[e.turn%len(e.commands)], e.waiting, usualRepeating
	// Many calls make a filesystem commit by itself, which hides faults. So some outages meet few, and more do if outages are cheap.
	if e.light = c.outages > 0 && e.timing.OneIn(map[bool]int{true: 2, false: 6}[c.longest < time.Second && e.site.Programs == 0]); e.light {
		waiting = min(waiting, fewestWaiting+e.timing.IntN(firstWaiting))
	}
	// The repeating programs make most of the calls, and make them last.
	if c.outages > 0 && (e.light || c.Of == program.Client) && e.timing.OneIn(2) {
		repeating = 0
	}
	batch := e.generator.Next(c.Outage, waiting, repeating)
	e.turn, e.sequences = e.turn+1, nil
	for i, p := range batch.Programs {
		traits := p.Traits()
		if !slices.ContainsFunc(e.avoided, func(avoided []string) bool {
			return !slices.ContainsFunc(avoided, func(trait string) bool { return !slices.Contains(traits, trait) })
		}) {
			programs, e.sequences = append(programs, p), append(e.sequences, batch.Sequences[i])
		}
	}
	return programs
}

// cast lists the clients that take part in the next outage, with its victim first.
func (e *Runner) cast() []*client {
	victim := e.victims[max(e.turn-1, 0)/len(e.commands)%len(e.victims)]
	all := slices.Concat(e.clients[victim.number:], e.clients[:victim.number])
	return all[:min(len(all), mostClients)]
}

// share takes the first programs that one outage can serve. A rate or a replay must rest on several outages, so those get fewer.
func share(batch explore.Batch[program.Across], most int) []program.Across {
	if batch.Fresh {
		most = min(most, max(4, len(batch.Programs)/3))
	}
	repeating, waiters := 0, 0
	for i, p := range batch.Programs {
		// A hang in the engine would leave the plain programs unjudged, and its programs run one after another.
		if !batch.New && (p.Engine != batch.Programs[0].Engine || p.Engine != "" && i >= mostWaiters) {
			return batch.Programs[:i]
		}
		if p.Repeat {
			repeating++
		} else if p.Waits {
			waiters++
		}
		if p.Outage != batch.Programs[0].Outage || repeating > mostRepeating || waiters > mostWaiters || i >= most && !batch.New {
			return batch.Programs[:i]
		}
	}
	return batch.Programs
}

// Run brings about one outage.
func (e *Runner) Run(ctx context.Context, batch explore.Batch[program.Across]) ([]*explore.Failure, error) {
	began := time.Now()
	o := e.newOutage(batch, share(batch, e.most))
	defer o.endEngine()
	err := o.conduct(ctx)
	if errors.Is(err, errStuck) {
		e.Close()
	} else if err != nil {
		return nil, err
	}
	findings := o.findings()
	if batch.New {
		e.count(o, findings, e.sequences)
		e.sequences = e.sequences[len(findings):]
	}
	if took := time.Since(began); err == nil && o.command.Of != program.None {
		e.batchTime = max(e.batchTime*9/10, took, o.command.longest)
		e.resize(o, took)
	}
	return findings, nil
}

// resize gives the programs about as much time as the outage takes, since it is the outages that are dear.
func (e *Runner) resize(o *outage, took time.Duration) {
	if !o.batch.New || e.light || e.site.Programs > 0 { // Then the seed fixes the programs.
		return
	}
	wanted := min(max(o.ended-o.began, 2*time.Second), 30*time.Second)
	spent := max(took-(o.ended-o.began)-o.idle, time.Millisecond)
	e.waiting = min(max(int(float64(e.waiting)*min(float64(wanted)/float64(spent), 2)), fewestWaiting), e.most)
}

// Found keeps later programs clear of a cause, unless that would leave none.
func (e *Runner) Found(_ context.Context, p program.Across, _ *explore.Failure, traits []string, _ shrink.Rate) error {
	if p.Engine != "" { // Its programs are all alike.
		e.avoided = append(e.avoided, []string{p.Engine})
	} else if len(traits) > 1 && !slices.Equal(traits[1:], []string{"inflight"}) {
		e.avoided = append(e.avoided, traits[map[bool]int{true: 1}[p.Outage.Of == program.None]:])
	}
	return nil
}

// Undisturbed implements explore.Disturber.
func (e *Runner) Undisturbed(p program.Across) program.Across {
	p.Outage, p.Victim = program.Outage{Of: program.None}, 0
	return p
}

// Clients are those of the first program of a batch.
func (e *Runner) Clients(program.Across) (numbers []int) {
	cast := e.cast()
	for _, c := range cast[:min(len(cast), 2)] {
		numbers = append(numbers, c.number)
	}
	return numbers
}

// Place declines, since each control would cost further outages.
func (e *Runner) Place(program.Across, []int) (undo func()) { return nil }

// BatchTime implements explore.Disturber.
func (e *Runner) BatchTime() time.Duration { return e.batchTime }

// Outages implements explore.Disturber.
func (e *Runner) Outages() int { return e.outages }

// Close ends the ranks.
func (e *Runner) Close() {
	for _, c := range e.clients {
		c.end()
	}
}
