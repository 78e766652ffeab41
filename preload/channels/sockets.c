/* Connecting sockets, and the calls besides read and write that pass data through a channel. */
#include "channels.h"

#include <sys/socket.h>
#include <sys/un.h>

/* What both ends of a Unix connection know: the server's address and the client's process. */
static void pair_if_unix(int socket, int64_t time, bool accepts) {
    struct sockaddr_un server = {0};
    struct ucred client = {.pid = (pid_t)process.pid};
    long ask = accepts ? SYS_getsockname : SYS_getpeername;
    KERNEL_PADDED(ask, socket, &server, &(socklen_t){sizeof server}, 0, 0, 0);
    if (server.sun_family != AF_UNIX) return;
    if (accepts) KERNEL(getsockopt, socket, SOL_SOCKET, SO_PEERCRED, &client, &(socklen_t){sizeof client});
    note_pair(socket, time, mix_bytes((uint64_t)client.pid, &server, sizeof server), accepts);
}

HOOK(int, connect, int socket, const void *peer, socklen_t size) {
    int64_t start = tracing_channels() ? now() : 0;
    int result = REAL(connect)(socket, peer, size);
    if (start && (result == 0 || errno == EINPROGRESS)) {
        enter_channel(socket);
        pair_if_unix(socket, start, false);
        note_connection(socket, start, peer);
    }
    return result;
}

#define ACCEPT(name, arguments, ...)                                                                         \
    HOOK(int, name, int listener, void *from, void *size, ##__VA_ARGS__) {                                   \
        int64_t start = tracing_channels() ? now() : 0;                                                      \
        int socket = REAL(name) arguments;                                                                   \
        if (start && socket >= 0) {                                                                          \
            enter_channel(socket);                                                                           \
            pair_if_unix(socket, now(), true);                                                               \
            note_connection(socket, start, NULL);                                                            \
        }                                                                                                    \
        return socket;                                                                                       \
    }
ACCEPT(accept, (listener, from, size))
ACCEPT(accept4, (listener, from, size, flags), int flags)

HOOK(int, socketpair, int family, int type, int protocol, int sockets[2]) {
    int result = REAL(socketpair)(family, type, protocol, sockets);
    int64_t time = result == 0 && tracing_channels() ? now() : 0;
    for (int end = 0; time && end < 2; end++) {
        enter_channel(sockets[end]);
        note_pair(sockets[end], time, mix((uint64_t)time, (uint64_t)self.log.owner), end);
    }
    return result;
}

HOOK(int, shutdown, int socket, int how) {
    if (how != SHUT_RD) note_closing(socket);
    return REAL(shutdown)(socket, how);
}

/* A look with MSG_PEEK takes nothing, and so is like poll. */
#define PASS(name, kind, arguments, ...)                                                                     \
    HOOK(ssize_t, name, int socket, __VA_ARGS__) {                                                           \
        struct call call = on_transfer(socket);                                                              \
        ssize_t result = REAL(name) arguments;                                                               \
        if (call.channel && flags & MSG_PEEK) note_select(call.start, result < 0 ? 0 : 1, -1);               \
        if (call.channel && !(flags & MSG_PEEK)) note_passed(&call, Kind_##kind, 1, result);                 \
        return result;                                                                                       \
    }
PASS(send, Write, (socket, data, length, flags), const void *data, size_t length, int flags)
PASS(sendto, Write, (socket, data, length, flags, to, size), const void *data, size_t length, int flags,
     const void *to, socklen_t size)
PASS(sendmsg, Write, (socket, message, flags), const void *message, int flags)
PASS(recv, Read, (socket, data, room, flags), void *data, size_t room, int flags)
PASS(__recv_chk, Read, (socket, data, length, room, flags), void *data, size_t length, size_t room, int flags)
PASS(recvfrom, Read, (socket, data, room, flags, from, size), void *data, size_t room, int flags, void *from,
     void *size)
PASS(__recvfrom_chk, Read, (socket, data, length, room, flags, from, size), void *data, size_t length,
     size_t room, int flags, void *from, void *size)
PASS(recvmsg, Read, (socket, message, flags), void *message, int flags)

/* Inside the C library these go past read and write. */
#define EVENT(name, kind, type)                                                                              \
    HOOK(int, name, int descriptor, type value) {                                                            \
        struct call call = on_transfer(descriptor);                                                          \
        int result = REAL(name)(descriptor, value);                                                          \
        note_transfer(&call, Kind_##kind, -1, sizeof(uint64_t), result ? -1 : (ssize_t)sizeof(uint64_t),     \
                      Style_Sequential);                                                                     \
        return result;                                                                                       \
    }
EVENT(eventfd_read, Read, uint64_t *)
EVENT(eventfd_write, Write, uint64_t)
