/* The HDF5 engine's helper. Each request is one call of HDF5, with the property lists
 * and dataspaces that it needs. file.go and dataset.go are the other side. */
#include <H5pubconf.h>
#ifndef H5_HAVE_PARALLEL
#include <pfstest-serial-hdf5>
#endif
#include "helper.h"
#include <hdf5.h>

#if !H5_VERSION_GE(1, 10, 2)
#error "pfstest needs HDF5 1.10.2 or later"
#endif

static const int64_t *words;

static int64_t next(void) { return *words++; }

static void next_sizes(hsize_t *sizes, int64_t count)
{
    while (count-- > 0)
        *sizes++ = next();
}

static herr_t keep_message(unsigned depth, const H5E_error2_t *error, void *text);
static int run_statements(const int64_t *args, int64_t count, const char *texts);

/* Fails the request with the first error that HDF5 gives. */
static hid_t h5(hid_t result)
{
    char text[2048] = "";
    if (result >= 0 || reply.failed)
        return result;
    H5Ewalk2(H5E_DEFAULT, H5E_WALK_UPWARD, keep_message, text);
    fail(text, errno_in(text));
    return result;
}

static void describe_library(void)
{
    unsigned major, minor, release;
    char text[64];
    h5(H5open());
    H5get_libversion(&major, &minor, &release);
    sprintf(text, "HDF5 %u.%u.%u", major, minor, release);
    say(text);
    reply.value = H5Zfilter_avail(H5Z_FILTER_DEFLATE) > 0;
}

static hid_t open_file(const char *texts, int create)
{
    int writable = next(), collective = next(), latest = next();
    hid_t file, access = H5Pcreate(H5P_FILE_ACCESS);
    MPI_Info info = info_of(next_text(texts));
    h5(H5Pset_fapl_mpio(access, MPI_COMM_WORLD, info));
    h5(H5Pset_all_coll_metadata_ops(access, collective));
    h5(H5Pset_coll_metadata_write(access, collective));
    if (latest)
        h5(H5Pset_libver_bounds(access, H5F_LIBVER_LATEST, H5F_LIBVER_LATEST));
    file = h5(create ? H5Fcreate(texts, H5F_ACC_TRUNC, H5P_DEFAULT, access) : H5Fopen(texts, writable ? H5F_ACC_RDWR : H5F_ACC_RDONLY, access));
    H5Pclose(access);
    MPI_Info_free(&info);
    return file;
}

static hid_t native_type(int64_t size)
{
    return size == 1 ? H5T_NATIVE_UINT8 : size == 2 ? H5T_NATIVE_UINT16 : size == 4 ? H5T_NATIVE_UINT32 : H5T_NATIVE_UINT64;
}

static hid_t create_dataset(hid_t file, const char *name)
{
    hsize_t dims[H5S_MAX_RANK], limits[H5S_MAX_RANK], chunk[H5S_MAX_RANK];
    hid_t dataset, space, type = H5Tcopy(native_type(next()));
    hid_t creation = H5Pcreate(H5P_DATASET_CREATE), link = H5Pcreate(H5P_LINK_CREATE);
    int rank = next();
    next_sizes(dims, rank);
    next_sizes(limits, rank); /* -1 is H5S_UNLIMITED */
    if (next()) {
        next_sizes(chunk, rank);
        h5(H5Pset_chunk(creation, rank, chunk));
    }
    if (next())
        h5(H5Pset_shuffle(creation));
    if (next())
        h5(H5Pset_deflate(creation, 1));
    if (next())
        h5(H5Pset_fletcher32(creation));
    if (next())
        h5(H5Tset_order(type, H5Tget_order(type) == H5T_ORDER_LE ? H5T_ORDER_BE : H5T_ORDER_LE));
    h5(H5Pset_fill_time(creation, next() ? H5D_FILL_TIME_NEVER : H5D_FILL_TIME_ALLOC));
    H5Pset_create_intermediate_group(link, 1);
    space = h5(H5Screate_simple(rank, dims, limits));
    dataset = h5(H5Dcreate2(file, name, type, space, link, creation, H5P_DEFAULT));
    H5Sclose(space);
    H5Tclose(type);
    H5Pclose(creation);
    H5Pclose(link);
    return dataset;
}

