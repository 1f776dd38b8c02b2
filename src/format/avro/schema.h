/*
 * schema.h
 *		What an Avro schema offers beyond the shared type model.
 */
#ifndef SR_AVRO_SCHEMA_H
#define SR_AVRO_SCHEMA_H

#include "lib/stringinfo.h"

#include "format/schema.h"

/* An entry of SrAvroEnum's hash table */
typedef struct SrSymbolSlot
{
	uint64 tail; /* up to 8 last bytes of the name, little-endian */
	uint32 length;
	int32 position;
} SrSymbolSlot;

/* Only the first so many symbols get a slot, so a position takes one byte. */
#define SR_SYMBOL_SLOT_BITS 6

/* SrType.native of an enum */
typedef struct SrAvroEnum
{
	SrSymbolSlot *slots; /* NULL until a writer needs them; may lack symbols */
} SrAvroEnum;

static inline uint32
SrSymbolSlotOf(uint64 tail)
{
	return tail * UINT64CONST(0x9E3779B97F4A7C15) >> (64 - SR_SYMBOL_SLOT_BITS);
}

/* A full name without its namespace */
static inline const char *
SrAvroShortName(const char *full_name)
{
	const char *dot = strrchr(full_name, '.');

	return dot != NULL ? dot + 1 : full_name;
}

extern bool SrAvroSchemaParse(SrSchema *schema, SrStrictness strictness,
							  SrError *error);

/* The position of the null branch, or -1 */
static inline int
SrAvroFindNullBranch(const SrType *type)
{
	for (int i = 0; i < type->nbranches; i++)
	{
		if (type->branches[i]->kind == SR_KIND_NULL)
			return i;
	}
	return -1;
}

/*
 * Whether a branch of the type has this name, as Avro's JSON encoding spells it
 */
extern bool SrAvroHasBranchNamed(const SrType *type, const char *name,
								 int length);

extern char *SrAvroInlineReferences(const SrDefinition *definition);
extern bool SrAvroOutline(const char *path, const char *text,
						  SrOutline *outline, SrError *error);

#endif
