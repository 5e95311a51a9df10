/* Builds the datatypes that datatype.Type.AppendWords describes. It needs mpi.h and allocate(), as helper.h has them. */

enum { CONTIGUOUS = 6, VECTOR, HVECTOR, INDEXED, HINDEXED, INDEXED_BLOCK, HINDEXED_BLOCK, STRUCT, SUBARRAY, DARRAY, RESIZED, DUP };

/* Calls a function, or its twin for large counts if the variable "large" says so. */
#if MPI_VERSION >= 4
#define EITHER(function, plain, with_counts) (large ? function##_c with_counts : function plain)
#else
#define EITHER(function, plain, with_counts) function plain
#endif
#define SIZED(function, ...) EITHER(function, (__VA_ARGS__), (__VA_ARGS__))

static void free_type(MPI_Datatype *type)
{
    int integers, addresses, types, combiner;
#if MPI_VERSION >= 4
    MPI_Count counts[4];
    (void) integers, (void) addresses, (void) types;
    MPI_Type_get_envelope_c(*type, counts, counts + 1, counts + 2, counts + 3, &combiner);
#else
    MPI_Type_get_envelope(*type, &integers, &addresses, &types, &combiner);
#endif
    if (combiner != MPI_COMBINER_NAMED)
        MPI_Type_free(type);
}

/* The lists, of n entries each, lie one after another in ints, addresses and counts. */
static int construct_type(int kind, int large, const int64_t *number, int n, int *ints, MPI_Aint *addresses, MPI_Count *counts,
                          MPI_Datatype *old, MPI_Datatype *type)
{
    const int distributions[] = { MPI_DISTRIBUTE_NONE, MPI_DISTRIBUTE_BLOCK, MPI_DISTRIBUTE_CYCLIC };
    int i, order = number[0] ? MPI_ORDER_FORTRAN : MPI_ORDER_C;
    switch (kind) {
    case CONTIGUOUS: return SIZED(MPI_Type_contiguous, number[0], *old, type);
    case VECTOR: return SIZED(MPI_Type_vector, number[0], number[1], number[2], *old, type);
    case HVECTOR: return SIZED(MPI_Type_create_hvector, number[0], number[1], number[2], *old, type);
    case INDEXED: return EITHER(MPI_Type_indexed, (n, ints, ints + n, *old, type), (n, counts, counts + n, *old, type));
    case HINDEXED: return EITHER(MPI_Type_create_hindexed, (n, ints, addresses + n, *old, type), (n, counts, counts + n, *old, type));
    case INDEXED_BLOCK: return EITHER(MPI_Type_create_indexed_block, (n, number[0], ints, *old, type), (n, number[0], counts, *old, type));
    case HINDEXED_BLOCK: return EITHER(MPI_Type_create_hindexed_block, (n, number[0], addresses, *old, type), (n, number[0], counts, *old, type));
    case STRUCT: return EITHER(MPI_Type_create_struct, (n, ints, addresses + n, old, type), (n, counts, counts + n, old, type));
    case SUBARRAY:
        return EITHER(MPI_Type_create_subarray, (n, ints, ints + n, ints + 2 * n, order, *old, type),
                      (n, counts, counts + n, counts + 2 * n, order, *old, type));
    case DARRAY:
        for (i = 0; i < n; i++) {
            ints[n + i] = distributions[ints[n + i]];
            if (!ints[2 * n + i])
                ints[2 * n + i] = MPI_DISTRIBUTE_DFLT_DARG;
        }
        return EITHER(MPI_Type_create_darray, (number[1], number[2], n, ints, ints + n, ints + 2 * n, ints + 3 * n, order, *old, type),
                      (number[1], number[2], n, counts, ints + n, ints + 2 * n, ints + 3 * n, order, *old, type));
    case RESIZED: return SIZED(MPI_Type_create_resized, *old, number[0], number[1], type);
    default: return MPI_Type_dup(*old, type);
    }
}

/* Builds a type, not committed, and moves *words past it. After an error the type is MPI_BYTE. */
static int build_type(const int64_t **words, int large, MPI_Datatype *type)
{
    const MPI_Datatype predefined[] = { MPI_BYTE, MPI_SHORT, MPI_INT, MPI_DOUBLE, MPI_SHORT_INT, MPI_DOUBLE_INT };
    const int64_t *head = *words, kind = head[0], n = head[4], entries = n * head[5], parts = head[6];
    int i, err = MPI_SUCCESS, *ints = allocate(entries, sizeof *ints);
    MPI_Aint *addresses = allocate(entries, sizeof *addresses);
    MPI_Count *counts = allocate(entries, sizeof *counts);
    MPI_Datatype *old = allocate(parts, sizeof *old);
    for (*words += 7, i = 0; i < entries; i++)
        ints[i] = addresses[i] = counts[i] = *(*words)++;
    for (i = 0; i < parts && !err; i++)
        err = build_type(words, large, &old[i]);
    if (kind < CONTIGUOUS)
        *type = predefined[kind];
    else if (err || (err = construct_type(kind, large, head + 1, n, ints, addresses, counts, old, type)))
        *type = MPI_BYTE;
    while (i-- > 0)
        free_type(&old[i]);
    free(ints);
    free(addresses);
    free(counts);
    free(old);
    return err;
}
