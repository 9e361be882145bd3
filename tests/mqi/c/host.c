/* The library as a guest in a process: forks, signals, and a queue manager that fails. */

#include "check.h"

#include <poll.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/prctl.h>
#include <sys/time.h>
#include <sys/wait.h>

#include <pairmq.h>

static atomic_int stop, count;

static void reap(pid_t child) {
    int status;
    CHECK(child != 0 && wait(&status) > 0 && status == 0);
}

static void *keeps_busy(void *unused) {
    while (!stop) {
        MQHCONN own = connect_with(MQCNO_HANDLE_SHARE_BLOCK);
        OK(put_on(own, open_on(own, "OTHER", MQOO_OUTPUT), MQPMO_SYNCPOINT, "busy"));
        OK(MQBACK(own, CODES));
        OK(MQDISC(&own, CODES));
    }
    return unused;
}

void a_forked_child_cannot_touch_its_parents_connection(void) {
    begin();
    OK(put(MQPMO_SYNCPOINT, "uncommitted"));
    pthread_t busy = start(keeps_busy);
    for (int round = 0; round < 20; round++) {
        pid_t child = fork();
        if (child == 0) {
            MQHCONN inherited = connection;
            FAILS(MQBACK(inherited, CODES), MQRC_HCONN_ERROR);
            FAILS(MQBACK(MQHC_DEF_HCONN, CODES), MQRC_HCONN_ERROR);
            begin();
            FAILS(MQDISC(&inherited, CODES), MQRC_HCONN_ERROR);
            FAILS(get(0), MQRC_NO_MSG_AVAILABLE);
            OK(MQDISC(&connection, CODES));
            exit(0);
        }
        reap(child);
    }
    stop = 1;
    join(busy);
    OK(MQCMIT(connection, CODES));
    OK(get(0));
    CHECK(got("uncommitted"));
}

void a_child_does_not_keep_its_dead_parents_connection_alive(void) {
    int release[2];
    CHECK(pipe(release) == 0 && prctl(PR_SET_CHILD_SUBREAPER, 1) == 0);
    begin();
    OK(put(0, "comes back"));
    pid_t parent = fork();
    if (parent == 0) {
        begin();
        CHECK(pairmq_receive_fd(connection) >= 0);
        OK(get(MQGMO_SYNCPOINT));
        close(release[1]);
        if (fork() == 0) CHECK(read(release[0], buffer, 1) == 0);
        _exit(0);
    }
    reap(parent);
    OK(get_on(connection, queue, MQGMO_WAIT, MQWI_UNLIMITED));
    close(release[1]);
    reap(-1);
}

static void counts(int signal_number) { count += signal_number == SIGALRM; }

static void *puts_after_some_signals(void *unused) {
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, NULL);
    WAIT_UNTIL(count >= 50);
    MQHCONN own = connect_with(MQCNO_NONE);
    OK(put_on(own, open_on(own, "Q", MQOO_OUTPUT), 0, "at last"));
    return unused;
}

void signals_do_not_interrupt_a_call(void) {
    struct sigaction action = {.sa_handler = counts};
    struct itimerval often = {{0, 1000}, {0, 1000}};
    CHECK(sigaction(SIGALRM, &action, NULL) == 0 && setitimer(ITIMER_REAL, &often, NULL) == 0);
    begin();
    pthread_t putter = start(puts_after_some_signals);
    OK(get_on(connection, queue, MQGMO_WAIT, MQWI_UNLIMITED));
    join(putter);
}

