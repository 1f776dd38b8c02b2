/*
 * narrowing.h
 *		Finding the numbers that a reader schema's types cannot hold.
 */
#ifndef SR_PROTOBUF_NARROWING_H
#define SR_PROTOBUF_NARROWING_H

#include "format/format.h"
#include "format/protobuf/model.h"

/* For two types that can read each other: whether some value would change */
extern bool SrProtoNarrows(SrProtoType reader, SrProtoType writer);

/*
 * Make a reader fail for a body that has such a value, whichever fields are
 * wanted.  SrProtoMisreading must have passed the two messages.
 */
extern void SrProtoGuardNumbers(SrReader *base, const SrType *written);

#endif