static void say_number(long long number)
{
    char text[32];
    sprintf(text, "%lld", number);
    say(text);
}

static hid_t open_dataset(hid_t file, const char *name)
{
    hsize_t dims[H5S_MAX_RANK];
    hid_t dataset = h5(H5Dopen2(file, name, H5P_DEFAULT)), space = h5(H5Dget_space(dataset));
    int i, rank = h5(H5Sget_simple_extent_dims(space, dims, NULL));
    for (i = 0; i < rank; i++)
        say_number(dims[i]);
    H5Sclose(space);
    return dataset;
}

static void set_extent(hid_t dataset, int rank)
{
    hsize_t dims[H5S_MAX_RANK];
    next_sizes(dims, rank);
    h5(H5Dset_extent(dataset, dims));
}

/* Selects a union of hyperslabs less some others, or a list of points, or nothing. */
static hid_t with_selection(hid_t space)
{
    hsize_t start[H5S_MAX_RANK], stride[H5S_MAX_RANK], count[H5S_MAX_RANK], block[H5S_MAX_RANK], *points;
    int64_t i, rank = next(), added = next(), removed = next(), point_count = next();
    h5(H5Sselect_none(space));
    for (i = 0; i < added + removed; i++) {
        next_sizes(start, rank);
        next_sizes(stride, rank);
        next_sizes(count, rank);
        next_sizes(block, rank);
        h5(H5Sselect_hyperslab(space, i == 0 ? H5S_SELECT_SET : i < added ? H5S_SELECT_OR : H5S_SELECT_NOTB, start, stride, count, block));
    }
    if (point_count > 0) {
        next_sizes(points = allocate(point_count * rank, sizeof *points), point_count * rank);
        h5(H5Sselect_elements(space, H5S_SELECT_SET, point_count, points));
        free(points);
    }
    return space;
}

static hid_t memory_space(void)
{
    hsize_t dims[H5S_MAX_RANK];
    int rank = next();
    next_sizes(dims, rank);
    return with_selection(h5(H5Screate_simple(rank, dims, NULL)));
}

static hid_t transfer_properties(void)
{
    hid_t properties = H5Pcreate(H5P_DATASET_XFER);
    int independent = next(), individual = next(), linked = next(), multi = next(), chunks_per_rank = next(), percent = next();
    h5(H5Pset_dxpl_mpio(properties, independent ? H5FD_MPIO_INDEPENDENT : H5FD_MPIO_COLLECTIVE));
    if (individual)
        h5(H5Pset_dxpl_mpio_collective_opt(properties, H5FD_MPIO_INDIVIDUAL_IO));
    if (linked || multi)
        h5(H5Pset_dxpl_mpio_chunk_opt(properties, linked ? H5FD_MPIO_CHUNK_ONE_IO : H5FD_MPIO_CHUNK_MULTI_IO));
#if H5_VERSION_GE(1, 14, 1)
    if (linked || multi || chunks_per_rank || percent) /* selection I/O would take the place of both chunk modes */
        h5(H5Pset_selection_io(properties, H5D_SELECTION_IO_MODE_OFF));
#endif
    if (chunks_per_rank)
        h5(H5Pset_dxpl_mpio_chunk_opt_num(properties, chunks_per_rank));
    if (percent)
        h5(H5Pset_dxpl_mpio_chunk_opt_ratio(properties, percent));
    return properties;
}

/* The reply says which way HDF5 took: its chunk mode, its I/O mode, and why it was not collective. */
static void transfer(hid_t dataset, int writes)
{
    int64_t size = next();
    hid_t type = native_type(next()), properties, memory, file;
    char *buffer = allocate(size, 1);
    H5D_mpio_actual_chunk_opt_mode_t chunk_mode = 0;
    H5D_mpio_actual_io_mode_t io_mode = 0;
    uint32_t local_causes = 0, global_causes = 0;
    receive(buffer, size); /* for a read too, so that the rank can tell which bytes were left alone */
    properties = transfer_properties();
    memory = memory_space();
    file = with_selection(h5(H5Dget_space(dataset)));
    h5(writes ? H5Dwrite(dataset, type, memory, file, properties, buffer) : H5Dread(dataset, type, memory, file, properties, buffer));
    h5(H5Pget_mpio_actual_chunk_opt_mode(properties, &chunk_mode));
    h5(H5Pget_mpio_actual_io_mode(properties, &io_mode));
    h5(H5Pget_mpio_no_collective_cause(properties, &local_causes, &global_causes));
    say_number(chunk_mode);
    say_number(io_mode);
    say_number(local_causes | global_causes);
    H5Sclose(file);
    H5Sclose(memory);
    H5Pclose(properties);
    if (!writes)
        transmit(buffer, size);
    free(buffer);
}

