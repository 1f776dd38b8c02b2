/*
 * row_type.h
 *		Noticing that a composite type has changed.
 *
 * PL/pgSQL keeps a function's state across statements, ALTER TYPE among them.
 * A tuple formed by an old descriptor would be misread.
 */
#ifndef SR_ROW_TYPE_H
#define SR_ROW_TYPE_H

#include "utils/typcache.h"

typedef struct SrRowTypeStamp
{
	TupleDesc desc;
	TypeCacheEntry *entry; /* NULL for an anonymous record */
	uint64 identifier;
} SrRowTypeStamp;

/* The descriptor is the caller's copy of a current one. */
extern void SrRowTypeStampInit(SrRowTypeStamp *stamp, TupleDesc desc);

extern bool SrRowTypeDiffers(SrRowTypeStamp *stamp);

static inline bool
SrRowTypeChanged(SrRowTypeStamp *stamp)
{
	return stamp->entry != NULL &&
		   unlikely(stamp->entry->tupDesc_identifier != stamp->identifier) &&
		   SrRowTypeDiffers(stamp);
}

#endif
