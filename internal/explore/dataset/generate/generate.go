// Package generate makes dataset programs at random. Each draws on a few options and kinds of
// step only, so that rare combinations come up and one fault seldom hides another.
// Whatever it proposes, the model decides what is allowed.
package generate

import (
	"cmp"
	"maps"
	"slices"

	"github.com/pfstest/pfstest/internal/explore/random"
	"github.com/pfstest/pfstest/internal/history/dataset"
)

// Theme is what a program is mostly about.
type Theme int

// The themes.
const (
	Transfers Theme = iota // selections, and the ways to move them, in one session
	History                // a file that is changed, closed and opened again in other ways
	Large                  // enough chunks, objects or data to fill the library's caches and buffers
)

// Generator makes the same programs for the same seed and limits.
type Generator struct {
	dataset.Abilities
	random.Dice
	// Disk bounds a file's data.
	Disk int64
	// Density, unless it is 0, fixes the chance with which a program uses an option.
	Density float64
}

// Program returns the plan of a new program, or nil if the limits leave room for none.
func (g *Generator) Program(theme Theme, ranks int) *dataset.Plan {
	for range 100 {
		d := &draft{Generator: g, Model: dataset.NewModel(g.Library), theme: theme, ranks: ranks}
		d.chooseFeatures()
		if plan := d.write(); plan != nil && plan.Disk <= g.Disk && plan.Work < 1<<23 {
			return plan
		}
	}
	return nil
}

// draft is a program being written.
type draft struct {
	*Generator
	*dataset.Model
	theme Theme
	ranks int
	// numbers counts the datasets so far, and populations the calls of that step.
	numbers, populations int
	// grown is the part of a dataset that its latest extension has added.
	grown map[int]dataset.Slab

	// The rest is what the program may use.
	options                           []dataset.Setting
	hints                             []string
	actions                           []func(*draft)
	shares                            []func(*draft, dataset.Slab, []int) []dataset.Part
	dimensions, datasets              int
	elements                          int64
	types, idle, otherRanks, together bool
}

func (d *draft) inNetCDF() bool { return d.Library == dataset.PnetCDF }

// weight is how much likelier than the others an option is. Those that open a whole path through a library come up more.
var weight = map[dataset.Option]float64{
	dataset.Fill: 5, dataset.Format: 5, dataset.Serial: 4, dataset.MetadataReads: 3, dataset.MetadataWrites: 3, dataset.Independent: 3, dataset.Deflate: 2,
	dataset.FillTime: 2, dataset.AllocationTime: 2, dataset.Multi: 2, dataset.MultiChunk: 2, dataset.Nonblocking: 5, dataset.VarN: 3, dataset.CDF: 3, dataset.Far: 0.3,
}

var hints = map[string][]string{
	"romio_cb_write": {"enable", "disable"}, "romio_cb_read": {"enable", "disable"}, "romio_ds_write": {"disable"}, "romio_ds_read": {"disable"},
	"romio_no_indep_rw": {"true"}, "cb_buffer_size": {"4096", "1000", "65536"}, "cb_nodes": {"1", "2", "3"}, "cb_config_list": {"*:2", "*:*"},
	"striping_unit": {"65536"},
}

var netCDFHints = map[string][]string{
	"nc_var_align_size": {"4", "100", "4096"}, "nc_header_align_size": {"4", "4096"}, "nc_record_align_size": {"100", "4096"}, "nc_in_place_swap": {"enable", "disable"},
	"nc_ibuf_size": {"16", "1024"}, "nc_num_aggrs_per_node": {"1", "2"}, "nc_header_read_chunk_size": {"1024"}, "nc_data_move_chunk_size": {"16", "1024"}, "nc_hash_size_var": {"2"},
}

