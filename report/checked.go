package report

import (
	"fmt"

	"github.com/pfstest/pfstest/internal/words"
)

// Checked is what was observed, and so what a pass or a safe guarantee rests on.
type Checked struct {
	// What is the thing that was tried, in the singular, such as "assertion".
	What string `json:"what"`
	// Times is how often it came out right.
	Times int `json:"times"`
	// Clients counts the clients that took part.
	Clients int `json:"clients,omitempty"`
	// On names those clients, with nodes as ranges.
	On string `json:"on,omitempty"`
}

// String reads as "412 assertions, on 2 clients (n[1-2])".
func (c Checked) String() string {
	if c.Clients == 0 {
		return words.Count(c.Times, c.What)
	}
	return fmt.Sprintf("%s, on %s (%s)", words.Count(c.Times, c.What), words.Count(c.Clients, "client"), c.On)
}
