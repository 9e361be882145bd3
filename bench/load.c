/*
 * PairMQ's side of each comparison, through libmqm. Connection N uses the queue QUEUE_N.
 *
 *   pairs    Each connection puts and gets in turn, for AMOUNT milliseconds.
 *   puts     Each connection puts for that long. Then it gets them all, untimed.
 *   request  Each connection sends requests for that long, and gets each reply from QUEUE_REPLIES by
 *            its CorrelId. Each has a responder. Persistent messages go under syncpoint.
 *   stream   One connection makes AMOUNT asynchronous puts, and another consumes them in a callback.
 *   stall    One connection puts and gets. For each line of input it prints its longest call since
 *            the last, in nanoseconds.
 *
 * The first four print the steps taken, their total time, and a sample of single steps' times.
 */
#include <err.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include <cmqc.h>

enum { SAMPLES = 1 << 17, PATIENCE_MS = 60000, DRAIN_UNIT = 1000 };

typedef struct {
    pthread_t thread;
    int number;
    MQHCONN connection;
    MQHOBJ queue, replies;
    MQLONG completion, reason;
    /* Each body starts with its number, and must arrive in order. */
    uint64_t sent, received;
    char *body, *arrived;
    uint64_t steps, ended, samples[SAMPLES];
} Caller;

static char *queue_manager, *queue_prefix;
static MQLONG body_bytes, persistence;
static uint64_t amount, began;
static pthread_barrier_t ready;
static _Atomic uint64_t calls, longest_call;