func (d *draft) chooseFeatures() {
	density := cmp.Or(d.Density, random.Pick(d, 0.02, 0.05, 0.05, 0.1, 0.2)*map[bool]float64{true: 1.5, false: 1}[d.inNetCDF()])
	for _, s := range dataset.Settings {
		w, weighted := weight[s.Option]
		if d.Has(s) && d.Chance(min(density*map[bool]float64{true: w, false: 1}[weighted], 0.6)) {
			d.options = append(d.options, s)
		}
	}
	if d.OneIn(3) {
		d.hints = random.Some(d.Dice, 4, slices.Sorted(maps.Keys(hints))...)
	}
	if d.inNetCDF() && d.OneIn(2) {
		d.hints = append(d.hints, random.Some(d.Dice, 4, slices.Sorted(maps.Keys(netCDFHints))...)...)
	}
	d.dimensions, d.datasets = random.Pick(d, 1, 1, 1, 2, 2, 2, 3, 4), random.Pick(d, 1, 1, 1, 2, 2, 4)
	d.elements = random.Pick[int64](d, 16, 16, 64, 64, 256, 1024, 4096)
	d.types, d.idle, d.otherRanks, d.together = d.OneIn(3), d.OneIn(2), d.OneIn(3), d.OneIn(2)
	d.shares = append(random.Some(d.Dice, 4, (*draft).interleaved, (*draft).scattered, (*draft).points, (*draft).tiles), random.Pick(d, (*draft).blocks, (*draft).tiles))

	d.actions = []func(*draft){(*draft).put, (*draft).put, (*draft).create}
	d.actions = append(d.actions, random.Some(d.Dice, 2, (*draft).get)...)
	switch d.theme {
	case History:
		d.datasets++
		d.actions = append(d.actions, random.Some(d.Dice, 2, (*draft).reopen, (*draft).grow, (*draft).create)...)
		d.actions = append(d.actions, random.Some(d.Dice, 5, (*draft).cut, (*draft).attribute, (*draft).populate, (*draft).rename, (*draft).delete, (*draft).release, (*draft).flush, (*draft).inspect)...)
	case Large:
		d.elements = random.Pick[int64](d, 1<<12, 1<<13, 1<<15, 1<<17, dataset.MaxElements)
		d.actions = append(d.actions, random.Some(d.Dice, 3, (*draft).reopen, (*draft).grow, (*draft).populate, (*draft).populate, (*draft).delete, (*draft).flush)...)
	}
	if d.uses(dataset.Multi, dataset.Nonblocking) {
		d.datasets++
	}
}

func (d *draft) uses(options ...dataset.Option) bool {
	return slices.ContainsFunc(d.options, func(s dataset.Setting) bool { return slices.Contains(options, s.Option) })
}

func (d *draft) write() *dataset.Plan {
	d.grown = map[int]dataset.Slab{}
	d.open(true)
	d.create()
	steps := random.Pick(d, 1, 2, 3, 4, 6, 9) + map[Theme]int{History: 2}[d.theme]
	// A file that one process has prepared is often filled by many, and the other way round.
	switches := d.IntN(3)
	for i := range steps {
		if d.uses(dataset.Serial, dataset.AfterKill) && i == switches%steps {
			d.reopen()
		}
		random.Pick(d, d.actions...)(d)
	}
	if d.OneIn(2) {
		d.put()
	}
	if d.uses(dataset.ReadOnly, dataset.AfterKill) {
		if d.add(dataset.Step{Op: dataset.Open, Ranks: d.someRanks(), Hints: d.someHints()}, dataset.Serial) {
			d.get()
		}
	}
	return d.Finish()
}

// add tries a step with most of the options that the program uses for its kind, and then with fewer. It leaves out those that are given.
func (d *draft) add(s dataset.Step, never ...dataset.Option) bool {
	fixed := s.Options
	for _, chance := range []float64{0.8, 0.6, 0.4, 0} {
		s.Options = dataset.Options{}
		for _, setting := range d.options {
			if slices.Contains(setting.Ops, s.Op) && !slices.Contains(never, setting.Option) && d.Chance(chance) {
				s.Options[setting.Option] = random.Pick(d, setting.Values...)
			}
		}
		if maps.Copy(s.Options, fixed); d.Add(s) {
			return true
		}
	}
	return false
}

func (d *draft) someRanks() int {
	if d.otherRanks && d.OneIn(2) {
		return 1 + d.IntN(d.ranks)
	}
	return d.ranks
}

func (d *draft) someHints() map[string]string {
	chosen := map[string]string{}
	for _, key := range d.hints {
		if !d.OneIn(5) {
			chosen[key] = random.Pick(d, slices.Concat(hints[key], netCDFHints[key])...)
		}
	}
	return chosen
}

func (d *draft) open(first bool) {
	s := dataset.Step{Op: dataset.Open, Ranks: d.someRanks(), Hints: d.someHints()}
	if d.uses(dataset.Serial) && !d.Serial() && (!first || !d.OneIn(3)) {
		s = dataset.Step{Op: dataset.Open, Ranks: 1, Options: dataset.Options{dataset.Serial: 1}}
	}
	d.add(s, dataset.Serial, dataset.ReadOnly)
}
