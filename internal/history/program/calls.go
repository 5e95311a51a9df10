package program

import (
	"maps"
	"slices"
)

// Call names what a step does. The names are part of the stored format.
type Call string

// The calls.
const (
	Open   Call = "open"
	Close  Call = "close"
	Layout Call = "layout"

	Pwrite     Call = "pwrite"
	Write      Call = "write"
	Pwritev    Call = "pwritev"
	MapWrite   Call = "map-write"
	MapDirty   Call = "map-write-without-msync"
	AIOWrite   Call = "aio-write"
	UringWrite Call = "uring-write"
	Append     Call = "append"
	Appendv    Call = "append-vector"

	Pread     Call = "pread"
	Read      Call = "read"
	Preadv    Call = "preadv"
	MapRead   Call = "map-read"
	AIORead   Call = "aio-read"
	UringRead Call = "uring-read"

	Ftruncate     Call = "ftruncate"
	Truncate      Call = "truncate"
	Allocate      Call = "fallocate"
	Reserve       Call = "fallocate-keep-size"
	PunchHole     Call = "punch-hole"
	ZeroRange     Call = "zero-range"
	ZeroInside    Call = "zero-range-keep-size"
	CollapseRange Call = "collapse-range"
	InsertRange   Call = "insert-range"
	CopyRange     Call = "copy-file-range"
	Sendfile      Call = "sendfile"

	Fstat    Call = "fstat"
	Stat     Call = "stat"
	SeekEnd  Call = "seek-end"
	SeekData Call = "seek-data"
	SeekHole Call = "seek-hole"

	Fsync      Call = "fsync"
	Fdatasync  Call = "fdatasync"
	WriteBack  Call = "sync-file-range"
	DropCache  Call = "drop-cache"
	ReadAhead  Call = "read-ahead"
	SyncFolder Call = "fsync-folder"
	Pause      Call = "pause"

	Setlk     Call = "setlk"
	Setlkw    Call = "setlkw"
	Getlk     Call = "getlk"
	OFDSetlk  Call = "ofd-setlk"
	Flock     Call = "flock"
	FlockWait Call = "flock-wait"

	Unlink     Call = "unlink"
	Link       Call = "link"
	Rename     Call = "rename"
	RenameNew  Call = "rename-noreplace"
	Exchange   Call = "rename-exchange"
	Mkdir      Call = "mkdir"
	Rmdir      Call = "rmdir"
	List       Call = "list"
	Populate   Call = "populate"
	Depopulate Call = "list-and-unlink"

	Links       Call = "stat-links"
	Chmod       Call = "fchmod"
	Mode        Call = "stat-mode"
	SetMtime    Call = "futimens"
	Mtime       Call = "stat-mtime"
	SetXattr    Call = "setxattr"
	GetXattr    Call = "getxattr"
	RemoveXattr Call = "removexattr"
)

// Class groups the calls that the model treats alike.
type Class uint8

// The classes. Those from Reads on only observe.
const (
	Opens Class = iota
	Closes
	Writes
	Truncates
	Allocates
	Copies
	Syncs
	Waits
	Locks
	Renames // and every other change to a folder
	SetsAttribute
	Reads
	Sizes
	Seeks
	Lists
	GetsAttribute
)

// Way is the path that a transfer takes through the kernel.
type Way uint8

// The ways.
const (
	Plain Way = iota
	Vectored
	Mapped
	Async
)

// Field is a part of a Step that only some calls take.
type Field uint8

// The fields.
const (
	HasFD Field = 1 << iota
	HasName
	HasTo
	HasFromFD
	HasOffset
	HasLength
	HasValue
)

// Description is all that is known of a call but its meaning, which is the model's.
type Description struct {
	Class Class
	Way   Way
	// Fields are those of a step that the call takes.
	Fields Field
	// Trait is the word for the call in the name of a cause. The plainest calls have none.
	Trait string
	// Plainer is a more usual call that the shrinker may put in its place.
	Plainer Call
	// Needs is the capability that the probe must have found.
	Needs string
	// Optional says that a correct filesystem, or kernel, may refuse the call.
	Optional bool
	// C is the call as an expression that is -1 on an error, and otherwise the
	// step's value if it has one. Each $word stands for a field of the step.
	C string
}

