/* Which threads may use a handle, and when. */

#include "check.h"

#include <stdatomic.h>

#include <pairmq.h>

static atomic_int finished;

static void *is_refused_the_handle(void *unused) {
    FAILS(put(0, "x"), MQRC_HCONN_ERROR);
    FAILS(MQCMIT(MQHC_DEF_HCONN, CODES), MQRC_HCONN_ERROR);
    FAILS(MQDISC(&connection, CODES), MQRC_HCONN_ERROR);
    OK(CHECK(connect_with(MQCNO_HANDLE_SHARE_NONE) != connection));
    return unused;
}

void an_unshared_handle_belongs_to_its_thread(void) {
    begin();
    MQHCONN again, zeroed = MQHC_DEF_HCONN;
    WARNS(MQCONN("QM1", &again, CODES), MQRC_ALREADY_CONNECTED);
    CHECK(again == connection);
    FAILS(MQCONN("QM2", &again, CODES),
          IS_CLIENT ? MQRC_Q_MGR_NAME_ERROR : MQRC_ANOTHER_Q_MGR_CONNECTED);
    OK(CHECK(connect_with(MQCNO_HANDLE_SHARE_BLOCK) != connection));
    join(start(is_refused_the_handle));
    FAILS(MQDISC(&zeroed, CODES), MQRC_HCONN_ERROR);
    OK(put_on(MQHC_DEF_HCONN, queue, 0, "x"));
}

static void *gets_and_leaves(void *unused) {
    MQHCONN own = connect_with(MQCNO_NONE);
    OK(get_on(own, open_on(own, "Q", MQOO_INPUT_SHARED), MQGMO_SYNCPOINT, 0));
    return unused;
}

void a_thread_that_ends_is_backed_out(void) {
    begin();
    OK(put(0, "comes back"));
    join(start(gets_and_leaves));
    OK(get_on(connection, queue, MQGMO_WAIT, MQWI_UNLIMITED));
}

static void disconnects(void) { OK(MQDISC(&connection, CODES)); }

void an_exit_handler_can_still_disconnect(void) {
    atexit(disconnects);
    begin();
}

static void *puts_and_gets(void *unused) {
    for (int count = 0; count < 500; count++) {
        OK(put(0, "shared"));
        OK(get(0));
        CHECK(got("shared"));
    }
    return unused;
}

void calls_on_a_blocking_handle_take_turns(void) {
    begin_with(MQCNO_HANDLE_SHARE_BLOCK);
    pthread_t threads[4];
    for (int index = 0; index < 4; index++) threads[index] = start(puts_and_gets);
    for (int index = 0; index < 4; index++) join(threads[index]);
    CHECK(inquire(MQIA_CURRENT_Q_DEPTH) == 0);
}

static void *waits_for_a_message(void *unused) {
    WAIT_UNTIL((get_on(connection, queue, MQGMO_WAIT, MQWI_UNLIMITED), reason != 2219));
    CHECK(reason == MQRC_NONE && got("awaited"));
    finished = 1;
    return unused;
}

static int is_in_a_call(void) {
    MQLONG tag;
    return pairmq_receive(connection, &tag, &reason) == 0 && reason == MQRC_CALL_IN_PROGRESS;
}

static void put_from_elsewhere(void) {
    MQHCONN other = connect_with(MQCNO_NONE);
    OK(put_on(other, open_on(other, "Q", MQOO_OUTPUT), 0, "awaited"));
}

void a_second_call_on_a_non_blocking_handle_fails(void) {
    begin_with(MQCNO_HANDLE_SHARE_NO_BLOCK);
    pthread_t getter = start(waits_for_a_message);
    WAIT_UNTIL(is_in_a_call());
    MQHCONN handle = connection;
    FAILS(put(0, "x"), MQRC_CALL_IN_PROGRESS);
    FAILS(MQDISC(&handle, CODES), MQRC_CALL_IN_PROGRESS);
    put_from_elsewhere();
    join(getter);
    OK(MQDISC(&handle, CODES));
}

void a_waiting_get_wakes_on_the_commit(void) {
    begin_with(MQCNO_HANDLE_SHARE_BLOCK);
    pthread_t getter = start(waits_for_a_message);
    WAIT_UNTIL(is_in_a_call());
    MQHCONN putter = connect_with(MQCNO_NONE);
    MQHOBJ output = open_on(putter, "Q", EVERYTHING);
    OK(put_on(putter, output, MQPMO_SYNCPOINT, "awaited"));
    FAILS(get_on(putter, open_on(putter, "OTHER", EVERYTHING), MQGMO_WAIT, 50), 2033);
    CHECK(!finished && is_in_a_call());
    OK(MQCMIT(putter, CODES));
    join(getter);
}

static void *waits_until_cancelled(void *unused) {
    waits_for_a_message(unused);
    for (;;) pause();
    return unused;
}

void a_cancelled_thread_finishes_its_call_first(void) {
    begin_with(MQCNO_HANDLE_SHARE_BLOCK);
    pthread_t getter = start(waits_until_cancelled);
    WAIT_UNTIL(is_in_a_call());
    CHECK(pthread_cancel(getter) == 0);
    MQHCONN putter = connect_with(MQCNO_NONE);
    OK(put_on(putter, open_on(putter, "Q", EVERYTHING), 0, "awaited"));
    join(getter);
    CHECK(finished);
}

void a_start_on_a_busy_non_blocking_handle_fails(void) {
    begin_with(MQCNO_HANDLE_SHARE_NO_BLOCK);
    pthread_t getter = start(waits_for_a_message);
    MQCTLO options = {MQCTLO_DEFAULT};
    WAIT_UNTIL((MQCTL(connection, MQOP_START, &options, CODES), reason == MQRC_CALL_IN_PROGRESS));
    MQHCONN putter = connect_with(MQCNO_NONE);
    OK(put_on(putter, open_on(putter, "Q", EVERYTHING), 0, "awaited"));
    join(getter);
}
