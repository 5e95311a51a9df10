package script

import (
	"errors"
	"fmt"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"

	"github.com/pfstest/pfstest/internal/engine/helper"
	"github.com/pfstest/pfstest/internal/hang/flight"
	"github.com/pfstest/pfstest/internal/history/dataset"
	"github.com/pfstest/pfstest/internal/verdict/judge"
	"github.com/pfstest/pfstest/report"
)

// Share is one rank's statements.
type Share struct {
	Requests []Request
	// Name is the path as the library is given it.
	Path, Name string
	// Alone says that the program has no other rank.
	Small, Alone bool
}

// Request is statements of one call, with no more than one function that may hang.
type Request struct {
	Function string
	Call     int
	Words    []int64
}

// Share picks a rank's statements.
func (s *Script) Share(rank int, path, name string) Share {
	share := Share{Path: path, Name: name, Small: s.Small(), Alone: s.Ranks == 1}
	for _, statement := range s.Statements {
		if statement.Ranks>>rank&1 == 0 {
			continue
		}
		last := len(share.Requests) - 1
		if last < 0 || share.Requests[last].Call != statement.Call || share.Requests[last].Function != "" && statement.form.call != "" {
			share.Requests, last = append(share.Requests, Request{Call: statement.Call}), last+1
		}
		r := &share.Requests[last]
		if r.Words = statement.appendWords(r.Words); r.Function == "" {
			r.Function = statement.form.call
		}
	}
	return share
}

// Played is what a rank's statements gave.
type Played struct {
	// Wrong has the first wrong value of each request.
	Wrong []dataset.WrongValue
	// Failure is the error that ended them. The other ranks may then wait for ever.
	Failure *dataset.Failure
	Errno   syscall.Errno
}

// Play runs the statements in a helper that was built with their table's interpreter.
func (s Share) Play(p *helper.Process) (played Played) {
	const piecesIfLarge = 1 << 20
	flight.Workload(map[bool]int64{true: flight.NoWork, false: piecesIfLarge}[s.Small])
	defer flight.Workload(0)
	begin := helper.NewRequest("beginning a program", int64(len(s.Name)-len(s.Path)))
	begin.Texts = []string{s.Name}
	_, _ = p.Call(begin) // it returns no error
	for _, request := range s.Requests {
		r := helper.NewRequest("running statements", request.Words...)
		if r.File = filepath.Base(s.Path); request.Function != "" {
			r.Call = request.Function
		}
		reply, err := p.Call(r)
		if err != nil {
			played.Failure = &dataset.Failure{Call: request.Call, Function: r.Call, Text: err.Error()}
			errors.As(err, &played.Errno)
			return played
		}
		if len(reply.Texts) > 0 {
			wrong := dataset.WrongValue{Call: request.Call}
			_, _ = fmt.Sscan(reply.Texts[0], &wrong.Slot, &wrong.Index, &wrong.Want) // the helper has printed them
			wrong.Got, _ = strconv.ParseFloat(reply.Texts[1], 64)
			played.Wrong = append(played.Wrong, wrong)
		}
	}
	return played
}

// Judge returns the fault in the ranks' results that is the likeliest cause of any others, or nil.
func (s *Script) Judge(byRank map[int]Played) *dataset.Fault {
	var wrong []dataset.WrongValue
	for rank := range s.Ranks {
		if failure := byRank[rank].Failure; failure != nil {
			return s.Failed(rank, *failure)
		}
		for _, w := range byRank[rank].Wrong {
			w.Rank = rank
			wrong = append(wrong, w)
		}
	}
	return s.Explain(wrong)
}

// Finding is a fault as the judge takes it.
func Finding(f *dataset.Fault) judge.Finding {
	if f.Wrong == nil {
		return judge.Finding{Kind: report.Refusal, Call: f.Function, Text: f.String()}
	}
	return judge.Finding{Kind: report.Unclassified, Subject: strings.ReplaceAll(f.Symptom, "-", " "), Text: f.String()}
}
