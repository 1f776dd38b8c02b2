/*
 * to_datum.h
 *		Cells to Datums of a type that the caller chose.
 */
#ifndef SR_TO_DATUM_H
#define SR_TO_DATUM_H

#include "catalog/pg_type.h"
#include "fmgr.h"

#include "base/postgres_version.h"
#include "value/builder.h"

/* A column's type, or an array element's, looked up once */
typedef struct SrTarget
{
	/* The one kind of cell that becomes a Datum with no further thought */
	enum
	{
		SR_DIRECT_NONE,
		SR_DIRECT_BOOLEAN,
		SR_DIRECT_INT4,
		SR_DIRECT_INT8,
		SR_DIRECT_FLOAT8,
		SR_DIRECT_TEXT,
		SR_DIRECT_TIMESTAMPTZ
	} direct;

	Oid typid;
	Oid base_typid; /* under any domains */
	int32 typmod;	/* of the base type */
	int16 typlen;
	bool typbyval;
	char typalign;
	bool keeps_scale; /* a numeric that must not round */

	struct SrTarget *element; /* of an array */
	struct SrRowPlan *fields; /* of a composite */

	MemoryContext context; /* for what is looked up on first use: */
	FmgrInfo *input;
	Oid ioparam;
	void *domain_state;
} SrTarget;

extern void SrTargetInit(SrTarget *target, Oid typid, int32 typmod);

extern bool SrValueToDatumSlow(SrTarget *target, SrBuilder *builder,
							   const SrValue *value, Datum *datum,
							   bool *isnull);

static inline bool
SrTargetIsJson(const SrTarget *target)
{
	return target->base_typid == JSONBOID || target->base_typid == JSONOID;
}

static inline Datum
SrStringToDatum(const SrValue *value)
{
	char *result = palloc(VARHDRSZ + value->string.length);

	SET_VARSIZE(result, VARHDRSZ + value->string.length);
	memcpy(VARDATA(result), value->string.data, value->string.length);
	return PointerGetDatum(result);
}

/*
 * The result is what jsonb_populate_record would make of the value's jsonb.
 * If an error has must_raise set, the caller must raise it.
 */
static pg_attribute_always_inline bool
SrValueToDatum(SrTarget *target, SrBuilder *builder, const SrValue *value,
			   Datum *datum, bool *isnull)
{
	*isnull = false;
	switch (target->direct)
	{
		case SR_DIRECT_BOOLEAN:
			if (value->kind != SR_VALUE_BOOLEAN)
				break;
			*datum = BoolGetDatum(value->boolean);
			return true;
		case SR_DIRECT_INT4:
			if (value->kind != SR_VALUE_INTEGER ||
				value->integer != (int32) value->integer)
				break;
			*datum = Int32GetDatum((int32) value->integer);
			return true;
		case SR_DIRECT_INT8:
			if (value->kind != SR_VALUE_INTEGER)
				break;
			*datum = Int64GetDatum(value->integer);
			return true;
		case SR_DIRECT_FLOAT8:
			if (value->kind != SR_VALUE_DOUBLE)
				break;
			*datum = Float8GetDatum(value->double_precision);
			return true;
		case SR_DIRECT_TEXT:
			if (value->kind != SR_VALUE_TEXT)
				break;
			*datum = SrStringToDatum(value);
			return true;
		case SR_DIRECT_TIMESTAMPTZ:
			if (value->kind != SR_VALUE_TIMESTAMPTZ || value->nanos != 0)
				break;
			*datum = Int64GetDatum(value->time.micros);
			return true;
		case SR_DIRECT_NONE:
			break;
	}
	return SrValueToDatumSlow(target, builder, value, datum, isnull);
}

#endif
