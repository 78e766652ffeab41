/* Mappings of files. */
#include "files.h"

#include <sys/mman.h>

#define MAP(name)                                                                                            \
    HOOK(void *, name, void *at, size_t length, int protection, int flags, int descriptor, off_t offset) {   \
        struct call call = flags & MAP_ANONYMOUS ? (struct call){0} : on_descriptor(descriptor);             \
        void *address = REAL_OR(name, (at, length, protection, flags, descriptor, offset),                   \
                                KERNEL(mmap, at, length, protection, flags, descriptor, offset));            \
        if (address != MAP_FAILED && !(flags & MAP_ANONYMOUS))                                               \
            note_ring_mapped(descriptor, offset, address);                                                   \
        NOTE(call, Map, .result = address == MAP_FAILED ? -errno : 0, .offset = offset,                      \
             .length = (int64_t)length, .writable = protection & PROT_WRITE && flags & MAP_SHARED);          \
        return address;                                                                                      \
    }
WITH_64(MAP, mmap)

HOOK(int, munmap, void *address, size_t length) {
    if (address) note_rings_unmapped(address);
    return REAL_OR(munmap, (address, length), KERNEL(munmap, address, length));
}