var descriptions = map[Call]Description{
	Open:   {Class: Opens, Fields: HasFD | HasName, C: "$fd = open($name, $flags)"},
	Close:  {Class: Closes, Fields: HasFD, C: "close($fd)"},
	Layout: {Class: Renames, Trait: "layout", Needs: "layouts", Optional: true, Fields: HasName | HasLength | HasValue, C: "create_striped($name, $length, $value)"},

	Pwrite:     {Class: Writes, Fields: HasFD | HasOffset | HasLength, C: "pwrite($fd, $data, $length, $offset)"},
	Write:      {Class: Writes, Trait: "position", Plainer: Pwrite, Fields: HasFD | HasOffset | HasLength, C: "write(at($fd, $offset), $data, $length)"},
	Pwritev:    {Class: Writes, Way: Vectored, Trait: "vector", Plainer: Pwrite, Fields: HasFD | HasOffset | HasLength | HasValue, C: "pwritev($fd, segments($data, $length, $value), $value, $offset)"},
	MapWrite:   {Class: Writes, Way: Mapped, Trait: "mmap", Plainer: Pwrite, Needs: "mmap", Fields: HasFD | HasOffset | HasLength, C: "map_write($fd, $data, $length, $offset, MS_SYNC)"},
	MapDirty:   {Class: Writes, Way: Mapped, Trait: "mmap", Plainer: MapWrite, Needs: "mmap", Fields: HasFD | HasOffset | HasLength, C: "map_write($fd, $data, $length, $offset, 0)"},
	AIOWrite:   {Class: Writes, Way: Async, Trait: "async", Plainer: Pwrite, Optional: true, Fields: HasFD | HasOffset | HasLength, C: "aio(IOCB_CMD_PWRITE, $fd, $data, $length, $offset, $count, $stride)"},
	UringWrite: {Class: Writes, Way: Async, Trait: "async", Plainer: AIOWrite, Optional: true, Fields: HasFD | HasOffset | HasLength, C: "uring(IORING_OP_WRITE, $fd, $data, $length, $offset, $count, $stride)"},
	Append:     {Class: Writes, Trait: "append", Fields: HasFD | HasLength, C: "write($fd, $data, $length)"},
	Appendv:    {Class: Writes, Way: Vectored, Trait: "append", Plainer: Append, Fields: HasFD | HasLength | HasValue, C: "writev($fd, segments($data, $length, $value), $value)"},

	Pread:     {Class: Reads, Fields: HasFD | HasOffset | HasLength, C: "pread($fd, $buffer, $length, $offset)"},
	Read:      {Class: Reads, Trait: "position", Plainer: Pread, Fields: HasFD | HasOffset | HasLength, C: "read(at($fd, $offset), $buffer, $length)"},
	Preadv:    {Class: Reads, Way: Vectored, Trait: "vector", Plainer: Pread, Fields: HasFD | HasOffset | HasLength | HasValue, C: "preadv($fd, segments($buffer, $length, $value), $value, $offset)"},
	MapRead:   {Class: Reads, Way: Mapped, Trait: "mmap", Plainer: Pread, Needs: "mmap", Fields: HasFD | HasOffset | HasLength, C: "map_read($fd, $buffer, $length, $offset)"},
	AIORead:   {Class: Reads, Way: Async, Trait: "async", Plainer: Pread, Optional: true, Fields: HasFD | HasOffset | HasLength, C: "aio(IOCB_CMD_PREAD, $fd, $buffer, $length, $offset, $count, $stride)"},
	UringRead: {Class: Reads, Way: Async, Trait: "async", Plainer: AIORead, Optional: true, Fields: HasFD | HasOffset | HasLength, C: "uring(IORING_OP_READ, $fd, $buffer, $length, $offset, $count, $stride)"},

	Ftruncate:     {Class: Truncates, Trait: "truncate", Fields: HasFD | HasOffset, C: "ftruncate($fd, $offset)"},
	Truncate:      {Class: Truncates, Trait: "truncate", Fields: HasName | HasOffset, C: "truncate($name, $offset)"},
	Allocate:      {Class: Allocates, Trait: "fallocate", Needs: "fallocate", Fields: HasFD | HasOffset | HasLength, C: "fallocate($fd, 0, $offset, $length)"},
	Reserve:       {Class: Allocates, Trait: "fallocate", Plainer: Allocate, Needs: "fallocate", Optional: true, Fields: HasFD | HasOffset | HasLength, C: "fallocate($fd, FALLOC_FL_KEEP_SIZE, $offset, $length)"},
	PunchHole:     {Class: Allocates, Trait: "punch", Needs: "punch-hole", Fields: HasFD | HasOffset | HasLength, C: "fallocate($fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, $offset, $length)"},
	ZeroRange:     {Class: Allocates, Trait: "zero", Plainer: Allocate, Needs: "fallocate", Optional: true, Fields: HasFD | HasOffset | HasLength, C: "fallocate($fd, FALLOC_FL_ZERO_RANGE, $offset, $length)"},
	ZeroInside:    {Class: Allocates, Trait: "zero", Plainer: PunchHole, Needs: "fallocate", Optional: true, Fields: HasFD | HasOffset | HasLength, C: "fallocate($fd, FALLOC_FL_ZERO_RANGE | FALLOC_FL_KEEP_SIZE, $offset, $length)"},
	CollapseRange: {Class: Allocates, Trait: "collapse", Plainer: PunchHole, Needs: "fallocate", Optional: true, Fields: HasFD | HasOffset | HasLength, C: "fallocate($fd, FALLOC_FL_COLLAPSE_RANGE, $offset, $length)"},
	InsertRange:   {Class: Allocates, Trait: "insert", Plainer: PunchHole, Needs: "fallocate", Optional: true, Fields: HasFD | HasOffset | HasLength, C: "fallocate($fd, FALLOC_FL_INSERT_RANGE, $offset, $length)"},
	CopyRange:     {Class: Copies, Trait: "copy", Plainer: Pwrite, Optional: true, Fields: HasFD | HasFromFD | HasOffset | HasLength, C: "copy_range($from_fd, $from_offset, $fd, $offset, $length)"},
	Sendfile:      {Class: Copies, Trait: "copy", Plainer: CopyRange, Optional: true, Fields: HasFD | HasFromFD | HasOffset | HasLength, C: "send_range($from_fd, $from_offset, $fd, $offset, $length)"},

	Fstat:    {Class: Sizes, Fields: HasFD, C: "(fstat($fd, &st) ? -1 : st.st_size)"},
	Stat:     {Class: Sizes, Fields: HasName, C: "(stat($name, &st) ? -1 : st.st_size)"},
	SeekEnd:  {Class: Sizes, Trait: "seek", Plainer: Fstat, Fields: HasFD, C: "lseek($fd, 0, SEEK_END)"},
	SeekData: {Class: Seeks, Trait: "seek", Needs: "seek-data", Fields: HasFD | HasOffset, C: "lseek($fd, $offset, SEEK_DATA)"},
	SeekHole: {Class: Seeks, Trait: "seek", Needs: "seek-data", Fields: HasFD | HasOffset, C: "lseek($fd, $offset, SEEK_HOLE)"},

	Fsync:      {Class: Syncs, Trait: "sync", Fields: HasFD, C: "fsync($fd)"},
	Fdatasync:  {Class: Syncs, Trait: "sync", Plainer: Fsync, Fields: HasFD, C: "fdatasync($fd)"},
	WriteBack:  {Class: Syncs, Trait: "sync", Plainer: Fsync, Optional: true, Fields: HasFD, C: "sync_file_range($fd, 0, 0, SYNC_FILE_RANGE_WRITE)"},
	DropCache:  {Class: Syncs, Trait: "cold", Fields: HasFD, C: "posix_fadvise($fd, 0, 0, POSIX_FADV_DONTNEED)"},
	ReadAhead:  {Class: Syncs, Trait: "readahead", Fields: HasFD | HasOffset | HasLength, C: "posix_fadvise($fd, $offset, $length, POSIX_FADV_WILLNEED)"},
	SyncFolder: {Class: Syncs, Trait: "sync", Optional: true, Fields: HasName, C: "sync_folder($name)"},
	Pause:      {Class: Waits, Trait: "pause", Fields: HasValue, C: "usleep($value * 1000)"},

	Setlk:     {Class: Locks, Trait: "lock", Needs: "byte-range-locks", Fields: HasFD | HasOffset | HasLength, C: "lock($fd, F_SETLK, $lock, $offset, $length)"},
	Setlkw:    {Class: Locks, Trait: "lock", Plainer: Setlk, Needs: "byte-range-locks", Fields: HasFD | HasOffset | HasLength, C: "lock($fd, F_SETLKW, $lock, $offset, $length)"},
	Getlk:     {Class: Locks, Trait: "lock", Plainer: Setlk, Needs: "byte-range-locks", Fields: HasFD | HasOffset | HasLength, C: "lock($fd, F_GETLK, $lock, $offset, $length)"},
	OFDSetlk:  {Class: Locks, Trait: "lock", Plainer: Setlk, Needs: "ofd-locks", Fields: HasFD | HasOffset | HasLength, C: "lock($fd, F_OFD_SETLK, $lock, $offset, $length)"},
	Flock:     {Class: Locks, Trait: "flock", Needs: "flock", Fields: HasFD, C: "flock($fd, $flock | LOCK_NB)"},
	FlockWait: {Class: Locks, Trait: "flock", Plainer: Flock, Needs: "flock", Fields: HasFD, C: "flock($fd, $flock)"},

	Unlink:     {Class: Renames, Trait: "unlink", Fields: HasName, C: "unlink($name)"},
	Link:       {Class: Renames, Trait: "link", Plainer: Rename, Optional: true, Fields: HasName | HasTo, C: "link($name, $to)"},
	Rename:     {Class: Renames, Trait: "rename", Plainer: Unlink, Fields: HasName | HasTo, C: "rename($name, $to)"},
	RenameNew:  {Class: Renames, Trait: "rename", Plainer: Rename, Optional: true, Fields: HasName | HasTo, C: "syscall(SYS_renameat2, AT_FDCWD, $name, AT_FDCWD, $to, 1 /* RENAME_NOREPLACE */)"},
	Exchange:   {Class: Renames, Trait: "rename", Plainer: Rename, Optional: true, Fields: HasName | HasTo, C: "syscall(SYS_renameat2, AT_FDCWD, $name, AT_FDCWD, $to, 2 /* RENAME_EXCHANGE */)"},
	Mkdir:      {Class: Renames, Trait: "folder", Fields: HasName, C: "mkdir($name, 0700)"},
	Rmdir:      {Class: Renames, Trait: "folder", Fields: HasName, C: "rmdir($name)"},
	Populate:   {Class: Renames, Trait: "many", Fields: HasName | HasLength | HasValue, C: "populate($name, $value, $length)"},
	Depopulate: {Class: Renames, Trait: "list", Plainer: List, Fields: HasName, C: "list($name, 1)"},
	List:       {Class: Lists, Trait: "list", Fields: HasName, C: "list($name, 0)"},

	Chmod:       {Class: SetsAttribute, Trait: "mode", Optional: true, Fields: HasFD, C: "fchmod($fd, $mode)"},
	SetMtime:    {Class: SetsAttribute, Trait: "mtime", Optional: true, Fields: HasFD | HasValue, C: "futimens($fd, (struct timespec[]){{$value, 0}, {$value, 0}})"},
	SetXattr:    {Class: SetsAttribute, Trait: "xattr", Needs: "user-xattrs", Fields: HasFD | HasLength, C: `fsetxattr($fd, "user.pfstest", $data, $length, 0)`},
	RemoveXattr: {Class: SetsAttribute, Trait: "xattr", Needs: "user-xattrs", Optional: true, Fields: HasFD, C: `fremovexattr($fd, "user.pfstest")`},
	Links:       {Class: GetsAttribute, Trait: "link", Fields: HasName, C: "(stat($name, &st) ? -1 : (long)st.st_nlink)"},
	Mode:        {Class: GetsAttribute, Trait: "mode", Fields: HasFD, C: "(fstat($fd, &st) ? -1 : (long)(st.st_mode & 0777))"},
	Mtime:       {Class: GetsAttribute, Trait: "mtime", Fields: HasFD, C: "(fstat($fd, &st) ? -1 : st.st_mtime)"},
	GetXattr:    {Class: GetsAttribute, Trait: "xattr", Needs: "user-xattrs", Fields: HasFD | HasLength, C: `fgetxattr($fd, "user.pfstest", $buffer, $length)`},
}

// Calls lists every call, by name.
func Calls() []Call { return slices.Sorted(maps.Keys(descriptions)) }

// Describe returns the call's description.
func (c Call) Describe() Description { return descriptions[c] }

// Class is the call's class.
func (c Call) Class() Class { return descriptions[c].Class }

// Way is the path that the call's data takes.
func (c Call) Way() Way { return descriptions[c].Way }

// Uses reports whether the call takes a field.
func (c Call) Uses(field Field) bool { return descriptions[c].Fields&field != 0 }

// Observes reports whether the call changes nothing, and returns what it sees.
func (c Call) Observes() bool { return c.Class() >= Reads }

// Appends reports whether the call writes at the end of the file.
func (c Call) Appends() bool { return c == Append || c == Appendv }

// WaitsForLock reports whether the call blocks while another's lock is in the way.
func (c Call) WaitsForLock() bool { return c == Setlkw || c == FlockWait }
