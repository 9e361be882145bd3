/* Putting and getting, and above all what programs are known to trip over. */

#include "check.h"

#include <cmqxc.h>

static void put_1000_bytes(void) {
    char text[1001] = {0};
    OK(put(0, memset(text, 'x', 1000)));
}

void accepted_truncation_removes_the_message(void) {
    begin();
    for (MQLONG room = 100; room >= 0; room -= 100) {
        put_1000_bytes();
        MQMD md = {MQMD_DEFAULT};
        MQGMO gmo = {MQGMO_DEFAULT};
        gmo.Options = MQGMO_ACCEPT_TRUNCATED_MSG;
        char *data = room ? guarded(buffer, 100) : NULL;
        WARNS(MQGET(connection, queue, &md, &gmo, room, data, &length, CODES), 2079);
        CHECK(length == 1000 && md.PutApplType == MQAT_UNIX && (!room || data[99] == 'x'));
        CHECK(inquire(MQIA_CURRENT_Q_DEPTH) == 0);
    }
}

void a_get_is_retried_with_what_2080_returned(void) {
    begin();
    put_1000_bytes();
    MQMD md = {MQMD_DEFAULT};
    MQGMO gmo = {MQGMO_DEFAULT};
    WARNS(MQGET(connection, queue, &md, &gmo, 100, buffer, &length, CODES), 2080);
    CHECK(length == 1000 && buffer[99] == 'x' && buffer[100] == 0);
    CHECK(memcmp(md.MsgId, MQMI_NONE, sizeof md.MsgId) != 0);
    OK(MQGET(connection, queue, &md, &gmo, length, buffer, &length, CODES));
    CHECK(buffer[999] == 'x');
}

static void put_in(const char *format, MQLONG ccsid, const char *text) {
    MQMD md = {MQMD_DEFAULT};
    MQPMO pmo = {MQPMO_DEFAULT};
    memcpy(md.Format, format, 8);
    md.CodedCharSetId = ccsid;
    OK(put_as(&md, &pmo, text));
}

/* Returns the CCSID of what it got. */
static MQLONG get_in(MQLONG ccsid, MQLONG options, MQLONG room) {
    MQMD md = {MQMD_DEFAULT};
    MQGMO gmo = {MQGMO_DEFAULT};
    md.CodedCharSetId = ccsid;
    gmo.Options = options;
    MQGET(connection, queue, &md, &gmo, room, buffer, &length, CODES);
    return md.CodedCharSetId;
}

void conversion_happens_only_when_asked_and_possible(void) {
    begin();
    put_in(MQFMT_STRING, 819, "caf\xe9");
    OK(CHECK(get_in(MQCCSI_APPL, MQGMO_CONVERT, 99) == 1208 && got("caf\xc3\xa9")));
    put_in(MQFMT_STRING, 819, "caf\xe9");
    OK(CHECK(get_in(1208, MQGMO_NONE, 99) == 819 && got("caf\xe9")));
    put_in(MQFMT_NONE, 819, "caf\xe9");
    OK(CHECK(get_in(819, MQGMO_CONVERT, 99) == 819 && got("caf\xe9")));
    put_in(MQFMT_NONE, 819, "caf\xe9");
    WARNS(CHECK(get_in(1208, MQGMO_CONVERT, 99) == 819 && got("caf\xe9")), MQRC_FORMAT_ERROR);
    put_in(MQFMT_STRING, 819, "caf\xe9");
    WARNS(get_in(1208, MQGMO_CONVERT, 4), MQRC_CONVERTED_MSG_TOO_BIG);
    CHECK(inquire(MQIA_CURRENT_Q_DEPTH) == 0);
}

