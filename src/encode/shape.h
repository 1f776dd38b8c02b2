/*
 * shape.h
 *		How the columns of a row type make an object of a schema's type.
 */
#ifndef SR_ENCODE_SHAPE_H
#define SR_ENCODE_SHAPE_H

#include "access/tupdesc.h"

#include "encode/encoder.h"

/* The object itself, or one of its keys */
typedef struct SrRowMember
{
	const char *name;
	int name_length;
	const SrField *field; /* NULL unless it is a record's field */
	const SrType *type;	  /* unwrapped; NULL if the schema does not say */
	bool is_stray;		  /* of a record that has no such field */
	int column;			  /* or -1 for a record that is spread over several */
	List *members;		  /* of that record, in jsonb's order */
} SrRowMember;

/*
 * Asked about a table whose columns do not each find a field of their own.  It
 * may replace a name by one that does, or by NULL to leave the column out.
 * Only pipelines know such names, and _PG_init has them set this: it is never
 * NULL.
 */
extern void (*sr_column_names_hook)(Oid table, const SrType *type, int count,
									const char **names);

/*
 * The type is unwrapped, and may be NULL.  A column without a field keeps its
 * name, for the writer to judge.  Raises an error if two columns share a field.
 */
extern SrRowMember *SrShapeRow(const SrEncoder *encoder, TupleDesc desc,
							   const SrType *type);

/* The member's columns are all NULL. */
extern bool SrRowMemberIsNull(const SrRowMember *member, const bool *nulls);

#endif
