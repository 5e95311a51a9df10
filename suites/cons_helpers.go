package suites

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"strings"

	. "github.com/onsi/gomega"
	"golang.org/x/sys/unix"

	"github.com/pfstest/pfstest/report"
	. "github.com/pfstest/pfstest/spec"
)

const (
	posixAtomicity = "POSIX XSH 2.9.7"
	recordsByRank  = 16
	longestRecord  = 9000
)

// logRecord is a line that names its writer in every word.
func logRecord(rank, number int) []byte {
	length := []int{30, 1500, smallPage + 1, longestRecord}[(rank+number)%4]
	word := fmt.Sprintf("%d.%d ", rank, number)
	return append(bytes.Repeat([]byte(word), length)[:length-1], '\n')
}

// expectRecords expects the file "log" to hold so many records of each rank, whole and in that rank's order.
func expectRecords(r *Rank, records int) {
	log := readToEnd(r.Open("log", os.O_RDONLY), int64(r.Size()*records)*longestRecord)
	// Appends that race may overwrite each other, but cannot make up bytes, nor lose all of them.
	foreign := bytes.IndexFunc(log, func(c rune) bool { return !strings.ContainsRune("0123456789. \n\x00", c) })
	Expect(foreign < 0).To(BeTrue(), r.Else(report.Junk, "the byte at offset %d of log is from no record", foreign))
	Expect(len(bytes.Trim(log, "\x00")) > 0).To(BeTrue(), "none of the records is in log")

	next, offset := make([]int, r.Size()), 0
	for line := range bytes.Lines(log) {
		var rank int
		_, err := fmt.Sscanf(string(line), "%d.", &rank)
		isNext := err == nil && rank >= 0 && rank < r.Size() && bytes.Equal(line, logRecord(rank, next[rank]))
		Expect(isNext).To(BeTrue(), r.Else(report.NotAtomic, "the %d bytes at offset %d, beginning %.16q, are no rank's next record, whole", len(line), offset, line))
		next[rank]++
		offset += len(line)
	}
	for rank, count := range next {
		Expect(count).To(Equal(records), r.Else(report.NotAtomic, "the number of rank %d's records", rank))
	}
}

func expectDataAtStart(r *Rank, f *File) {
	offset, err := f.Seek(0, unix.SEEK_DATA)
	if !errors.Is(err, unix.ENXIO) {
		Expect(err).To(Succeed())
	}
	Expect(err == nil && offset == 0).To(BeTrue(), r.Else(report.SkippedData, "SEEK_DATA takes the start of %s for a hole", f.Path()))
}
