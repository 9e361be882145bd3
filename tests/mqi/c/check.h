/* What the scenarios share: checks that end the program, and short ways to call the common verbs. */

#define _GNU_SOURCE
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cmqc.h>

static __thread MQLONG completion, reason;

/* The last two parameters of every verb. */
#define CODES &completion, &reason

#define CHECK(condition) \
    do { \
        if (!(condition)) { \
            fprintf(stderr, "%s:%d: not so: %s (last codes %d, %d)\n", __FILE__, __LINE__, \
                    #condition, (int)completion, (int)reason); \
            _exit(1); \
        } \
    } while (0)

#define ENDS(call, wanted_completion, wanted_reason) \
    do { \
        completion = reason = -99; \
        call; \
        CHECK(completion == (wanted_completion) && reason == (wanted_reason)); \
    } while (0)

#define OK(call) ENDS(call, MQCC_OK, MQRC_NONE)
#define WARNS(call, wanted) ENDS(call, MQCC_WARNING, wanted)
#define FAILS(call, wanted) ENDS(call, MQCC_FAILED, wanted)

/* Polls. The test that runs the program has the deadline. */
#define WAIT_UNTIL(condition) \
    while (!(condition)) usleep(1000)

#define EVERYTHING (MQOO_INPUT_SHARED | MQOO_OUTPUT | MQOO_BROWSE | MQOO_INQUIRE | MQOO_SET)

/* The scenario's connection, and its handle for the queue Q. */
static MQHCONN connection;
static MQHOBJ queue;

/* What this thread's last get returned. */
static __thread char buffer[2000];
static __thread MQLONG length;

/* Whether this run of the scenario is over TCP. */
#define IS_CLIENT (getenv("MQSERVER") != NULL)

/* Has the test carry out MQSC, or one of the other requests that program.rs serves. */
static inline void ask(const char *request) {
    char answer;
    dprintf(STDIN_FILENO, "%s\n", request);
    CHECK(read(STDIN_FILENO, &answer, 1) == 1);
}

static inline MQHCONN connect_with(MQLONG options) {
    MQCNO cno = {MQCNO_DEFAULT};
    MQHCONN handle;
    cno.Options = options;
    MQCONNX("QM1", &cno, &handle, CODES);
    return handle;
}

static inline MQOD named(const char *name) {
    MQOD od = {MQOD_DEFAULT};
    strcpy(od.ObjectName, name);
    return od;
}

static inline MQHOBJ open_on(MQHCONN on, const char *name, MQLONG options) {
    MQOD od = named(name);
    MQHOBJ handle;
    MQOPEN(on, &od, options, &handle, CODES);
    return handle;
}

static inline void put_on(MQHCONN on, MQHOBJ object, MQLONG options, const char *text) {
    MQMD md = {MQMD_DEFAULT};
    MQPMO pmo = {MQPMO_DEFAULT};
    pmo.Options = options;
    MQPUT(on, object, &md, &pmo, (MQLONG)strlen(text), (void *)text, CODES);
}

static inline void get_on(MQHCONN on, MQHOBJ object, MQLONG options, MQLONG wait_ms) {
    MQMD md = {MQMD_DEFAULT};
    MQGMO gmo = {MQGMO_DEFAULT};
    gmo.Options = options;
    gmo.WaitInterval = wait_ms;
    MQGET(on, object, &md, &gmo, sizeof buffer, buffer, &length, CODES);
}

static inline void put(MQLONG options, const char *text) { put_on(connection, queue, options, text); }
static inline void get(MQLONG options) { get_on(connection, queue, options, 0); }

static inline void put_as(MQMD *md, MQPMO *pmo, const char *text) {
    MQPUT(connection, queue, md, pmo, (MQLONG)strlen(text), (void *)text, CODES);
}

static inline void get_as(MQMD *md, MQGMO *gmo) {
    MQGET(connection, queue, md, gmo, sizeof buffer, buffer, &length, CODES);
}

static inline int got(const char *text) {
    return length == (MQLONG)strlen(text) && memcmp(buffer, text, strlen(text)) == 0;
}

/* Whether a field holds `text` and then blanks. */
#define HOLDS(field, text) holds(field, sizeof(field), text)

static inline int holds(const char *field, size_t bytes, const char *text) {
    for (size_t index = 0; index < bytes; index++)
        if (field[index] != (index < strlen(text) ? text[index] : ' ')) return 0;
    return 1;
}

static inline MQLONG inquire(MQLONG selector) {
    MQLONG value;
    OK(MQINQ(connection, queue, 1, &selector, 1, &value, 0, NULL, CODES));
    return value;
}

/* A copy that ends at a page which may be neither read nor written. */
static inline void *guarded(const void *original, size_t bytes) {
    size_t page = (size_t)sysconf(_SC_PAGESIZE);
    char *pages = mmap(NULL, 2 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(pages != MAP_FAILED && mprotect(pages + page, page, PROT_NONE) == 0);
    return memcpy(pages + page - bytes, original, bytes);
}

static inline pthread_t start(void *(*work)(void *)) {
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, work, NULL) == 0);
    return thread;
}

static inline void join(pthread_t thread) { CHECK(pthread_join(thread, NULL) == 0); }

static inline void begin_with(MQLONG connect_options) {
    OK(connection = connect_with(connect_options));
    OK(queue = open_on(connection, "Q", EVERYTHING));
}

static inline void begin(void) { begin_with(MQCNO_NONE); }

/* The test names the function to run. */
int main(void) {
    void SCENARIO(void);
    SCENARIO();
    return 0;
}
