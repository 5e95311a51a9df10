// Package generate makes MPI-IO programs at random. Each draws on a few features
// only, so that rare combinations come up and one fault seldom hides another.
// Whatever it proposes, the model decides what is allowed.
package generate

import (
	"errors"
	"slices"

	"github.com/pfstest/pfstest/internal/engine/datatype"
	"github.com/pfstest/pfstest/internal/explore/mpi/mpiprog"
	"github.com/pfstest/pfstest/internal/explore/random"
)

// Limits is what the mount, the nodes and the library allow.
type Limits struct {
	Disk, Memory, FileSize          int64
	LargeCounts, Atomic, External32 bool
}

// Allow says why a plan cannot be run within the limits.
func (l Limits) Allow(p *mpiprog.Plan) error {
	switch {
	case p.Disk > l.Disk:
		return errors.New("it may write more than --max-bytes or the free space allows")
	case p.Memory > l.Memory || p.Span > 2*l.Memory:
		return errors.New("its buffers need more memory than is free")
	case p.FileSize > l.FileSize:
		return errors.New("its file is larger than the mount allows")
	case (p.LargeCalls || p.LargeTypes) && !l.LargeCounts:
		return errors.New("it needs the large counts of MPI 4")
	case p.External32 && !l.External32, slices.Contains(p.Traits, "atomic") && !l.Atomic:
		return errors.New("it needs external32 or atomic mode, which the library refuses")
	}
	return nil
}

// Generator makes the same programs for the same seed and limits.
type Generator struct {
	Limits
	dice random.Dice
	// routines are those that the current round of huge calls has yet to try.
	routines []mpiprog.Action
	rounds   int
}

// New returns a generator.
func New(seed int64, limits Limits) *Generator {
	return &Generator{Limits: limits, dice: random.New(uint64(seed))}
}

// Theme is the part of MPI-IO that a program is about. A library with many
// faults in one part would otherwise leave no program to reach the others.
type Theme int

// The themes.
const (
	Types   Theme = iota // any datatypes and hints, with the blocking calls that most programs make
	Calls                // any calls and modes, with simple types
	Mixed                // both
	Failing              // an I/O error on one rank
	Huge                 // 2 GiB or more in one call, where 32-bit arithmetic ends
	Wide                 // few bytes, by types that span 2 GiB or more
	Racing               // long calls by several ranks at once: on the same bytes in atomic mode, or on each other's gaps
)

// Program returns the plan of a new program, or nil if the limits leave room for none.
func (g *Generator) Program(theme Theme, ranks int) *mpiprog.Plan {
	var routine mpiprog.Action
	var first bool
	if theme == Huge {
		routine, first = g.nextRoutine()
	}
	for tries := range 100 {
		d := &draft{Dice: g.dice, limits: g.Limits, theme: theme, Program: mpiprog.Program{Ranks: ranks}}
		switch theme {
		case Huge:
			if tries > 0 || first { // With more, the limits or the model may refuse it.
				d.Ranks = 1
			}
			d.huge(routine, first)
		case Wide:
			d.wide()
		default:
			d.ordinary()
		}
		if plan, err := d.Plan(); err == nil && len(d.Steps) > 1 && g.Allow(plan) == nil {
			return plan
		}
	}
	return nil
}

// draft is a program being written.
type draft struct {
	random.Dice
	limits Limits
	mpiprog.Program
	features
	model *mpiprog.Model
	mode  mpiprog.Mode
	theme Theme
}

// features is what a program may use.
type features struct {
	// scale is about how many etypes a rank moves in one call.
	scale   int64
	element *datatype.Type

	constructors                                        []datatype.Kind
	depth                                               int
	manyBlocks, emptyBlocks, emptyParts, lowerBounds    bool
	memoryTypes, derivedEtypes, idleRanks, partial, far bool
	atomic, pastEnd, modes                              bool

	pointers   []mpiprog.Pointer
	timings    []mpiprog.Timing
	collective []bool
	actions    []func(*draft, layout)
}

// orElse returns the list, or the one value if that is empty.
func orElse[T any](list []T, value T) []T {
	if len(list) == 0 {
		return []T{value}
	}
	return list
}

