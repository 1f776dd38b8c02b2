/*
 * avro_steps.h
 *		An Avro type, compiled for writing.
 *
 * The steps of a record's fields lie side by side, so that writing a wide one
 * does not chase pointers through its types.
 */
#ifndef SR_AVRO_STEPS_H
#define SR_AVRO_STEPS_H

#include "type/type.h"

typedef struct SrAvroWriteStep
{
	uint8 kind;		  /* an SrKind; SR_KIND_ANY for each logical type */
	int8 null_branch; /* 0 or 1 if the type came out of a union with null */
	const SrType *type;

	/* for each field or branch, or one for the items */
	const struct SrAvroWriteStep *children;
} SrAvroWriteStep;

#define SR_NOT_NULLABLE (-1)

/* In the current memory context */
extern const SrAvroWriteStep *SrAvroCompileForWriting(const SrType *root);

#endif
