package program

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"sync"
)

// The limits of a program.
const (
	MaxSteps     = 800
	MaxBytes     = 1 << writeBits // of one step
	MaxLength    = 128 << 20      // of one piece
	MaxOffset    = 1 << 44
	MaxCount     = 1 << 16
	MaxInFlight  = 32 // pieces of an asynchronous transfer
	MaxSegments  = 1024
	MaxCopies    = 256
	MaxRounds    = 10_000
	MaxNames     = 10_000 // that Populate makes
	MaxNameWidth = 128
	MaxPause     = 60_000
	MaxXattr     = 900 // fits the smallest block that ext4 keeps them in
)

// Names are from a small set, so a program from a file cannot leave its folder.
var validName = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^(\.|[de]|([de]/)?[abc])$`) })

// IsFolder tells a folder's name from a file's.
func IsFolder(name string) bool { return name == "." || name == "d" || name == "e" }

// Validate checks the form of the program. Whether its results are defined is for the model to say.
func (p Program) Validate(ranks int) error {
	switch {
	case len(p.Steps) == 0 || len(p.Steps) > MaxSteps:
		return fmt.Errorf("a program has 1 to %d steps, and this has %d", MaxSteps, len(p.Steps))
	case !within(p.Copies, 0, MaxCopies) || !within(p.Rounds, 0, MaxRounds):
		return fmt.Errorf("a program has at most %d copies and %d rounds", MaxCopies, MaxRounds)
	}
	for i, s := range p.Steps {
		err := s.Validate()
		if !within(s.Rank, 0, ranks-1) {
			err = fmt.Errorf("it is for rank %d, and the last rank is %d", s.Rank, ranks-1)
		}
		if err != nil {
			return fmt.Errorf("step %d: %w", i+1, err)
		}
	}
	return nil
}

func within[N int | int64](n, least, most N) bool { return least <= n && n <= most }

// Validate checks the form of one step.
func (s Step) Validate() error {
	d, known := descriptions[s.Call]
	if !known {
		return fmt.Errorf("there is no call %q", s.Call)
	}
	for field, name := range map[Field]string{HasName: s.Name, HasTo: s.To} {
		if used := s.Call.Uses(field); used && !validName().MatchString(name) || !used && name != "" {
			return fmt.Errorf("%q is no name for it: files are a, b and c, and folders are d and e", name)
		}
	}
	from, to := s.Span()
	transfers := d.Class == Reads || d.Class == Writes
	switch {
	case s.Call.Uses(HasFD) != (s.FD > 0) || s.Call.Uses(HasFromFD) != (s.FromFD > 0) || s.FD < 0 || s.FromFD < 0:
		return errors.New("its descriptors do not suit its call")
	case !within(s.Length, 0, MaxLength) || !within(s.Count, 0, MaxCount) || s.Bytes() > MaxBytes:
		return errors.New("it is too long")
	case !within(s.Offset, 0, MaxOffset) || !within(s.FromOffset, 0, MaxOffset) || !within(s.Stride, -MaxOffset, MaxOffset) || from < 0 || to > MaxOffset:
		return errors.New("an offset is out of range")
	case s.Length == 0 && s.Call.Uses(HasLength) && d.Class != Locks:
		return errors.New("its length is 0")
	case s.Count > 1 && (!transfers || d.Way == Async && (s.Count > MaxInFlight || s.Stride == 0 || s.Bytes() > MaxLength)):
		return errors.New("it cannot have so many pieces")
	case s.Stride != 0 && max(s.Stride, -s.Stride) < s.Length:
		return errors.New("its pieces overlap in part")
	case s.Race < 0 || s.Watch && (s.Race == 0 || !s.Call.Observes()):
		return errors.New("only an observation in a race can watch")
	case d.Class == Locks && !slices.Contains([]Lock{ReadLock, WriteLock, Unlock}, s.Lock):
		return fmt.Errorf("there is no lock %q", s.Lock)
	case !s.valueSuits():
		return fmt.Errorf("its value, %d, or its length is out of range", s.Value)
	}
	return nil
}

func (s Step) valueSuits() bool {
	switch {
	case s.Call.Way() == Vectored:
		return within(s.Value, 1, MaxSegments)
	case s.Call == Populate:
		return within(s.Value, 1, MaxNames) && s.Length <= MaxNameWidth
	case s.Call == Pause:
		return within(s.Value, 1, MaxPause)
	case s.Call == Chmod:
		return within(s.Value, 0o400, 0o777)
	case s.Call == SetXattr || s.Call == GetXattr:
		return s.Length <= MaxXattr
	}
	return within(s.Value, 0, 1<<31-1)
}
