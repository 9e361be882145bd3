/* MQCB and MQCTL. */

#include "check.h"

#include <stdatomic.h>
#include <sys/wait.h>

#define CONTROL_CALLS \
    (MQCBDO_REGISTER_CALL | MQCBDO_START_CALL | MQCBDO_STOP_CALL | MQCBDO_DEREGISTER_CALL)

/* What one call of a callback was given. */
struct call {
    MQCBC context;
    MQMD md;
    MQGMO gmo;
    char data[100];
};

static struct call calls[1000];
static atomic_int made;
static int checked;

/* What the scenario's callback does before its call is counted. */
static void (*action)(MQCBC *, MQGMO *, char *);

static void record(MQHCONN on, MQMD *md, MQGMO *gmo, char *data, MQCBC *context) {
    CHECK(on == connection && memcmp(context->StrucId, MQCBC_STRUC_ID, 4) == 0 && made < 1000);
    struct call *call = &calls[made];
    *call = (struct call){*context, *md, *gmo, ""};
    if (data) memcpy(call->data, data, (size_t)gmo->ReturnedLength);
    if (action) action(context, gmo, call->data);
    made++;
}

/* Waits for the next call, which must be this one. */
#define EXPECT(type, wanted_completion, wanted_reason, state) \
    ({ \
        WAIT_UNTIL(made > checked); \
        struct call *next = &calls[checked++]; \
        completion = next->context.CompCode, reason = next->context.Reason; \
        CHECK(next->context.CallType == MQCBCT_##type && next->context.State == MQCS_##state); \
        CHECK(completion == MQCC_##wanted_completion && reason == MQRC_##wanted_reason); \
        next; \
    })

#define EXPECT_MESSAGE(text) CHECK(strcmp(EXPECT(MSG_REMOVED, OK, NONE, NONE)->data, text) == 0)

static MQCBD description(MQLONG type, MQLONG options) {
    MQCBD cbd = {MQCBD_DEFAULT};
    cbd.CallbackType = type;
    cbd.Options = options;
    cbd.CallbackFunction = (MQPTR)record;
    return cbd;
}

static void consume(MQLONG options, MQLONG get_options, MQLONG wait_ms) {
    MQCBD cbd = description(MQCBT_MESSAGE_CONSUMER, options);
    MQMD md = {MQMD_DEFAULT};
    MQGMO gmo = {MQGMO_DEFAULT};
    gmo.Options = get_options;
    gmo.WaitInterval = wait_ms;
    MQCB(connection, MQOP_REGISTER, &cbd, queue, &md, &gmo, CODES);
}

static void manage(MQLONG operation) { MQCB(connection, operation, NULL, queue, NULL, NULL, CODES); }

static void control(MQLONG operation) {
    MQCTLO ctlo = {MQCTLO_DEFAULT};
    MQCTL(connection, operation, &ctlo, CODES);
}

void bad_input_is_refused(void) {
    const MQCBD good = description(MQCBT_MESSAGE_CONSUMER, MQCBDO_NONE);
    MQCBD cbd;
    MQMD md = {MQMD_DEFAULT};
    MQGMO gmo = {MQGMO_DEFAULT};
    MQCTLO ctlo = {MQCTLO_DEFAULT};
    begin();
#define REFUSED(change, wanted) \
    cbd = good, change; \
    FAILS(MQCB(connection, MQOP_REGISTER, &cbd, queue, &md, &gmo, CODES), wanted)
    REFUSED(cbd.StrucId[0] = 'X', MQRC_CBD_ERROR);
    REFUSED(cbd.Version = 2, MQRC_CBD_ERROR);
    REFUSED(cbd.CallbackType = 9, MQRC_CALLBACK_TYPE_ERROR);
    REFUSED(cbd.Options = 2, MQRC_CBD_OPTIONS_ERROR);
    REFUSED(cbd.MaxMsgLength = -2, MQRC_MAX_MSG_LENGTH_ERROR);
    REFUSED(cbd.CallbackFunction = NULL, MQRC_CALLBACK_ROUTINE_ERROR);
    REFUSED(cbd.CallbackName[0] = 'f', MQRC_CALLBACK_ROUTINE_ERROR);
    REFUSED((cbd.CallbackFunction = NULL, cbd.CallbackName[0] = 'f'), MQRC_FUNCTION_NOT_SUPPORTED);
    cbd = good;
    FAILS(MQCB(-5, MQOP_REGISTER, &cbd, queue, &md, &gmo, CODES), MQRC_HCONN_ERROR);
    FAILS(MQCB(connection, MQOP_START, &cbd, queue, &md, &gmo, CODES), MQRC_OPERATION_ERROR);
    FAILS(MQCB(connection, MQOP_REGISTER, NULL, queue, &md, &gmo, CODES), MQRC_CBD_ERROR);
    FAILS(MQCB(connection, MQOP_REGISTER, &cbd, 999, &md, &gmo, CODES), MQRC_HOBJ_ERROR);
    FAILS(MQCB(connection, MQOP_REGISTER, &cbd, queue, &gmo, &gmo, CODES), MQRC_MD_ERROR);
    FAILS(MQCB(connection, MQOP_REGISTER, &cbd, queue, &md, NULL, CODES), MQRC_GMO_ERROR);
    FAILS(consume(MQCBDO_NONE, MQGMO_SET_SIGNAL, 0), MQRC_OPTIONS_ERROR);
    FAILS(control(MQOP_START), MQRC_NO_CALLBACKS_ACTIVE);

    /* A failed replacement deregisters. The structures end at their last byte. */
    OK(MQCB(connection, MQOP_REGISTER, guarded(&cbd, MQCBD_LENGTH_1), queue,
            guarded(&md, MQMD_LENGTH_1), guarded(&gmo, MQGMO_LENGTH_1), CODES));
    FAILS(consume(MQCBDO_NONE, MQGMO_WAIT, -2), MQRC_WAIT_INTERVAL_ERROR);
    FAILS(manage(MQOP_DEREGISTER), MQRC_CALLBACK_NOT_REGISTERED);

    FAILS(MQCTL(-5, MQOP_STOP, &ctlo, CODES), MQRC_HCONN_ERROR);
    FAILS(MQCTL(connection, MQOP_STOP, NULL, CODES), MQRC_CTLO_ERROR);
    FAILS(control(MQOP_START | MQOP_STOP), MQRC_OPERATION_ERROR);
    OK(MQCTL(connection, MQOP_STOP, guarded(&ctlo, MQCTLO_LENGTH_1), CODES));
    ctlo.Options = 2;
    FAILS(MQCTL(connection, MQOP_STOP, &ctlo, CODES), MQRC_OPTIONS_ERROR);
}

static void count_in_both_areas(MQCBC *context, MQGMO *gmo, char *text) {
    (void)gmo, (void)text;
    context->CallbackArea = (char *)context->CallbackArea + 1;
    if (context->ConnectionArea) context->ConnectionArea = (char *)context->ConnectionArea + 1;
}

void each_call_has_its_context(void) {
    static char callback_area[9], connection_area[9];
    MQCBD cbd = description(MQCBT_MESSAGE_CONSUMER, CONTROL_CALLS);
    MQGMO gmo = {MQGMO_DEFAULT};
    MQCTLO ctlo = {MQCTLO_DEFAULT};
    begin();
    OK(put(MQPMO_NONE, "one"));
    action = count_in_both_areas;
    cbd.CallbackArea = callback_area;
    ctlo.ConnectionArea = connection_area;
    ctlo.Options = MQCTLO_THREAD_AFFINITY;
    OK(MQCB(connection, MQOP_REGISTER, &cbd, queue, NULL, &gmo, CODES));
    CHECK(made == 1 && EXPECT(REGISTER_CALL, OK, NONE, NONE)->context.Hobj == queue);
    OK(MQCTL(connection, MQOP_START, &ctlo, CODES));
    EXPECT(START_CALL, OK, NONE, NONE);
    struct call *call = EXPECT(MSG_REMOVED, OK, NONE, NONE);
    CHECK(call->context.Version == MQCBC_VERSION_2 && call->context.Hobj == queue);
    CHECK(call->context.DataLength == 3 && call->context.BufferLength == 3);
    CHECK(call->context.CallbackArea == callback_area + 2);
    CHECK(call->context.ConnectionArea == connection_area + 1);
    CHECK(HOLDS(call->gmo.ResolvedQName, "Q") && memcmp(call->md.MsgId, MQMI_NONE, 24) != 0);

    FAILS(put(MQPMO_NONE, "two"), MQRC_HCONN_ASYNC_ACTIVE);
    FAILS(manage(MQOP_DEREGISTER), MQRC_HCONN_ASYNC_ACTIVE);
    FAILS(control(MQOP_START_WAIT), MQRC_OPERATION_NOT_ALLOWED);
    OK(control(MQOP_STOP));
    EXPECT(STOP_CALL, OK, NONE, STOPPED);
    OK(MQCLOSE(connection, &queue, MQCO_NONE, CODES));
    CHECK(made == 5 && EXPECT(DEREGISTER_CALL, OK, NONE, NONE)->context.Hobj == MQHO_UNUSABLE_HOBJ);
}

static void use_the_verbs(MQCBC *context, MQGMO *gmo, char *text) {
    MQHCONN same = connection;
    MQHOBJ other;
    (void)context, (void)gmo;
    OK(other = open_on(connection, "OTHER", MQOO_OUTPUT));
    OK(put_on(connection, other, MQPMO_SYNCPOINT, text));
    OK(MQCLOSE(connection, &other, MQCO_NONE, CODES));
    OK(MQCMIT(connection, CODES));
    FAILS(MQDISC(&same, CODES), MQRC_CALL_IN_PROGRESS);
    CHECK(same == connection);
    FAILS(control(MQOP_START_WAIT), MQRC_ENVIRONMENT_ERROR);
}

/* The handle is unshared, and the library's thread may use it all the same. */
void verbs_work_inside_a_callback(void) {
    begin();
    OK(put(MQPMO_NONE, "one"));
    OK(put(MQPMO_NONE, "two"));
    action = use_the_verbs;
    OK(consume(MQCBDO_NONE, MQGMO_SYNCPOINT, 0));
    OK(control(MQOP_START));
    EXPECT_MESSAGE("one");
    EXPECT_MESSAGE("two");
    OK(MQDISC(&connection, CODES));
    CHECK(made == 2);
    begin();
    OK(queue = open_on(connection, "OTHER", EVERYTHING));
    CHECK(inquire(MQIA_CURRENT_Q_DEPTH) == 2);
}

static void do_as_the_message_says(MQCBC *context, MQGMO *gmo, char *text) {
    (void)gmo;
    if (strcmp(text, "suspend") == 0) OK(control(MQOP_SUSPEND));
    if (strcmp(text, "stop") == 0 || context->CallType == MQCBCT_START_CALL) OK(control(MQOP_STOP));
    if (strcmp(text, "pause") == 0) OK(manage(MQOP_SUSPEND));
}

void start_wait_says_why_it_returned(void) {
    MQCBD cbd = description(MQCBT_MESSAGE_CONSUMER, MQCBDO_NONE);
    MQGMO gmo = {MQGMO_DEFAULT};
    begin();
    OK(put(MQPMO_NONE, "suspend"));
    OK(put(MQPMO_NONE, "stop"));
    OK(put(MQPMO_NONE, "pause"));
    action = do_as_the_message_says;
    OK(MQCB(connection, MQOP_REGISTER | MQOP_SUSPEND, &cbd, queue, NULL, &gmo, CODES));
    FAILS(control(MQOP_START_WAIT), MQRC_NO_CALLBACKS_ACTIVE);
    OK(manage(MQOP_RESUME));
    WARNS(control(MQOP_START_WAIT), MQRC_CONNECTION_SUSPENDED);
    CHECK(made == 1);
    OK(control(MQOP_RESUME));
    CHECK(made == 2);
    FAILS(control(MQOP_START_WAIT), MQRC_NO_CALLBACKS_ACTIVE);
    CHECK(made == 3);
    OK(consume(MQCBDO_START_CALL, MQGMO_NONE, 0));
    FAILS(control(MQOP_START), MQRC_CONNECTION_STOPPED);
}

void trouble_comes_with_a_state(void) {
    MQCBD cbd = description(MQCBT_MESSAGE_CONSUMER, MQCBDO_NONE);
    MQMD md = {MQMD_DEFAULT};
    MQGMO gmo = {MQGMO_DEFAULT};
    begin();
    OK(put(MQPMO_NONE, "too long"));
    OK(put(MQPMO_NONE, "also long"));
    OK(put(MQPMO_NONE, "raw"));
    cbd.MaxMsgLength = 3;
    gmo.Version = MQGMO_VERSION_3;
    OK(MQCB(connection, MQOP_REGISTER, &cbd, queue, &md, &gmo, CODES));
    FAILS(control(MQOP_START_WAIT), MQRC_NO_CALLBACKS_ACTIVE);
    struct call *call = EXPECT(MSG_NOT_REMOVED, WARNING, TRUNCATED_MSG_FAILED, SUSPENDED_USER_ACTION);
    CHECK(call->context.DataLength == 8 && strcmp(call->data, "too") == 0);
    call->gmo.MatchOptions = MQMO_MATCH_MSG_TOKEN;
    OK(get_as(&call->md, &call->gmo));
    CHECK(got("too long"));

    gmo.Options = MQGMO_ACCEPT_TRUNCATED_MSG;
    OK(MQCB(connection, MQOP_REGISTER, &cbd, queue, &md, &gmo, CODES));
    OK(control(MQOP_START));
    CHECK(EXPECT(MSG_REMOVED, WARNING, TRUNCATED_MSG_ACCEPTED, NONE)->context.DataLength == 9);
    EXPECT_MESSAGE("raw");
    OK(control(MQOP_SUSPEND));

    OK(put(MQPMO_NONE, "raw"));
    gmo.Options = MQGMO_CONVERT;
    md.CodedCharSetId = 500;
    OK(MQCB(connection, MQOP_REGISTER, &cbd, queue, &md, &gmo, CODES));
    OK(control(MQOP_RESUME));
    EXPECT(MSG_REMOVED, WARNING, FORMAT_ERROR, NONE);
    ask("ALTER QLOCAL(Q) GET(DISABLED)");
    EXPECT(EVENT_CALL, FAILED, GET_INHIBITED, SUSPENDED_TEMPORARY);
    OK(MQDISC(&connection, CODES));
}

static void read_the_property(MQCBC *context, MQGMO *gmo, char *text) {
    MQIMPO impo = {MQIMPO_DEFAULT};
    MQPD pd = {MQPD_DEFAULT};
    MQCHARV name = {"colour", 0, 0, MQVS_NULL_TERMINATED, MQCCSI_APPL};
    MQLONG type = MQTYPE_STRING;
    (void)context;
    OK(MQINQMP(connection, gmo->MsgHandle, &impo, &name, &pd, &type, 20, text, &length, CODES));
}

void properties_arrive_in_the_registered_handle(void) {
    MQCBD cbd = description(MQCBT_MESSAGE_CONSUMER, MQCBDO_NONE);
    MQCMHO cmho = {MQCMHO_DEFAULT};
    MQSMPO smpo = {MQSMPO_DEFAULT};
    MQPD pd = {MQPD_DEFAULT};
    MQCHARV name = {"colour", 0, 0, MQVS_NULL_TERMINATED, MQCCSI_APPL};
    MQMD md = {MQMD_DEFAULT};
    MQPMO pmo = {MQPMO_DEFAULT};
    MQGMO gmo = {MQGMO_DEFAULT};
    begin();
    pmo.Version = MQPMO_VERSION_3;
    OK(MQCRTMH(connection, &cmho, &pmo.OriginalMsgHandle, CODES));
    OK(MQSETMP(connection, pmo.OriginalMsgHandle, &smpo, &name, &pd, MQTYPE_STRING, 5, "green", CODES));
    OK(put_as(&md, &pmo, ""));
    gmo.Version = MQGMO_VERSION_4;
    gmo.Options = MQGMO_PROPERTIES_IN_HANDLE;
    OK(MQCRTMH(connection, &cmho, &gmo.MsgHandle, CODES));
    action = read_the_property;
    OK(MQCB(connection, MQOP_REGISTER, &cbd, queue, NULL, &gmo, CODES));
    OK(control(MQOP_START));
    EXPECT_MESSAGE("green");
    OK(MQDISC(&connection, CODES));
}

void only_a_finite_wait_brings_2033(void) {
    begin();
    OK(consume(MQCBDO_NONE, MQGMO_WAIT, 10));
    OK(control(MQOP_START));
    for (int round = 0; round < 3; round++)
        CHECK(EXPECT(EVENT_CALL, FAILED, NO_MSG_AVAILABLE, NONE)->context.Hobj == queue);
    OK(control(MQOP_STOP));
    checked = made;
    OK(put(MQPMO_NONE, "one"));
    OK(consume(MQCBDO_NONE, MQGMO_WAIT | MQGMO_BROWSE_NEXT, 0));
    OK(control(MQOP_START));
    EXPECT(MSG_NOT_REMOVED, OK, NONE, NONE);
    EXPECT(EVENT_CALL, FAILED, NO_MSG_AVAILABLE, NONE);
    OK(MQDISC(&connection, CODES));
    CHECK(made == checked);
}

void a_lone_consumer_is_told_of_the_end_with_its_handle(void) {
    MQCTLO ctlo = {MQCTLO_DEFAULT};
    begin();
    OK(consume(MQCBDO_STOP_CALL, MQGMO_WAIT | MQGMO_FAIL_IF_QUIESCING, MQWI_UNLIMITED));
    OK(control(MQOP_START));
    ask("endmqm -c");
    CHECK(EXPECT(EVENT_CALL, FAILED, Q_MGR_QUIESCING, SUSPENDED)->context.Hobj == queue);
    OK(control(MQOP_SUSPEND));
    ctlo.Options = MQCTLO_FAIL_IF_QUIESCING;
    FAILS(MQCTL(connection, MQOP_RESUME, &ctlo, CODES), MQRC_Q_MGR_QUIESCING);
    OK(control(MQOP_RESUME));
    ask("endmqm -i");
    CHECK(EXPECT(EVENT_CALL, FAILED, Q_MGR_STOPPING, STOPPED)->context.Hobj == queue);
    EXPECT(STOP_CALL, FAILED, Q_MGR_STOPPING, STOPPED);
    /* The event has told the program, so it may connect again without an MQDISC. */
    ask("strmqm");
    begin();
}

void an_event_handler_needs_no_start(void) {
    MQCBD cbd = description(MQCBT_EVENT_HANDLER, CONTROL_CALLS);
    begin();
    OK(MQCB(connection, MQOP_REGISTER, &cbd, MQHO_UNUSABLE_HOBJ, NULL, NULL, CODES));
    EXPECT(REGISTER_CALL, OK, NONE, NONE);
    ask("endmqm -c");
    CHECK(EXPECT(EVENT_CALL, FAILED, Q_MGR_QUIESCING, NONE)->context.Hobj == MQHO_NONE);
    FAILS(consume(MQCBDO_FAIL_IF_QUIESCING, MQGMO_NONE, 0), MQRC_Q_MGR_QUIESCING);
    ask("endmqm -i");
    EXPECT(EVENT_CALL, FAILED, Q_MGR_STOPPING, STOPPED);
    EXPECT(EVENT_CALL, FAILED, CONNECTION_BROKEN, STOPPED);
    OK(MQCB(connection, MQOP_DEREGISTER, &cbd, MQHO_UNUSABLE_HOBJ, NULL, NULL, CODES));
    EXPECT(DEREGISTER_CALL, OK, NONE, NONE);
}

static void suspend_the_connection(MQCBC *context, MQGMO *gmo, char *text) {
    (void)context, (void)gmo, (void)text;
    OK(control(MQOP_SUSPEND));
}

void nodes_pattern_goes_on_through_kills(void) {
    const char *requests[] = {"kill amqzxma0", "kill amqzlga0", "kill amqzxma0"};
    begin_with(MQCNO_HANDLE_SHARE_BLOCK);
    action = suspend_the_connection;
    FAILS(control(MQOP_SUSPEND), MQRC_OPERATION_NOT_ALLOWED);
    OK(put(MQPMO_NONE, requests[0]));
    OK(consume(MQCBDO_FAIL_IF_QUIESCING, MQGMO_WAIT, MQWI_UNLIMITED));
    OK(control(MQOP_START));
    for (int index = 0; index < 3; index++) {
        EXPECT_MESSAGE(requests[index]);
        if (index < 2) OK(put(MQPMO_NONE, requests[index + 1]));
        ask(requests[index]);
        CHECK(made == checked);
        OK(control(MQOP_RESUME));
    }
    OK(control(MQOP_SUSPEND));
    OK(manage(MQOP_DEREGISTER));
    OK(MQCLOSE(connection, &queue, MQCO_NONE, CODES));
    OK(control(MQOP_RESUME));
    OK(MQDISC(&connection, CODES));
    CHECK(made == checked);
}

enum { RIVALS = 4, SHARE = 50 };

/* In memory that the processes share. */
static atomic_int *deliveries;

static void take_a_share(MQCBC *context, MQGMO *gmo, char *text) {
    (void)context, (void)gmo;
    deliveries[atoi(text)]++;
    if (made == SHARE - 1) OK(control(MQOP_STOP));
}

/* Each leaves after its share, so a wake-up that left with one would hold up the rest for ever. */
void processes_compete_and_each_message_goes_to_one(void) {
    int status;
    deliveries = mmap(NULL, RIVALS * SHARE * sizeof *deliveries, PROT_READ | PROT_WRITE,
                      MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    for (int rival = 0; rival < RIVALS; rival++) {
        if (fork() != 0) continue;
        begin();
        action = take_a_share;
        OK(consume(MQCBDO_NONE, MQGMO_NONE, 0));
        OK(control(MQOP_START_WAIT));
        OK(MQDISC(&connection, CODES));
        _exit(0);
    }
    begin();
    WAIT_UNTIL(inquire(MQIA_OPEN_INPUT_COUNT) == RIVALS + 1);
    for (int number = 0; number < RIVALS * SHARE; number++) {
        sprintf(buffer, "%d", number);
        OK(put(MQPMO_SYNCPOINT, buffer));
        if (number % 5 == 4) OK(MQCMIT(connection, CODES));
        if (number == SHARE) ask("kill amqzxma0");
    }
    for (int rival = 0; rival < RIVALS; rival++) CHECK(wait(&status) > 0 && status == 0);
    for (int number = 0; number < RIVALS * SHARE; number++) CHECK(deliveries[number] == 1);
}
