package report

import (
	"fmt"

	"github.com/pfstest/pfstest/internal/words"
)

// TraceID is that of the result which holds a trace's answer.
const TraceID = "TRACE"

// Trace is what a program relies on, by the calls that it made under one folder.
type Trace struct {
	Folder    string `json:"folder"`
	Processes int    `json:"processes"` // that used the folder
	Clients   int    `json:"clients"`
	Calls     int64  `json:"calls"`
	// Ranks is one more than the highest rank that was seen, and FirstNode is that of rank 0.
	Ranks     int    `json:"ranks,omitempty"`
	FirstNode string `json:"first_node,omitempty"`
	// Uses lists the capabilities of a mount that even one process needs, and MPIIO says that some call came from MPI-IO.
	Uses  []string `json:"uses,omitempty"`
	MPIIO bool     `json:"mpi_io,omitempty"`

	Needs []Need `json:"needs,omitempty"`
	Races []Race `json:"races,omitempty"`
	// Unseen has a line for each part of the program that could not be seen.
	Unseen []string `json:"unseen,omitempty"`
	// Unfinished says that the traced run failed, or was ended.
	Unfinished bool `json:"unfinished,omitempty"`
	// Advice is about a crash, and has no part in the answer.
	Advice []Advice `json:"advice,omitempty"`

	// Against names the contract or the results that it was held against. Only then is there a Safety, in which NotChecked means "not known".
	Against string `json:"against,omitempty"`
	Safety  Safety `json:"safety,omitempty"`
}

// Need is a guarantee that some pairs of calls rely on, if their processes are on different clients.
type Need struct {
	Guarantee string `json:"guarantee"`
	Pair
	// Doubt says why that guarantee may be too little. It is surely enough on a mount that also gives SureWith.
	Doubt    string `json:"doubt,omitempty"`
	SureWith string `json:"sure_with,omitempty"`
	// Broken says how the traced run itself met a mount that did not give it.
	Broken string `json:"broken,omitempty"`
}

// Race is pairs of calls that nothing in the trace orders.
type Race struct {
	Pair
	// Doubt says how the program may be right all the same.
	Doubt string `json:"doubt,omitempty"`
	// Lost says that one process looked before the other had made its change.
	Lost bool `json:"lost,omitempty"`
}

// Pair is two calls by different processes on the same bytes, page, size or name. It stands for Count pairs like it.
type Pair struct {
	First   Call   `json:"first"`
	Second  Call   `json:"second"`
	Between string `json:"between,omitempty"`
	Count   int64  `json:"count"`
	// Crossed says that the two were on different clients in the traced run.
	Crossed bool `json:"crossed,omitempty"`
}

// Call is one call of a traced program.
type Call struct {
	Name string `json:"call"`
	// File is relative to the traced folder.
	File    string `json:"file"`
	Offset  int64  `json:"offset,omitempty"`
	Length  int64  `json:"length,omitempty"`
	Outcome string `json:"outcome,omitempty"` // if it did not succeed
	Process string `json:"process"`
	// Node ends with ", second mount" for a call through --peer-dir.
	Node   string `json:"node"`
	Source string `json:"source,omitempty"` // as "app.c:12"
}

// Short reads as "write(counter, 8 B at 0)".
func (c Call) Short() string {
	if c.Length > 0 {
		return fmt.Sprintf("%s(%s, %s at %d)", c.Name, c.File, words.Bytes(c.Length), c.Offset)
	}
	return fmt.Sprintf("%s(%s)", c.Name, c.File)
}

func (c Call) String() string {
	text := fmt.Sprintf("%s by %s on %s", c.Short(), c.Process, c.Node)
	if c.Source != "" {
		text += ", at " + c.Source
	}
	if c.Outcome != "" {
		text += "; " + c.Outcome
	}
	return text
}

// Advice is one way in which a crash could lose what a program has stored.
type Advice struct {
	ID    string `json:"id"`
	Text  string `json:"text"`
	Calls []Call `json:"calls"`
	Count int64  `json:"count"`
}