func (d *draft) chooseFeatures() {
	d.features = features{
		scale:        d.NearPower(random.Pick[int64](d, 16, 16, 64, 64, 512, 512, 4096, 1<<16)) * random.Pick[int64](d, 1, 4),
		element:      datatype.Named(random.Pick(d, datatype.Byte, datatype.Byte, datatype.Byte, datatype.Int, datatype.Double, datatype.Short)),
		constructors: orElse(random.Some(d.Dice, 4, datatype.Constructors...), random.Pick(d, datatype.Constructors...)), depth: random.Pick(d, 1, 1, 2, 2, 3, 4),
		manyBlocks: d.OneIn(6), emptyBlocks: d.OneIn(6), emptyParts: d.OneIn(12), lowerBounds: d.OneIn(4),
		memoryTypes: d.OneIn(2), derivedEtypes: d.OneIn(8), idleRanks: d.OneIn(4), partial: d.OneIn(2), far: d.OneIn(10),
		atomic: d.OneIn(6) && d.limits.Atomic, pastEnd: d.OneIn(5), modes: d.OneIn(5),
		pointers:   orElse(random.Some(d.Dice, 3, mpiprog.Explicit, mpiprog.Individual, mpiprog.Shared), random.Pick(d, mpiprog.Explicit, mpiprog.Individual)),
		timings:    orElse(random.Some(d.Dice, 4, mpiprog.Blocking, mpiprog.Nonblocking, mpiprog.Split), mpiprog.Blocking),
		collective: random.Pick(d, []bool{true}, []bool{true}, []bool{false}, []bool{true, false}),
	}
	d.Options = mpiprog.Options{
		External32: d.limits.External32 && d.element.Width() > 1 && d.OneIn(16), FreeEarly: d.OneIn(5), Reversed: d.Ranks > 1 && d.OneIn(12),
		LargeCalls: d.limits.LargeCounts && d.OneIn(8), LargeTypes: d.limits.LargeCounts && d.OneIn(8),
	}
	d.keepToTheme()
	if d.theme == Racing {
		d.chooseRace()
		return
	}
	if d.OneIn(40) { // past the libraries' own buffers
		d.scale = d.Between(1<<20, 48<<20) / d.element.Width() / int64(d.Ranks) / random.Pick[int64](d, 1, 4, 16)
	} else if d.atomic && d.OneIn(2) { // long enough for calls to meet
		d.scale, d.manyBlocks = d.Between(1<<14, 1<<20)/d.element.Width(), d.OneIn(2)
	}
	d.actions = random.Pick(d, []func(*draft, layout){(*draft).write}, []func(*draft, layout){(*draft).read}, []func(*draft, layout){(*draft).write, (*draft).read})
	if d.theme == Calls || d.theme == Mixed {
		d.actions = append(d.actions, random.Some(d.Dice, 5, (*draft).seek, (*draft).query, (*draft).resize)...)
	}
	if d.atomic {
		d.actions = append(d.actions, (*draft).race, (*draft).race)
	}
}

// chooseRace makes calls long enough to meet, by their bytes or by their pieces.
func (d *draft) chooseRace() {
	d.atomic, d.manyBlocks, d.far, d.memoryTypes, d.idleRanks = d.limits.Atomic && !d.OneIn(3), d.OneIn(2), false, d.OneIn(6), false
	d.scale, d.collective = d.Between(1<<17, 2<<20)/d.element.Width(), []bool{d.OneIn(4)}
	d.actions = []func(*draft, layout){(*draft).race}
	if !d.atomic {
		d.scale, d.actions = d.scale/16, []func(*draft, layout){(*draft).write}
	}
}

func (d *draft) keepToTheme() {
	plainCalls := d.theme == Failing || d.theme == Racing
	if d.theme == Types || plainCalls {
		d.atomic, d.pastEnd, d.modes, d.External32 = false, false, false, false
		d.pointers = []mpiprog.Pointer{random.Pick(d, mpiprog.Explicit, mpiprog.Individual)}
	}
	if d.theme == Types || plainCalls && !d.OneIn(4) {
		d.timings = []mpiprog.Timing{mpiprog.Blocking}
	}
	if d.theme == Calls || plainCalls {
		d.constructors, d.depth = []datatype.Kind{random.Pick(d, datatype.HVector, datatype.HIndexed)}, 1
		d.emptyBlocks, d.lowerBounds, d.LargeTypes = false, false, false
	}
}

