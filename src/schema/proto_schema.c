/*
 * proto_schema.c
 *		Protobuf schemas.
 */
#include "postgres.h"

#include "schema/proto_schema.h"

bool
SrProtoSchemaParse(SrSchema *schema, SrStrictness strictness, SrError *error)
{
	return SrFail(error, ERRCODE_FEATURE_NOT_SUPPORTED,
				  "this format is not supported");
}
const SrType *
SrProtoMessageByName(const SrSchema *schema, const char *name, SrError *error)
{
	SrFail(error, ERRCODE_FEATURE_NOT_SUPPORTED,
		   "this format is not supported");
	return NULL;
}
const SrType *
SrProtoMessageByIndexes(const SrSchema *schema, const int32 *indexes, int count,
						SrError *error)
{
	SrFail(error, ERRCODE_FEATURE_NOT_SUPPORTED,
		   "this format is not supported");
	return NULL;
}
const SrType *
SrProtoMessageByGlueIndex(const SrSchema *schema, uint32 index, SrError *error)
{
	SrFail(error, ERRCODE_FEATURE_NOT_SUPPORTED,
		   "this format is not supported");
	return NULL;
}
