package dataset

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
)

// Option is a setting of a step. Its name is also a trait.
type Option string

// Options holds those that are set. A switch has the value 1.
type Options map[Option]int64

// Has reports whether any of them is set.
func (o Options) Has(options ...Option) bool {
	return slices.ContainsFunc(options, func(option Option) bool { return o[option] != 0 })
}

// Names lists them in a fixed order.
func (o Options) Names() []Option { return slices.Sorted(maps.Keys(o)) }

// The options of an Open.
const (
	Serial   Option = "serial" // with HDF5's default driver
	ReadOnly Option = "read-only"
	// AfterKill opens the file as writers would leave it who were killed after a flush.
	AfterKill Option = "after-kill"
	// Format is 1 for HDF5 1.8, 2 for 1.10 and 3 for the latest. CDF is netCDF's number.
	Format          Option = "format"
	CDF             Option = "cdf"
	MetadataReads   Option = "collective-metadata-reads"
	MetadataWrites  Option = "collective-metadata-writes"
	MetadataCache   Option = "metadata-cache" // bytes
	DirtyBytes      Option = "dirty-bytes"
	FirstRankWrites Option = "rank-0-writes-metadata"
	ChunkCache      Option = "chunk-cache"
	Alignment       Option = "alignment"
	MetadataBlock   Option = "metadata-block"
	SieveBuffer     Option = "sieve-buffer"
	Paged           Option = "paged"
	Persist         Option = "persistent-free-space"
	Userblock       Option = "userblock"
	SmallNodes      Option = "small-b-tree-nodes"
	SharedMessages  Option = "shared-messages"
	// Far puts that many bytes, which nobody writes, before the data.
	Far Option = "far"
)

// The options of a Create.
const (
	Compact Option = "compact"
	Fill    Option = "fill-value"
	// FillTime is FillNever or FillAtAllocation. AllocationTime is 1 for early, 2 for incremental and 3 for late.
	FillTime       Option = "fill-time"
	AllocationTime Option = "allocation-time"
	FillMode       Option = "fill-mode" // for the whole file
	Deflate        Option = "deflate"
	Shuffle        Option = "shuffle"
	Fletcher32     Option = "fletcher32"
	ScaleOffset    Option = "scale-offset"
	UnfilteredEdge Option = "unfiltered-edge"
	BigEndian      Option = "big-endian"
	Depth          Option = "in-group"
	Dense          Option = "dense-attributes"
	// These end PnetCDF's define mode at once, the last four as arguments of ncmpi__enddef.
	EndDefine   Option = "enddef"
	HeaderFree  Option = "h-minfree"
	DataAlign   Option = "v-align"
	DataFree    Option = "v-minfree"
	RecordAlign Option = "r-align"
)

// The values of FillTime.
const (
	FillNever = 1 + iota
	FillAtAllocation
)

// The options of a Read or a Write.
const (
	Independent  Option = "independent"
	IndividualIO Option = "individual-io"
	LinkedChunks Option = "linked-chunk"
	MultiChunk   Option = "multi-chunk"
	ChunkRatio   Option = "chunk-ratio"
	ChunkNumber  Option = "chunk-number"
	// SelectionIO is 1 for off and 2 for on.
	SelectionIO      Option = "selection-io"
	Multi            Option = "multi-dataset"
	Converted        Option = "converted"
	ConversionBuffer Option = "conversion-buffer"
	InPlace          Option = "modify-write-buffer"
	Transform        Option = "transform"
	Nonblocking      Option = "nonblocking"
	Buffered         Option = "buffered"
	WaitEach         Option = "wait-each"
	WaitPending      Option = "wait-for-all-pending"
	VarN             Option = "varn"

	// With none of these, a buffer is packed and has one dimension.
	StridedMemory    Option = "strided-memory"
	ReversedMemory   Option = "points-in-memory"
	SameShape        Option = "same-shape"
	ShapedMemory     Option = "shaped-memory" // like the hyperslab, and with 2 without its dimensions of length 1
	TransposedMemory Option = "varm"
)

// The options of a Populate, which otherwise makes groups, and of an Attribute.
const (
	AsDatasets   Option = "many-datasets"
	AsAttributes Option = "many-attributes"
	InDataMode   Option = "in-data-mode"
)

// Filters and MemoryLayouts are sets of options.
var (
	Filters       = []Option{Deflate, Shuffle, Fletcher32, ScaleOffset}
	MemoryLayouts = []Option{StridedMemory, ReversedMemory, SameShape, ShapedMemory, TransposedMemory}
	creationOnly  = []Option{CDF, Paged, Persist, Userblock, SmallNodes, SharedMessages, Far}
	parallelOnly  = []Option{MetadataReads, MetadataWrites, DirtyBytes, FirstRankWrites, Independent, IndividualIO, LinkedChunks, MultiChunk, ChunkRatio, ChunkNumber}
)