#define CALL(verb, caller, ...) \
    (verb(__VA_ARGS__, &(caller)->completion, &(caller)->reason), check(caller, #verb))

static void check(const Caller *caller, const char *verb) {
    if (caller->completion != MQCC_OK)
        errx(1, "%s ended with reason code %d", verb, (int)caller->reason);
}

static uint64_t now_ns(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000000ULL + now.tv_nsec;
}

static MQHOBJ open_queue(Caller *caller, const char *suffix, MQLONG options) {
    MQOD object = {MQOD_DEFAULT};
    MQHOBJ queue;
    snprintf(object.ObjectName, sizeof object.ObjectName, "%s_%s", queue_prefix, suffix);
    CALL(MQOPEN, caller, caller->connection, &object, options, &queue);
    return queue;
}

static void begin(Caller *caller, MQLONG options, bool has_replies) {
    char number[16];
    snprintf(number, sizeof number, "%d", caller->number);
    if (!(caller->body = malloc(body_bytes)) || !(caller->arrived = malloc(body_bytes)))
        err(1, "cannot hold a message");
    memset(caller->body, 'x', body_bytes);
    CALL(MQCONN, caller, queue_manager, &caller->connection);
    caller->queue = open_queue(caller, number, options);
    if (has_replies)
        caller->replies = open_queue(caller, "REPLIES", options);
    if (pthread_barrier_wait(&ready) == PTHREAD_BARRIER_SERIAL_THREAD)
        began = now_ns();
    pthread_barrier_wait(&ready);
}

static void *end(Caller *caller) {
    CALL(MQDISC, caller, &caller->connection);
    return NULL;
}

/* With a descriptor, it sends that CorrelId and returns the MsgId. */
static void put(Caller *caller, MQHOBJ queue, MQMD *descriptor, MQLONG how) {
    MQMD plain = {MQMD_DEFAULT};
    MQPMO options = {MQPMO_DEFAULT};
    descriptor = descriptor ? descriptor : &plain;
    descriptor->Persistence = persistence;
    options.Options = how;
    memcpy(caller->body, &caller->sent, sizeof caller->sent);
    caller->sent++;
    CALL(MQPUT, caller, caller->connection, queue, descriptor, &options, body_bytes, caller->body);
}

static void verify(Caller *caller, const char *data, MQLONG length) {
    memcpy(caller->body, &caller->received, sizeof caller->received);
    if (length != body_bytes || memcmp(data, caller->body, body_bytes) != 0)
        errx(1, "message %llu came back changed", (unsigned long long)caller->received);
    caller->received++;
}

static void get(Caller *caller, MQHOBJ queue, MQMD *descriptor, MQLONG how) {
    MQMD plain = {MQMD_DEFAULT};
    MQGMO options = {MQGMO_DEFAULT};
    MQLONG length;
    options.Options = how;
    options.WaitInterval = PATIENCE_MS;
    CALL(MQGET, caller, caller->connection, queue, descriptor ? descriptor : &plain, &options,
         body_bytes, caller->arrived, &length);
    verify(caller, caller->arrived, length);
}

static void repeat(Caller *caller, void (*step)(Caller *)) {
    for (caller->ended = now_ns(); caller->ended < began + amount * 1000000;) {
        uint64_t before = caller->ended;
        step(caller);
        caller->ended = now_ns();
        caller->samples[caller->steps++ % SAMPLES] = caller->ended - before;
    }
}

static void put_one(Caller *caller) {
    put(caller, caller->queue, NULL, MQPMO_NO_SYNCPOINT);
}

static void get_one(Caller *caller) {
    get(caller, caller->queue, NULL, MQGMO_NO_SYNCPOINT);
}

static void put_and_get(Caller *caller) {
    put_one(caller);
    get_one(caller);
}

static void *run_pairs(void *caller) {
    begin(caller, MQOO_OUTPUT | MQOO_INPUT_SHARED, false);
    repeat(caller, put_and_get);
    return end(caller);
}

static void *run_puts(void *argument) {
    Caller *caller = argument;
    begin(caller, MQOO_OUTPUT | MQOO_INPUT_SHARED, false);
    repeat(caller, put_one);
    pthread_barrier_wait(&ready);
    while (caller->received < caller->sent) {
        get(caller, caller->queue, NULL, MQGMO_SYNCPOINT);
        if (caller->received % DRAIN_UNIT == 0)
            CALL(MQCMIT, caller, caller->connection);
    }
    return end(caller);
}

static void commit_if_persistent(Caller *caller) {
    if (persistence)
        CALL(MQCMIT, caller, caller->connection);
}

static void ask_as(Caller *caller, MQLONG type) {
    MQMD request = {MQMD_DEFAULT}, reply = {MQMD_DEFAULT};
    request.MsgType = type;
    snprintf(request.ReplyToQ, sizeof request.ReplyToQ, "%s_REPLIES", queue_prefix);
    put(caller, caller->queue, &request, persistence ? MQPMO_SYNCPOINT : MQPMO_NO_SYNCPOINT);
    commit_if_persistent(caller);
    memcpy(reply.CorrelId, request.MsgId, sizeof reply.CorrelId);
    get(caller, caller->replies, &reply, MQGMO_WAIT | MQGMO_SYNCPOINT_IF_PERSISTENT);
    commit_if_persistent(caller);
}

static void ask(Caller *caller) {
    ask_as(caller, MQMT_REQUEST);
}

static void *run_requester(void *caller) {
    begin(caller, MQOO_OUTPUT | MQOO_INPUT_SHARED, true);
    repeat(caller, ask);
    /* This one ends the responder. */
    ask_as(caller, MQMT_DATAGRAM);
    return end(caller);
}

static void *run_responder(void *argument) {
    Caller *caller = argument;
    begin(caller, MQOO_OUTPUT | MQOO_INPUT_SHARED, true);
    for (MQLONG type = MQMT_REQUEST; type == MQMT_REQUEST;) {
        MQMD request = {MQMD_DEFAULT}, reply = {MQMD_DEFAULT};
        get(caller, caller->queue, &request, MQGMO_WAIT | MQGMO_SYNCPOINT_IF_PERSISTENT);
        type = request.MsgType;
        memcpy(reply.CorrelId, request.MsgId, sizeof reply.CorrelId);
        put(caller, caller->replies, &reply, persistence ? MQPMO_SYNCPOINT : MQPMO_NO_SYNCPOINT);
        commit_if_persistent(caller);
    }
    return end(caller);
}

static void *run_producer(void *argument) {
    Caller *caller = argument;
    MQSTS status = {MQSTS_DEFAULT};
    begin(caller, MQOO_OUTPUT, false);
    while (caller->sent < amount)
        put(caller, caller->queue, NULL, MQPMO_NO_SYNCPOINT | MQPMO_ASYNC_RESPONSE);
    CALL(MQSTAT, caller, caller->connection, MQSTAT_TYPE_ASYNC_ERROR, &status);
    if (status.CompCode != MQCC_OK)
        errx(1, "a put ended with reason code %d", (int)status.Reason);
    return end(caller);
}

static void consume(MQHCONN connection, MQMD *descriptor, MQGMO *options, char *data, MQCBC *context) {
    Caller *caller = context->CallbackArea;
    MQCTLO control = {MQCTLO_DEFAULT};
    (void)descriptor, (void)options;
    if (context->CallType != MQCBCT_MSG_REMOVED)
        errx(1, "the consumer was told of reason code %d", (int)context->Reason);
    verify(caller, data, context->DataLength);
    if (caller->received == amount) {
        caller->ended = now_ns();
        caller->steps = amount;
        CALL(MQCTL, caller, connection, MQOP_STOP, &control);
    }
}

static void *run_consumer(void *argument) {
    Caller *caller = argument;
    MQCBD callback = {MQCBD_DEFAULT};
    MQMD descriptor = {MQMD_DEFAULT};
    MQGMO options = {MQGMO_DEFAULT};
    MQCTLO control = {MQCTLO_DEFAULT};
    begin(caller, MQOO_INPUT_SHARED | MQOO_READ_AHEAD, false);
    callback.CallbackFunction = consume;
    callback.CallbackArea = caller;
    options.Options = MQGMO_NO_SYNCPOINT | MQGMO_WAIT;
    options.WaitInterval = PATIENCE_MS;
    CALL(MQCB, caller, caller->connection, MQOP_REGISTER, &callback, caller->queue, &descriptor,
         &options);
    CALL(MQCTL, caller, caller->connection, MQOP_START_WAIT, &control);
    return end(caller);
}

static void *run_stalled(void *caller) {
    begin(caller, MQOO_OUTPUT | MQOO_INPUT_SHARED, false);
    while (calls < amount) {
        uint64_t before = now_ns();
        calls % 2 == 0 ? put_one(caller) : get_one(caller);
        uint64_t time = now_ns() - before;
        if (time > longest_call)
            longest_call = time;
        calls++;
    }
    return end(caller);
}

/* Each answer includes the call that was in flight at the question. */
static void report_stalls(void) {
    for (int letter; (letter = getchar()) != EOF;) {
        for (uint64_t before = calls; calls == before;)
            usleep(100);
        printf("%llu\n", (unsigned long long)atomic_exchange(&longest_call, 0));
        fflush(stdout);
    }
}

static void report_steps(Caller *callers, int count) {
    unsigned long long steps = 0, ended = 0;
    for (Caller *caller = callers; caller < callers + count; caller++) {
        pthread_join(caller->thread, NULL);
        steps += caller->steps;
        ended = caller->ended > ended ? caller->ended : ended;
    }
    printf("%llu\n%llu\n", steps, ended - began);
    for (Caller *caller = callers; caller < callers + count; caller++)
        for (int at = 0; at < SAMPLES && caller->samples[at] > 0; at++)
            printf("%llu\n", (unsigned long long)caller->samples[at]);
}

static const struct Work {
    const char *name;
    void *(*first)(void *), *(*partner)(void *);
} WORKS[] = {
    {"pairs", run_pairs, NULL},
    {"puts", run_puts, NULL},
    {"request", run_requester, run_responder},
    {"stream", run_producer, run_consumer},
    {"stall", run_stalled, NULL},
    {NULL, NULL, NULL},
};

int main(int count, char **arguments) {
    const struct Work *work = WORKS;
    while (count == 8 && work->name && strcmp(work->name, arguments[1]) != 0)
        work++;
    if (count != 8 || !work->name)
        errx(2, "usage: load WORK QUEUE_MANAGER QUEUE CONNECTIONS BYTES PERSISTENCE AMOUNT");
    queue_manager = arguments[2];
    queue_prefix = arguments[3];
    int connections = atoi(arguments[4]), threads = work->partner ? 2 * connections : connections;
    body_bytes = atoi(arguments[5]);
    persistence = atoi(arguments[6]);
    amount = strtoull(arguments[7], NULL, 10);

    Caller *callers = calloc(threads, sizeof *callers);
    if (!callers || pthread_barrier_init(&ready, NULL, threads) != 0)
        errx(1, "cannot have %d threads", threads);
    for (int at = 0; at < threads; at++) {
        callers[at].number = at % connections;
        if (pthread_create(&callers[at].thread, NULL, at < connections ? work->first : work->partner,
                           &callers[at]) != 0)
            errx(1, "cannot start thread %d", at);
    }
    work->first == run_stalled ? report_stalls() : report_steps(callers, threads);
    /* A stalled caller is still at work, and the library's exit handlers must not run beside it. */
    fflush(stdout);
    _exit(0);
}
