/* Each thread appends records to a file of its own, through a window that is mapped into memory. */
#pragma once

#define CHOICE(type, name, value) enum { type##_##name = value };
#define RECORD(name, ...)                                                                                    \
    struct name {                                                                                            \
        int64_t __VA_ARGS__;                                                                                 \
    };
#include "../records.def"
#undef CHOICE
#undef RECORD

#define CHOICE(type, name, value)
#define RECORD(name, ...) Kind_##name,
enum kind {
    Kind_None,
#include "../records.def"
};
#undef CHOICE
#undef RECORD

struct record {
    enum kind kind;
    uint32_t handle;
    int64_t start, end;
    const void *fields;
    size_t field_bytes;
    const char *texts[2];
};

enum { HEAD_WORDS = 3, DEFERRED_WORDS = 96 };

struct log {
    /* The free part of the window. It is empty if there is no window. */
    int64_t *next, *limit;
    char *window;
    size_t window_bytes;
    /* The offset in the file of the window, or without one of the end of the records. */
    int64_t offset;
    /* When it began, which with the thread's id names the file. */
    int64_t birth, owner;
    bool unmappable, failed;
    /* A signal handler that interrupts an append leaves its records here. */
    volatile bool busy;
    volatile size_t deferred_words;
    int64_t deferred[DEFERRED_WORDS];
};

#define FIELDS(name, ...)                                                                                    \
    .kind = Kind_##name, .fields = &(struct name){__VA_ARGS__}, .field_bytes = sizeof(struct name)

#define LOG(from, until, name, ...)                                                                          \
    log_append(&(struct record){.start = from, .end = until, FIELDS(name, __VA_ARGS__)})

#define LOG_TEXT(time, text, name, ...)                                                                      \
    log_append(&(struct record){.start = time, .end = time, .texts = {text}, FIELDS(name, __VA_ARGS__)})

#pragma GCC visibility push(hidden)
uint32_t layout_hash(void);
void log_append(const struct record *record);
/* Unmaps the window. The log can still grow. */
void log_release(void);
/* For the child of a fork, whose log is still its parent's. */
void log_forget(void);
#pragma GCC visibility pop
