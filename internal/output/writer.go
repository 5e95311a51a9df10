package output

import (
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
	"github.com/pfstest/pfstest/internal/verdict/judge"
)

// errNoAnswer means that a call did not return in time. The writer is then of no further use.
var errNoAnswer = errors.New("does not answer")

var errDied = errors.New("the report writer has died")

// chunk keeps each message under the wire's limit, and lets a slow mount show progress.
const chunk = 1 << 20

type operation uint8

const (
	write operation = iota // the next chunk of a file
	read                   // the next chunk of a file; a child reads only one file
	stat
	remove
	list // the names in a folder, each ended by a NUL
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

// writer is a child process that makes file calls for this one, one at a time.
type writer struct {
	cmd     *exec.Cmd
	conn    *wire.Conn
	replies chan reply
	limit   time.Duration
	stuck   bool
}

// startWriter starts a writer, which is given up on if one step takes longer than the limit.
func startWriter(limit time.Duration) (*writer, error) {
	cmd := writerRole.Command()
	cmd.SysProcAttr.Setpgid = true // it must outlive a Ctrl-C, to write the reports
	socket, err := role.Start(cmd)
	if err != nil {
		return nil, fmt.Errorf("starting the report writer: %w", err)
	}
	s := &writer{cmd: cmd, conn: wire.NewConn(socket), replies: make(chan reply, 1), limit: limit}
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
func (s *writer) Write(path string, data []byte) error {
	for {
		n := min(len(data), chunk)
		if _, err := s.call(request{Path: path, Data: data[:n], Last: n == len(data)}); err != nil || n == len(data) {
			return err
		}
		data = data[n:]
	}
}

// withWriter lends a new writer to a function.
func withWriter(limit time.Duration, use func(*writer) error) error {
	w, err := startWriter(limit)
	if err != nil {
		return err
	}
	defer w.Close()
	return use(w)
}

func (s *writer) call(r request) ([]byte, error) {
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
	return nil, errNoAnswer
}

// Close ends the child, and waits for it unless it is stuck.
func (s *writer) Close() {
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
		if d.reading == nil {
			if d.reading, err = os.Open(r.Path); err != nil {
				return nil, err
			}
		}
		return io.ReadAll(io.LimitReader(d.reading, chunk))
	case stat:
		_, err := os.Stat(r.Path)
		return nil, err
	case list:
		entries, err := os.ReadDir(r.Path)
		for _, entry := range entries {
			data = append(append(data, entry.Name()...), 0)
		}
		return data, err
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
