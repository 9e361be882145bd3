/* Message handles and their properties. */

#include "check.h"

#define NAME(text) &(MQCHARV){(void *)(text), 0, 0, MQVS_NULL_TERMINATED, MQCCSI_APPL}

/* The Hconn that the message handles are made with. */
static MQHCONN owner;

/* The outputs of the last inquiry, apart from `buffer` and `length`. */
static MQLONG type;
static char returned_name[20];

static MQHMSG create(void) {
    MQCMHO cmho = {MQCMHO_DEFAULT};
    MQHMSG message;
    OK(MQCRTMH(owner, guarded(&cmho, sizeof cmho), &message, CODES));
    return message;
}

static void set_copied(MQHMSG message, const char *name, MQLONG kind, MQLONG bytes,
                       const void *value, MQLONG copy_options) {
    MQSMPO smpo = {MQSMPO_DEFAULT};
    MQPD pd = {MQPD_DEFAULT};
    pd.CopyOptions = copy_options;
    OK(MQSETMP(owner, message, guarded(&smpo, sizeof smpo), NAME(name), guarded(&pd, sizeof pd),
               kind, bytes, (void *)value, CODES));
}

static void set(MQHMSG message, const char *name, MQLONG kind, MQLONG bytes, const void *value) {
    set_copied(message, name, kind, bytes, value, MQCOPY_DEFAULT);
}

static void set_text(MQHMSG message, const char *name, const char *text) {
    set(message, name, MQTYPE_STRING, MQVL_NULL_TERMINATED, text);
}

static void ask_for(MQHMSG message, const char *name, MQLONG options, MQLONG room) {
    MQIMPO impo = {MQIMPO_DEFAULT};
    MQPD pd = {MQPD_DEFAULT};
    impo.Options = options;
    impo.RequestedCCSID = 500;
    impo.RequestedEncoding = MQENC_INTEGER_NORMAL;
    impo.ReturnedName.VSPtr = memset(returned_name, 0, sizeof returned_name);
    impo.ReturnedName.VSBufSize = sizeof returned_name - 1;
    MQINQMP(owner, message, guarded(&impo, sizeof impo), NAME(name), guarded(&pd, sizeof pd), &type,
            room, buffer, &length, CODES);
}

static int has(MQHMSG message, const char *name, const char *text) {
    ask_for(message, name, MQIMPO_NONE, sizeof buffer);
    return reason == MQRC_NONE && got(text);
}

static int lacks(MQHMSG message, const char *name) {
    ask_for(message, name, MQIMPO_NONE, sizeof buffer);
    return completion == MQCC_FAILED && reason == MQRC_PROPERTY_NOT_AVAILABLE;
}

static void put_handles(MQMD *md, MQHMSG original, MQHMSG fresh, MQLONG action) {
    MQPMO pmo = {MQPMO_DEFAULT};
    pmo.Version = MQPMO_VERSION_3;
    pmo.OriginalMsgHandle = original;
    pmo.NewMsgHandle = fresh;
    pmo.Action = action;
    put_as(md, &pmo, "body");
}

static MQHMSG get_handle(MQMD *md) {
    MQGMO gmo = {MQGMO_DEFAULT};
    gmo.Version = MQGMO_VERSION_4;
    gmo.Options = MQGMO_PROPERTIES_IN_HANDLE;
    gmo.MsgHandle = create();
    OK(get_as(md, &gmo));
    CHECK(got("body"));
    return gmo.MsgHandle;
}

void every_type_travels_with_a_message(void) {
    begin();
    owner = connection;
    struct { const char *name; MQLONG type, bytes; const void *value; } cases[] = {
        {"nothing", MQTYPE_NULL, 0, ""},
        {"truth", MQTYPE_BOOLEAN, 4, &(MQBOOL){1}},
        {"bytes", MQTYPE_BYTE_STRING, 3, "\1\0\2"},
        {"tiny", MQTYPE_INT8, 1, &(MQINT8){-8}},
        {"small", MQTYPE_INT16, 2, &(MQINT16){-1600}},
        {"medium", MQTYPE_INT32, 4, &(MQINT32){-320000}},
        {"large", MQTYPE_INT64, 8, &(MQINT64){-64000000000}},
        {"rough", MQTYPE_FLOAT32, 4, &(MQFLOAT32){0.1f}},
        {"fine", MQTYPE_FLOAT64, 8, &(MQFLOAT64){0.1}},
        {"text", MQTYPE_STRING, 5, "caf\xc3\xa9"},
    };
    MQHMSG sent = create();
    for (int index = 0; index < 10; index++)
        set(sent, cases[index].name, cases[index].type, cases[index].bytes, cases[index].value);
    /* IBM's samples use the one field, and its manual the other. */
    OK(put_handles(&(MQMD){MQMD_DEFAULT}, sent, MQHM_NONE, MQACTP_NEW));
    OK(put_handles(&(MQMD){MQMD_DEFAULT}, MQHM_NONE, sent, MQACTP_NEW));
    for (int round = 0; round < 2; round++) {
        MQHMSG received = get_handle(&(MQMD){MQMD_DEFAULT});
        for (int index = 0; index < 10; index++) {
            OK(ask_for(received, "%", MQIMPO_INQ_NEXT, sizeof buffer));
            CHECK(strcmp(returned_name, cases[index].name) == 0 && type == cases[index].type);
            CHECK(length == cases[index].bytes && !memcmp(buffer, cases[index].value, length));
        }
        FAILS(ask_for(received, "%", MQIMPO_INQ_NEXT, 9), MQRC_PROPERTY_NOT_AVAILABLE);
    }
}

