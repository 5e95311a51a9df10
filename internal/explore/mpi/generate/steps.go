package generate

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/pfstest/pfstest/internal/explore/mpi/mpiprog"
	"github.com/pfstest/pfstest/internal/explore/random"
)

func (d *draft) open() {
	mode := mpiprog.ReadWrite | mpiprog.Creating
	if d.modes {
		mode = random.Pick(d, mpiprog.ReadOnly, mpiprog.WriteOnly, mpiprog.ReadWrite)
		if mode != mpiprog.ReadOnly && (!d.model.Exists() || d.OneIn(2)) {
			mode |= mpiprog.Creating
		}
		for _, flag := range random.Some(d.Dice, 5, mpiprog.Exclusive, mpiprog.DeleteOnClose, mpiprog.UniqueOpen, mpiprog.Append, mpiprog.Append, mpiprog.Sequential) {
			mode |= flag
		}
	}
	if d.add(mpiprog.Step{Action: mpiprog.Action{Op: mpiprog.Open, Mode: mode}}) {
		d.mode = mode
	}
	if d.mode.Has(mpiprog.Sequential) {
		d.pointers = []mpiprog.Pointer{mpiprog.Shared}
	}
	if d.atomic {
		d.add(mpiprog.Step{Action: mpiprog.Action{Op: mpiprog.SetAtomicity, Value: 1}})
	}
}

// someRanks is every rank, or for an independent call perhaps a few.
func (d *draft) someRanks(all bool, most int) (parts []mpiprog.Part) {
	ranks := d.Perm(d.Ranks)
	if !all {
		ranks = ranks[:min(most, random.Pick(d, 1, d.Ranks, d.Ranks, 1+d.IntN(d.Ranks)))]
	}
	for _, rank := range slices.Sorted(slices.Values(ranks)) {
		parts = append(parts, mpiprog.Part{Rank: rank})
	}
	return parts
}

func (d *draft) call(op mpiprog.Op) mpiprog.Action {
	if d.mode.Has(mpiprog.ReadOnly) {
		op = mpiprog.Read
	} else if d.mode.Has(mpiprog.WriteOnly) {
		op = mpiprog.Write
	}
	a := mpiprog.Action{Op: op, Pointer: random.Pick(d, d.pointers...), Collective: random.Pick(d, d.collective...), Timing: random.Pick(d, d.timings...)}
	switch {
	case a.Timing == mpiprog.Split && !a.Collective:
		a.Timing = mpiprog.Nonblocking
	case a.Timing == mpiprog.Nonblocking && a.Collective && a.Pointer == mpiprog.Shared:
		a.Timing = mpiprog.Split
	}
	return a
}

func (d *draft) read(l layout)  { d.transfer(d.call(mpiprog.Read), l) }
func (d *draft) write(l layout) { d.transfer(d.call(mpiprog.Write), l) }

