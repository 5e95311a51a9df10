package cfile

import "strings"

// Signals is C for a program under MPI. It does not call MPI_Abort, which can hang on a broken heap.
const Signals = `/* Turns a crash, or a call that does not return, into a backtrace and exit code 1. */
static void on_signal(int number)
{
    void *frames[32];
    fprintf(stderr, "rank %d: %s\n", rank, number == SIGALRM ? "a call has not returned" : strsignal(number));
    backtrace_symbols_fd(frames, backtrace(frames, 32), 2);
    if (number == SIGALRM)
        sleep(1); /* so that every rank can say where it is */
    unlink(path);
    _exit(1);
}

static void catch_signals(void)
{
    const int signals[] = { SIGALRM, SIGSEGV, SIGBUS, SIGFPE, SIGABRT };
    backtrace(&(void *){0}, 1); /* its first call allocates, which a broken heap would not survive */
    for (int i = 0; i < 5; i++)
        signal(signals[i], on_signal);
}`

// Variables sets each NAME=VALUE, unless the user has.
func Variables(environment []string) (text string) {
	for _, entry := range environment {
		name, value, _ := strings.Cut(entry, "=")
		text += "\n    setenv(" + Quote(name) + ", " + Quote(value) + ", 0);"
	}
	return text
}
