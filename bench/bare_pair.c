/*
 * The baseline for a takeover: a counter served by a primary and a backup, with nothing but
 * shared memory, a robust mutex and futexes. It kills the primary KILLS times, and prints the
 * caller's longest stall across each kill in nanoseconds. It waits and measures as stall.rs does.
 */
#define _GNU_SOURCE
#include <err.h>
#include <errno.h>
#include <linux/futex.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { YIELD_NS = 50000, SETTLE_US = 10000, POLL_US = 2000, MAX_KILLS = 10000 };

struct mailbox {
    _Alignas(64) atomic_uint number;
    atomic_uint reader_asleep;
};

static struct {
    pthread_mutex_t liveness;
    atomic_int primary;
    atomic_ullong longest_stall_ns;
    struct mailbox request;
    /* Its number is also the counter, so one store both counts a request and answers it. */
    struct mailbox reply;
} *shared;

static unsigned long long now_ns(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000000ULL + now.tv_nsec;
}

static void post(struct mailbox *box, unsigned number) {
    box->number = number;
    if (box->reader_asleep)
        syscall(SYS_futex, &box->number, FUTEX_WAKE, 1, NULL, NULL, 0);
}

static void await_change(struct mailbox *box, unsigned old) {
    unsigned long long began = now_ns();
    while (box->number == old && now_ns() - began < YIELD_NS)
        sched_yield();
    while (box->number == old) {
        box->reader_asleep = 1;
        syscall(SYS_futex, &box->number, FUTEX_WAIT, old, NULL, NULL, 0);
        box->reader_asleep = 0;
    }
}

static void serve(void) {
    int result = pthread_mutex_lock(&shared->liveness);
    if (result == EOWNERDEAD)
        result = pthread_mutex_consistent(&shared->liveness);
    if (result != 0)
        errx(1, "cannot take the liveness lock: error %d", result);
    shared->primary = getpid();
    shared->request.reader_asleep = 0;
    /* The first post makes up for a predecessor that died between its store and its wake-up. */
    for (unsigned counter = shared->reply.number;; counter++) {
        post(&shared->reply, counter);
        await_change(&shared->request, counter);
    }
}

static void call(void) {
    for (unsigned counter = 0;; counter++) {
        unsigned long long began = now_ns();
        post(&shared->request, counter + 1);
        await_change(&shared->reply, counter);
        unsigned long long stall = now_ns() - began;
        if (stall > shared->longest_stall_ns)
            shared->longest_stall_ns = stall;
    }
}

static pid_t spawn(void (*job)(void)) {
    pid_t parent = getpid(), child = fork();
    if (child < 0)
        err(1, "cannot fork");
    if (child == 0) {
        /* However the parent ends, no child stays. */
        if (prctl(PR_SET_PDEATHSIG, SIGKILL) == 0 && getppid() == parent)
            job();
        _exit(1);
    }
    return child;
}

static void end(pid_t child) {
    if (kill(child, SIGKILL) != 0 || waitpid(child, NULL, 0) != child)
        err(1, "cannot end process %d", child);
}

/* Returns once the call in flight has been answered and timed. */
static void settle(void) {
    usleep(SETTLE_US);
    for (unsigned before = shared->request.number; shared->request.number == before;)
        usleep(POLL_US);
}

int main(int count, char **arguments) {
    int kills = count == 2 ? atoi(arguments[1]) : 0;
    if (kills < 1 || kills > MAX_KILLS)
        errx(2, "usage: bare-pair KILLS, from 1 to %d", MAX_KILLS);
    shared = mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (shared == MAP_FAILED)
        err(1, "cannot map shared memory");
    pthread_mutexattr_t robust;
    if (pthread_mutexattr_init(&robust) ||
        pthread_mutexattr_setpshared(&robust, PTHREAD_PROCESS_SHARED) ||
        pthread_mutexattr_setrobust(&robust, PTHREAD_MUTEX_ROBUST) ||
        pthread_mutex_init(&shared->liveness, &robust))
        errx(1, "cannot make a robust mutex");

    setlinebuf(stdout);
    pid_t primary = spawn(serve), caller = spawn(call);
    while (shared->primary != primary)
        usleep(POLL_US);
    for (int round = 0; round < kills; round++) {
        alarm(60);
        pid_t backup = spawn(serve);
        settle();
        shared->longest_stall_ns = 0;
        end(primary);
        settle();
        printf("%llu\n", (unsigned long long)shared->longest_stall_ns);
        primary = backup;
    }
    end(caller);
    end(primary);
    return 0;
}