void an_inquiry_converts_and_measures(void) {
    begin();
    MQHMSG message = create();
    set_text(message, "number", "258");
    set_text(message, "price", "\xe2\x82\xac");
    set_text(message, "a_name_that_is_too_long", "x");
    OK(ask_for(message, "number", MQIMPO_QUERY_LENGTH, 0));
    CHECK(length == 3);
    FAILS(ask_for(message, "n%", MQIMPO_NONE, 2), MQRC_PROPERTY_VALUE_TOO_BIG);
    OK(ask_for(message, "n%", MQIMPO_INQ_PROP_UNDER_CURSOR, length));
    CHECK(got("258"));
    FAILS(ask_for(message, "a%", MQIMPO_NONE, 9), MQRC_PROPERTY_NAME_TOO_BIG);
    OK(ask_for(message, "number", MQIMPO_CONVERT_VALUE, 9));
    CHECK(got("\xf2\xf5\xf8"));
    WARNS(ask_for(message, "price", MQIMPO_CONVERT_VALUE, 9), MQRC_PROP_VALUE_NOT_CONVERTED);
    CHECK(got("\xe2\x82\xac"));
    type = MQTYPE_INT16;
    OK(ask_for(message, "number", MQIMPO_CONVERT_TYPE | MQIMPO_CONVERT_VALUE, 9));
    CHECK(got("\1\2"));
    FAILS(ask_for(message, "price", MQIMPO_CONVERT_TYPE, 9), MQRC_PROP_NUMBER_FORMAT_ERROR);
}

void the_cursor_survives_changes(void) {
    begin();
    MQHMSG message = create();
    MQDMPO dmpo = {MQDMPO_DEFAULT};
    MQSMPO smpo = {MQSMPO_DEFAULT};
    set_text(message, "a", "1");
    set_text(message, "b", "2");
    set_text(message, "c", "3");
    OK(ask_for(message, "%", MQIMPO_INQ_FIRST, 9));
    dmpo.Options = MQDMPO_DEL_PROP_UNDER_CURSOR;
    OK(MQDLTMP(owner, message, guarded(&dmpo, sizeof dmpo), NAME("%"), CODES));
    OK(ask_for(message, "%", MQIMPO_INQ_NEXT, 9));
    CHECK(got("2"));
    smpo.Options = MQSMPO_SET_PROP_UNDER_CURSOR;
    OK(MQSETMP(owner, message, &smpo, NAME("b"), &(MQPD){MQPD_DEFAULT}, MQTYPE_STRING, 1, "9", CODES));
    dmpo.Options = MQDMPO_DEL_FIRST;
    OK(MQDLTMP(owner, message, &dmpo, NAME("usr.c"), CODES));
    WARNS(MQDLTMP(owner, message, &dmpo, NAME("c"), CODES), MQRC_PROPERTY_NOT_AVAILABLE);
    CHECK(lacks(message, "a") && has(message, "b", "9") && lacks(message, "c"));
}

