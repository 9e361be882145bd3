/*
 * The calls of fixture.rs, made through libmqm. For each number on standard input it makes that
 * many calls, a put and a get in turn, and prints how long they took in nanoseconds.
 */
#include <err.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

#include <cmqc.h>

enum { BODY_BYTES = 1024 };

static MQHCONN connection;
static MQHOBJ queue;
static MQLONG completion, reason;
static char body[BODY_BYTES];

static void check(const char *verb) {
    if (completion != MQCC_OK)
        errx(1, "%s ended with reason code %d", verb, (int)reason);
}

static unsigned long long now_ns(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000000ULL + now.tv_nsec;
}

static void put(void) {
    MQMD descriptor = {MQMD_DEFAULT};
    MQPMO options = {MQPMO_DEFAULT};
    descriptor.Persistence = MQPER_NOT_PERSISTENT;
    options.Options = MQPMO_NO_SYNCPOINT;
    MQPUT(connection, queue, &descriptor, &options, sizeof body, body, &completion, &reason);
    check("MQPUT");
}

static void get(void) {
    MQMD descriptor = {MQMD_DEFAULT};
    MQGMO options = {MQGMO_DEFAULT};
    char data[BODY_BYTES];
    MQLONG length;
    options.Options = MQGMO_NO_SYNCPOINT;
    MQGET(connection, queue, &descriptor, &options, sizeof data, data, &length, &completion,
          &reason);
    check("MQGET");
    if (length != BODY_BYTES || memcmp(data, body, sizeof body) != 0)
        errx(1, "a message came back changed");
}

int main(int count, char **arguments) {
    if (count != 3 || strlen(arguments[2]) > MQ_Q_NAME_LENGTH)
        errx(2, "usage: c-calls QUEUE_MANAGER QUEUE");
    MQOD object = {MQOD_DEFAULT};
    memcpy(object.ObjectName, arguments[2], strlen(arguments[2]));
    memset(body, 'x', sizeof body);
    MQCONN(arguments[1], &connection, &completion, &reason);
    check("MQCONN");
    MQOPEN(connection, &object, MQOO_OUTPUT | MQOO_INPUT_SHARED, &queue, &completion, &reason);
    check("MQOPEN");

    setlinebuf(stdout);
    for (unsigned calls; scanf("%u", &calls) == 1;) {
        unsigned long long began = now_ns();
        for (unsigned call = 0; call < calls; call++)
            call % 2 == 0 ? put() : get();
        printf("%llu\n", now_ns() - began);
    }
    MQDISC(&connection, &completion, &reason);
    check("MQDISC");
    return 0;
}