// ordinary writes a few calls under each of a few views.
func (d *draft) ordinary() {
	d.chooseFeatures()
	var base, span int64
	if d.far {
		base = random.Pick[int64](d, 1<<31, 1<<32, 1<<33, 1<<35) - 8*d.Between(0, d.scale)
	}
	layouts := make([]layout, random.Pick(d, 1, 1, 1, 2, 2, 3))
	for i := range layouts {
		layouts[i] = d.layout(base)
		span = max(span, layouts[i].end-base)
	}
	switch {
	case d.pastEnd:
		d.Existing = &datatype.Piece{Offset: base, Length: d.Between(0, span) &^ random.Pick(d, 0, 7, 7, d.element.Width()-1)}
	case !d.OneIn(5) || d.theme == Types || d.theme == Racing: // so that a write's gaps hold something to lose
		d.Existing = &datatype.Piece{Offset: base, Length: span + 8*d.Between(0, 8)}
	}
	if d.Existing != nil && d.Existing.Length > 64<<20 {
		d.Existing = &datatype.Piece{Offset: base + span - 1<<20, Length: 1 << 20}
	}
	d.model = mpiprog.NewModel(d.Program)
	for i, l := range layouts {
		if i == 0 || d.OneIn(4) {
			d.open()
		}
		if l.etype.Kind != datatype.Byte || !l.whole || i > 0 {
			d.add(mpiprog.Step{Action: mpiprog.Action{Op: mpiprog.SetView, Etype: l.etype}, Parts: l.views})
		}
		for range random.Pick(d, 1, 1, 2, 2, 3, 5) {
			random.Pick(d, d.actions...)(d, l)
		}
	}
	d.wait()
	if d.theme == Failing {
		d.plantFailure()
	}
	if d.theme == Failing && !d.OneIn(5) || d.OneIn(2) {
		d.addHints(span)
	}
}

// add appends a step, after whatever the model says must come before it. It reports false if the step cannot be.
func (d *draft) add(step mpiprog.Step) bool {
	before := len(d.Steps)
	for tried := map[error]bool{}; ; {
		err := d.model.Apply(step)
		if err == nil {
			d.Steps = append(d.Steps, step)
			return true
		}
		remedy := d.remedy(err)
		if remedy == nil || tried[err] {
			d.Steps = d.Steps[:before]
			_ = d.replay()
			return false
		}
		tried[err], d.Steps = true, append(d.Steps, remedy...)
		if d.replay() != nil {
			d.Steps = d.Steps[:before]
			_ = d.replay()
			return false
		}
	}
}

func (d *draft) remedy(err error) []mpiprog.Step {
	var steps []mpiprog.Step
	switch {
	case errors.Is(err, mpiprog.ErrNeedsWait):
		return d.waitSteps()
	case errors.Is(err, mpiprog.ErrNeedsBarrier), errors.Is(err, mpiprog.ErrNeedsSync) && d.atomic:
		steps = append(d.waitSteps(), plain(mpiprog.Barrier))
	case errors.Is(err, mpiprog.ErrNeedsSync):
		steps = append(d.waitSteps(), plain(mpiprog.Sync))
	}
	return steps
}

func (d *draft) replay() error {
	d.model = mpiprog.NewModel(d.Program)
	for _, step := range d.Steps {
		if err := d.model.Apply(step); err != nil {
			return err
		}
	}
	return nil
}

func plain(op mpiprog.Op) mpiprog.Step { return mpiprog.Step{Action: mpiprog.Action{Op: op}} }

// waitSteps is a Wait, if any call is under way.
func (d *draft) waitSteps() []mpiprog.Step {
	for _, step := range slices.Backward(d.Steps) {
		if step.Op == mpiprog.Wait {
			break
		} else if step.Timing != mpiprog.Blocking {
			completion := random.Pick(d, mpiprog.WaitEach, mpiprog.WaitEach, mpiprog.WaitAll, mpiprog.TestEach)
			return []mpiprog.Step{{Action: mpiprog.Action{Op: mpiprog.Wait, Completion: completion}}}
		}
	}
	return nil
}

func (d *draft) wait() {
	for _, step := range d.waitSteps() {
		d.add(step)
	}
}

// plantFailure ends the program at its last read or write, and has a system call fail there.
func (d *draft) plantFailure() {
	for i, step := range slices.Backward(d.Steps) {
		if step.Op == mpiprog.Read || step.Op == mpiprog.Write {
			d.Steps = d.Steps[:i+1]
			d.Steps[i].Failure = &mpiprog.Failure{Rank: random.Pick(d, step.Parts[0], random.Pick(d, step.Parts...)).Rank, After: random.Pick[int64](d, 0, 0, 1, 2)}
			d.Steps = append(d.Steps, d.waitSteps()...)
			return
		}
	}
}
