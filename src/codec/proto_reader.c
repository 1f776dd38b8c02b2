/*
 * proto_reader.c
 *		Proto bodies to cells.
 */
#include "postgres.h"

#include "codec/reader.h"

SrReader *
SrProtoReaderCreate(const SrSchema *schema, const SrType *type,
					const SrWant *want, SrError *error)
{
	SrFail(error, ERRCODE_FEATURE_NOT_SUPPORTED,
		   "this format is not supported");
	return NULL;
}
