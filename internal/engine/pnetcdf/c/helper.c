/* The PnetCDF engine's helper, which runs only scripts. */
#include "helper.h"
#include <pnetcdf.h>

#if PNETCDF_VERSION_MAJOR == 1 && PNETCDF_VERSION_MINOR < 8
#error "pfstest needs PnetCDF 1.8 or later"
#endif

static int run_statements(const int64_t *args, int64_t count, const char *texts);

static void handle_request(const int64_t *args, int64_t count, const char *texts)
{
    if (asks("ncmpi_inq_libvers"))
        say(ncmpi_inq_libvers());
    else if (!run_statements(args, count, texts))
        errno = ENOSYS, need(0, request_name);
}
