// Package task measures the bandwidth of the collective layer.
package task

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"time"

	"golang.org/x/sys/unix"

	"github.com/pfstest/pfstest/collective"
	"github.com/pfstest/pfstest/comm"
	"github.com/pfstest/pfstest/internal/engine"
	"github.com/pfstest/pfstest/internal/fs/sysio"
	"github.com/pfstest/pfstest/internal/hang/flight"
	"github.com/pfstest/pfstest/internal/messaging/group"
)

// The modes of a Case.
const (
	Collective  = "collective"
	Independent = "independent"
)

// FileName is the file that a run writes. The last one is left in the folder.
const FileName = "bench.dat"

// Case is one thing to measure.
type Case struct {
	Pattern
	// Mode is "collective" or "independent".
	Mode string `json:"mode"`
	// Hints holds the hints that were given.
	Hints collective.Hints `json:"hints,omitempty"`
}

// Config is a whole run.
type Config struct {
	Cases  []Case
	Size   int64 // per rank
	Repeat int
	Sync   bool // time a sync with each write
	Cold   bool // drop the page cache before each read, which needs Sync
}

// Run measures every case in a folder. It is collective, and the results are on
// rank 0, and any error on all. The cases take turns, so that a passing load falls on all alike.
func Run(c *comm.Comm, dir string, config Config) ([]Result, error) {
	r := runner{Comm: c, Config: config, path: filepath.Join(dir, FileName), data: make([]byte, config.Size), back: make([]byte, config.Size)}
	results := make([]Result, len(config.Cases))
	for range config.Repeat {
		for i, one := range config.Cases {
			results[i].Case = one
			if err := r.trial(&results[i]); err != nil {
				return nil, fmt.Errorf("%s, %s: %w", one.Pattern, one.Mode, err)
			}
		}
	}
	if c.Rank() != 0 {
		return nil, nil
	}
	for i := range results {
		results[i].summarise()
	}
	return results, nil
}

type runner struct {
	*comm.Comm
	Config
	path       string
	data, back []byte
	holds      Pattern // the one that data was generated for
}

// trial writes a new file, reads it back through the cache, and checks both.
func (r *runner) trial(result *Result) error {
	view := result.View(r.Rank(), r.Comm.Size(), r.Config.Size)
	data, back := r.data[:view.Size()], r.back[:view.Size()]
	if r.holds != result.Pattern {
		generateView(data, view)
		r.holds = result.Pattern
	}
	clear(back)
	flight.Step(fmt.Sprint(result.Pattern, ", ", result.Mode))
	f, err := r.create(result.Hints)
	if err != nil {
		return err
	}
	write, read := f.WriteAll, f.ReadAll
	if result.Mode == Independent {
		write, read = f.Write, f.Read
	}
	result.Ranks, result.Size, result.Outcomes = r.Comm.Size(), view.Size(), f.Outcomes()
	err = r.timed(f, &result.Write, func() error {
		_, err := write(view, data)
		if r.Sync {
			err = cmp.Or(err, f.Sync())
		}
		return err
	})
	if err == nil && r.Cold {
		err = r.agree(dropCache(r.path))
	}
	if err == nil {
		err = r.timed(f, &result.Read, func() error { _, err := read(view, back); return err })
	}
	if err = cmp.Or(err, f.Close()); err != nil {
		return err
	}
	err = Verify(r.path, int64(r.Rank())*view.Size(), view.Size())
	if err == nil && !bytes.Equal(back, data) {
		err = fmt.Errorf("%w read back, at byte %d of rank %d's part", errWrongData, firstDifference(back, data), r.Rank())
	}
	return r.agree(err)
}

func dropCache(path string) error {
	f, err := sysio.Open(path, unix.O_RDONLY, 0)
	if err != nil {
		return err
	}
	return errors.Join(f.DropCache(), f.Close())
}

// agree is a barrier that gives all ranks the first rank's failure.
func (r *runner) agree(failure error) error {
	return engine.ShareError((*group.Group)(r.Comm), failure)
}

func (r *runner) create(hints collective.Hints) (*collective.File, error) {
	var failure error
	if r.Rank() == 0 {
		failure = sysio.RemoveAll(r.path)
	}
	if err := r.agree(failure); err != nil {
		return nil, err
	}
	return collective.Open(r.Comm, r.path, unix.O_RDWR|unix.O_CREAT|unix.O_EXCL, hints)
}

// timed runs fn between barriers, and adds every rank's times to rank 0's figures.
func (r *runner) timed(f *collective.File, figures *Figures, fn func() error) error {
	before := f.Times()
	if err := r.Barrier(); err != nil {
		return err
	}
	start := time.Now()
	if err := r.agree(fn()); err != nil {
		return err
	}
	took, after := time.Since(start), f.Times()
	mine, err := json.Marshal(sample{took.Seconds(), Phases{
		(after.Plan - before.Plan).Seconds(), (after.Exchange - before.Exchange).Seconds(),
		(after.IO - before.IO).Seconds(), (after.Sync - before.Sync).Seconds(),
	}})
	all, gatherErr := r.Gather(0, mine)
	err = errors.Join(err, gatherErr)
	byRank := make([]sample, len(all))
	for rank, theirs := range all {
		err = errors.Join(err, json.Unmarshal(theirs, &byRank[rank]))
	}
	figures.trials = append(figures.trials, byRank)
	return err
}
