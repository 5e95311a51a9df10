package output

import (
	"cmp"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"time"

	"github.com/google/renameio/v2"

	"github.com/pfstest/pfstest/internal/cluster/role"
	"github.com/pfstest/pfstest/internal/cluster/wire"
	"github.com/pfstest/pfstest/internal/verdict/baseline"
	"github.com/pfstest/pfstest/internal/verdict/judge"
)

// ErrNoAnswer means that a call did not return in time. The Writer is then of no further use.
var ErrNoAnswer = errors.New("does not answer")

var errDied = errors.New("the report writer has died")

// chunk keeps each message under the wire's limit, and lets a slow mount show progress.
const chunk = 1 << 20

type operation uint8

const (
	write    operation = iota
	read               // a small file, whole
	readMore           // the next chunk of a file of any size
	stat
	remove
)

type request struct {
	Path string
	Op   operation
	Data []byte
	Last bool // put the file in place
}

type reply struct {
	Data     []byte
	Error    string
	NotExist bool
}

func init() {
	gob.Register(request{})
	gob.Register(reply{})
}

// Writer is one child process. It takes one call at a time.
type Writer struct {
	cmd     *exec.Cmd
	conn    *wire.Conn
	replies chan reply
	limit   time.Duration
	stuck   bool
}

// StartWriter starts a writer, which is given up on if one step takes longer than the limit.
func StartWriter(limit time.Duration) (*Writer, error) {
	cmd := writerRole.Command()
	cmd.SysProcAttr.Setpgid = true // it must outlive a Ctrl-C, to write the reports
	socket, err := role.Start(cmd)
	if err != nil {
		return nil, fmt.Errorf("starting the report writer: %w", err)
	}
	s := &Writer{cmd: cmd, conn: wire.NewConn(socket), replies: make(chan reply, 1), limit: limit}
	go func() {
		defer close(s.replies)
		for {
			message, err := s.conn.Receive()
			if err != nil {
				_ = cmd.Wait()
				return
			}
			s.replies <- message.(reply)
		}
	}()
	<-s.replies // Wait until it runs, so that a slow start is not held against the folder.
	return s, nil
}

// Write replaces a file atomically, making its folder if need be. The path must be absolute.
func (s *Writer) Write(path string, data []byte) error {
	for {
		n := min(len(data), chunk)
		if _, err := s.call(request{Path: path, Data: data[:n], Last: n == len(data)}); err != nil || n == len(data) {
			return err
		}
		data = data[n:]
	}
}

// ReadFile reads a small file through a child process. The path must be absolute.
func ReadFile(path string, limit time.Duration) ([]byte, error) {
	s, err := StartWriter(limit)
	if err != nil {
		return nil, err
	}
	defer s.Close()
	return s.call(request{Path: path, Op: read})
}

// remoteFile reads one file through a Writer.
type remoteFile struct {
	writer *Writer
	path   string
	chunk  []byte
}

func (f *remoteFile) Read(p []byte) (n int, err error) {
	if len(f.chunk) == 0 {
		if f.chunk, err = f.writer.call(request{Path: f.path, Op: readMore}); len(f.chunk) == 0 {
			return 0, cmp.Or(err, io.EOF)
		}
	}
	n = copy(p, f.chunk)
	f.chunk = f.chunk[n:]
	return n, nil
}

// ReadBaseline reads a baseline file. The path "" gives the empty baseline.
func ReadBaseline(path string) (baseline.Baseline, error) {
	if path == "" {
		return nil, nil
	}
	text, err := ReadFile(path, 3*AnswerLimit)
	if err != nil {
		return nil, fmt.Errorf("cannot read the baseline %q: %w", path, err)
	}
	return baseline.Parse(path, text)
}

func (s *Writer) call(r request) ([]byte, error) {
	if !s.stuck {
		s.conn.Send(r)
	}
	// The wait is counted in steps, so that time in which this process was stopped does not count.
	for waited := time.Duration(0); waited < s.limit && !s.stuck; waited += wire.BeatInterval {
		select {
		case answer, alive := <-s.replies:
			switch {
			case !alive:
				return nil, errDied
			case answer.NotExist && r.Op != write:
				return nil, fs.ErrNotExist
			case answer.Error != "":
				return nil, errors.New(answer.Error)
			}
			return answer.Data, nil
		case <-time.After(wire.BeatInterval):
		}
	}
	s.stuck = true
	return nil, ErrNoAnswer
}

// Close ends the child, and waits for it unless it is stuck.
func (s *Writer) Close() {
	_ = s.cmd.Process.Kill()
	if !s.stuck {
		<-s.replies
	}
	s.conn.Close()
}

var writerRole = role.Define("report-writer", serveFiles)

func serveFiles() {
	role.OutliveSignals()
	conn := wire.NewConn(role.Parent())
	conn.Send(reply{})
	var fileServer fileServer
	for {
		message, err := conn.Receive()
		if err != nil {
			os.Exit(0)
		}
		var answer reply
		if answer.Data, err = fileServer.serve(message.(request)); err != nil {
			answer.NotExist = errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
			// The caller names the path that the user gave, not a temporary one.
			for ; err != nil; err = errors.Unwrap(err) {
				answer.Error = err.Error()
			}
			if answer.Error == syscall.EFBIG.Error() {
				answer.Error = judge.Limit(syscall.EFBIG)
			}
		}
		conn.Send(answer)
	}
}

type fileServer struct {
	pending *renameio.PendingFile
	reading *os.File
}

func (d *fileServer) serve(r request) (data []byte, err error) {
	switch r.Op {
	case read:
		return readSmall(r.Path)
	case readMore:
		if d.reading == nil {
			if d.reading, err = os.Open(r.Path); err != nil {
				return nil, err
			}
		}
		return io.ReadAll(io.LimitReader(d.reading, chunk))
	case stat:
		_, err := os.Stat(r.Path)
		return nil, err
	case remove:
		return nil, os.Remove(r.Path)
	case write:
	}
	if d.pending == nil {
		dir, _ := filepath.Split(r.Path)
		if err := os.MkdirAll(dir, 0o777); err != nil {
			return nil, err
		}
		if dir, err = filepath.EvalSymlinks(dir); err != nil { // renameio would take "link/.." for "."
			return nil, err
		}
		if d.pending, err = renameio.NewPendingFile(r.Path, renameio.WithTempDir(dir), renameio.WithPermissions(0o666)); err != nil {
			return nil, err
		}
	}
	if _, err = d.pending.Write(r.Data); err == nil && r.Last {
		err = d.pending.CloseAtomicallyReplace()
	}
	if err != nil || r.Last {
		_ = d.pending.Cleanup()
		d.pending = nil
	}
	return nil, err
}

func readSmall(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	data, err := io.ReadAll(io.LimitReader(file, chunk+1))
	if len(data) > chunk {
		return nil, errors.New("larger than the limit of 1 MiB")
	}
	return data, err
}
