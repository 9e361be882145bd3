/* PairMQ's cmqpsc.h: words of the publish/subscribe commands that an MQRFH carries. */

#ifndef PAIRMQ_CMQPSC_H
#define PAIRMQ_CMQPSC_H

#include "cmqc.h"

/* Names, with the blanks that part them from their neighbours. */
#define MQPS_COMMAND_B " MQPSCommand "
#define MQPS_PUBLICATION_OPTIONS_B " MQPSPubOpts "
#define MQPS_REGISTRATION_OPTIONS_B " MQPSRegOpts "
#define MQPS_STREAM_NAME_B " MQPSStreamName "
#define MQPS_TOPIC_B " MQPSTopic "

/* Values. */
#define MQPS_DEREGISTER_SUBSCRIBER "DeregSub"
#define MQPS_NO_REGISTRATION "NoReg"
#define MQPS_PUBLISH "Publish"
#define MQPS_REGISTER_SUBSCRIBER "RegSub"

#endif
