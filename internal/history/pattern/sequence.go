package pattern

// Period is that of Sequence. No power of two is a multiple of it.
const Period = 251

// Sequence is the data where C has to make it too: in reproducers, and in programs that an MPI library runs.
// It takes one line, and is never zero or the poison, but it cannot say where misplaced bytes belong.
func Sequence(i int64) byte { return byte(1 + i%Period) }
