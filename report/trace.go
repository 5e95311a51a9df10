package report

import (
	"fmt"

	"github.com/pfstest/pfstest/internal/words"
)

// TraceID is that of the result which holds a trace's answer.
const TraceID = "TRACE"

// Trace is what a program relies on, by the calls that it made under one folder.
type Trace struct {
	// Folder is the folder that was traced.
	Folder string `json:"folder"`
	// Processes counts the processes that used it.
	Processes int `json:"processes"`
	// Clients counts the clients that they were on.
	Clients int `json:"clients"`
	// Calls counts the calls that were recorded.
	Calls int64 `json:"calls"`
	// Ranks is one more than the highest rank that was seen.
	Ranks int `json:"ranks,omitempty"`
	// FirstNode is the node of rank 0.
	FirstNode string `json:"first_node,omitempty"`
	// Uses lists the capabilities of a mount that even one process needs.
	Uses []string `json:"uses,omitempty"`
	// MPIIO says that some call came from MPI-IO.
	MPIIO bool `json:"mpi_io,omitempty"`

	// Needs lists the guarantees that the program relies on.
	Needs []Need `json:"needs,omitempty"`
	// Races lists the pairs of calls that nothing orders.
	Races []Race `json:"races,omitempty"`
	// Unseen has a line for each part of the program that could not be seen.
	Unseen []string `json:"unseen,omitempty"`
	// Unfinished says that the traced run failed, or was ended.
	Unfinished bool `json:"unfinished,omitempty"`
	// Advice lists the ways in which a crash could lose data. It has no part in the answer.
	Advice []Advice `json:"advice,omitempty"`

	// Against names the contract or the results that the trace was held against.
	Against string `json:"against,omitempty"`
	// Safety is the answer there, in which "not checked" means "not known".
	Safety Safety `json:"safety,omitempty"`
}

// Need is a guarantee that some pairs of calls rely on, if their processes are on different clients.
type Need struct {
	// Guarantee is the guarantee's id.
	Guarantee string `json:"guarantee"`
	Pair
	// Doubt says why that guarantee may be too little.
	Doubt string `json:"doubt,omitempty"`
	// SureWith is a further guarantee with which it is surely enough.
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

// Pair is two calls by different processes on the same bytes, page, size or name.
type Pair struct {
	// First is the earlier call.
	First Call `json:"first"`
	// Second is the later call, by another process.
	Second Call `json:"second"`
	// Between is the synchronisation between the two.
	Between string `json:"between,omitempty"`
	// Count is how many pairs like it there were.
	Count int64 `json:"count"`
	// Crossed says that the two were on different clients in the traced run.
	Crossed bool `json:"crossed,omitempty"`
}

// Call is one call of a traced program.
type Call struct {
	// Name is the name of the call.
	Name string `json:"call"`
	// File is the file's path, relative to the traced folder.
	File string `json:"file"`
	// Offset is where in the file it began.
	Offset int64 `json:"offset,omitempty"`
	// Length is how many bytes it was for.
	Length int64 `json:"length,omitempty"`
	// Outcome says how it ended, if it did not succeed.
	Outcome string `json:"outcome,omitempty"`
	// Process names the process that made it.
	Process string `json:"process"`
	// Node is that process's node. It ends with ", second mount" for a call through --peer-dir.
	Node string `json:"node"`
	// Source is its place in the program, as "app.c:12".
	Source string `json:"source,omitempty"`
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
	// ID names the kind of advice.
	ID string `json:"id"`
	// Text says what could be lost.
	Text string `json:"text"`
	// Calls lists the calls of one instance.
	Calls []Call `json:"calls"`
	// Count is how many instances there were.
	Count int64 `json:"count"`
}