void characters_are_converted_without_a_message(void) {
#define CONVERT(options, from, text, to, room) \
    MQXCNVC(MQHC_DEF_HCONN, options, from, sizeof text - 1, text, to, room, buffer, &length, CODES)
    OK(CONVERT(MQDCC_NONE, 1208, "AB", 500, 9));
    CHECK(got("\xc1\xc2"));
    OK(CONVERT(MQDCC_FILL_TARGET_BUFFER, 1208, "AB", 500, 3));
    CHECK(got("\xc1\xc2\x40"));
    OK(CONVERT(MQDCC_TARGET_ENC_NORMAL, 819, "A", 1200, 9));
    CHECK(length == 2 && memcmp(buffer, "\0A", 2) == 0);
    OK(CONVERT(MQDCC_SOURCE_ENC_REVERSED, 1200, "A\0", 819, 9));
    CHECK(got("A"));
    WARNS(CONVERT(MQDCC_NONE, 819, "caf\xe9", 1208, 4), MQRC_CONVERTED_MSG_TOO_BIG);
    CHECK(got("caf"));
    FAILS(CONVERT(MQDCC_NONE, 4242, "A", 819, 9), MQRC_SOURCE_CCSID_ERROR);
    FAILS(CONVERT(MQDCC_NONE, 819, "A", 4242, 9), MQRC_TARGET_CCSID_ERROR);
    FAILS(CONVERT(MQDCC_NONE, 1200, "A\0", 819, 9), MQRC_SOURCE_INTEGER_ENC_ERROR);
    FAILS(CONVERT(MQDCC_NONE, 819, "A", 1200, 9), MQRC_TARGET_INTEGER_ENC_ERROR);
    FAILS(CONVERT(MQDCC_NONE, 819, "A", 500, -1), MQRC_TARGET_LENGTH_ERROR);
    FAILS(CONVERT(1 << 20, 819, "A", 500, 9), MQRC_OPTIONS_ERROR);
    FAILS(MQXCNVC(0, 0, 819, 1, NULL, 500, 9, buffer, &length, CODES), MQRC_SOURCE_BUFFER_ERROR);
    FAILS(MQXCNVC(77, 0, 819, 1, "A", 500, 9, buffer, &length, CODES), MQRC_HCONN_ERROR);
}

void a_reused_descriptor_matches_the_last_message(void) {
    begin();
    OK(put(0, "one"));
    OK(put(0, "two"));
    MQMD md = {MQMD_DEFAULT};
    MQGMO gmo = {MQGMO_DEFAULT};
    OK(get_as(&md, &gmo));
    FAILS(get_as(&md, &gmo), MQRC_NO_MSG_AVAILABLE);
    gmo.MatchOptions = MQMO_NONE;
    FAILS(get_as(&md, &gmo), MQRC_NO_MSG_AVAILABLE);
    gmo.Version = MQGMO_VERSION_2;
    OK(get_as(&md, &gmo));
    CHECK(got("two"));
}

void the_reason_says_whose_length_limit_was_passed(void) {
    static char large[40000];
    ask("ALTER QLOCAL(Q) MAXMSGL(100)");
    ask("ALTER QMGR MAXMSGL(32768)");
    begin();
    MQMD md = {MQMD_DEFAULT};
    MQPMO pmo = {MQPMO_DEFAULT};
    FAILS(MQPUT(connection, queue, &md, &pmo, 101, large, CODES), MQRC_MSG_TOO_BIG_FOR_Q);
    ask("logged exceeds its MAXMSGL");
    OK(queue = open_on(connection, "OTHER", MQOO_OUTPUT));
    FAILS(MQPUT(connection, queue, &md, &pmo, 40000, large, CODES), MQRC_MSG_TOO_BIG_FOR_Q_MGR);
    ask("logged exceeds the queue manager's MAXMSGL");
}

