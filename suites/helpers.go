package suites

import (
	"errors"
	"fmt"
	"os"

	. "github.com/onsi/gomega"
	"golang.org/x/sys/unix"

	"github.com/pfstest/pfstest/collective"
	. "github.com/pfstest/pfstest/spec"
)

const (
	// alignedBlock is a whole number of pages and sectors everywhere.
	alignedBlock = 64 * KiB
	smallPage    = 4 * KiB
)

// perRank is the disk that a spec needs if it grows with the number of ranks.
func perRank(bytes int64) Option {
	return NeedsDisk(func(ranks int, _ int64) int64 { return MiB + int64(ranks)*bytes })
}

// must returns the result of a call that is expected to succeed.
func must[T any](result T, err error) T {
	Expect(err).To(Succeed())
	return result
}

func oneIf(condition bool) int64 {
	if condition {
		return 1
	}
	return 0
}

// between is the bytes from start up to end.
func between(start, end int64) collective.View { return collective.Contiguous(start, end-start) }

// ownName is a name that no other rank uses, so that no cache of another client can excuse a failure.
func ownName(r *Rank, stem string) string { return fmt.Sprint(stem, "-", r.ID()) }

// writeFile makes a file that holds the start of a pattern, and closes it.
func writeFile(r *Rank, name string, size int64, p Pattern) {
	f := r.Open(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL)
	Expect(f.Fill(between(0, size), p)).To(Succeed())
	Expect(f.Close()).To(Succeed())
}

// expectFile opens a file afresh, and expects it to be as writeFile made it.
func expectFile(r *Rank, name string, size int64, p Pattern) {
	f := r.Open(name, os.O_RDONLY)
	Expect(f.Pread(between(0, size))).To(Hold(p))
	f.ExpectSize(size)
	Expect(f.Close()).To(Succeed())
}

// expectKept is collective, and checks what has reached storage in the file "data".
// A spec that tolerates stale reads needs it, or lost data would pass for stale.
func expectKept(r *Rank, view collective.View, p Pattern) {
	r.Step("read from storage")
	r.Verify("data", onlyRank(0, view), p)
}

// needFileSize skips the spec under a lower limit of the user's, whose EFBIG would look like the mount's.
func needFileSize(r *Rank, size uint64) {
	var limit unix.Rlimit
	if unix.Getrlimit(unix.RLIMIT_FSIZE, &limit) == nil && limit.Cur < size {
		r.Skip("needs a file of %d bytes, and the file size limit (ulimit -f) is %d", size, limit.Cur)
	}
}

// readToEnd reads a file of at most limit bytes, without asking for its size.
func readToEnd(f *File, limit int64) []byte {
	buf := make([]byte, limit+1) // one more, to show a file that is too long
	return buf[:must(f.ReadAt(buf, 0))]
}

// syncFolder makes the names in a folder durable. EINVAL is how a filesystem
// says that its folders need no sync.
func syncFolder(r *Rank, name string) {
	folder := r.Open(name, os.O_RDONLY|unix.O_DIRECTORY)
	if err := folder.Sync(); !errors.Is(err, unix.EINVAL) {
		Expect(err).To(Succeed())
	}
	Expect(folder.Close()).To(Succeed())
}
