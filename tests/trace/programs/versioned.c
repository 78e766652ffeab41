/* Calls whose oldest versions behave otherwise, or that an old C library lacks. */
#include "common.h"
#include <aio.h>

int main(void) {
    sigset_t signals;
    assert(!sigemptyset(&signals) && !sigaddset(&signals, SIGUSR1) &&
           !sigprocmask(SIG_BLOCK, &signals, NULL));
    struct aiocb request = {
        .aio_fildes = create("file"), .aio_lio_opcode = LIO_WRITE, .aio_buf = data, .aio_nbytes = 100};
    request.aio_sigevent = (struct sigevent){.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGUSR1};
    assert(!lio_listio(LIO_WAIT, (struct aiocb *[]){&request}, 1, NULL));
    assert(sigtimedwait(&signals, NULL, &(struct timespec){20, 0}) == SIGUSR1);
    struct stat64 large;
    struct stat link;
    assert(!fstatat64(AT_FDCWD, "file", &large, 0) && large.st_size == 100);
    assert(!symlink("file", "link") && !lstat("link", &link) && S_ISLNK(link.st_mode));
}