// transfer has ranks move their shares of a layout, in one call or in several that follow closely.
func (d *draft) transfer(a mpiprog.Action, l layout) {
	const mostInAnyOrder = 3
	if a.Pointer == mpiprog.Shared && !l.same {
		a.Pointer = mpiprog.Individual
	}
	most := d.Ranks
	if a.Pointer == mpiprog.Shared {
		most = mostInAnyOrder
	}
	parts, calls := d.someRanks(a.Collective, most), random.Pick[int64](d, 1, 1, 1, 2, 3)
	lengths := make([]int64, len(parts))
	anywhere := l.same && a.Op == mpiprog.Read && d.OneIn(3) // readers may overlap
	for i := range parts {
		share := l.shares[parts[i].Rank]
		if anywhere {
			share.Offset, share.Length = l.shares[0].Offset, l.shares[d.Ranks-1].End()-l.shares[0].Offset
		}
		if (d.partial || anywhere) && share.Length > 0 && !d.OneIn(4) {
			skipped := random.Pick(d, 0, d.Between(0, share.Length-1))
			share.Offset, share.Length = share.Offset+skipped, d.Between(1, share.Length-skipped)
		}
		if d.idleRanks && d.OneIn(4) {
			share.Length = 0
		}
		parts[i].Offset, lengths[i] = share.Offset, share.Length
	}
	if a.Pointer == mpiprog.Individual && (l.same || d.theme == Types || d.OneIn(2)) {
		d.add(mpiprog.Step{Action: mpiprog.Action{Op: mpiprog.Seek}, Parts: slices.Clone(parts)})
	} else if a.Pointer == mpiprog.Shared && d.OneIn(2) {
		d.add(mpiprog.Step{Action: mpiprog.Action{Op: mpiprog.SeekShared, Value: l.shares[0].Offset}})
	}
	if !a.Collective && len(parts) > 1 && d.OneIn(2) {
		d.add(plain(mpiprog.Barrier))
	}
	for ; calls > 0; calls-- {
		step := mpiprog.Step{Action: a, Parts: slices.Clone(parts)}
		for i := range parts {
			length := (lengths[i] + calls - 1) / calls
			d.buffer(&step.Parts[i], l.etype, length, a.Op == mpiprog.Read)
			if rank := parts[i].Rank; l.arrays != nil && length == l.shares[rank].Length && !d.OneIn(4) {
				step.Parts[i].Type, step.Parts[i].Count, step.Parts[i].Bottom = l.arrays[rank], 1, false
			}
			parts[i].Offset, lengths[i] = parts[i].Offset+length, lengths[i]-length
			if a.Pointer != mpiprog.Explicit {
				step.Parts[i].Offset = 0
			}
		}
		if !d.add(step) || a.Pointer == mpiprog.Shared && !a.Collective && len(parts) > 1 {
			break
		}
	}
	if a.Pointer != mpiprog.Explicit && d.OneIn(3) {
		d.position(a.Pointer)
	}
	if d.OneIn(2) {
		d.wait()
	}
}

// race has a few ranks write the same bytes in atomic mode, perhaps while others read them.
func (d *draft) race(l layout) {
	a := d.call(mpiprog.Write)
	a.Pointer = mpiprog.Explicit
	parts, writers := d.someRanks(true, 0), random.Pick(d, 1, 2, 3)
	for n, i := range d.Perm(d.Ranks) {
		share := l.shares[i]
		if l.same {
			share.Offset, share.Length = l.shares[0].Offset, l.shares[d.Ranks-1].End()-l.shares[0].Offset
		}
		parts[i].Offset, parts[i].Reads = share.Offset, n >= writers && !a.Collective
		if n >= writers && a.Collective {
			share.Length = 0
		}
		d.buffer(&parts[i], l.etype, share.Length, parts[i].Reads)
	}
	d.wait()
	d.add(plain(mpiprog.Barrier))
	d.add(mpiprog.Step{Action: a, Parts: parts})
}

func (d *draft) position(pointer mpiprog.Pointer) {
	op := mpiprog.GetPosition
	if pointer == mpiprog.Shared {
		op = mpiprog.GetPositionShared
	}
	d.add(mpiprog.Step{Action: mpiprog.Action{Op: op}, Parts: d.someRanks(false, d.Ranks)})
}

func (d *draft) seek(l layout) {
	a := mpiprog.Action{Op: mpiprog.Seek, Whence: random.Pick(d, mpiprog.FromStart, mpiprog.FromCurrent, mpiprog.FromEnd)}
	distance := func(rank int) int64 {
		n := random.Pick(d, 0, d.NearPower(l.shares[rank].Length))
		if a.Whence != mpiprog.FromStart && d.OneIn(2) {
			return -n
		}
		return n
	}
	if l.same && (slices.Contains(d.pointers, mpiprog.Shared) || d.OneIn(4)) {
		a.Op, a.Value = mpiprog.SeekShared, distance(0)
		if d.add(mpiprog.Step{Action: a}) {
			d.position(mpiprog.Shared)
		}
		return
	}
	parts := d.someRanks(false, d.Ranks)
	for i := range parts {
		parts[i].Offset = distance(parts[i].Rank)
	}
	if d.add(mpiprog.Step{Action: a, Parts: parts}) {
		d.add(plain(mpiprog.GetPosition))
	}
}

