// Package dataset describes the life of an HDF5 or a netCDF file as a value. Its model refuses a
// program that the library's documents do not allow, and says of any other what each read must return.
package dataset

import (
	"maps"
	"slices"
)

// Library plays programs. Each can say only a part of the language.
type Library string

// The libraries.
const (
	HDF5    Library = "HDF5"
	PnetCDF Library = "PnetCDF"
)

// The limits of a program.
const (
	MaxRanks      = 64
	MaxSteps      = 200
	MaxDatasets   = 16
	MaxDimensions = 5
	MaxElements   = 1 << 19 // of one dataset
	MaxParts      = 32      // of one rank in one step
	MaxObjects    = 20_000  // of one Populate
	maxAttribute  = 4000    // integers, which fit in an object's header
	maxCompact    = 4000    // elements, likewise
)

// Program is the calls on one file, of which the first creates it. At the end the
// file is closed, and one process opens it and checks all that it holds.
type Program struct {
	Steps []Step `json:"steps"`
}

// Step is one thing that the ranks which have the file open do together.
type Step struct {
	Op Op `json:"op"`
	// Ranks is how many take part from an Open to the next. They are the first so many.
	Ranks int `json:"ranks,omitempty"`
	// Dataset counts from 1. An attribute of dataset 0 is the file's.
	Dataset int  `json:"dataset,omitempty"`
	Type    Type `json:"type,omitempty"`
	// Dims are a dataset's lengths, and Max what they may grow to. In PnetCDF, the first length of a record variable bounds its writes.
	Dims  []int64 `json:"dims,omitempty"`
	Max   []int64 `json:"max,omitempty"`
	Chunk []int64 `json:"chunk,omitempty"`
	// Number names an attribute, a record or the objects of a Populate, and Count is their length or how many they are.
	Number int64 `json:"number,omitempty"`
	Count  int64 `json:"count,omitempty"`

	Options Options           `json:"options,omitempty"`
	Hints   map[string]string `json:"hints,omitempty"` // of an Open
	Parts   []Part            `json:"parts,omitempty"` // of a Read or a Write
}

// Unlimited is an entry of Max.
const Unlimited = -1

// Op is a kind of step.
type Op string

// The steps of a program.
const (
	Open       Op = "open" // after a close and a barrier, if the file is open
	Create     Op = "create"
	Write      Op = "write"
	Read       Op = "read"
	SetExtent  Op = "set-extent"
	FillRecord Op = "fill-record"
	Attribute  Op = "attribute" // makes or replaces one, or with a count of 0 deletes it
	Populate   Op = "populate"  // makes many small objects, or with a count of 0 deletes them
	Rename     Op = "rename"
	Delete     Op = "delete"
	Release    Op = "close-dataset"
	Inspect    Op = "inspect" // all ranks check every shape, name and attribute
	Flush      Op = "flush"
	Sync       Op = "sync" // flush, barrier, flush
)

// The calls that a plan adds.
const (
	Close           Op = "close"
	OpenDataset     Op = "open-dataset"
	CheckShape      Op = "check-shape"
	CheckAbsent     Op = "check-absent"
	CheckAttribute  Op = "check-attribute"
	CheckPopulation Op = "check-population"
)

// Type is that of a dataset's or a buffer's elements. Every value that a program writes fits in each.
type Type string

// The types.
const (
	Int    Type = ""
	Byte   Type = "byte"
	Short  Type = "short"
	Long   Type = "long"
	Float  Type = "float"
	Double Type = "double"
)

// Types lists them in the order by which the option Converted counts from 1.
var Types = []Type{Int, Byte, Short, Long, Float, Double}

// Clone copies a program, so that a change to the copy leaves it alone.
func (p Program) Clone() Program {
	p.Steps = slices.Clone(p.Steps)
	for i := range p.Steps {
		p.Steps[i] = p.Steps[i].clone()
	}
	return p
}

func (s Step) clone() Step {
	s.Dims, s.Max, s.Chunk, s.Options, s.Hints = slices.Clone(s.Dims), slices.Clone(s.Max), slices.Clone(s.Chunk), maps.Clone(s.Options), maps.Clone(s.Hints)
	s.Parts = slices.Clone(s.Parts)
	for i := range s.Parts {
		s.Parts[i] = s.Parts[i].clone()
	}
	return s
}

// Elements is how many a shape has. Past MaxElements it only stays past it.
func Elements(dims []int64) int64 {
	n := int64(1)
	for _, dim := range dims {
		n = min(n*min(dim, MaxElements+1), MaxElements+1)
	}
	return n
}
