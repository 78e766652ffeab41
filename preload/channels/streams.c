/* Naming the channel behind a pipe, socket or eventfd, and what passes through it. */
#include "channels.h"

#include <netinet/in.h>
#include <sys/socket.h>
#include <sys/stat.h>

struct ends {
    /* Zero for a terminal or another device. */
    uint64_t in, out;
    uint8_t medium;
    bool is_named, is_socket, is_timer, was_written;
};

/* By descriptor. Only the pages that are used take memory. */
static struct ends table[1 << 16];

void forget_channel(int descriptor) {
    if ((unsigned)descriptor < COUNT(table)) table[descriptor] = (struct ends){0};
}

/* The end of an IPv6 address is an IPv4 one, if it stands for any. */
static uint64_t endpoint(const void *address) {
    const struct sockaddr_in *four = address;
    const struct sockaddr_in6 *six = address;
    uint32_t host = four->sin_family == AF_INET ? four->sin_addr.s_addr : six->sin6_addr.s6_addr32[3];
    return (uint64_t)host << 16 | four->sin_port;
}

/* A Unix socket does not know its peer's inode, so the packer pairs the two. */
static void name_socket(struct ends *ends, int socket, uint64_t inode, const void *wanted_peer) {
    struct sockaddr_storage own = {0}, peer = {0};
    ends->is_socket = true;
    KERNEL(getsockname, socket, &own, &(socklen_t){sizeof own});
    if (own.ss_family == AF_UNIX) ends->out = inode, ends->in = inode ^ 1;
    if (own.ss_family != AF_INET && own.ss_family != AF_INET6) return;
    if (KERNEL(getpeername, socket, &peer, &(socklen_t){sizeof peer}) && !wanted_peer) return;
    uint64_t here = endpoint(&own), there = endpoint(peer.ss_family ? &peer : wanted_peer);
    uint64_t scope = here >> 16 == there >> 16 ? on_this_host(0) : 0;
    ends->out = mix(mix(scope, here), there);
    ends->in = mix(mix(scope, there), here);
}

/* All eventfds have one inode, with timers and the like. */
static void name_anonymous(struct ends *ends, int descriptor) {
    char path[64], text[256] = "";
    put_number(stpcpy(path, "/proc/self/fdinfo/"), descriptor);
    long file = KERNEL(openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC);
    long length = KERNEL(read, file, text, sizeof text - 1);
    KERNEL(close, file);
    count_unlogged(Kind_Read, length);
    const char *id = strstr(text, "eventfd-id:"); /* Since Linux 5.2. */
    uint64_t number =
        id ? (uint64_t)atol(id + strlen("eventfd-id:")) : mix((uint64_t)process.pid, (uint64_t)descriptor);
    ends->in = ends->out = on_this_host(number);
    ends->medium = Medium_Counter;
    ends->is_timer = strstr(text, "clockid:");
}

static struct ends *ends_of(int descriptor, const void *wanted_peer) {
    static struct ends unnamed;
    if ((unsigned)descriptor >= COUNT(table) || !tracing_channels()) return &unnamed;
    struct stat file = {0};
    if (table[descriptor].is_named || KERNEL(fstat, descriptor, &file)) return &table[descriptor];
    struct ends ends = {.medium = Medium_Stream, .is_named = true};
    uint64_t inode = on_this_host(mix(file.st_dev, file.st_ino));
    if (S_ISFIFO(file.st_mode)) ends.in = ends.out = inode;
    if (S_ISSOCK(file.st_mode)) name_socket(&ends, descriptor, inode, wanted_peer);
    if (!(file.st_mode & S_IFMT)) name_anonymous(&ends, descriptor);
    table[descriptor] = ends;
    return &table[descriptor];
}

static int64_t capacity_of(int descriptor, const struct ends *ends) {
    if (!ends->is_socket) return KERNEL(fcntl, descriptor, F_GETPIPE_SZ);
    int bytes = 0;
    KERNEL(getsockopt, descriptor, SOL_SOCKET, SO_SNDBUF, &bytes, &(socklen_t){sizeof bytes});
    return bytes;
}

static void note_put(struct ends *ends, int descriptor, int64_t start, int64_t end, int64_t bytes) {
    if (!ends->was_written && ends->medium == Medium_Stream)
        note_exchange(start, start, ends->out, Medium_Stream, Verb_Open, capacity_of(descriptor, ends));
    ends->was_written = true;
    note_exchange(start, end, ends->out, ends->medium, Verb_Put, bytes);
}

void note_passed(const struct call *call, enum kind kind, size_t length, ssize_t result) {
    struct ends *ends = ends_of(call->descriptor, NULL);
    if (!ends->in) return note_blocked(call->start, Obstacle_Channel);
    uint64_t channel = kind == Kind_Read ? ends->in : ends->out;
    if (result < 0 && errno == EAGAIN) return poll_failed_on(channel, call->start);
    int64_t start = polling_on_since(channel, call->start), end = now();
    if (result < 0 || ends->is_timer) {
        note_exchange(start, end, channel, ends->medium, Verb_Timeout, 0);
    } else if (kind == Kind_Read && length) {
        note_exchange(start, end, channel, ends->medium, Verb_Take, result);
    } else if (result) {
        note_put(ends, call->descriptor, start, end, result);
    }
}

void note_closing(int descriptor) {
    if ((unsigned)descriptor >= COUNT(table) || !table[descriptor].was_written || !tracing_channels()) return;
    int64_t time = now();
    note_exchange(time, time, table[descriptor].out, table[descriptor].medium, Verb_Close, 0);
}

void note_pair(int socket, int64_t time, uint64_t address, bool accepts) {
    uint64_t channel = ends_of(socket, NULL)->out;
    if (channel) LOG(time, time, Pair, (int64_t)channel, (int64_t)address, accepts);
}

/* It counts as one byte, from the end that has a `wanted_peer` to the one that accepts. */
void note_connection(int socket, int64_t start, const void *wanted_peer) {
    struct ends *ends = ends_of(socket, wanted_peer);
    if (!ends->in) return note_blocked(start, Obstacle_Channel);
    if (wanted_peer) return note_put(ends, socket, start, start, 1);
    note_exchange(start, now(), ends->in, Medium_Stream, Verb_Take, 1);
}
