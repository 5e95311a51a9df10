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

// Op is the name of a request to the helper, which is also how errors and reports describe it.
type Op string

// The requests. Any other MPI function that the helper knows is asked for by its name too.
const (
	Begin             Op = "beginning a program"
	Release           Op = "MPI_Type_free"
	communicator      Op = "MPI_Comm_create_group"
	Load              Op = "copying to the helper"
	Fill              Op = "filling a part of a buffer"
	Store             Op = "copying from the helper"
	Plant             Op = "planting an error"
	injectErrors      Op = "injecting errors"
	stopErrors        Op = "ending the injected errors"
	Open              Op = "MPI_File_open"
	Start             Op = "a routine"
	Count             Op = "MPI_Get_elements_x"
	Close             Op = "MPI_File_close"
	getInfo           Op = "MPI_File_get_info"
	SetView           Op = "MPI_File_set_view"
	Wait              Op = "MPI_Wait"
	End               Op = "the end of a routine"
	Seek              Op = "MPI_File_seek"
	SeekShared        Op = "MPI_File_seek_shared"
	GetPosition       Op = "MPI_File_get_position"
	GetPositionShared Op = "MPI_File_get_position_shared"
	GetByteOffset     Op = "MPI_File_get_byte_offset"
	GetSize           Op = "MPI_File_get_size"
	SetSize           Op = "MPI_File_set_size"
	Preallocate       Op = "MPI_File_preallocate"
	SetAtomicity      Op = "MPI_File_set_atomicity"
	Sync              Op = "MPI_File_sync"
)

// With makes a request. Its first argument is a file's number, here 0, and then come args.
func (o Op) With(args ...int64) helper.Request {
	return helper.NewRequest(string(o), append([]int64{0}, args...)...)
}

// These are the helper's constants of the same names.
const (
	waitEach   = 0
	countBytes = 2
	received   = -2
	Unfilled   = -3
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
