/* The least traffic that a two-phase call needs, over plain TCP between one process on each node.
 * Nothing is packed, placed or agreed on, and what arrives lands in one small buffer. */
#include <netdb.h>
#include <poll.h>
#include <sys/socket.h>

static int *sockets;  /* by node */
static long *traffic; /* traffic[from * ranks + to] bytes in a write, and the other way in a read */

/* The nodes are those of ci/nodes, where rank K is on n(K+1). */
static void connect_nodes(char **bytes)
{
    sockets = allocate(ranks, sizeof *sockets);
    traffic = allocate(ranks * ranks, sizeof *traffic);
    for (int i = 0; i < ranks * ranks; i++)
        traffic[i] = atol(bytes[i]);
    struct sockaddr_in mine = {.sin_family = AF_INET};
    int listener = socket(AF_INET, SOCK_STREAM, 0);
    need(!listen(listener, ranks) && !getsockname(listener, (void *)&mine, &(socklen_t){sizeof mine}), "listen");
    int *ports = allocate(ranks, sizeof *ports);
    MPI_Allgather(&(int){mine.sin_port}, 1, MPI_INT, ports, 1, MPI_INT, MPI_COMM_WORLD);
    for (int node = 0; node < rank; node++) {
        char name[16];
        struct addrinfo *found;
        snprintf(name, sizeof name, "n%d", node + 1);
        need(!getaddrinfo(name, NULL, &(struct addrinfo){.ai_family = AF_INET}, &found), "finding a node");
        ((struct sockaddr_in *)found->ai_addr)->sin_port = ports[node];
        sockets[node] = socket(AF_INET, SOCK_STREAM, 0);
        need(!connect(sockets[node], found->ai_addr, found->ai_addrlen) && write(sockets[node], &rank, sizeof rank) == sizeof rank, "connect");
    }
    for (int callers = ranks - 1 - rank; callers > 0; callers--) {
        int node, fd = accept(listener, NULL, NULL);
        need(recv(fd, &node, sizeof node, MSG_WAITALL) == sizeof node && node > rank && node < ranks, "accept");
        sockets[node] = fd;
    }
}

static void move_traffic(const char *data, int writing)
{
    static char arrived[256 << 10];
    long to_send[ranks], to_receive[ranks], left = 0;
    for (int node = 0; node < ranks; node++) {
        to_send[node] = traffic[writing ? rank * ranks + node : node * ranks + rank];
        to_receive[node] = traffic[writing ? node * ranks + rank : rank * ranks + node];
        left += to_send[node] + to_receive[node];
    }
    while (left > 0) {
        struct pollfd polled[ranks];
        for (int node = 0; node < ranks; node++) {
            short events = (to_send[node] ? POLLOUT : 0) | (to_receive[node] ? POLLIN : 0);
            polled[node] = (struct pollfd){events ? sockets[node] : -1, events};
        }
        poll(polled, ranks, -1);
        for (int node = 0; node < ranks; node++) {
            long n, most = sizeof arrived;
            need(!(polled[node].revents & (POLLERR | POLLHUP)), "the connection");
            if (polled[node].revents & POLLOUT && (n = send(sockets[node], data, to_send[node] < most ? to_send[node] : most, MSG_DONTWAIT)) > 0)
                to_send[node] -= n, left -= n, data += n;
            if (polled[node].revents & POLLIN && (n = recv(sockets[node], arrived, to_receive[node] < most ? to_receive[node] : most, MSG_DONTWAIT)) > 0)
                to_receive[node] -= n, left -= n;
        }
    }
}
