/* What existing programs rely on, with numbers from IBM's manuals rather than from our tables. */

#include <assert.h>
#include <string.h>

#include <cmqc.h>
#include <cmqbc.h>
#include <cmqcfc.h>
#include <cmqpsc.h>
#include <cmqstrc.h>
#include <cmqxc.h>
#include <pairmq.h>

#if MQCMDL_CURRENT_LEVEL < 910 || MQMD_VERSION_2 != 2 || MQCD_VERSION_11 != 11
#error versions must be macros
#endif

/* Declaring a function again compiles only if the types agree. */
void MQENTRY MQCONNX(PMQCHAR, PMQCNO, PMQHCONN, PMQLONG, PMQLONG);
void MQENTRY MQOPEN(MQHCONN, PMQVOID, MQLONG, PMQHOBJ, PMQLONG, PMQLONG);
void MQENTRY MQDLTMP(MQHCONN, MQHMSG, PMQVOID, PMQVOID, PMQLONG, PMQLONG);
void MQENTRY MQSUB(MQHCONN, PMQVOID, PMQHOBJ, PMQHOBJ, PMQLONG, PMQLONG);
void MQENTRY mqCreateBag(MQLONG, PMQHBAG, PMQLONG, PMQLONG);
MQCB_FUNCTION consume;
void MQENTRY consume(MQHCONN, PMQVOID, PMQVOID, PMQVOID, MQCBC MQPOINTER);

int main(void) {
    struct tagMQMD descriptor = {MQMD_DEFAULT};
    MQOD object = {MQOD_DEFAULT};
    MQSD subscription = {MQSD_DEFAULT};
    MQIMPO inquiry = {MQIMPO_DEFAULT};
    MQSMPO setting = {MQSMPO_DEFAULT};
    MQRFH2 header = {MQRFH2_DEFAULT};
    MQCD channel = {MQCD_CLIENT_CONN_DEFAULT};
    MQCHARV text = {MQCHARV_DEFAULT};
    MQCHARV everything = {MQPROP_INQUIRE_ALL};
    MQCHAR8 format = {MQFMT_STRING_ARRAY};
    PMQMD pointer = &descriptor;

    assert(sizeof descriptor == 364 && sizeof(MQMD1) == 324 && sizeof(MQHMSG) == 8);
    assert(!memcmp(pointer->StrucId, "MD  ", 4) && pointer->Expiry == -1);
    assert(!strcmp(object.DynamicQName, "AMQ.*") && channel.ChannelType == 6);
    assert(text.VSCCSID == -3 && object.SelectionString.VSCCSID == -3);
    assert(subscription.SubName.VSCCSID == -3 && setting.ValueCCSID == -3);
    assert(inquiry.ReturnedName.VSCCSID == -3 && inquiry.RequestedCCSID == -3);
    assert(header.NameValueCCSID == 1208 && everything.VSLength == 1);

    assert(!memcmp(format, "MQSTR   ", 8) && !strcmp(MQFMT_STRING, "MQSTR   "));
    assert(sizeof MQMI_NONE == 25 && !memcmp(descriptor.MsgId, MQMI_NONE, 24));
    assert(MQGS_MSG_IN_GROUP == 'G' && MQACTT_USER == 0x19 && 1 - MQWI_UNLIMITED == 2);
    assert(!strcmp(MQRC_STR(2033), "MQRC_NO_MSG_AVAILABLE") && !strcmp(MQRC_STR(-7), ""));
    assert(!strcmp(MQRCCF_STR(3008), "MQRCCF_COMMAND_FAILED"));
    assert(!strcmp(MQIACF_STR(1002), "MQIACF_Q_ATTRS"));
    return 0;
}
