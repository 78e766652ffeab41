/* A file's layout on Lustre, however it was set, and even if the program removes the file. */
#include "files.h"

#include <sys/mman.h>

/* The attribute lustre.lov is a plain layout, or a list of components that each point to one. */
enum { PLAIN = 0x0BD10BD0, PLAIN_IN_POOL = 0x0BD30BD0, COMPOSITE = 0x0BD60BD0, LONGEST_ATTRIBUTE = 1 << 16 };
enum { ON_METADATA_SERVER = 0x100, OVERSTRIPED = 0x200 }; /* patterns */
enum { EXTENSION = 0x40 };                                /* a component's flag */

struct plain {
    uint32_t magic, pattern, file[4], size;
    int16_t count;
};

struct composite {
    uint32_t magic, bytes, generation;
    uint16_t flags, count;
    char unused[16];
    struct component {
        uint32_t id, flags;
        int64_t start, end;
        uint32_t offset;
        char unused[20];
    } components[];
};

static void note_component(const struct call *call, int64_t time, const char *attribute, int index,
                           const struct component *component) {
    const struct plain *plain = (const void *)(attribute + component->offset);
    if (plain->magic != PLAIN && plain->magic != PLAIN_IN_POOL) return;
    /* A count of 0 leaves the choice to the server. */
    int64_t count = plain->pattern & ON_METADATA_SERVER ? 0 : plain->count ? plain->count : 1;
    log_append(&(struct record){.handle = call->handle,
                                .start = time,
                                .end = time,
                                FIELDS(Component, index, component->start, component->end, count, plain->size,
                                       !!(plain->pattern & OVERSTRIPED), !!(component->flags & EXTENSION))});
}

/* Not before the first transfer: ROMIO and liblustreapi set the layout of a file that is already open. By now
 * the client knows it, so no server is asked. */
void note_layout(const struct call *call) {
    if (!call->handle || !is_first_use(call->descriptor)) return;
    long page =
        KERNEL(mmap, NULL, LONGEST_ATTRIBUTE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (page < 0) return;
    const char *attribute = (const char *)page;
    const struct composite *list = (const void *)attribute;
    if (KERNEL(fgetxattr, call->descriptor, "lustre.lov", attribute, LONGEST_ATTRIBUTE) > 0) {
        int64_t time = now();
        if (list->magic != COMPOSITE)
            note_component(call, time, attribute, 0, &(struct component){.end = -1});
        for (int i = 0; list->magic == COMPOSITE && i < list->count; i++)
            note_component(call, time, attribute, i, &list->components[i]);
    }
    KERNEL(munmap, page, LONGEST_ATTRIBUTE);
}