void a_dead_queue_manager_gives_2009_and_no_signal(void) {
    struct sigaction before[NSIG] = {0}, after;
    CHECK(signal(SIGPIPE, SIG_DFL) != SIG_ERR);
    for (int number = 1; number < SIGSYS; number++) {
        CHECK(sigaction(number, NULL, &before[number]) == 0);
        CHECK(before[number].sa_handler == SIG_DFL || before[number].sa_handler == SIG_IGN);
    }
    begin();
    MQHCONN shared = connect_with(MQCNO_HANDLE_SHARE_BLOCK);
    ask("endmqm -p");
    FAILS(put(0, "x"), MQRC_CONNECTION_BROKEN);
    FAILS(get(0), MQRC_CONNECTION_BROKEN);
    FAILS(MQDISC(&shared, CODES), MQRC_CONNECTION_BROKEN);
    CHECK(shared == MQHC_UNUSABLE_HCONN);
    for (int number = 1; number < SIGSYS; number++) {
        CHECK(sigaction(number, NULL, &after) == 0);
        CHECK(after.sa_handler == before[number].sa_handler);
    }
    ask("strmqm");
    begin();
    OK(put(0, "connected again without an MQDISC"));
}

static void *moves_numbered_messages(void *unused) {
    MQPMO pmo = {MQPMO_DEFAULT};
    pmo.Options = MQPMO_SYNCPOINT;
    for (; !stop; count++) {
        MQMD md = {MQMD_DEFAULT};
        char text[16];
        snprintf(text, sizeof text, "%d", count);
        md.Persistence = count % 2;
        OK(put_as(&md, &pmo, text));
        OK(MQCMIT(connection, CODES));
        OK(get(MQGMO_SYNCPOINT));
        CHECK(got(text));
    }
    return unused;
}

void a_program_does_not_notice_a_kill(void) {
    begin_with(MQCNO_HANDLE_SHARE_BLOCK);
    pthread_t mover = start(moves_numbered_messages);
    for (int round = 0; round < 6; round++) {
        ask(round % 3 == 2 ? "kill amqzlga0" : "kill amqzxma0");
        int before = count;
        WAIT_UNTIL(count > before + 10);
    }
    stop = 1;
    join(mover);
    OK(MQCMIT(connection, CODES));
    CHECK(inquire(MQIA_CURRENT_Q_DEPTH) == 0);
}

static void set_signal(MQLONG tag, MQLONG wait_ms) {
    MQMD md = {MQMD_DEFAULT};
    MQGMO gmo = {MQGMO_DEFAULT};
    gmo.Options = MQGMO_SET_SIGNAL;
    gmo.Signal1 = tag;
    gmo.WaitInterval = wait_ms;
    get_as(&md, &gmo);
}

static void await_notification(MQLONG wanted_tag, MQLONG wanted_reason) {
    struct pollfd ready = {.fd = pairmq_receive_fd(connection), .events = POLLIN};
    MQLONG tag;
    do CHECK(ready.fd >= 0 && poll(&ready, 1, -1) == 1);
    while (pairmq_receive(connection, &tag, &reason) == 0);
    CHECK(tag == wanted_tag && reason == wanted_reason);
    CHECK(pairmq_receive(connection, &tag, &reason) == 0 && reason == MQRC_NONE);
}

void set_signal_notifies_through_a_descriptor(void) {
    begin();
    WARNS(set_signal(41, MQWI_UNLIMITED), MQRC_SIGNAL_REQUEST_ACCEPTED);
    FAILS(set_signal(42, MQWI_UNLIMITED), MQRC_SIGNAL_OUTSTANDING);
    ask("kill amqzxma0");
    OK(put(0, "here"));
    await_notification(41, MQRC_NONE);
    OK(set_signal(43, MQWI_UNLIMITED));
    CHECK(got("here"));
    WARNS(set_signal(44, 10), MQRC_SIGNAL_REQUEST_ACCEPTED);
    await_notification(44, MQRC_NO_MSG_AVAILABLE);
    CHECK(pairmq_receive_fd(MQHC_UNUSABLE_HCONN) == -1);
    CHECK(pairmq_receive(MQHC_UNUSABLE_HCONN, NULL, &reason) == 0 && reason == MQRC_HCONN_ERROR);
}
