MPI_Comm comm;
MPI_Info info;

enum kind { INT, BYTE, SHORT, LONG, FLOAT, DOUBLE };
void *buffer[32];
struct { enum kind kind; long length, from; } held[32];
#define BY_KIND(slot, ACT) switch (held[slot].kind) { case INT: ACT(int); break; case BYTE: ACT(signed char); break; \
    case SHORT: ACT(short); break; case LONG: ACT(long long); break; case FLOAT: ACT(float); break; default: ACT(double); }
#define VALUE(from, i) ((from) < 0 ? -(from) : 1 + ((from) + (i)) % 113)
/* Fills a buffer from the sequence 1, 2 ... 113, 1, 2 ..., starting at an index. With -n it is all n. */
static void prepare(int slot, enum kind kind, long length, long from)
{
    held[slot].kind = kind, held[slot].length = length, held[slot].from = from;
    free(buffer[slot]);
#define FILL(type) buffer[slot] = malloc((length + !length) * sizeof(type)); for (long i = 0; i < length; i++) ((type *) buffer[slot])[i] = VALUE(from, i)
    BY_KIND(slot, FILL)
}

static double element(int slot, long i)
{
#define GET(type) return ((type *) buffer[slot])[i]
    BY_KIND(slot, GET)
}

/* Compares so many elements of a buffer from an index on. Where -1 is wanted, any value will do. */
static void expect(int slot, long from, long count, const long long *want)
{
    for (long i = 0; i < count; i++)
        if (want[i] != -1 && element(slot, from + i) != want[i])
            mismatch(slot, from + i, element(slot, from + i), want[i]);
}

static void expect_unchanged(int slot)
{
    for (long i = 0; i < held[slot].length; i++)
        if (element(slot, i) != VALUE(held[slot].from, i))
            mismatch(slot, i, element(slot, i), VALUE(held[slot].from, i));
}

static void expect_number(long index, long long got, long long want)
{
    if (got != want)
        mismatch(-1, index, got, want);
}

static const char *numbered(const char *prefix, int i)
{
    static char text[64];
    snprintf(text, sizeof text, "%s_%d", prefix, i);
    return text;
}

static void copy_file(void)
{
    static char copy[sizeof name + 1], data[1 << 16];
    int from = open(path, O_RDONLY), to = open(strcat(strcpy(copy, path), "+"), O_WRONLY | O_CREAT | O_EXCL, 0600);
    ssize_t n;
    while ((n = read(from, data, sizeof data)) > 0 && write(to, data, n) == n)
        ;
    if (n != 0 || close(from) || close(to))
        cannot("copying the file");
}
