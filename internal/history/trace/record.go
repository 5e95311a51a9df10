// Package trace finds what a user's program relies on, from a record of its calls. It replays them in the order of time,
// works out which came before which by the program's own doing, and looks at each pair that touches the same bytes, page, size or name.
package trace

import (
	"fmt"
	"math"
	"strings"
	"time"
	"unsafe"
)

// Record is one call, as the recorder in package watch stores it. A text follows in the next slots, and A is then its length.
type Record struct {
	End, A, B int64
	PID       int32
	// Site is the return address in the program's executable, or 0.
	Site uint32
	FD   int32
	// Took is the upper half of a float32 of nanoseconds.
	Took  uint16
	Op    Op
	Flags Flags
}

// RecordSize is that of a slot.
const RecordSize = int(unsafe.Sizeof(Record{}))

// Op is a kind of record. The comments give A and B.
type Op uint8

// The kinds. Those from Start on have a text.
const (
	unwritten  Op = iota
	Forked        // -, the parent; it is a process's first record
	Fork          // -, the child
	Ready         // ends the descriptors that a program has inherited
	ExecFailed    //
	Background    // it ignores SIGINT
	Wait          // -, the child, or 0 for a shell
	Send          // a pipe or a socket, bytes; 0 bytes is a close
	Receive       // the same; 0 bytes is the end
	Pair          // two sockets
	Semaphore     // its key
	Unfollowed    // a way, of those that may order processes and are not followed
	MPIStart      // rank, size
	MPISend       // a group, two ranks; FD is the tag
	MPIReceive    // the same
	Enter         // a group, its size; FD is the collective call's number
	Leave         //
	SyncAll       //
	Unmap         // an address

	Read      // offset, length
	Write     // the same
	Truncate  // size
	Grow      // size
	Size      // size
	Sync      //
	Close     //
	Duplicate // the old descriptor
	RangeLock // start, end
	OFDLock   // the same
	Flock     // the same
	Map       // address, mode

	Start        // the executable and any watched command; B is the parent, and FD the rank
	Spawn        // the program; B is the child
	Exec         // the program
	Unseen       // what
	Adopt        // the path; B is the mode
	Open         // the same
	Probe        // the path; B is the size, or -1
	Use          // the path, for any other call that needs it to be there
	Make         // the path; B is 0 for a folder, and 1 for a symbolic link
	Remove       // the path
	TruncatePath // the path; B is the size
	Rename       // two paths; B is the mode
	Link         // the same
	List         // the path
)

var opNames = strings.Fields(`UNWRITTEN FORKED FORK READY EXEC_FAILED BACKGROUND WAIT SEND RECEIVE PAIR SEMAPHORE UNFOLLOWED MPI_START MPI_SEND MPI_RECEIVE ENTER LEAVE SYNC_ALL UNMAP
	READ WRITE TRUNCATE GROW SIZE SYNC CLOSE DUPLICATE RANGE_LOCK OFD_LOCK FLOCK MAP START SPAWN EXEC UNSEEN ADOPT OPEN PROBE USE MAKE REMOVE TRUNCATE_PATH RENAME LINK LIST`)

// Flags qualify a record.
type Flags uint8

// Any record may have the first two. The other bits are each kind's own.
const (
	Peer, InMPI Flags = 1, 2
	// Of a transfer. AtPosition says that the descriptor gave the offset, and Earlier that a read was at some time before.
	Appends, Direct, Synced, Short, AtPosition, Earlier Flags = 4, 8, 16, 32, 64, 128
	// Of a lock, or of a call on a name. NoWait is also for a wait that does not block, and for a probe of a message.
	Unlocks, Exclusive, NoWait, Missing, Taken Flags = 4, 8, 16, 64, 128
	// Of what orders processes.
	Gives, Takes, SharesMemory, InFile, NotContiguous Flags = 4, 8, 16, 32, 64
	TriedBefore, ForAny, InThread                     Flags = 4, 8, 32
	// Watches is for a program whose arguments name watch-rank.
	Watches Flags = 4
)

// The ways that are not followed.
const (
	byIPC = iota
	byOtherFile
	byMPI
	byPipe
	byPolling
	byMutex
)

// The bits of a mode.
const (
	Writable = 1 << iota
	Creates
	OnlyNew
	Truncates
	Existed
)

// Constants declares the kinds, flags and modes in C.
func Constants() string {
	text := "enum { " + strings.Join(opNames, ", ") + " };\n"
	for name, value := range map[string]Flags{
		"PEER": Peer, "IN_MPI": InMPI, "APPENDS": Appends, "DIRECT": Direct, "SYNCED": Synced, "SHORT": Short, "AT_POSITION": AtPosition, "EARLIER": Earlier,
		"UNLOCKS": Unlocks, "EXCLUSIVE": Exclusive, "NO_WAIT": NoWait, "MISSING": Missing, "TAKEN": Taken, "WATCHES": Watches,
		"GIVES": Gives, "TAKES": Takes, "SHARES_MEMORY": SharesMemory, "IN_FILE": InFile, "NOT_CONTIGUOUS": NotContiguous,
		"TRIED_BEFORE": TriedBefore, "FOR_ANY": ForAny, "IN_THREAD": InThread, "BY_IPC": byIPC, "BY_OTHER_FILE": byOtherFile, "BY_MPI": byMPI,
		"WRITABLE": Writable, "CREATES": Creates, "ONLY_NEW": OnlyNew, "TRUNCATES": Truncates, "EXISTED": Existed,
	} {
		text += fmt.Sprintf("enum { %s = %d };\n", name, value)
	}
	return text
}

func (r *Record) has(f Flags) bool { return r.Flags&f != 0 }

// began is never later than the truth.
func (r *Record) began() int64 { return r.End - int64(math.Float32frombits(uint32(r.Took)<<16)) }

func (r *Record) slots() int {
	if r.Op < Start {
		return 1
	}
	return 1 + (int(max(r.A, 0))+RecordSize-1)/RecordSize
}

// Log is the records of the processes under one watch or one watch-rank.
type Log struct {
	Node string
	Data []byte
	// Cut says that it ran out of room.
	Cut bool
	// Offset turns its times into those of the first log, give or take Skew.
	Offset, Skew time.Duration
	// Command is what a watch-rank ran.
	Command []string
}

func (l *Log) record(slot uint32) *Record {
	return (*Record)(unsafe.Pointer(&l.Data[int(slot)*RecordSize]))
}

func (l *Log) text(slot uint32) string {
	return string(l.Data[int(slot+1)*RecordSize:][:l.record(slot).A])
}
