package spec

import (
	"os"
	"slices"

	"github.com/onsi/gomega"

	"github.com/pfstest/pfstest/collective"
	"github.com/pfstest/pfstest/comm"
	"github.com/pfstest/pfstest/internal/engine"
	"github.com/pfstest/pfstest/internal/engine/hints"
	"github.com/pfstest/pfstest/internal/messaging/group"
	"github.com/pfstest/pfstest/report"
)

type engineFile = engine.File

// CollectiveFile is a file that a group of ranks has open through the run's
// engine. Besides the methods below it has these of collective.File: WriteAll,
// ReadAll, Write, Read, Size, Truncate, Preallocate, SetAtomic, Sync, Close,
// Hints, Outcomes and Layout.
type CollectiveFile struct {
	engineFile
	rank *Rank
	name string
}

// bufferingKeys choose between two-phase and independent I/O.
var bufferingKeys = []string{"collective_buffering", "romio_cb_write", "romio_cb_read"}

// hints puts a spec's hints over the user's. Where neither says otherwise the
// full two-phase path is forced, as that is what the specs are there to drive.
func (r *Rank) hints(own collective.Hints) (given, all collective.Hints) {
	given = hints.Merge(r.input.Hints, own)
	for key := range given {
		if slices.Contains(bufferingKeys, hints.Name(key)) {
			return given, given
		}
	}
	return given, hints.Merge(map[string]string{"romio_cb_write": "enable", "romio_cb_read": "enable"}, given)
}

// OpenCollective is collective. It opens a name to read and write, creating it
// if need be, with the spec's hints over the user's.
func (r *Rank) OpenCollective(name string, own collective.Hints) *CollectiveFile {
	f, err := r.TryOpenCollective(r.Comm(), name, os.O_RDWR|os.O_CREATE, own)
	gomega.Expect(err).To(gomega.Succeed())
	return f
}

// TryOpenCollective is OpenCollective for any group of ranks and any flags.
func (r *Rank) TryOpenCollective(c *comm.Comm, name string, flags int, own collective.Hints) (*CollectiveFile, error) {
	given, all := r.hints(own)
	r.mu.Lock()
	r.findings.Collective, r.byEngine = true, append(r.byEngine, name)
	r.mu.Unlock()
	f, err := r.engine.Open((*group.Group)(c), r.path(name), flags, all)
	if err != nil {
		return nil, err
	}
	r.recordHints(given, f.Outcomes())
	return &CollectiveFile{f, r, name}, nil
}

// holesUndefined reports whether the bytes of a file that no rank wrote may hold anything.
func (r *Rank) holesUndefined(name string) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.input.Engine.Terms().UndefinedHoles && slices.Contains(r.byEngine, name)
}

func (r *Rank) recordHints(given collective.Hints, outcomes []collective.Outcome) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, o := range outcomes {
		hint := report.Hint{Key: o.Key, Asked: o.Asked, Status: string(o.Status), Value: o.Value, Reason: o.Reason}
		if _, asked := given[o.Key]; asked && !slices.Contains(r.findings.Hints, hint) {
			r.findings.Hints = append(r.findings.Hints, hint)
		}
	}
}

// Ours returns pfstest's own file, for what only its layer can do. Under
// another engine it skips the spec.
func (f *CollectiveFile) Ours() *collective.File {
	ours, ok := f.engineFile.(*engine.OwnFile)
	if !ok {
		f.rank.Skip("needs pfstest's own collective layer")
	}
	return ours.File
}

// FillAll writes the pattern to the view in one collective call, and expects all of it to be taken.
func (f *CollectiveFile) FillAll(view collective.View, p Pattern) error {
	return f.fill(f.WriteAll, view, p)
}

// Fill is FillAll, independent of the other ranks.
func (f *CollectiveFile) Fill(view collective.View, p Pattern) error { return f.fill(f.Write, view, p) }

func (f *CollectiveFile) fill(write func(collective.View, []byte) (int, error), view collective.View, p Pattern) error {
	n, err := write(view, p.For(view))
	if err == nil {
		gomega.Expect(int64(n)).To(gomega.Equal(view.Size()), "bytes written")
	}
	return err
}

// FetchAll reads the view in one collective call, into a poisoned buffer.
// Bytes past the count that the call returns stay poisoned.
func (f *CollectiveFile) FetchAll(view collective.View) (Data, error) {
	return f.fetch(f.ReadAll, view)
}

// Fetch is FetchAll, independent of the other ranks.
func (f *CollectiveFile) Fetch(view collective.View) (Data, error) { return f.fetch(f.Read, view) }

func (f *CollectiveFile) fetch(read func(collective.View, []byte) (int, error), view collective.View) (Data, error) {
	data := f.rank.Data(f.name, view, poisoned(view.Size()))
	data.throughLayer = true
	f.rank.journal.RecordReads(true)
	defer f.rank.journal.RecordReads(false)
	n, err := read(view, data.Bytes)
	poison(data.Bytes[n:])
	data.epoch = f.rank.journal.Epoch()
	return data, err
}
