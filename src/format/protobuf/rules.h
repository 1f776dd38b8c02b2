/*
 * rules.h
 *		Compatibility of Protobuf schemas.
 */
#ifndef SR_PROTOBUF_RULES_H
#define SR_PROTOBUF_RULES_H

#include "compat/check.h"

extern void SrProtoCheck(SrCheck *check, const SrSchema *reader,
						 const SrSchema *writer);

#endif
