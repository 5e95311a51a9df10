package mpiio

import (
	_ "embed" // the helper's source
	"fmt"
	"slices"

	"github.com/pfstest/pfstest/internal/engine/helper"
	"github.com/pfstest/pfstest/internal/engine/trap"
)

//go:embed c/helper.c
var source string

// Source is the helper.
var Source = "#include \"helper.h\"\n#include <sys/stat.h>\n#include <sys/uio.h>\n" + helper.Datatypes + trap.Source + source

// Op is the helper's enum of that name. A request's first argument is a file's number, and then come those that With is given.
type Op int64

// The requests.
const (
	Begin Op = iota
	Release
	communicator
	Barrier
	Load
	Store
	Plant
	injectErrors
	stopErrors
	Open
	Start
	Count
	drop
	Close
	getInfo
	SetInfo
	SetView
	Wait
	End
	Seek
	SeekShared
	GetPosition
	GetPositionShared
	GetByteOffset
	GetSize
	GetView
	SetSize
	Preallocate
	SetAtomicity
	Sync
)

func (o Op) String() string {
	return [...]string{
		"beginning a program", "MPI_Type_free", "MPI_Comm_create_group", "MPI_Barrier", "copying to the helper", "copying from the helper",
		"injecting errors", "injecting errors", "injecting errors", "MPI_File_open", "a routine", "MPI_Get_elements_x", "MPI_Type_free",
		"MPI_File_close", "MPI_File_get_info", "MPI_File_set_info", "MPI_File_set_view", "MPI_Wait", "the end of a routine",
		"MPI_File_seek", "MPI_File_seek_shared", "MPI_File_get_position", "MPI_File_get_position_shared", "MPI_File_get_byte_offset",
		"MPI_File_get_size", "MPI_File_get_view", "MPI_File_set_size", "MPI_File_preallocate", "MPI_File_set_atomicity", "MPI_File_sync",
	}[o]
}

// With makes a request on file 0.
func (o Op) With(args ...int64) helper.Request {
	return helper.Request{Op: int64(o), Call: o.String(), Args: append([]int64{0}, args...)}
}

// These are the helper's constants of the same names.
const (
	waitEach   = 0
	countBytes = 2
	received   = -2
)

// Flag is a bool as an argument.
func Flag(on bool) int64 { return map[bool]int64{true: 1}[on] }

// Client is a rank's side of its helper.
type Client struct {
	*helper.Process
	communicators map[string]int64
}

// NewClient takes a helper that was built from Source.
func NewClient(p *helper.Process) *Client { return &Client{p, map[string]int64{}} }

// Communicator is collective over the members, which are ranks of the job. It returns the helper's number for them.
func (c *Client) Communicator(members []int64) (number int64, err error) {
	number, known := c.communicators[fmt.Sprint(members)]
	if !known {
		number = int64(len(c.communicators))
		if _, err = c.Call(communicator.With(append([]int64{number}, members...)...)); err == nil {
			c.communicators[fmt.Sprint(members)] = number
		}
	}
	return number, err
}

// numbers hands out the lowest that are not in use, since the helper's tables are of a fixed size.
type numbers []bool

func (n *numbers) next() int64 { return int64(slices.Index(append(*n, false), false)) }

func (n *numbers) take() int64 {
	number := n.next()
	if number == int64(len(*n)) {
		*n = append(*n, false)
	}
	(*n)[number] = true
	return number
}

func (n numbers) free(number int64) { n[number] = false }
