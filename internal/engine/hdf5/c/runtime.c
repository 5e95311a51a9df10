hid_t file, fapl, fcpl, dcpl, lcpl, dxpl, type, shape, group, object, attribute, dset[17], datasets[16], types[16], space[16], memory[16];

/* Keeps the innermost message, and the MPI library's if there is one. */
static herr_t keep_message(unsigned depth, const H5E_error2_t *error, void *text)
{
    size_t used = strlen(text);
    if (depth == 0 || error->min_num == H5E_MPIERRSTR)
        snprintf((char *) text + used, 2048 - used, "%s%s: %s", used ? "; " : "", error->func_name, error->desc);
    return 0;
}
#define CHECK(call) do if ((call) < 0) { char why[2048] = ""; H5Ewalk2(H5E_DEFAULT, H5E_WALK_UPWARD, keep_message, why); complain(#call, why); GIVE_UP; } while (0)

static void close_spaces(int slot)
{
    if (space[slot] != H5S_ALL)
        H5Sclose(space[slot]), H5Sclose(memory[slot]);
}

static H5AC_cache_config_t *cache_of(hid_t properties)
{
    static H5AC_cache_config_t cache;
    cache.version = H5AC__CURR_CACHE_CONFIG_VERSION;
    H5Pget_mdc_config(properties, &cache);
    return &cache;
}
