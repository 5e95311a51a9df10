/* Runs the statements of package script in a helper. It is compiled after helper.h and the library's header. */
int rank;
char name[4400], *path;

static MPI_Comm first(int count)
{
    static struct { int made; MPI_Comm comm; } known[65];
    int64_t members[64];
    for (int i = 0; i < count; i++)
        members[i] = i;
    if (!known[count].made++)
        need(!communicator(members, count, &known[count].comm), "making a communicator");
    return known[count].comm;
}

static void mismatch(int slot, long index, double got, long long want)
{
    char text[100];
    if (reply.text > 0)
        return;
    snprintf(text, sizeof text, "%d %ld %lld", slot, index, want);
    say(text);
    snprintf(text, sizeof text, "%.17g", got);
    say(text);
}

/* The call that failed is not always the one that names the request. */
static void complain(const char *call, const char *why)
{
    char text[2400];
    const char *equals = strstr(call, " = "), *function = equals && equals < strchr(call, '(') ? equals + 3 : call;
    snprintf(text, sizeof text, "%.*s: %s", (int) strcspn(function, "("), function, why);
    fail(text, errno_in(why));
}

#define cannot(what) fail(what, errno)
#define GIVE_UP return

/* RUNTIME */

static void run_statement(int64_t form, const int64_t **a)
{
    switch (form) {
/* CASES */
    default: errno = ENOSYS, need(0, "a statement that this release of the library lacks");
    }
}

/* Reports whether the request is one of a script's. */
static int run_statements(const int64_t *args, int64_t count, const char *texts)
{
    const int64_t *end = args + count, *a[16];
    if (asks("beginning a program")) {
        report_signals();
        MPI_Comm_rank(MPI_COMM_WORLD, &rank);
        path = strncpy(name, texts, sizeof name - 256) + args[0];
        return 1;
    }
    while (asks("running statements") && args < end && !reply.failed) {
        int64_t form = *args++, holes = *args++;
        for (int i = 0; i < holes; i++, args += 1 + *args)
            a[i] = *args ? args + 1 : NULL;
        run_statement(form, a);
    }
    return asks("running statements");
}
