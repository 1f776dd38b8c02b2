/*
 * transform.h
 *		A user's SELECT over one message.
 *
 * The query gets "message" as a WITH query of one row, whose columns are
 * parameters.  It is run once for each message, so nothing in it can tell where
 * a batch ends.  It is always parsed, planned and run as the pipeline's owner,
 * read-only, and under the settings that the pipeline was created with.
 */
#ifndef SR_PIPELINE_TRANSFORM_TRANSFORM_H
#define SR_PIPELINE_TRANSFORM_TRANSFORM_H

#include "nodes/plannodes.h"

#include "pipeline/pipeline.h"
#include "table/column_set.h"

#define SR_MESSAGE_NAME "message"

/* A column of the query's result.  Message columns go by position. */
typedef struct SrResultColumn
{
	char *name;
	Oid typid;
	int32 typmod;
	int origin;		  /* the column that it is, casts aside; or -1 */
	bool is_computed; /* it is certainly no such column */
	bool is_plain;	  /* it depends on nothing but the columns in reads */
	Bitmapset *reads;
} SrResultColumn;

typedef struct SrTransform
{
	const SrPipeline *pipeline;
	TupleDesc message;
	List *columns; /* SrResultColumns */
	List *missing; /* C strings: names that it takes for fields yet to come */
	Bitmapset *deciding; /* message columns used outside the plain results */
	bool gives_one_row;	 /* or none */
	PlannedStmt *plan;
	List *null_types; /* of the parameters after the message's, all null */
} SrTransform;

/* What to restore after the query */
typedef struct SrTransformScope
{
	Oid user;
	int security;
	int guc_level;
	bool was_read_only;
	ErrorContextCallback context;
} SrTransformScope;

/* transform.c */

/*
 * Refuse a new pipeline's transform as far as that is possible without any
 * schema, and note the current settings for it.
 */
extern void SrTransformCheck(SrPipeline *pipeline);

/* Whether the text has a column of that name or, for NULL, a "*" */
extern bool SrTransformMentions(const SrPipeline *pipeline, const char *name);

/* The set tells which other names the message's fields have had. */
extern SrTransform *SrTransformCreate(const SrPipeline *pipeline,
									  const SrColumnSet *set,
									  TupleDesc message);

extern void SrReportKeyNotReturned(const char *name) __attribute__((noreturn));

/* transform_scope.c */

/* After an error, the rollback does the leaving. */
extern void SrTransformEnter(const SrPipeline *pipeline,
							 SrTransformScope *scope);
extern void SrTransformLeave(SrTransformScope *scope);

/* transform_uses.c */

/* Set columns, deciding and gives_one_row from the analyzed query. */
extern void SrTransformFindUses(SrTransform *transform, Query *query);

/* transform_run.c */

typedef struct SrTransformRun SrTransformRun;

/* Use it within one scope and one subtransaction.  It needs no ending. */
extern SrTransformRun *SrTransformStart(const SrTransform *transform);

/* The result, a list of SrRow in the current memory context */
extern List *SrTransformMessage(SrTransformRun *run, const SrRow *message);

#endif
