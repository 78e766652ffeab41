/* Defining a function in place of a library's, and calling the one that it hides. */
#pragma once

#define EXPORTED __attribute__((visibility("default")))
/* The other models allocate on first use. */
#define THREAD_LOCAL __thread __attribute__((tls_model("initial-exec")))

struct hidden {
    const char *name;
    void *address;
};

/* The C name differs from the symbol, so whatever this C library's headers say of the symbol does not matter.
 */
#define HOOK_IN(place, type, name, ...)                                                                      \
    static struct hidden hidden_##name place = {#name, NULL};                                                \
    EXPORTED type hook_##name(__VA_ARGS__) __asm__(#name);                                                   \
    type hook_##name(__VA_ARGS__)

/* For the C library, whose functions are all looked up at the start: later, dlsym might not be safe. */
#define HOOK(...) HOOK_IN(__attribute__((used, section("hidden_functions"), aligned(16))), __VA_ARGS__)
/* For a library that may be loaded later, or never. */
#define LATE_HOOK(...) HOOK_IN(, __VA_ARGS__)

#define REAL(name) ((__typeof__(&hook_##name))address_of(&hidden_##name))

/* An allocator calls some functions while it starts, and dlsym may allocate. Those go to the kernel at first.
 */
#define REAL_OR(name, arguments, system_call)                                                                \
    (hidden_##name.address ? REAL(name) arguments                                                            \
                           : (__typeof__(hook_##name arguments))with_errno(system_call))

/* Programs built for large files use the same function under a second name. */
#define WITH_64(define, name, ...) define(name, ##__VA_ARGS__) define(name##64, ##__VA_ARGS__)

#pragma GCC visibility push(hidden)
void prepare_hooks(void);
void *find_symbol(const char *name);
void *resolve(struct hidden *function);
#pragma GCC visibility pop

static inline void *address_of(struct hidden *function) {
    void *address = __atomic_load_n(&function->address, __ATOMIC_RELAXED);
    return __builtin_expect(address != NULL, 1) ? address : resolve(function);
}
