/*
 * row.h
 *		Cells to the columns of a row.
 */
#ifndef SR_ROW_H
#define SR_ROW_H

#include "access/htup_details.h"
#include "nodes/bitmapset.h"

#include "value/builder.h"

typedef enum SrColumnMode
{
	SR_COLUMN_BY_NAME, /* the field that SrMatchColumns finds */
	SR_COLUMN_BY_PATH, /* the value at the path; an empty path is the whole */
	SR_COLUMN_NONE,	   /* this type has no field for the column */
	SR_COLUMN_UNREAD   /* matched by name, but the caller will not look at it */
} SrColumnMode;

/* Gives the value of a column for which a type has no field */
typedef struct SrFallback
{
	Datum (*evaluate)(struct SrFallback *fallback, bool *isnull);
} SrFallback;

/* Where a column's value comes from */
typedef struct SrColumnSource
{
	SrColumnMode mode;
	List *path; /* C strings: exact field names, map keys, array subscripts */
	bool as_written;	  /* the path follows JSON, whatever its schema says */
	SrFallback *fallback; /* for SR_COLUMN_NONE or is_member; may be NULL */
	bool is_key;		  /* see SrCheckKeyDigits */

	/* For JSON that has no schema */
	bool is_member; /* the path ends with the column's name, in some spelling */
	bool must_match;   /* a message that has no column's member is bad */
	bool from_connect; /* see SrFromConnectValue */
} SrColumnSource;

/* Room for a row of so many columns, all null */
static inline SrRow
SrNullRow(int count)
{
	Datum *values = palloc(count * (sizeof(Datum) + sizeof(bool)));

	return (SrRow){values, memset(values + count, true, count)};
}

/* The row's values point into the composite value. */
static inline void
SrDeformRow(HeapTupleHeader composite, TupleDesc desc, SrRow *row)
{
	HeapTupleData tuple = {.t_len = HeapTupleHeaderGetDatumLength(composite),
						   .t_data = composite};

	heap_deform_tuple(&tuple, desc, row->values, row->nulls);
}

typedef struct SrRowPlan SrRowPlan;

/*
 * Plan how values of one type fill rows of one descriptor, in the current
 * memory context.  There is a source for each attribute; NULL means all by
 * name.  Fails if columns go by name and none matches a field.
 */
extern SrRowPlan *SrRowPlanCreate(const SrType *type, TupleDesc desc,
								  const SrColumnSource *sources,
								  SrError *error);

/* What the reader must decode for SrRowPlanFill */
extern const SrWant *SrRowPlanWant(const SrRowPlan *plan);

/*
 * Fill the row.  A column that has no field gets the value in base or, if base
 * is NULL, a null.  An unread column is left untouched.
 */
extern bool SrRowPlanFill(SrRowPlan *plan, SrBuilder *builder,
						  const SrValue *value, const SrRow *base, SrRow *row);

/*
 * For a plan whose rows are only tested: let the reader stop once it has the
 * columns.  Call this before SrRowPlanWant.
 */
extern void SrRowPlanStopEarly(SrRowPlan *plan);

typedef enum SrRowStage
{
	SR_STAGE_ALL,
	SR_STAGE_FIRST,
	SR_STAGE_REST
} SrRowStage;

/* Choose the columns of the first stage.  The set must outlive the plan. */
extern void SrRowPlanPutFirst(SrRowPlan *plan, const Bitmapset *positions);

/*
 * The outlets that a reader may take, or NULL if there are none.  Pass them
 * back once it has chosen, and after any SrRowPlanPutFirst.
 */
extern struct SrOutlet *SrRowPlanOfferOutlets(const SrRowPlan *plan);
extern void SrRowPlanUseOutlets(SrRowPlan *plan,
								const struct SrOutlet *outlets);

/* SrRowPlanFill for the columns of one stage */
extern bool SrRowPlanFillStage(SrRowPlan *plan, SrBuilder *builder,
							   const SrValue *value, SrRowStage stage,
							   const SrRow *base, SrRow *row);

/*
 * SrRowPlanFill for a row of just so many columns from the first on.  The plan
 * must have no dropped or unread column, and no stages.
 */
extern bool SrRowPlanFillPart(SrRowPlan *plan, SrBuilder *builder,
							  const SrValue *value, int first, int count,
							  const SrRow *base, SrRow *row);

/*
 * The cell that SrRowPlanFillPart would convert for a column.  If it is a
 * container, *want is set to the part of it that has been read.
 */
extern const SrValue *SrRowPlanCell(SrRowPlan *plan, const SrValue *value,
									int position, const SrWant **want);

/* For a composite type inside a row.  Its columns go by name. */
extern SrRowPlan *SrCompositePlanCreate(TupleDesc desc);
extern bool SrCompositePlanForm(SrRowPlan *plan, SrBuilder *builder,
								const SrValue *value, Datum *datum);

/* The error for JSON without a schema that fills no column.  Returns false. */
extern bool SrFailNoMember(const SrValue *message, SrError *error);

#endif
