/* Is preloaded by itself, after rank.c, to put a command's odd ranks on a second mount. It swaps the folder in their
 * working folder, their arguments and $PFSTEST_DIR, before the program begins. */
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static char *swapped(char *text, const char *folder, const char *peer)
{
    char *at = strstr(text, folder), *result;
    return at && !strstr(text, peer) && asprintf(&result, "%.*s%s%s", (int) (at - text), text, peer, swapped(at + strlen(folder), folder, peer)) > 0 ? result : text;
}

__attribute__((constructor)) static void move_to_peer(int argc, char **argv)
{
    char *folder = getenv("PFSTEST_DIR"), *peer = getenv("PFSTEST_PEER_DIR"), *here = getcwd(NULL, 0);
    if (!folder || !peer || !strcmp(folder, peer) || launcher_rank() % 2 != 1)
        return;
    while (argc-- > 1)
        argv[argc] = swapped(argv[argc], folder, peer);
    if (here && strstr(here, folder) && !chdir(here = swapped(here, folder, peer)))
        setenv("PWD", here, 1);
    setenv("PFSTEST_DIR", peer, 1);
}
