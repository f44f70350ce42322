// Preloaded into a JVM, forbids rsc to make memory executable, as some phones do.

#define _GNU_SOURCE // NOLINT(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): glibc's switch for dladdr.
#include <dlfcn.h>
#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

int mprotect(void *addr, size_t len, int prot) {
    Dl_info caller;
    if ((prot & PROT_EXEC) && dladdr(__builtin_return_address(0), &caller) && strstr(caller.dli_fname, "librsc_jni")) {
        errno = EACCES;
        return -1;
    }
    return (int)syscall(SYS_mprotect, addr, len, prot);
}
