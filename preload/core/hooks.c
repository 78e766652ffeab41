#include "../preload.h"

#include <dlfcn.h>
#include <link.h>

extern struct hidden __start_hidden_functions[] __attribute__((visibility("hidden")));
extern struct hidden __stop_hidden_functions[] __attribute__((visibility("hidden")));

/* Before glibc 2.36, dlsym gives the oldest version of a function. These behave differently in that. */
static const char *const VERSIONS[][2] = {
    {"pthread_cond_wait", "GLIBC_2.3.2"},
    {"pthread_cond_timedwait", "GLIBC_2.3.2"},
    {"lio_listio", "GLIBC_2.4"},
    {"lio_listio64", "GLIBC_2.4"},
    {"posix_spawn", "GLIBC_2.15"},
    {"posix_spawnp", "GLIBC_2.15"},
    {"pthread_cond_signal", "GLIBC_2.3.2"},
    {"pthread_cond_broadcast", "GLIBC_2.3.2"},
    {"realpath", "GLIBC_2.3"},
    {"quick_exit", "GLIBC_2.24"},
    {"io_getevents", "LIBAIO_0.4"},
};

static bool in_one_library(void *one, void *other) {
    Dl_info first, second;
    return dladdr(one, &first) && dladdr(other, &second) && first.dli_fbase == second.dli_fbase;
}

static void *next_in_line(const char *name) {
    void *current = NULL;
    for (size_t i = 0; i < COUNT(VERSIONS); i++)
        if (!strcmp(name, VERSIONS[i][0])) current = dlvsym(RTLD_NEXT, name, VERSIONS[i][1]);
    void *plain = dlsym(RTLD_NEXT, name);
    /* dlvsym may pass over another preloaded library. */
    return current && in_one_library(current, plain) ? current : plain;
}

void prepare_hooks(void) {
    static bool prepared;
    if (__atomic_exchange_n(&prepared, true, __ATOMIC_RELAXED)) return;
    int saved = errno;
    for (struct hidden *function = __start_hidden_functions; function < __stop_hidden_functions; function++)
        function->address = next_in_line(function->name);
    if (tracing()) hook_streams(), find_interpreter_lock();
    dlerror();
    errno = saved;
}

struct library_search {
    size_t skip;
    char path[PATH_MAX];
};

static int name_library(struct dl_phdr_info *library, size_t size, void *data) {
    (void)size;
    struct library_search *search = data;
    if (search->skip--) return 0;
    *stpncpy(search->path, library->dlpi_name, PATH_MAX - 1) = 0;
    return 1;
}

/* RTLD_NEXT misses a library that was loaded with RTLD_LOCAL, as Python loads MPI. */
static void *in_any_library(const char *name) {
    struct library_search search;
    /* dlopen comes after each walk, not inside it, where it would take the loader's locks in the wrong order.
     */
    for (size_t index = 1; search.skip = index, dl_iterate_phdr(name_library, &search); index++) {
        void *library = dlopen(search.path, RTLD_LAZY | RTLD_NOLOAD);
        if (!library) continue;
        void *address = dlsym(library, name);
        if (address && !in_one_library(address, &process))
            return address; /* Left open, as we keep the address. */
        dlclose(library);
    }
    return NULL;
}

void *find_symbol(const char *name) {
    int saved = errno;
    void *address = next_in_line(name);
    if (!address) {
        address = in_any_library(name);
        dlerror();
    }
    errno = saved;
    return address;
}

/* A program that probes for a function finds our hook, even where there is nothing behind it. */
static long not_implemented(void) { return with_errno(-ENOSYS); }

void *resolve(struct hidden *function) {
    prepare_hooks();
    void *address = function->address ? function->address : find_symbol(function->name);
    __atomic_store_n(&function->address, address, __ATOMIC_RELAXED);
    return address ? address : (void *)not_implemented;
}