void units_of_work_commit_and_back_out(void) {
    begin();
    WARNS(MQBEGIN(connection, NULL, CODES), MQRC_NO_EXTERNAL_PARTICIPANTS);
    OK(put(MQPMO_SYNCPOINT, "undone"));
    OK(MQBACK(connection, CODES));
    OK(put(MQPMO_SYNCPOINT, "committed"));
    OK(MQCMIT(connection, CODES));
    OK(put(MQPMO_SYNCPOINT, "committed by MQDISC"));
    OK(MQDISC(&connection, CODES));
    begin();
    OK(get(0));
    CHECK(got("committed"));
    OK(get(0));
    CHECK(got("committed by MQDISC"));
    FAILS(get(0), MQRC_NO_MSG_AVAILABLE);
}

void a_message_is_locked_unlocked_and_got_by_its_token(void) {
    begin();
    OK(put(0, "one"));
    OK(put(0, "two"));
    MQMD md = {MQMD_DEFAULT};
    MQGMO gmo = {MQGMO_DEFAULT};
    OK(get(MQGMO_BROWSE_FIRST | MQGMO_LOCK));
    gmo.Options = MQGMO_UNLOCK;
    OK(MQGET(connection, queue, NULL, &gmo, 0, NULL, NULL, CODES));
    WARNS(get(MQGMO_UNLOCK), MQRC_NO_MSG_LOCKED);
    gmo.Version = MQGMO_VERSION_3;
    gmo.Options = MQGMO_BROWSE_NEXT;
    OK(get_as(&md, &gmo));
    gmo.Options = MQGMO_NONE;
    gmo.MatchOptions = MQMO_MATCH_MSG_TOKEN;
    OK(get_as(&md, &gmo));
    CHECK(got("two"));
}

void groups_and_segments_show_in_the_options(void) {
    begin();
    MQLONG flags[] = {MQMF_MSG_IN_GROUP, MQMF_LAST_MSG_IN_GROUP | MQMF_SEGMENT,
                      MQMF_LAST_MSG_IN_GROUP | MQMF_LAST_SEGMENT};
    MQMD md = {MQMD_DEFAULT};
    MQPMO pmo = {MQPMO_DEFAULT};
    MQGMO gmo = {MQGMO_DEFAULT};
    md.Version = gmo.Version = 2;
    pmo.Options = MQPMO_LOGICAL_ORDER | MQPMO_NEW_MSG_ID;
    for (int index = 0; index < 3; index++) {
        md.MsgFlags = flags[index];
        OK(put_as(&md, &pmo, "part"));
    }
    CHECK(md.MsgSeqNumber == 2 && md.Offset == 4);
    gmo.Options = MQGMO_BROWSE_FIRST;
    gmo.MatchOptions = MQMO_MATCH_GROUP_ID | MQMO_MATCH_MSG_SEQ_NUMBER | MQMO_MATCH_OFFSET;
    OK(get_as(&md, &gmo));
    CHECK(gmo.SegmentStatus == MQSS_LAST_SEGMENT);
    gmo.Options = MQGMO_LOGICAL_ORDER;
    gmo.MatchOptions = MQMO_NONE;
    for (int index = 0; index < 3; index++) {
        OK(get_as(&md, &gmo));
        CHECK(gmo.GroupStatus == "GLL"[index] && gmo.SegmentStatus == " SL"[index]);
    }
}

void context_is_passed_from_an_input_handle(void) {
    begin();
    MQMD md = {MQMD_DEFAULT}, passed = {MQMD_DEFAULT};
    MQPMO pmo = {MQPMO_DEFAULT};
    strcpy(md.UserIdentifier, "somebody");
    pmo.Options = MQPMO_SET_ALL_CONTEXT;
    OK(queue = open_on(connection, "Q", MQOO_OUTPUT | MQOO_SET_ALL_CONTEXT));
    OK(put_as(&md, &pmo, "x"));
    pmo.Options = MQPMO_PASS_ALL_CONTEXT;
    OK(queue = open_on(connection, "OTHER", MQOO_OUTPUT | MQOO_PASS_ALL_CONTEXT));
    FAILS(put_as(&passed, &pmo, "x"), MQRC_CONTEXT_HANDLE_ERROR);
    OK(pmo.Context = open_on(connection, "Q", MQOO_INPUT_SHARED | MQOO_SAVE_ALL_CONTEXT));
    OK(get_on(connection, pmo.Context, 0, 0));
    OK(put_as(&passed, &pmo, "x"));
    CHECK(memcmp(passed.UserIdentifier, "somebody", 8) == 0);
}