void an_action_derives_a_message_from_the_original(void) {
    begin();
    MQHMSG sent = create();
    set_copied(sent, "forwarded", MQTYPE_STRING, 1, "f", MQCOPY_FORWARD);
    set_copied(sent, "replied", MQTYPE_STRING, 1, "r", MQCOPY_REPLY);
    set_copied(sent, "cancelled", MQTYPE_STRING, 1, "c", MQCOPY_ALL);
    set(sent, "Root.MQMD.MsgType", MQTYPE_INT32, 4, &(MQLONG){MQMT_REQUEST});
    set(sent, "Root.MQMD.Priority", MQTYPE_INT32, 4, &(MQLONG){7});
    set_text(sent, "Root.MQMD.ReplyToQ", "OTHER");
    OK(put_handles(NULL, MQHM_NONE, sent, MQACTP_NEW));
    MQBYTE24 request_id;
    OK(ask_for(sent, "Root.MQMD.MsgId", MQIMPO_NONE, 24));
    CHECK(memcmp(memcpy(request_id, buffer, 24), MQMI_NONE, 24) != 0);
    MQHMSG request = get_handle(NULL), changes = create();
    CHECK(has(request, "Root.MQMD.ReplyToQ", "OTHER"));

    MQMD reply = {MQMD_DEFAULT}, forward = {MQMD_DEFAULT}, report = {MQMD_DEFAULT};
    set(changes, "cancelled", MQTYPE_NULL, 0, NULL);
    set_text(changes, "added", "a");
    OK(put_handles(NULL, request, changes, MQACTP_REPLY));
    MQHMSG received = get_handle(&reply);
    CHECK(reply.MsgType == MQMT_REPLY && reply.Priority == 7 && HOLDS(reply.ReplyToQ, ""));
    CHECK(memcmp(reply.CorrelId, request_id, 24) == 0 && memcmp(reply.MsgId, request_id, 24) != 0);
    CHECK(has(received, "replied", "r") && has(received, "added", "a"));
    CHECK(lacks(received, "forwarded") && lacks(received, "cancelled"));

    OK(put_handles(NULL, request, MQHM_NONE, MQACTP_FORWARD));
    received = get_handle(&forward);
    CHECK(forward.MsgType == MQMT_REQUEST && memcmp(forward.MsgId, request_id, 24) == 0);
    CHECK(has(received, "forwarded", "f") && has(received, "cancelled", "c"));
    CHECK(lacks(received, "replied"));

    set(changes, "Root.MQMD.Feedback", MQTYPE_INT32, 4, &(MQLONG){MQFB_PAN});
    OK(put_handles(NULL, request, changes, MQACTP_REPORT));
    get_handle(&report);
    CHECK(report.MsgType == MQMT_REPORT && report.Feedback == MQFB_PAN);
}

void an_unassociated_handle_outlives_a_connection(void) {
    begin();
    MQHMSG tied = create();
    owner = MQHC_UNASSOCIATED_HCONN;
    MQHMSG loose = create();
    set_text(loose, "kept", "yes");
    OK(MQDISC(&connection, CODES));
    FAILS(ask_for(loose, "kept", MQIMPO_NONE, 9), MQRC_CONNECTION_BROKEN);
    begin();
    FAILS(put_handles(&(MQMD){MQMD_DEFAULT}, MQHM_NONE, tied, MQACTP_NEW), MQRC_HMSG_ERROR);
    OK(put_handles(&(MQMD){MQMD_DEFAULT}, MQHM_NONE, loose, MQACTP_NEW));
    CHECK(has(get_handle(NULL), "kept", "yes"));
}

void properties_move_between_a_handle_and_a_buffer(void) {
    begin();
    MQHMSG from = create(), to = create();
    MQMHBO mhbo = {MQMHBO_DEFAULT};
    MQBMHO bmho = {MQBMHO_DEFAULT};
    MQMD whole = {MQMD_DEFAULT}, *md = guarded(&whole, MQMD_LENGTH_1);
    char data[200];
    MQLONG bytes;
    set_text(from, "city", "Oslo");
    memcpy(md->Format, MQFMT_STRING, 8);
    mhbo.Options |= MQMHBO_DELETE_PROPERTIES;
    FAILS(MQMHBUF(owner, from, &mhbo, NAME("%"), md, 0, NULL, &bytes, CODES), 2469);
    OK(MQMHBUF(owner, from, guarded(&mhbo, sizeof mhbo), NAME("%"), md, bytes, data, &bytes, CODES));
    CHECK(HOLDS(md->Format, "MQHRF2") && memcmp(data, "RFH ", 4) == 0 && lacks(from, "city"));

    memcpy(data + bytes, "body", 4);
    bmho.Options = MQBMHO_DELETE_PROPERTIES;
    OK(MQBUFMH(owner, to, guarded(&bmho, sizeof bmho), md, bytes + 4, data, &bytes, CODES));
    CHECK(bytes == 4 && memcmp(data, "body", 4) == 0 && HOLDS(md->Format, "MQSTR"));
    CHECK(has(to, "city", "Oslo"));
}

void a_selection_string_is_found_by_pointer_or_offset(void) {
    begin();
    MQHMSG message = create();
    const char *cities[] = {"Lima", "Oslo", "Pune"};
    for (int index = 0; index < 3; index++) {
        set_text(message, "city", cities[index]);
        OK(put_handles(&(MQMD){MQMD_DEFAULT}, MQHM_NONE, message, MQACTP_NEW));
    }
    struct { MQOD od; char text[20]; } object = {named("Q"), "city = 'Pune' rest"};
    object.od.Version = MQOD_VERSION_4;
    object.od.SelectionString.VSOffset = sizeof object.od;
    object.od.SelectionString.VSLength = 13;
    OK(MQOPEN(connection, &object.od, MQOO_INPUT_SHARED, &queue, CODES));
    CHECK(has(get_handle(NULL), "city", "Pune"));
    object.od.SelectionString = *NAME("city = 'Oslo'");
    OK(MQOPEN(connection, &object.od, MQOO_INPUT_SHARED, &queue, CODES));
    CHECK(has(get_handle(NULL), "city", "Oslo"));
    object.od.SelectionString = *NAME("city = = ");
    FAILS(MQOPEN(connection, &object.od, MQOO_INPUT_SHARED, &queue, CODES), 2459);
}
