/* Topics, MQSUB and MQSUBRQ. */

#include "check.h"

#include <stdatomic.h>

static MQCHARV string(const char *text) {
    MQCHARV value = {MQCHARV_DEFAULT};
    value.VSPtr = (void *)text;
    value.VSLength = MQVS_NULL_TERMINATED;
    return value;
}

static MQCHARV room(char *space, MQLONG bytes) {
    MQCHARV value = {MQCHARV_DEFAULT};
    value.VSPtr = space;
    value.VSBufSize = bytes;
    return value;
}

static MQOD topic(const char *object, const char *text) {
    MQOD od = named(object);
    od.Version = MQOD_VERSION_4;
    od.ObjectType = MQOT_TOPIC;
    od.ObjectString = string(text);
    return od;
}

static MQSD subscription(const char *text, MQLONG options) {
    MQSD sd = {MQSD_DEFAULT};
    sd.Options = options;
    sd.ObjectString = string(text);
    return sd;
}

static void publish(const char *to, MQLONG options, const char *text) {
    MQOD od = topic("", to);
    MQMD md = {MQMD_DEFAULT};
    MQPMO pmo = {MQPMO_DEFAULT};
    pmo.Options = options;
    md.Persistence = MQPER_PERSISTENT;
    MQPUT1(connection, &od, &md, &pmo, (MQLONG)strlen(text), (void *)text, CODES);
}

void a_publication_arrives_with_its_topic(void) {
    begin();
    ask("DEFINE TOPIC(PRICE) TOPICSTR('price')");
    ask("DEFINE QALIAS(A) TARGTYPE(TOPIC) TARGET(PRICE)");
    char whole[20], end[4];
    MQSD sd = subscription("#", MQSO_CREATE | MQSO_MANAGED);
    strcpy(sd.ObjectName, "PRICE");
    sd.ResObjectString = room(whole, sizeof whole);
    MQHOBJ managed = MQHO_UNUSABLE_HOBJ, handle, publisher;
    OK(MQSUB(connection, &sd, &managed, &handle, CODES));
    CHECK(sd.ResObjectString.VSLength == 7 && memcmp(whole, "price/#", 7) == 0);

    MQOD od = topic("PRICE", "leek");
    od.ResObjectString = room(end, sizeof end);
    OK(MQOPEN(connection, &od, MQOO_OUTPUT, &publisher, CODES));
    CHECK(od.ResolvedType == MQOT_TOPIC && od.ResObjectString.VSLength == 10 && memcmp(end, "leek", 4) == 0);
    OK(put_on(connection, publisher, MQPMO_SYNCPOINT, "dear"));
    FAILS(get_on(connection, managed, 0, 0), MQRC_NO_MSG_AVAILABLE);
    OK(MQCMIT(connection, CODES));
    OK(MQCLOSE(connection, &publisher, MQCO_NONE, CODES));

    MQMD md = {MQMD_DEFAULT};
    MQGMO gmo = {MQGMO_DEFAULT};
    MQCMHO cmho = {MQCMHO_DEFAULT};
    gmo.Version = MQGMO_VERSION_4;
    OK(MQCRTMH(connection, &cmho, &gmo.MsgHandle, CODES));
    OK(MQGET(connection, managed, &md, &gmo, sizeof buffer, buffer, &length, CODES));
    CHECK(got("dear") && memcmp(md.CorrelId, sd.SubCorrelId, 24) == 0);
    CHECK(memcmp(gmo.ResolvedQName, "SYSTEM.MANAGED.NDURABLE.", 24) == 0);
    MQIMPO impo = {MQIMPO_DEFAULT};
    MQPD pd = {MQPD_DEFAULT};
    MQCHARV name = string("MQTopicString");
    MQLONG type = MQTYPE_STRING;
    OK(MQINQMP(connection, gmo.MsgHandle, &impo, &name, &pd, &type, sizeof buffer, buffer, &length, CODES));
    CHECK(got("price/leek"));

    od = named("A");
    od.Version = MQOD_VERSION_4;
    od.ResObjectString = room(whole, sizeof whole);
    OK(MQOPEN(connection, &od, MQOO_OUTPUT, &publisher, CODES));
    CHECK(od.ResolvedType == MQOT_TOPIC && od.ResObjectString.VSLength == 5 && HOLDS(od.ResolvedQName, ""));
    OK(MQCLOSE(connection, &handle, MQCO_REMOVE_SUB, CODES));
    WARNS(put_on(connection, publisher, MQPMO_WARN_IF_NO_SUBS_MATCHED, "x"), MQRC_NO_SUBS_MATCHED);
}