func (d *draft) query(l layout) {
	op := random.Pick(d, mpiprog.GetSize, mpiprog.GetByteOffset, mpiprog.GetByteOffset, mpiprog.GetView, mpiprog.GetPosition, mpiprog.GetPositionShared)
	parts := d.someRanks(false, d.Ranks)
	for i := 0; i < len(parts) && op == mpiprog.GetByteOffset; i++ {
		share := l.shares[parts[i].Rank]
		parts[i].Offset = random.Pick(d, share.End(), d.Between(0, 2*share.End()), d.NearPower(1<<33)*min(share.Length, 1))
	}
	d.add(mpiprog.Step{Action: mpiprog.Action{Op: op}, Parts: parts})
}

func (d *draft) resize(l layout) {
	a := mpiprog.Action{Op: random.Pick(d, mpiprog.SetSize, mpiprog.Preallocate)}
	size := random.Pick(d, d.model.Size(), l.end)
	a.Value = max(0, random.Pick(d, 0, size, size-d.NearPower(d.scale), size+d.NearPower(4*d.scale))) &^ random.Pick[int64](d, 0, 7)
	if a.Op == mpiprog.Preallocate && a.Value > 64<<20 {
		a.Op = mpiprog.SetSize
	}
	if d.add(mpiprog.Step{Action: a}) && d.OneIn(2) {
		d.add(plain(mpiprog.GetSize))
	}
}

// addHints sizes buffers so that the span of the program's calls takes a few rounds.
func (d *draft) addHints(span int64) {
	number := func(n int64) string { return strconv.FormatInt(n, 10) }
	buffer := func() string {
		return number(min(64<<20, max(16, span/d.NearPower(24)&^random.Pick[int64](d, 0, 7, 511))))
	}
	toggle := func() string { return random.Pick(d, "enable", "enable", "disable") }
	hints := map[string]string{}
	for _, h := range []struct {
		odds       int
		key, value string
	}{
		{2, "cb_buffer_size", buffer()}, {2, "cb_nodes", number(d.Between(1, int64(d.Ranks)))}, {2, "cb_config_list", "*:*"},
		{3, "romio_cb_read", toggle()}, {3, "romio_cb_write", toggle()}, {6, "romio_ds_read", toggle()}, {6, "romio_ds_write", toggle()},
		{4, "ind_rd_buffer_size", buffer()}, {4, "ind_wr_buffer_size", buffer()}, {10, "collective_buffering", random.Pick(d, "true", "false")},
		{10, "striping_unit", random.Pick(d, "65536", "1048576", buffer())}, {20, "striping_factor", "2"}, {16, "romio_min_fdomain_size", buffer()},
		{20, "romio_cb_alltoall", toggle()}, {12, "romio_no_indep_rw", "true"},
	} {
		if d.OneIn(h.odds) {
			hints[h.key] = h.value
		}
	}
	if hints["romio_no_indep_rw"] != "" { // turning collective buffering off would contradict it
		maps.DeleteFunc(hints, func(key, value string) bool { return strings.HasPrefix(key, "romio_cb_") && value == "disable" })
	}
	lateToo := d.OneIn(6)
	for i := range d.Steps {
		if op := d.Steps[i].Op; op == mpiprog.Open && (!lateToo || d.OneIn(2)) {
			d.Steps[i].Hints = hints
		} else if op == mpiprog.SetView && lateToo {
			d.Steps[i].Hints = lateHints(hints)
		}
	}
	if lateToo && len(d.Steps) > 0 && d.OneIn(2) {
		d.Steps = slices.Insert(d.Steps, 1, mpiprog.Step{Action: mpiprog.Action{Op: mpiprog.SetInfo, Hints: map[string]string{"cb_buffer_size": buffer()}}})
	}
}

// lateHints is those that still mean something once the file is open.
func lateHints(hints map[string]string) map[string]string {
	late := map[string]string{}
	for _, key := range []string{"cb_buffer_size", "cb_nodes", "romio_cb_read", "romio_cb_write", "ind_rd_buffer_size", "ind_wr_buffer_size"} {
		if value, given := hints[key]; given {
			late[key] = value
		}
	}
	return late
}
