/*
 * avro_plan.h
 *		An Avro type and a want, compiled into steps.
 */
#ifndef SR_AVRO_PLAN_H
#define SR_AVRO_PLAN_H

#include "value/value.h"

typedef enum SrAvroOp
{
	SR_AVRO_NULL,
	SR_AVRO_BOOLEAN,
	SR_AVRO_INT,
	SR_AVRO_LONG,
	SR_AVRO_FLOAT,
	SR_AVRO_DOUBLE,
	SR_AVRO_STRING,
	SR_AVRO_BYTES,
	SR_AVRO_FIXED,
	SR_AVRO_ENUM,
	SR_AVRO_RECORD,
	SR_AVRO_ARRAY,
	SR_AVRO_MAP,
	SR_AVRO_UNION,
	SR_AVRO_DECIMAL_RECORD /* Debezium's VariableScaleDecimal */
} SrAvroOp;

typedef struct SrAvroStep
{
	uint8 op;		  /* an SrAvroOp */
	bool wanted;	  /* else the value is only checked and passed over */
	bool logical;	  /* whether the type has a logical type */
	int8 null_branch; /* of ["null", T], of which the rest describes T; or -1 */
	bool empty_items; /* an array's items may take no bytes */
	const SrType *type;
	const SrType *tagged; /* for a record that says its type; else NULL */

	/* A record's fields, a union's branches, or an array's or map's items */
	struct SrAvroStep *children;
} SrAvroStep;

extern bool SrAvroCompile(SrAvroStep *step, const SrType *type,
						  const SrWant *want, SrError *error);

#endif
