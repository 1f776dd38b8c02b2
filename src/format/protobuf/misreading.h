/*
 * misreading.h
 *		Whether one Protobuf message can decode another's bytes.
 */
#ifndef SR_PROTOBUF_MISREADING_H
#define SR_PROTOBUF_MISREADING_H

#include "compat/check.h"

/* The reader's message of the same name, its package aside; or NULL */
extern const SrType *SrProtoCounterpart(const SrSchema *reader,
										const SrType *message);

/*
 * The first field, at any depth, whose bytes the reader would take for
 * something else; or NULL.  Names and oneofs do not matter here.  Without
 * such a field, *narrows says whether SrProtoNarrows holds for any.
 */
extern const SrIssue *SrProtoMisreading(const SrType *reader,
										const SrType *writer, bool *narrows);

#endif
