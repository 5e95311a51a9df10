package scratch

import (
	"errors"
	"fmt"
	"strings"

	"golang.org/x/sys/unix"
)

// Problem is an error in a form that a rank can send. The zero value says that nothing went wrong.
type Problem struct {
	Text  string
	Errno unix.Errno // or 0, if no system call failed
}

// ProblemOf takes any error, or nil.
func ProblemOf(err error) Problem {
	if err == nil {
		return Problem{}
	}
	errno, _ := errors.AsType[unix.Errno](err)
	return Problem{strings.ReplaceAll(err.Error(), "\n", "; "), errno}
}

// Err is the problem as an error, or nil.
func (p Problem) Err() error {
	if p.Text == "" {
		return nil
	}
	return errors.New(p.Text)
}

// unusable is ProblemOf for a call in the user's folder.
func unusable(dir string, err error) Problem {
	p := ProblemOf(err)
	switch p.Errno {
	case 0:
	case unix.ENOENT:
		p.Text = fmt.Sprintf("folder %q does not exist", dir)
	case unix.ENOTDIR:
		p.Text = fmt.Sprintf("%q is a file, not a folder", dir)
	case unix.EROFS:
		p.Text = fmt.Sprintf("folder %q is on a read-only mount", dir)
	case unix.ENOSPC, unix.EDQUOT:
		p.Text = fmt.Sprintf("folder %q is full: %v", dir, p.Errno)
	default:
		p.Text = fmt.Sprintf("cannot write in folder %q: %v", dir, p.Errno)
	}
	return p
}
