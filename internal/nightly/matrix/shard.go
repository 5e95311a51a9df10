package matrix

import (
	"errors"
	"fmt"
	"strings"
)

// Shard is one of Of equal shares of a matrix, from 1. The zero value is the whole.
type Shard struct{ Number, Of int }

// Type names the flag's argument.
func (*Shard) Type() string { return "i/n" }

func (s *Shard) String() string {
	if s.Of == 0 {
		return ""
	}
	return fmt.Sprintf("%d/%d", s.Number, s.Of)
}

// Set takes "2/4".
func (s *Shard) Set(text string) error {
	if _, err := fmt.Sscanf(strings.ReplaceAll(text, " ", "")+"\n", "%d/%d\n", &s.Number, &s.Of); err != nil || s.Number < 1 || s.Number > s.Of {
		return errors.New("want a share such as 1/4, counting from 1")
	}
	return nil
}

// Take deals the cells out in turn, and returns this shard's.
func (s Shard) Take(cells []Cell) (mine []Cell) {
	for i, cell := range cells {
		if s.Of == 0 || i%s.Of == s.Number-1 {
			mine = append(mine, cell)
		}
	}
	return mine
}
