/*
 * row_type.c
 *		Noticing that a composite type has changed.
 */
#include "postgres.h"

#include "catalog/pg_type.h"

#include "base/row_type.h"

void
SrRowTypeStampInit(SrRowTypeStamp *stamp, TupleDesc desc)
{
	*stamp = (SrRowTypeStamp){.desc = desc};
	if (desc->tdtypeid != RECORDOID)
	{
		stamp->entry = lookup_type_cache(desc->tdtypeid, TYPECACHE_TUPDESC);
		stamp->identifier = stamp->entry->tupDesc_identifier;
	}
}

/* The type cache also renews a descriptor after as little as an ANALYZE. */
bool
SrRowTypeDiffers(SrRowTypeStamp *stamp)
{
	TupleDesc current =
		lookup_type_cache(stamp->desc->tdtypeid, TYPECACHE_TUPDESC)->tupDesc;

	if (current->natts != stamp->desc->natts)
		return true;
	for (int i = 0; i < current->natts; i++)
	{
		Form_pg_attribute now = TupleDescAttr(current, i);
		Form_pg_attribute before = TupleDescAttr(stamp->desc, i);

		if (now->atttypid != before->atttypid ||
			now->atttypmod != before->atttypmod ||
			strcmp(NameStr(now->attname), NameStr(before->attname)) != 0)
			return true;
	}
	stamp->identifier = stamp->entry->tupDesc_identifier;
	return false;
}
