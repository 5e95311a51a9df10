package native

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Stack is a thread's native frames, innermost first.
type Stack []Frame

// Frame is one function call on a stack.
type Frame struct {
	Address  uint64
	Function string // "" if the library has no symbol for it
	Source   string // "app.c:42", if asked for and known
	InMPI    bool   // its code is in the MPI library's file
}

// ParseStack reads "#1 0x7f31 poll" of eu-stack, which puts the source on the next line,
// and "#1 0x7f31 in poll () at poll.c:29" of gdb.
func ParseStack(text string) (frames Stack) {
	for line := range strings.Lines(text) {
		fields := strings.Fields(line)
		source := sourceAtEnd.FindStringSubmatch(line)
		if source != nil && strings.HasPrefix(line, " ") && len(frames) > 0 {
			frames[len(frames)-1].Source = source[1]
		}
		if len(fields) < 2 || !strings.HasPrefix(fields[0], "#") {
			continue
		}
		address, err := strconv.ParseUint(fields[1], 0, 64)
		if err != nil {
			continue
		}
		function := strings.TrimPrefix(strings.Join(fields[2:], " "), "in ")
		if end := strings.IndexAny(function, "(@"); end > 0 {
			function = strings.TrimSpace(function[:end])
		}
		frame := Frame{Address: address, Function: strings.TrimPrefix(function, "??")}
		if source != nil {
			frame.Source = source[1]
		}
		frames = append(frames, frame)
	}
	return frames
}

var sourceAtEnd = regexp.MustCompile(`(?:^\s+|\) at )(\S.*?:\d+)(?::\d+)?\s*$`)

// mpiName returns "MPI_Barrier" for any binding's name of that call, and otherwise "".
func (f Frame) mpiName() string {
	rest, found := strings.CutPrefix(strings.TrimPrefix(strings.TrimPrefix(strings.ToLower(f.Function), "ompi_"), "p"), "mpi_")
	if rest = strings.TrimRight(rest, "_"); !found || rest == "" {
		return ""
	}
	return "MPI_" + strings.ToUpper(rest[:1]) + rest[1:]
}

// MPICall is the index of the call that the program made of MPI, or -1.
func (s Stack) MPICall() int {
	// The file catches tail calls, and the name catches a library that is linked statically.
	for i, f := range slices.Backward(s) {
		if f.InMPI || strings.HasPrefix(f.Function, "MPI_") || strings.HasPrefix(f.Function, "PMPI_") {
			return i
		}
	}
	return -1
}

// MPICallName names that call.
func (s Stack) MPICallName() string {
	for _, f := range slices.Backward(s[:s.MPICall()+1]) {
		if name := f.mpiName(); name != "" {
			return name
		}
	}
	return "the MPI library"
}

// Sleeps reports a thread caught in a call that gives up its core. What it does
// between such calls has not been seen.
func (s Stack) Sleeps() bool {
	return slices.ContainsFunc(s[:min(len(s), 4)], func(f Frame) bool {
		return ContainsAny(f.Function, "sleep", "poll", "select", "wait", "yield", "syscall", "recv", "ioctl")
	})
}

// Polls reports that MPI is waiting for another rank, and not doing work of its own.
func (s Stack) Polls() bool {
	for _, f := range s[:s.MPICall()+1] {
		call := f.mpiName()
		if call != "" && !ContainsAny(call, "MPI_File_", "MPI_Type_", "MPI_Pack", "MPI_Unpack", "MPI_Reduce_local", "MPI_Wtime") ||
			ContainsAny(strings.ToLower(f.Function), "progress", "sched_yield", "_wait") {
			return true
		}
	}
	return false
}

// Callers is the frames that stay the same for as long as one call of MPI lasts.
func (s Stack) Callers() Stack { return s[s.MPICall()+1:] }

func (s Stack) String() string {
	var text strings.Builder
	for _, f := range s {
		text.WriteString(cmp.Or(f.Function, "0x"+strconv.FormatUint(f.Address, 16)))
		if f.Source != "" {
			text.WriteString(" at " + f.Source)
		}
		text.WriteString("\n")
	}
	return text.String()
}

// WithLinesOf copies the source lines from another stack of the same process, for the frames that both have.
func (s Stack) WithLinesOf(other Stack) Stack {
	s = slices.Clone(s)
	for i, frame := range s {
		for _, f := range other { // the last has the function that any others were inlined into
			if f.Address == frame.Address {
				s[i].Source = f.Source
			}
		}
	}
	return s
}

// Sites includes the return addresses, and so tells apart two calls that one function makes.
func (s Stack) Sites() string { return fmt.Sprint([]Frame(s)) }

// IsProgressThread recognises a thread that MPI keeps for polling, which never stops.
func (s Stack) IsProgressThread() bool {
	return s.MPICall() < 0 && slices.ContainsFunc(s, func(f Frame) bool {
		return ContainsAny(f.Function, "opal_progress", "ucp_worker_progress", "MPID_Progress", "MPIDI_progress")
	})
}