// Setting says where an option may stand. Saved programs hold its values, so none is ever taken away.
type Setting struct {
	Option
	Ops []Op
	// Only is the one library that has it, and Since the first release.
	Only   Library
	Since  []int
	Values []int64 // the plainest first
}

// Settings lists all options.
var Settings = func() (all []Setting) {
	add := func(only Library, ops []Op, values map[Option][]int64) {
		for _, option := range slices.Sorted(maps.Keys(values)) {
			s := Setting{option, ops, only, since[option], values[option]}
			if s.Values == nil {
				s.Values = []int64{1}
			}
			all = append(all, s)
		}
	}
	opens, creates, transfers := []Op{Open}, []Op{Create}, []Op{Read, Write}
	add("", opens, map[Option][]int64{ReadOnly: nil, AfterKill: nil, Far: {1<<31 - 4096, 1<<32 - 4096}})
	add(PnetCDF, opens, map[Option][]int64{CDF: {2, 5}})
	add(HDF5, opens, map[Option][]int64{
		Serial: nil, Format: {3, 2, 1}, MetadataReads: nil, MetadataWrites: nil, MetadataCache: {1024, 4096, 32768}, DirtyBytes: {512, 4096},
		FirstRankWrites: nil, ChunkCache: {1, 256, 4096}, Alignment: {4096, 24, 512}, MetadataBlock: {1, 65536}, SieveBuffer: {1, 64},
		Paged: {4096, 512}, Persist: nil, Userblock: {4096}, SmallNodes: {1, 2}, SharedMessages: nil,
	})
	add("", creates, map[Option][]int64{Fill: nil})
	add(HDF5, creates, map[Option][]int64{
		Compact: nil, FillTime: {FillAtAllocation, FillNever}, AllocationTime: {1, 2, 3}, Deflate: nil, Shuffle: nil, Fletcher32: nil, ScaleOffset: nil,
		UnfilteredEdge: nil, BigEndian: nil, Depth: {1, 3}, Dense: nil,
	})
	add(PnetCDF, creates, map[Option][]int64{FillMode: nil})
	add(PnetCDF, []Op{Create, Attribute, Populate}, map[Option][]int64{
		EndDefine: nil, HeaderFree: {1024, 4, 100}, DataAlign: {4, 100, 4096}, DataFree: {1024, 4, 100}, RecordAlign: {4096, 4, 100},
	})
	add("", transfers, map[Option][]int64{Independent: nil, Converted: {6, 1, 2, 3, 4, 5}, StridedMemory: nil})
	add(HDF5, transfers, map[Option][]int64{
		IndividualIO: nil, LinkedChunks: nil, MultiChunk: nil, ChunkRatio: {1, 50, 100}, ChunkNumber: {1, 4, 100}, SelectionIO: {2, 1}, Multi: nil,
		ConversionBuffer: {8, 64, 1000}, InPlace: nil, Transform: nil, ReversedMemory: nil, SameShape: nil, ShapedMemory: {1, 2},
	})
	add(PnetCDF, transfers, map[Option][]int64{Nonblocking: nil, Buffered: nil, WaitEach: nil, WaitPending: nil, VarN: nil, TransposedMemory: nil})
	add("", []Op{Populate}, map[Option][]int64{AsDatasets: nil, AsAttributes: nil})
	add(PnetCDF, []Op{Attribute}, map[Option][]int64{InDataMode: nil})
	return all
}()

var since = map[Option][]int{Multi: {1, 14, 0}, SelectionIO: {1, 14, 1}, InPlace: {1, 14, 1}}

// In reports whether a library has the option.
func (s Setting) In(library Library) bool { return s.Only == "" || s.Only == library }

// Setting is the zero value for an option that does not exist.
func (o Option) Setting() Setting {
	if i := slices.IndexFunc(Settings, func(s Setting) bool { return s.Option == o }); i >= 0 {
		return Settings[i]
	}
	return Setting{}
}

var hintText = regexp.MustCompile(`^[\w*:]{1,32}$`)

func (s Step) checkOptions(library Library) error {
	for option, value := range s.Options {
		if setting := option.Setting(); !setting.In(library) || !slices.Contains(setting.Ops, s.Op) || !slices.Contains(setting.Values, value) {
			return fmt.Errorf("%s has no option %s=%d here", library, option, value)
		}
	}
	for key, value := range s.Hints {
		if s.Op != Open || s.Options.Has(Serial) || !hintText.MatchString(key) || !hintText.MatchString(value) {
			return fmt.Errorf("it cannot take the hint %q=%q", key, value)
		}
	}
	return nil
}
