/* Every way to start a process. Each child writes one byte. */
#include "common.h"
#include <spawn.h>

int main(int argc, char **argv) {
    char *again[] = {argv[0], "child", NULL}, *no_variables[] = {NULL};
    if (argc > 1) return put(open("file", O_WRONLY | O_APPEND), 1), 0;
    leave("file", 1);
    pid_t child;
    if (!(child = fork())) main(2, again), exit(0);
    await(child);
    if (!(child = fork())) execve(argv[0], again, no_variables);
    await(child);
    if (!(child = vfork())) execl("absent", "absent", NULL), execl(argv[0], argv[0], "child", NULL);
    await(child);
    assert(!posix_spawn(&child, argv[0], NULL, NULL, again, no_variables));
    await(child);
    assert(!system("printf x >> file"));
    assert(!pclose(popen("printf x >> file", "r")));
    if (!(child = (pid_t)syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0))) main(2, again), _exit(0);
    await(child);
    execlp(argv[0], argv[0], "child", NULL);
}
