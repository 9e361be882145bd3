/*
 * Request and reply over the MQI, in C that is also C++.
 *
 *   request_reply QM1 REQUESTS serve      answers requests in capitals, until one says "stop"
 *   request_reply QM1 REQUESTS ask TEXT   sends one request and prints its reply
 *
 * Build it with: cc -I PREFIX/inc request_reply.c -L PREFIX/lib64 -lmqm_r
 */

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <cmqc.h>

enum { REPLY_WAIT_MS = 30000, MAX_TEXT_BYTES = 1000 };

static MQHCONN connection;
static MQLONG completion, reason;

/* Leaving without an MQDISC backs out the unit of work. */
static void check(const char *verb) {
    if (completion == MQCC_OK) return;
    fprintf(stderr, "%s ended with reason code %d\n", verb, (int)reason);
    exit(EXIT_FAILURE);
}

/* A name needs no NUL if it fills its field. */
static void set_name(MQCHAR *field, const char *name) {
    size_t bytes = strlen(name);
    memset(field, ' ', MQ_Q_NAME_LENGTH);
    memcpy(field, name, bytes < MQ_Q_NAME_LENGTH ? bytes : MQ_Q_NAME_LENGTH);
}

static MQHOBJ open_input(MQOD *object) {
    MQHOBJ queue;
    MQOPEN(connection, object, MQOO_INPUT_AS_Q_DEF | MQOO_FAIL_IF_QUIESCING, &queue, &completion,
           &reason);
    check("MQOPEN");
    return queue;
}

/* Taking the request and sending the reply are one unit of work: both happen, or neither. */
static int answer_one(MQHOBJ requests) {
    MQMD request = {MQMD_DEFAULT}, reply = {MQMD_DEFAULT};
    MQGMO get_options = {MQGMO_DEFAULT};
    MQPMO put_options = {MQPMO_DEFAULT};
    MQOD reply_to = {MQOD_DEFAULT};
    char text[MAX_TEXT_BYTES];
    MQLONG length;

    get_options.Options = MQGMO_WAIT | MQGMO_SYNCPOINT | MQGMO_CONVERT | MQGMO_FAIL_IF_QUIESCING;
    get_options.WaitInterval = MQWI_UNLIMITED;
    MQGET(connection, requests, &request, &get_options, sizeof text, text, &length, &completion,
          &reason);
    check("MQGET");
    int goes_on = length != 4 || memcmp(text, "stop", 4) != 0;
    for (MQLONG index = 0; index < length; index++)
        text[index] = (char)toupper((unsigned char)text[index]);

    reply.MsgType = MQMT_REPLY;
    reply.Persistence = request.Persistence;
    memcpy(reply.Format, MQFMT_STRING, sizeof reply.Format);
    memcpy(reply.CorrelId, request.MsgId, sizeof reply.CorrelId);
    memcpy(reply_to.ObjectName, request.ReplyToQ, sizeof reply_to.ObjectName);
    memcpy(reply_to.ObjectQMgrName, request.ReplyToQMgr, sizeof reply_to.ObjectQMgrName);
    put_options.Options = MQPMO_SYNCPOINT;
    MQPUT1(connection, &reply_to, &reply, &put_options, length, text, &completion, &reason);
    /* A requester that has given up has taken its queue with it. */
    if (reason != MQRC_UNKNOWN_OBJECT_NAME) check("MQPUT1");
    MQCMIT(connection, &completion, &reason);
    check("MQCMIT");
    return goes_on;
}

static void serve(MQOD *requests) {
    MQHOBJ queue = open_input(requests);
    while (answer_one(queue)) {}
}

static void ask(MQOD *requests, char *question) {
    MQMD request = {MQMD_DEFAULT}, reply = {MQMD_DEFAULT};
    MQGMO get_options = {MQGMO_DEFAULT};
    MQPMO put_options = {MQPMO_DEFAULT};
    MQOD replies = {MQOD_DEFAULT};
    char text[MAX_TEXT_BYTES];
    MQLONG length;

    /* Opening a model makes a temporary queue, and puts its name in the descriptor. */
    set_name(replies.ObjectName, "SYSTEM.DEFAULT.MODEL.QUEUE");
    MQHOBJ queue = open_input(&replies);

    request.MsgType = MQMT_REQUEST;
    request.Persistence = MQPER_NOT_PERSISTENT;
    memcpy(request.Format, MQFMT_STRING, sizeof request.Format);
    memcpy(request.ReplyToQ, replies.ObjectName, sizeof request.ReplyToQ);
    put_options.Options = MQPMO_NO_SYNCPOINT;
    MQPUT1(connection, requests, &request, &put_options, (MQLONG)strlen(question), question,
           &completion, &reason);
    check("MQPUT1");

    memcpy(reply.CorrelId, request.MsgId, sizeof reply.CorrelId);
    get_options.Options = MQGMO_WAIT | MQGMO_NO_SYNCPOINT | MQGMO_CONVERT;
    get_options.WaitInterval = REPLY_WAIT_MS;
    MQGET(connection, queue, &reply, &get_options, sizeof text, text, &length, &completion, &reason);
    check("MQGET");
    printf("%.*s\n", (int)length, text);
}

int main(int count, char **arguments) {
    int serves = count == 4 && strcmp(arguments[3], "serve") == 0;
    int asks = count == 5 && strcmp(arguments[3], "ask") == 0;
    if (!serves && !(asks && strlen(arguments[4]) <= MAX_TEXT_BYTES)) {
        fprintf(stderr, "usage: request_reply QUEUE_MANAGER QUEUE (serve | ask TEXT)\n");
        return EXIT_FAILURE;
    }
    MQOD requests = {MQOD_DEFAULT};
    MQCHAR48 queue_manager;
    set_name(queue_manager, arguments[1]);
    set_name(requests.ObjectName, arguments[2]);

    MQCONN(queue_manager, &connection, &completion, &reason);
    check("MQCONN");
    if (serves) serve(&requests);
    else ask(&requests, arguments[4]);
    MQDISC(&connection, &completion, &reason);
    check("MQDISC");
    return EXIT_SUCCESS;
}
