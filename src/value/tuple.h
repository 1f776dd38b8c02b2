/*
 * tuple.h
 *		Forming heap tuples of one descriptor, row after row.
 */
#ifndef SR_TUPLE_H
#define SR_TUPLE_H

#include "access/htup.h"
#include "access/tupdesc.h"

#include "value/row.h"

typedef struct SrTupleLayout SrTupleLayout;

/* The descriptor must outlive the layout. */
extern SrTupleLayout *SrTupleLayoutCreate(TupleDesc desc);

/* Gives the same bytes as heap_form_tuple. */
extern HeapTuple SrFormTuple(const SrTupleLayout *layout, const SrRow *row);

/* The same, as a composite value */
extern Datum SrFormComposite(const SrTupleLayout *layout, const SrRow *row);

#endif