void aliases_and_models_give_their_real_names(void) {
    ask("DEFINE QALIAS(ALIAS) TARGET(Q)");
    ask("DEFINE QMODEL(MODEL) DEFTYPE(PERMDYN)");
    begin();
    MQOD od = named("ALIAS");
    od.Version = MQOD_VERSION_3;
    OK(MQOPEN(connection, &od, MQOO_OUTPUT, &queue, CODES));
    CHECK(strcmp(od.ObjectName, "ALIAS") == 0 && HOLDS(od.ResolvedQName, "Q"));
    od = named("MODEL");
    strcpy(od.DynamicQName, "MINE.*");
    OK(MQOPEN(connection, &od, MQOO_OUTPUT, &queue, CODES));
    CHECK(memcmp(od.ObjectName, "MINE.", 5) == 0 && HOLDS(od.ObjectQMgrName, "QM1"));
    OK(put(0, "x"));
    FAILS(MQCLOSE(connection, &queue, MQCO_DELETE, CODES), MQRC_Q_NOT_EMPTY);
    OK(MQCLOSE(connection, &queue, MQCO_DELETE_PURGE, CODES));
    FAILS(MQOPEN(connection, &od, MQOO_OUTPUT, &queue, CODES), MQRC_UNKNOWN_OBJECT_NAME);
}

void attributes_are_inquired_and_set(void) {
    begin();
    MQLONG selectors[] = {MQCA_TRIGGER_DATA, MQIA_INHIBIT_PUT, MQCA_Q_NAME, MQIA_MAX_Q_DEPTH};
    MQLONG integers[2] = {MQQA_PUT_INHIBITED};
    struct { MQCHAR64 data; MQCHAR48 name; } texts;
    memcpy(memset(texts.data, ' ', 64), "note", 4);
    OK(MQSET(connection, queue, 2, selectors, 1, integers, 64, texts.data, CODES));
    FAILS(put(0, "x"), MQRC_PUT_INHIBITED);
    memset(&texts, integers[0] = 0, sizeof texts);
    OK(MQINQ(connection, queue, 4, selectors, 2, integers, sizeof texts, (char *)&texts, CODES));
    CHECK(integers[0] == MQQA_PUT_INHIBITED && integers[1] == 5000);
    CHECK(HOLDS(texts.data, "note") && HOLDS(texts.name, "Q"));
    WARNS(MQINQ(connection, queue, 4, selectors, 1, guarded(buffer, 4), 999, buffer, CODES), 2022);
    WARNS(MQINQ(connection, queue, 4, selectors, 2, integers, 70, guarded(buffer, 70), CODES), 2008);

    ask("DEFINE QALIAS(ALIAS) TARGET(Q)");
    OK(queue = open_on(connection, "ALIAS", MQOO_INQUIRE));
    WARNS(MQINQ(connection, queue, 4, selectors, 2, integers, 112, (char *)&texts, CODES), 2068);
    CHECK(integers[1] == MQIAV_NOT_APPLICABLE && texts.data[63] == '*' && HOLDS(texts.name, "ALIAS"));

    MQOD od = {MQOD_DEFAULT};
    od.ObjectType = MQOT_Q_MGR;
    selectors[0] = MQCA_Q_MGR_NAME;
    OK(MQOPEN(connection, &od, MQOO_INQUIRE, &queue, CODES));
    OK(MQINQ(connection, queue, 1, selectors, 0, NULL, 48, texts.name, CODES));
    CHECK(HOLDS(texts.name, "QM1"));
}
