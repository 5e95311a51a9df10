package program

import (
	"cmp"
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
	MaxRanks     = 64
	MaxThreads   = 64 // of a rank
	MaxChildren  = 8  // of a rank
	MaxCopies    = 5000
	MaxRounds    = 10_000
	MaxNames     = 10_000 // that Populate makes
	MaxNameWidth = 128
	MaxPath      = 2000 // which leaves half of PATH_MAX for the folders above
	MaxXattrs    = 4    // on a file
	MaxPause     = 60_000
	MaxXattr     = 900 // fits the smallest block that ext4 keeps them in
)

// A name is relative and has no "..", also as a link's target, so a program from a file cannot leave its folder.
// It begins with a letter, unlike those that Populate makes and those that filesystems hide, and needs no quoting in C.
var validName = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(\.|\pL[\pL0-9 _+%,=@.-]*(/\pL[\pL0-9 _+%,=@.-]*)*)$`)
})

// Validate checks the form of the program. Whether its results are defined is for the model to say.
func (p Program) Validate(ranks int) error {
	switch {
	case len(p.Steps) == 0 || len(p.Steps) > MaxSteps:
		return fmt.Errorf("a program has 1 to %d steps, and this has %d", MaxSteps, len(p.Steps))
	case !within(p.Copies, 0, MaxCopies) || !within(p.Rounds, 0, MaxRounds):
		return fmt.Errorf("a program has at most %d copies and %d rounds", MaxCopies, MaxRounds)
	}
	opened := map[int]bool{}
	for i, s := range p.Steps {
		err := s.Validate()
		switch opens := s.Call.Uses(NewFD); {
		case !within(s.Rank, 0, ranks-1):
			err = fmt.Errorf("it is for rank %d, and the last rank is %d", s.Rank, ranks-1)
		case p.Copies > 1 && (!s.Caller().IsRank() || s.Call == Fork || s.Call == Fill):
			err = errors.New("a program with threads, children or a full volume runs in one folder")
		case opens && opened[s.FD]:
			err = errors.New("an earlier step has opened a descriptor with its number")
		case opens:
			opened[s.FD] = true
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
	if err := cmp.Or(s.checkName(HasName, s.Name), s.checkName(HasTo, s.To), s.checkCaller()); err != nil {
		return err
	}
	from, to := s.Span()
	repeats := d.Class == Reads || d.Class == Writes || s.Stride > s.Length && s.Length > 0 && (s.Call == Setlk || s.Call == PunchHole)
	switch {
	case s.Call.Uses(HasFD) != (s.FD > 0) || s.Call.Uses(HasFromFD) != (s.FromFD > 0) || s.FD < 0 || s.FromFD < 0:
		return errors.New("its descriptors do not suit its call")
	case !within(s.Length, 0, MaxLength) || !within(s.Count, 0, MaxCount) || s.Bytes() > MaxBytes:
		return errors.New("it is too long")
	case !within(s.Offset, 0, MaxOffset) || !within(s.FromOffset, 0, MaxOffset) || !within(s.Stride, -MaxOffset, MaxOffset) || from < 0 || to > MaxOffset:
		return errors.New("an offset is out of range")
	case s.Length == 0 && s.Call.Uses(HasLength) && d.Class != Locks && d.Trait != "xattr":
		return errors.New("its length is 0")
	case s.Count > 1 && (!repeats || d.Way == Async && (s.Count > MaxInFlight || s.Stride == 0 || s.Bytes() > MaxLength)):
		return errors.New("it cannot have so many pieces")
	case s.Stride != 0 && max(s.Stride, -s.Stride) < s.Length:
		return errors.New("its pieces overlap in part")
	case s.Call.Uses(AtPosition) && (s.Offset != 0 || s.Stride != 0 || s.Watch), s.Call == Fill && s.Count > 1 && s.Stride != s.Length:
		return errors.New("its pieces must follow each other")
	case s.Race < 0 || s.Watch && (s.Race == 0 || !s.Call.Observes()):
		return errors.New("only an observation in a race can watch")
	case d.Class == Locks && !slices.Contains([]Lock{ReadLock, WriteLock, Unlock}, s.Lock):
		return fmt.Errorf("there is no lock %q", s.Lock)
	case !s.valueSuits():
		return fmt.Errorf("its value, %d, or its length is out of range", s.Value)
	}
	return nil
}

func (s Step) checkName(field Field, name string) error {
	switch used := s.Call.Uses(field); {
	case !used && name == "", used && len(name) == 1 && 'a' <= name[0] && name[0] <= 'z':
	case !used || len(name) > MaxPath || !validName().MatchString(name):
		return fmt.Errorf("%q is no name for it: each part of a name begins with a letter", name)
	}
	return nil
}

func (s Step) checkCaller() error {
	switch {
	case !within(s.Child, 0, MaxChildren) || !within(s.Thread, 0, MaxThreads-1) || s.Child > 0 && s.Thread > 0:
		return fmt.Errorf("a rank has up to %d threads and %d children, which have one thread each", MaxThreads, MaxChildren)
	case s.Thread > 0 && (s.Race == 0 || s.Call.Way() == Async || s.Call == AIOFsync):
		return errors.New("a further thread makes only synchronous calls, and only in a race")
	case !s.Caller().IsRank() && (s.Watch || s.Call.Class() == Processes):
		return errors.New("only a rank's first thread can watch, or start or end a child")
	case s.Race > 0 && (s.Call == Fork || s.Call == Exit || s.Call == Fill):
		return errors.New("it cannot be in a race")
	}
	return nil
}

func (s Step) valueSuits() bool {
	switch {
	case s.Call.Way() == Vectored:
		return within(s.Value, 1, MaxSegments)
	case s.Call.Class() == Processes:
		return within(s.Value, 1, MaxChildren)
	case s.Call == Populate || s.Call == LinkMany:
		return within(s.Value, 1, MaxNames) && s.Length <= MaxNameWidth
	case s.Call == Pause || s.Call.Signalled():
		return within(s.Value, 1, MaxPause)
	case s.Call == Chmod:
		return within(s.Value, 0o400, 0o777)
	case s.Call.Describe().Trait == "xattr":
		return s.Length <= MaxXattr && within(s.Value, 0, MaxXattrs-1)
	}
	return within(s.Value, 0, 1<<31-1)
}