void a_resume_describes_the_subscription(void) {
    begin();
    MQSD sd = subscription("t/#", MQSO_CREATE | MQSO_DURABLE | MQSO_PUBLICATIONS_ON_REQUEST | MQSO_SET_CORREL_ID);
    sd.SubName = string("mine");
    sd.SubUserData = string("data");
    sd.PubPriority = 5;
    sd.SubCorrelId[0] = 9;
    MQHOBJ given = queue, handle;
    OK(MQSUB(connection, &sd, &given, &handle, CODES));
    CHECK(given == queue);
    OK(MQCLOSE(connection, &handle, MQCO_KEEP_SUB, CODES));

    char data[10];
    sd = subscription("", MQSO_RESUME);
    sd.SubName = string("mine");
    sd.SubUserData = room(data, sizeof data);
    given = MQHO_NONE;
    OK(MQSUB(connection, &sd, &given, &handle, CODES));
    CHECK(given == MQHO_NONE && (sd.Options & MQSO_DURABLE) && sd.PubPriority == 5 && sd.SubCorrelId[0] == 9);
    CHECK(sd.SubUserData.VSLength == 4 && memcmp(data, "data", 4) == 0);

    MQSRO sro = {MQSRO_DEFAULT};
    FAILS(MQSUBRQ(connection, handle, MQSR_ACTION_PUBLICATION, &sro, CODES), MQRC_NO_RETAINED_MSG);
    OK(publish("t/1", MQPMO_RETAIN, "one"));
    OK(publish("t/2", MQPMO_RETAIN, "two"));
    OK(MQSUBRQ(connection, handle, MQSR_ACTION_PUBLICATION, &sro, CODES));
    CHECK(sro.NumPubs == 2 && inquire(MQIA_CURRENT_Q_DEPTH) == 2);
}

void bad_subscriptions_are_refused(void) {
    begin();
    MQHOBJ object = MQHO_NONE, handle;
    MQSD sd;
#define REFUSED(field, value, wanted) \
    sd = subscription("t", MQSO_CREATE | MQSO_MANAGED); \
    sd.field = value; \
    FAILS(MQSUB(connection, &sd, &object, &handle, CODES), wanted); \
    CHECK(handle == MQHO_UNUSABLE_HOBJ)
    REFUSED(Version, 2, MQRC_SD_ERROR);
    REFUSED(Options, MQSO_MANAGED, MQRC_OPTIONS_ERROR);
    REFUSED(Options, MQSO_CREATE, MQRC_HOBJ_ERROR);
    REFUSED(Options, MQSO_CREATE | MQSO_MANAGED | MQSO_DURABLE, MQRC_SUB_NAME_ERROR);
    REFUSED(Options, MQSO_CREATE | MQSO_WILDCARD_CHAR | MQSO_WILDCARD_TOPIC, MQRC_OPTIONS_ERROR);
    REFUSED(ObjectString.VSPtr, NULL, MQRC_OBJECT_STRING_ERROR);
    REFUSED(ObjectString, string("\xff"), MQRC_OBJECT_STRING_ERROR);
    REFUSED(ObjectString.VSLength, 0, MQRC_UNKNOWN_OBJECT_NAME);
    REFUSED(SubUserData.VSLength, -5, MQRC_SUB_USER_DATA_ERROR);
    REFUSED(SelectionString, string("a ="), MQRC_SELECTOR_SYNTAX_ERROR);
    REFUSED(SubExpiry, 0, MQRC_EXPIRY_ERROR);
    REFUSED(SubLevel, 5, MQRC_FUNCTION_NOT_SUPPORTED);
    FAILS(MQSUB(connection, NULL, &object, &handle, CODES), MQRC_SD_ERROR);
    FAILS(MQSUBRQ(connection, queue, MQSR_ACTION_PUBLICATION, NULL, CODES), MQRC_HOBJ_ERROR);
    FAILS(MQSUBRQ(connection, queue, 0, NULL, CODES), MQRC_OPTIONS_ERROR);
}

static atomic_int consumed;

static void consume(MQHCONN on, MQMD *md, MQGMO *gmo, char *data, MQCBC *context) {
    (void)md, (void)gmo, (void)on;
    CHECK(context->CallType == MQCBCT_MSG_REMOVED && context->Reason == MQRC_NONE);
    CHECK(context->DataLength == 1 && data[0] == '0' + consumed);
    consumed++;
}

void a_callback_on_a_managed_handle_goes_on_through_kills(void) {
    begin();
    MQHCONN listener;
    OK(listener = connect_with(MQCNO_HANDLE_SHARE_BLOCK));
    MQSD sd = subscription("t", MQSO_CREATE | MQSO_MANAGED);
    MQHOBJ managed = MQHO_NONE, handle;
    OK(MQSUB(listener, &sd, &managed, &handle, CODES));
    MQCBD cbd = {MQCBD_DEFAULT};
    MQMD md = {MQMD_DEFAULT};
    MQGMO gmo = {MQGMO_DEFAULT};
    MQCTLO ctlo = {MQCTLO_DEFAULT};
    cbd.CallbackFunction = (MQPTR)consume;
    OK(MQCB(listener, MQOP_REGISTER, &cbd, managed, &md, &gmo, CODES));
    OK(MQCTL(listener, MQOP_START, &ctlo, CODES));
    OK(publish("t", 0, "0"));
    ask("kill amqzxma0");
    OK(publish("t", 0, "1"));
    ask("kill amqzlga0");
    OK(publish("t", 0, "2"));
    WAIT_UNTIL(consumed == 3);
    OK(MQCTL(listener, MQOP_STOP, &ctlo, CODES));
}