/* Sends the file address of each chunk that is named, or with none that of a contiguous dataset. -1 is unknown. */
static void send_addresses(hid_t dataset)
{
    int64_t rank = next(), chunks = next(), address;
    if (chunks == 0) {
        address = H5Dget_offset(dataset);
        transmit(&address, sizeof address);
    }
    while (chunks-- > 0) {
        hsize_t corner[H5S_MAX_RANK];
        haddr_t found = HADDR_UNDEF;
        next_sizes(corner, rank);
#if H5_VERSION_GE(1, 10, 5)
        hsize_t size;
        unsigned filters;
        h5(H5Dget_chunk_info_by_coord(dataset, corner, &filters, &found, &size));
#endif
        address = found;
        transmit(&address, sizeof address);
    }
}

static void move_attribute(hid_t dataset, const char *name, int writes)
{
    hsize_t size = next();
    char *buffer = allocate(size, 1);
    hid_t space, id;
    if (writes) {
        receive(buffer, size);
        space = H5Screate_simple(1, &size, NULL);
        id = h5(H5Acreate2(dataset, name, H5T_NATIVE_UINT8, space, H5P_DEFAULT, H5P_DEFAULT));
        h5(H5Awrite(id, H5T_NATIVE_UINT8, buffer));
    } else {
        id = h5(H5Aopen(dataset, name, H5P_DEFAULT));
        space = h5(H5Aget_space(id));
        if (!reply.failed && H5Sget_simple_extent_npoints(space) != (hssize_t) size)
            fail("the attribute does not have the size that it was given", 0);
        if (!reply.failed)
            h5(H5Aread(id, H5T_NATIVE_UINT8, buffer));
        transmit(buffer, size);
    }
    H5Sclose(space);
    h5(H5Aclose(id));
    free(buffer);
}

static int64_t count_links(hid_t file, const char *group)
{
    H5G_info_t info;
    return h5(H5Gget_info_by_name(file, group, &info, H5P_DEFAULT)) < 0 ? 0 : (int64_t) info.nlinks;
}

/* The first argument is the id of a file or a dataset, or 0. */
static void handle_request(const int64_t *args, int64_t count, const char *texts)
{
    hid_t object = args[0];
    words = args + 1;
    H5Eset_auto2(H5E_DEFAULT, NULL, NULL);
    if (run_statements(args, count, texts)) return;
    else if (asks("H5open")) describe_library();
    else if (asks("H5Fcreate") || asks("H5Fopen")) reply.value = open_file(texts, asks("H5Fcreate"));
    else if (asks("H5Fflush")) h5(H5Fflush(object, H5F_SCOPE_GLOBAL));
    else if (asks("H5Fclose")) h5(H5Fclose(object));
    else if (asks("H5Dcreate")) reply.value = create_dataset(object, texts);
    else if (asks("H5Dopen")) reply.value = open_dataset(object, texts);
    else if (asks("H5Dclose")) h5(H5Dclose(object));
    else if (asks("H5Dset_extent")) set_extent(object, count - 1);
    else if (asks("H5Dwrite") || asks("H5Dread")) transfer(object, asks("H5Dwrite"));
    else if (asks("H5Dget_chunk_info_by_coord")) send_addresses(object);
    else if (asks("H5Awrite") || asks("H5Aread")) move_attribute(object, texts, asks("H5Awrite"));
    else if (asks("H5Ldelete")) h5(H5Ldelete(object, texts, H5P_DEFAULT));
    else if (asks("H5Gget_info")) reply.value = count_links(object, texts);
    else errno = ENOSYS, need(0, request_name);
}
