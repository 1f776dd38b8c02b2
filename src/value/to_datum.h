/*
 * to_datum.h
 *		Cells to Datums of a type that the caller chose.
 */
#ifndef SR_TO_DATUM_H
#define SR_TO_DATUM_H

#include "catalog/pg_type.h"
#include "fmgr.h"

#include "base/quick.h"
#include "internals/postgres_version.h"
#include "value/builder.h"

/* The one kind of cell, if any, that SrValueToDatum converts inline */
typedef enum SrDirect
{
	SR_DIRECT_NONE,
	SR_DIRECT_BOOLEAN,
	SR_DIRECT_INT4,
	SR_DIRECT_INT8,
	SR_DIRECT_FLOAT4,
	SR_DIRECT_FLOAT8,
	SR_DIRECT_TEXT,
	SR_DIRECT_TIMESTAMPTZ
} SrDirect;

/* A column's type, or an array element's, looked up once */
typedef struct SrDatumType
{
	SrDirect direct;
	Oid typid;
	Oid base_typid; /* under any domains */
	int32 typmod;	/* of the base type */
	int16 typlen;
	bool typbyval;
	char typalign;
	bool keeps_scale; /* a numeric that must not round */
	bool is_key;	  /* see SrCheckKeyDigits */
	bool is_geometric;

	struct SrDatumType *element; /* of an array */
	struct SrRowPlan *fields;	 /* of a composite */

	MemoryContext context; /* for what is looked up on first use: */
	FmgrInfo *input;
	Oid ioparam;
	void *domain_state;
} SrDatumType;

extern void SrDatumTypeInit(SrDatumType *target, Oid typid, int32 typmod);

extern bool SrValueToDatumSlow(SrDatumType *target, SrBuilder *builder,
							   const SrValue *value, Datum *datum,
							   bool *isnull);

/*
 * Rounding to microseconds would give different keys one row.  So this fails if
 * the text of a key has finer digits, unless its type states a precision.
 */
extern bool SrCheckKeyDigits(const SrDatumType *target, const char *text,
							 SrError *error);

/* In array_quick.c.  False leaves the array to the general path. */
extern bool SrUsualArrayToDatum(const SrDatumType *element, SrBuilder *builder,
								const SrValue *value, Datum *datum);

static inline bool
SrDatumTypeIsJson(const SrDatumType *target)
{
	return target->base_typid == JSONBOID || target->base_typid == JSONOID;
}

static inline bool
SrDatumTypeIsTemporal(const SrDatumType *target)
{
	Oid typid = target->base_typid;

	return typid == DATEOID || typid == TIMEOID || typid == TIMETZOID ||
		   typid == TIMESTAMPOID || typid == TIMESTAMPTZOID ||
		   typid == INTERVALOID;
}

/* Memory for a value of the row that is being filled */
static inline void *
SrDatumAlloc(SrBuilder *builder, Size size)
{
	return builder->holds_datums ? SrBuilderAlloc(builder, size) : palloc(size);
}

/* Also for varchar and bytea */
static inline Datum
SrTextDatum(SrBuilder *builder, const char *data, int length)
{
	char *result = SrDatumAlloc(builder, VARHDRSZ + length);

	SET_VARSIZE(result, VARHDRSZ + length);
	SrCopyBytes(VARDATA(result), data, length);
	return PointerGetDatum(result);
}

static inline Datum
SrStringToDatum(SrBuilder *builder, const SrValue *value)
{
	return SrTextDatum(builder, value->string.data, value->string.length);
}

/*
 * Whether the value is null, or else of this kind with an excess of zero.  The
 * excess is what the column could not hold.  Nulls are hard to predict, so this
 * uses arithmetic in place of branches.
 */
static pg_attribute_always_inline bool
SrIsNullOr(const SrValue *value, SrValueKind kind, int64 excess)
{
	return (((value->kind ^ kind) | excess) & SrPresenceMask(value)) == 0;
}

/* Returns false if the value is neither null nor of the direct kind. */
static pg_attribute_always_inline bool
SrConvertDirectly(SrDirect direct, SrBuilder *builder, const SrValue *value,
				  Datum *datum)
{
	switch (direct)
	{
		case SR_DIRECT_BOOLEAN:
			/* A null's byte need not be a valid bool. */
			*datum = BoolGetDatum(*(const uint8 *) &value->boolean);
			return SrIsNullOr(value, SR_VALUE_BOOLEAN, 0);
		case SR_DIRECT_INT4:
			*datum = Int32GetDatum((int32) value->integer);
			return SrIsNullOr(value, SR_VALUE_INTEGER,
							  value->integer ^ (int32) value->integer);
		case SR_DIRECT_INT8:
			*datum = Int64GetDatum(value->integer);
			return SrIsNullOr(value, SR_VALUE_INTEGER, 0);
		case SR_DIRECT_FLOAT4:
			*datum = Float4GetDatum(value->real);
			return SrIsNullOr(value, SR_VALUE_FLOAT, 0);
		case SR_DIRECT_FLOAT8:
			*datum = Float8GetDatum(value->double_precision);
			return SrIsNullOr(value, SR_VALUE_DOUBLE, 0);
		case SR_DIRECT_TIMESTAMPTZ:
			*datum = Int64GetDatum(value->time.micros);
			return SrIsNullOr(value, SR_VALUE_TIMESTAMPTZ, value->nanos);
		case SR_DIRECT_TEXT:
			if (value->kind != SR_VALUE_TEXT)
				return SrValueIsNull(value);
			*datum = SrStringToDatum(builder, value);
			return true;
		case SR_DIRECT_NONE:
			break;
	}
	return false;
}

/*
 * The result is what jsonb_populate_record would make of the value's jsonb, but
 * for the exceptions that to_datum.c lists.  If an error has must_raise set,
 * the caller must raise it.
 */
static pg_attribute_always_inline bool
SrValueToDatum(SrDatumType *target, SrBuilder *builder, const SrValue *value,
			   Datum *datum, bool *isnull)
{
	*isnull = SrValueIsNull(value);
	return (SR_QUICK_PATHS &&
			SrConvertDirectly(target->direct, builder, value, datum)) ||
		   SrValueToDatumSlow(target, builder, value, datum, isnull);
}

#endif
