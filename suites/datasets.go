package suites

import (
	"slices"
	"time"

	. "github.com/onsi/ginkgo/v2"

	"github.com/pfstest/pfstest/internal/history/dataset"
	"github.com/pfstest/pfstest/internal/specs/task"
	. "github.com/pfstest/pfstest/spec"
)

// These specs keep to what stock releases get right, so that a failure is news. pfstest explore tries everything.

var commonInHDF5 = []dataset.Option{
	dataset.Format, dataset.MetadataReads, dataset.MetadataWrites, dataset.Fill, dataset.BigEndian, dataset.Independent, dataset.IndividualIO,
	dataset.LinkedChunks, dataset.MultiChunk, dataset.ChunkRatio, dataset.ChunkNumber, dataset.StridedMemory, dataset.SameShape, dataset.ShapedMemory,
}

func uses(plan *dataset.Plan, traits ...string) bool {
	return slices.ContainsFunc(traits, func(trait string) bool { return slices.Contains(plan.Traits, trait) })
}

// soundInHDF5 leaves out most unions of hyperslabs, reads of datasets with no fill value, and the latest format's index for datasets that grow.
func soundInHDF5(plan *dataset.Plan) bool {
	unsound := func(s dataset.Step) bool {
		return s.Op == dataset.Create && uses(plan, "read") && !s.Options.Has(dataset.Fill) || slices.ContainsFunc(s.Parts, func(p dataset.Part) bool {
			united := slices.DeleteFunc(slices.Clone(p.Slabs), func(slab dataset.Slab) bool { return slab.Combine == dataset.Minus })
			return len(united) > 2 || len(united) == 2 && uses(plan, "strided", "minus")
		})
	}
	return !slices.ContainsFunc(plan.Steps, unsound) && !uses(plan, "and", "xor") && (!uses(plan, "format") || !uses(plan, "extendible"))
}

func selections(x *task.Datasets) { x.Run(60, commonInHDF5, soundInHDF5) }

// filteredSelections leaves the reading to the check of the closed file, since HDF5 can hang in a read of chunks that nobody wrote.
func filteredSelections(x *task.Datasets) {
	x.Run(10, slices.Concat(commonInHDF5, []dataset.Option{dataset.Deflate, dataset.Shuffle, dataset.Fletcher32}), func(plan *dataset.Plan) bool {
		return uses(plan, "filtered") && uses(plan, "write") && !uses(plan, "read") && soundInHDF5(plan)
	})
}

var _ = Describe("PnetCDF", func() {
	Spec("NC-01", "generated variables, subarrays and non-blocking requests agree with a model",
		Must("PnetCDF's C interface guide, and its note on data consistency"), Takes(15*time.Second, 0),
		Means("PnetCDF stores or returns wrong values. The steps give the program, and pfstest explore --engine pnetcdf shrinks one like it."),
		func(x *task.Datasets) {
			options := []dataset.Option{dataset.CDF, dataset.Fill, dataset.Independent, dataset.Converted, dataset.StridedMemory, dataset.Nonblocking, dataset.Buffered}
			x.Run(60, options, func(plan *dataset.Plan) bool {
				return !uses(plan, "redef", "varn", "requests") && (!uses(plan, "record") || !uses(plan, "strided", "idle-rank"))
			})
		})
})
